from typing import get_args

import pytest
from deltalake import DeltaTable, write_deltalake

from faults.points import KILLS, strike_every_point
from faults.shop import Shop
from faults.victim import Victim
from grifo.journal.entries import Entry

# No other write has to follow one of these.
WHOLE_BY_THEMSELVES = {"renamed", "refreshed", "fingerprinted", "notice", "closed"}


@pytest.fixture
def shop(project):
    return Shop(project)


@pytest.mark.slow
@pytest.mark.parametrize("make_subject", KILLS)
def test_a_kill_after_any_kind_of_step_loses_and_doubles_nothing(project, make_subject):
    assert strike_every_point(make_subject, project, seed=7)


def test_each_kind_of_journal_entry_is_a_kill_point():
    points = {step for kills in KILLS.values() for kill in kills for step in kill.points}
    assert {kind.__name__.lower() for kind in get_args(Entry)} - points == WHOLE_BY_THEMSELVES


def test_a_kill_point_that_is_not_reached_fails(shop):
    shop.deliver()
    with pytest.raises(AssertionError, match="'replaying' was never reached"):
        Victim(shop.project, "ingest", at="replaying").end()


def test_the_recovery_can_be_killed_too(shop):
    shop.deliver()
    for step in ("delta commit", "committed", "control.activity_log"):
        assert Victim(shop.project, "ingest", at=step).end() == -9
    assert shop.project.grifo("status", "--format", "json").rows[0]["status"] == "interrupted"
    shop.project.ingest()
    shop.check()
    assert shop.project.values("select sum(row_count) from control.pipeline_log") == [3]
    assert "takeover" in shop.project.values("select event from control.scheduler_locks")


@pytest.mark.parametrize("table", ["bronze/Tables/sales_shop/orders", "metadata/Tables/control/activity_log"])
@pytest.mark.parametrize("fault", ["doubled", "lost"])
def test_the_check_notices_a_planted_fault(shop, table, fault):
    shop.deliver()
    shop.project.ingest()
    delta = DeltaTable(shop.project.root / "lake" / table)
    if fault == "lost":
        delta.delete()
    else:
        write_deltalake(delta, delta.to_pyarrow_dataset().to_table(), mode="append")
    with pytest.raises(AssertionError):
        shop.check()
