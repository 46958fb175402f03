import random

import pytest
from deltalake import DeltaTable, write_deltalake

from faults.kills import kill_discard, kill_ingest, kill_release, kill_replay, kill_retract
from faults.shop import Shop
from faults.victim import Victim

CONTROL_WRITES = ["pipeline_log", "activity_log", "findings", "quarantine", "column_profiles", "publications"]
STEPS = {
    kill_ingest: [
        *("lock", "raw", "manifest", "verdict", "add columns", "publishing", "data file", "delta commit", "committed"),
        *(f"control.{table}" for table in CONTROL_WRITES),
        *("catalog.columns", "checkpoint"),
    ],
    kill_release: ["resolution", "delta commit"],
    kill_discard: ["resolution"],
    kill_replay: ["replaying", "data file", "delta commit"],
    kill_retract: ["data file", "retracting", "delta commit", "committed", "control.corrections"],
}


@pytest.fixture
def shop(project):
    return Shop(project)


@pytest.mark.slow
def test_a_kill_after_any_kind_of_step_loses_and_doubles_nothing(shop):
    assert kill_ingest(shop, "create table") == "create table"
    series = [(kill, step) for kill, steps in STEPS.items() for step in steps]
    random.Random(7).shuffle(series)
    for kill, step in series:
        assert kill(shop, step) == step
        shop.check()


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
