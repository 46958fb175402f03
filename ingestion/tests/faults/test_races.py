import resource
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from deltalake import DeltaTable

from faults.shop import Shop
from faults.victim import Victim
from grifo.core import clock
from grifo.lake import locks
from grifo.lake.control import ControlLog, query_metadata
from grifo.lake.lakehouse import Lakehouse


@pytest.fixture
def shop(project):
    shop = Shop(project)
    shop.deliver()
    return shop


@pytest.mark.parametrize("race", range(5))
def test_many_runs_that_all_create_a_control_table_all_write_to_it(tmp_path, race):
    metadata, start = Lakehouse(tmp_path, "metadata"), threading.Barrier(40)

    def write(number):
        control = ControlLog(metadata)
        control.add("control.pipeline_log", [{"record_id": str(number)}])
        start.wait()
        control.flush()

    with ThreadPoolExecutor(start.parties) as pool:
        list(pool.map(write, range(start.parties)))
    assert len(query_metadata(metadata, "control.pipeline_log", "select distinct record_id from records")) == 40
    assert metadata.table("control", "pipeline_log").version() == 40


def test_eight_runs_at_once_land_each_row_once(shop):
    for rows in (2, 1, 4):
        shop.deliver(rows)
    runs = [Victim(shop.project, "ingest") for _ in range(8)]
    assert sorted(run.end() for run in runs) == [0] * 7 + [3], [run.output for run in runs]
    shop.check()
    assert shop.project.values("select count(distinct run_id) from control.pipeline_log") == [8]


def test_a_release_racing_a_discard_has_one_winner(shop):
    name = shop.deliver(rows=1)
    shop.project.ingest(expect=3)
    batch = shop.held_batch(name)
    rivals = {
        fate: Victim(shop.project, "quarantine", command, batch, "--reason", "Mine.")
        for fate, command in [("released", "release"), ("discarded", "discard")]
    }
    (shop.files[name]["fate"],) = [fate for fate, rival in rivals.items() if rival.end() == 0]
    shop.check()


def test_a_second_run_skips_and_names_the_owner(shop, pause):
    owner = pause(shop.project, "ingest", at="manifest")
    (lock,) = shop.project.grifo("locks", "list", "--format", "json").rows
    (second,) = shop.project.ingest()
    assert (second["status"], lock["state"], lock["pid"]) == ("skipped", "live", owner.process.pid)
    assert lock["run_id"] in second["message"]
    assert owner.wake() == 0
    shop.check()


@pytest.mark.parametrize("step", ["manifest", "verdict", "data file"])
def test_a_paused_owner_that_lost_its_lock_cannot_publish(shop, pause, step):
    owner = pause(shop.project, "ingest", at=step)
    shop.project.grifo("locks", "release", "Sales_Shop.Orders", expect=2)
    shop.project.grifo("locks", "release", "Sales_Shop.Orders", "--reason", "It hangs.")
    assert owner.wake() == 0
    assert "took this entity over" in owner.output
    assert shop.project.values("select count(*) from sales_shop.orders") == [0]
    shop.project.ingest()
    shop.check()
    assert "It hangs." in shop.project.values("select reason from control.scheduler_locks")


def test_a_silent_owner_is_taken_over_when_its_lease_ends(shop, pause):
    owner = pause(shop.project, "ingest", at="data file")
    with clock.simulated(clock.now() + timedelta(minutes=3)):
        assert shop.project.ingest()[0]["status"] == "published"
    owner.wake()
    shop.check()


def test_the_fence_stops_a_writer_that_slipped_past_its_lock(shop, monkeypatch):
    commit = DeltaTable.create_write_transaction

    def commit_after_a_rival(*arguments, **options):
        monkeypatch.setattr(DeltaTable, "create_write_transaction", commit)
        shop.project.grifo("locks", "release", "Sales_Shop.Orders", "--reason", "It hangs.")
        assert Victim(shop.project, "ingest").end() == 0
        commit(*arguments, **options)

    monkeypatch.setattr(DeltaTable, "create_write_transaction", commit_after_a_rival)
    monkeypatch.setattr(locks.Locks, "check", lambda *_: None)
    shop.project.ingest(expect=None)
    assert shop.project.values("select id from sales_shop.orders order by id") == [0, 1, 2]


@pytest.mark.parametrize("room", [1_000, 3_000, 200_000])
def test_a_write_that_finds_no_room_loses_nothing(shop, room):
    """A limit on file size fails a write midway, as a full disk does: in the journal, a Parquet file or raw."""
    shop.deliver(rows=50_000)
    full = shop.project.spawn("ingest", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    _, printed = full.communicate()
    assert full.returncode == 1
    assert "disk is full" in printed
    assert "Traceback" not in printed
    shop.project.ingest()
    shop.check()


def test_ctrl_c_stops_between_batches(shop):
    for _ in range(9):
        shop.deliver()
    assert Victim(shop.project, "ingest", at="manifest", by=signal.SIGINT).end() == 1
    assert shop.project.tuples("select status, row_count from control.pipeline_log") == [("interrupted", 3)]
    shop.project.ingest()
    shop.check()


def test_upkeep_beside_a_load_disturbs_neither(shop, pause):
    shop.deliver()
    shop.project.ingest()
    shop.deliver(extra_column="note")
    load = pause(shop.project, "ingest", at="data file")
    assert shop.project.grifo("maintain", "--format", "json").rows[0]["files_compacted"] == 2
    assert load.wake() == 0
    shop.check()
