"""Each kind of correction, raced. points.py lists where each is killed."""

import pytest

from faults.mirror import REFRESH, Mirror
from faults.register import Register
from faults.shop import Shop
from faults.victim import Victim
from grifo.lake.damage import whole_table
from grifo.lake.delta import ConflictError
from grifo.lake.lakehouse import Lakehouse
from grifo.lake.upkeep import compact
from support.searching import places_holding
from support.table import standings

TAKE_OVER = ("locks", "release", "Sales_Shop.Orders", "--reason", "It hangs.")


@pytest.fixture
def shop(project):
    """`retract` is the command that takes back the second of its two batches."""
    shop = Shop(project)
    shop.deliver()
    shop.wrong = shop.files[shop.deliver()]
    shop.retract = ("retract", project.ingest()[1]["batch_id"], "--reason", "Wrong.")
    return shop


def test_a_full_refresh_of_files_replaces_nothing_until_it_has_read_them_all(shop):
    shop.deliver()
    shop.project.ingest()
    (shop.project.root / "data/00001.csv").unlink()
    assert Victim(shop.project, *REFRESH, at="committed").end() == -9
    shop.project.grifo("quarantine", "recheck")
    assert "replaced" not in standings(shop.project)
    assert [row["source"] for row in shop.project.ingest()] == ["data/00002.csv"]
    assert standings(shop.project) == ["superseded", "replaced", "superseded", "current", "current"]


def test_a_correction_beside_a_running_load_says_that_it_did_nothing(shop, pause):
    shop.deliver()
    load = pause(shop.project, "ingest", at="manifest")
    for command in (shop.retract, REFRESH):
        assert shop.project.grifo(*command, expect=None).status not in (0, 3)
    assert load.wake() == 0
    shop.check()


def test_a_retraction_that_lost_its_lock_to_a_load_changes_nothing(shop, pause):
    retraction = pause(shop.project, *shop.retract, at="retracting")
    shop.project.grifo(*TAKE_OVER)
    shop.deliver()
    shop.project.ingest()
    retraction.wake()
    shop.check()
    shop.project.grifo(*shop.retract)
    shop.wrong["fate"] = "retracted"
    shop.check()


def test_a_compaction_that_began_earlier_cannot_bring_the_rows_back(shop):
    bronze = Lakehouse(shop.project.root, "lake/bronze")
    before = whole_table(bronze, "sales_shop", "orders")
    shop.project.grifo(*shop.retract)
    shop.wrong["fate"] = "retracted"
    with pytest.raises(ConflictError):
        compact(bronze, "sales_shop", "orders", before)
    shop.check()


def test_a_scan_that_lost_its_lock_cannot_delete_a_key_that_is_back(project, pause):
    mirror = Mirror(project)
    mirror.delete([7])
    scan = pause(project, "ingest", at="raw")
    project.grifo(*TAKE_OVER)
    mirror.put([7], changed=2000)
    project.ingest()
    assert scan.wake() == 0
    mirror.check()


@pytest.mark.slow
def test_an_erasure_and_a_load_that_race_leave_no_trace(project, pause):
    register = Register(project)
    take_over = ("locks", "release", f"Sales_Shop.{register.name}", "--reason", "It hangs.")
    register.deliver()
    project.ingest()

    # The load has stored the person's file, and then its data file, when it loses its lock.
    for step in ("raw", "data file"):
        person = register.deliver()
        load = pause(project, "ingest", register.name, at=step)
        assert project.grifo(*register.erase_command(person), expect=None).status not in (0, 3)
        project.grifo(*take_over)
        project.grifo(*register.erase_command(person))
        load.wake()
        project.ingest()
        register.people.remove(person)
        assert not places_holding(project.root / "lake", person)
        register.check()

    person = register.deliver()
    project.ingest()
    erasure = pause(project, *register.erase_command(person), at="replaced")
    register.deliver(person)
    assert {row["status"] for row in project.ingest(expect=None)} == {"skipped"}
    assert erasure.wake() == 0
    project.ingest()
    register.forget(person)
    register.check()
