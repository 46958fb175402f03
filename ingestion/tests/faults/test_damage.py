import json
import random
import shutil
from datetime import timedelta

import pytest
from deltalake import DeltaTable

from faults import campaign, damage
from faults.damage import HARMS, JOURNAL, TABLE
from faults.shop import Shop
from faults.victim import Victim
from grifo.core import clock
from grifo.lake.control import ControlLog
from grifo.lake.lakehouse import Lakehouse
from grifo.lake.locks import Locks
from grifo.stage import counts
from support.workspace import Workspace

ROWS = "select id, note, _batch_id, _raw_file, _row_number from sales_shop.orders order by id"


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    shop = Shop(Workspace(tmp_path_factory.mktemp("shop")))
    shop.deliver()
    shop.project.ingest()
    shop.project.grifo("maintain")
    shutil.copytree(shop.lake, shop.project.root / "backup")
    shop.deliver(extra_column="note")
    shop.load_hold_and_release()
    return shop


@pytest.fixture
def shop(loaded, tmp_path):
    return loaded.copy_to(tmp_path / "shop")


def newest(shop, pattern):
    return max(shop.lake.glob(pattern))


def put_back(shop, folder):
    shutil.rmtree(shop.lake / folder)
    shutil.copytree(shop.project.root / "backup" / folder, shop.lake / folder)


BRONZE_DAMAGE = {
    "newest entry emptied": lambda shop: HARMS["emptied"](newest(shop, f"{TABLE}/_delta_log/*.json")),
    "entry cut": lambda shop: HARMS["cut"](newest(shop, f"{TABLE}/_delta_log/*.json")),
    "checkpoint emptied": lambda shop: HARMS["emptied"](newest(shop, f"{TABLE}/_delta_log/*.parquet")),
    "data file cut": lambda shop: HARMS["cut"](newest(shop, f"{TABLE}/*.parquet")),
    "folder deleted": lambda shop: shutil.rmtree(shop.lake / TABLE),
    "restored": lambda shop: put_back(shop, TABLE),
    "rows deleted by hand": lambda shop: DeltaTable(shop.lake / TABLE).delete("id = 0"),
}


@pytest.mark.parametrize("harm", BRONZE_DAMAGE)
def test_a_run_with_nothing_new_tells_of_a_damaged_table_and_replay_mends_it(shop, harm):
    assert shop.project.ingest()[0]["status"] == "no_change"
    before = shop.project.sql(ROWS)
    BRONZE_DAMAGE[harm](shop)
    assert "grifo replay Sales_Shop.Orders" in shop.project.ingest(expect=1)[0]["message"]
    assert "grifo replay" in shop.project.grifo("maintain", "Orders", expect=1).out
    shop.project.grifo("replay", "Orders")
    assert shop.project.sql(ROWS) == before
    shop.project.ingest()
    shop.check()


@pytest.mark.parametrize("harm", ["newest entry emptied", "entry cut", "checkpoint emptied", "data file cut"])
def test_a_query_refuses_a_damaged_table(shop, harm):
    BRONZE_DAMAGE[harm](shop)
    assert "Run `grifo replay sales_shop.orders`" in shop.project.grifo("sql", ROWS, expect=1).err
    shop.project.grifo("replay", "sales_shop.orders")


def test_a_table_whose_raw_has_expired_is_mended_from_its_own_files(shop):
    before = shop.project.sql(ROWS)
    shop.project.write("grifo.yml", "environments: {dev: {raw_retention: 1d}}")
    with clock.simulated(clock.now() + timedelta(days=2)):
        assert shop.project.grifo("maintain", "Orders", "--format", "json").rows[0]["raw_expired"] == 3
    shutil.rmtree(shop.lake / TABLE / "_delta_log")
    shop.project.grifo("replay", "Orders")
    assert shop.project.sql(ROWS) == before
    shop.check()
    shutil.rmtree(shop.lake / TABLE)
    assert "no file of the table holds its rows" in shop.project.grifo("replay", "Orders", expect=1).err


CONTROL_DAMAGE = {
    "restored": lambda shop: put_back(shop, "metadata"),
    "deleted": lambda shop: shutil.rmtree(shop.lake / "metadata"),
    "data file emptied": lambda shop: HARMS["emptied"](newest(shop, "metadata/Tables/control/publications/*.parquet")),
    "entry emptied": lambda shop: HARMS["emptied"](newest(shop, "metadata/Tables/control/findings/_delta_log/*.json")),
}


@pytest.mark.parametrize("harm", CONTROL_DAMAGE)
def test_lost_control_rows_are_derived_again(shop, harm):
    story = "select run_id, status, row_count from control.pipeline_log where row_count > 0 order by all"
    before = shop.project.sql(story)
    CONTROL_DAMAGE[harm](shop)
    if "emptied" in harm:
        query = "from control.publications, control.findings"
        assert "Run `grifo ingest` to mend it" in shop.project.grifo("sql", query, expect=1).err
    assert "could be written again" in shop.project.grifo("ingest").err
    shop.check()
    assert shop.project.sql(story) == before
    assert "written again" not in shop.project.grifo("ingest").err


def test_rows_that_no_journal_has_survive_a_damaged_log(shop):
    locks = "select record_id from control.scheduler_locks"
    before = set(shop.project.values(locks))
    HARMS["cut"](newest(shop, "metadata/Tables/control/scheduler_locks/_delta_log/*.json"))
    shop.project.ingest()
    assert before < set(shop.project.values(locks))


def test_a_bronze_lakehouse_older_than_the_control_tables_waits_for_a_person(shop):
    put_back(shop, "bronze")
    for _ in range(2):
        assert "Restore a newer one" in shop.project.ingest(expect=1)[0]["message"]
    shop.project.grifo("replay", "Orders")
    (held,) = [outcome for outcome in shop.project.ingest(expect=3) if outcome["status"] == "quarantined"]
    shop.project.grifo("quarantine", "release", held["batch_id"], "--reason", "As before.")
    shop.check_bronze()
    newest_only = "select sum(row_count) from control.publications where generation = 1"
    assert shop.project.values(newest_only) == shop.project.values("select count(*) from sales_shop.orders")


def test_a_lost_entry_is_not_taken_for_the_end_of_the_journal(shop):
    next((shop.lake / JOURNAL).glob("checkpoint*")).unlink()
    (shop.lake / JOURNAL / "00000007.json").unlink()
    assert "00000007.json" in shop.project.ingest(expect=1)[0]["message"]
    assert not (shop.lake / JOURNAL / "00000007.json").exists()


@pytest.mark.parametrize("harm", ["emptied", "cut"])
def test_a_damaged_lease_counts_as_dead(shop, harm):
    HARMS[harm](newest(shop, "bronze/Files/locks/sales_shop.orders/*"))
    assert shop.project.grifo("locks", "list", "--format", "json").rows[0]["state"] == "dead"
    shop.project.grifo("status")
    shop.deliver()
    shop.project.ingest()
    shop.check()


def test_a_lease_that_a_run_of_this_process_failed_to_release_is_dead(shop, monkeypatch):
    bronze = Lakehouse(shop.project.root, "lake/bronze")
    earlier = Locks(bronze, ControlLog(bronze), "earlier")
    earlier.acquire("Sales_Shop.Orders")
    assert shop.project.ingest()[0]["status"] == "skipped"
    with monkeypatch.context() as failing, pytest.raises(OSError):
        failing.setattr(bronze, "write", lambda *_, **__: (shop.lake / "absent").stat())
        earlier.close()
    assert shop.project.ingest()[0]["status"] == "no_change"


@pytest.mark.parametrize("step", ["raw", "add columns", "delta commit", "committed", "control.publications"])
def test_a_power_cut_loses_at_most_a_batch_that_was_not_reported(shop, step):
    assert damage.cut_power(shop, random.Random(step), step)
    shop.check()


def test_without_flushing_a_power_cut_would_be_noticed(shop, monkeypatch):
    monkeypatch.setattr("faults.victim.Victim.flushed", set())
    with pytest.raises(AssertionError):
        damage.cut_power(shop, random.Random(1), "control.publications")
        shop.check()


def test_a_first_load_flushes_every_folder_on_the_way_to_what_it_stored(project):
    project.declare()
    project.write("data/a.csv", "id\n1\n")
    victim = Victim(project, "ingest")
    assert victim.end() == 0
    lake, flushed = project.root / "lake", {int(line.split()[0]) for line in victim.flushed}
    stored = [*lake.glob("*/Tables/**/*.*"), *lake.glob("bronze/Files/raw/**/*.csv"), *lake.glob(f"{JOURNAL}/0*.json")]
    folders = {folder for file in stored for folder in file.parents if lake in folder.parents}
    assert lake / TABLE / "_delta_log" in folders
    assert [folder for folder in folders if folder.stat().st_ino not in flushed] == []


def test_a_table_whose_creation_left_only_its_folders_is_created(project):
    project.declare()
    project.write("data/a.csv", "id\n1\n")
    for table in (TABLE, "metadata/Tables/control/publications"):
        (project.root / "lake" / table / "_delta_log").mkdir(parents=True)
    assert project.grifo("ingest").err.count("damaged") == 0
    assert project.tuples("select id, (select count(*) from control.publications) from sales_shop.orders") == [("1", 1)]


def test_a_folder_with_brackets_works(tmp_path):
    shop = Shop(Workspace(tmp_path / "p[1] a|b #é?"))
    shop.load_hold_and_release()
    shop.project.grifo("maintain", "--verify")
    shop.project.grifo("replay", "Orders")
    shop.check()
    assert "Rename that folder" in Workspace(tmp_path / "a%41").grifo("ingest", expect=2).err


def test_upkeep_writes_no_value_to_the_log_and_takes_out_those_of_an_older_release(shop):
    def columns_with_statistics():
        entries = newest(shop, f"{TABLE}/_delta_log/*.json").parent.glob("*.json")
        added = [json.loads(line).get("add") for entry in entries for line in entry.read_text().splitlines()]
        active = set(DeltaTable(shop.lake / TABLE).get_add_actions().column("path").to_pylist())
        return {
            name for add in added if add and add["path"] in active for name in json.loads(add["stats"])["minValues"]
        }

    first = shop.lake / TABLE / "_delta_log" / f"{0:020d}.json"
    for file in (shop.lake / TABLE).glob("_delta_log/*checkpoint*"):
        file.unlink()
    for entry in first.parent.glob("*.json"):
        entry.write_text(entry.read_text().replace("delta.dataSkippingStatsColumns", "grifo.absent"))
    DeltaTable(shop.lake / TABLE).optimize.compact()
    assert "id" in columns_with_statistics()
    shop.project.grifo("maintain")
    assert columns_with_statistics() == {"_batch_seq", "_publish_seq", "_generation"}
    assert "delta.dataSkippingStatsColumns" in DeltaTable(shop.lake / TABLE).metadata().configuration
    shop.check()


def test_a_repeated_file_is_still_held_after_duckdb_changes_its_hash(project, monkeypatch):
    project.declare()
    project.write("data/a.csv", "id,name\n1,x\n2,y\n")
    with monkeypatch.context() as older:
        older.setattr(counts.duckdb, "__version__", "1.0.0")
        older.setattr("grifo.stage.first_pass.row_hash", lambda _: "hash(_row_number)")
        project.ingest()
    project.write("data/b.csv", "id,name\r\n2,y\r\n1,x\r\n")
    project.write("data/c.csv", "id,name\n3,x\n4,y\n")
    assert [outcome["status"] for outcome in project.ingest(expect=3)] == ["quarantined", "published"]
    entries = [file.read_text() for file in project.root.glob(f"lake/{JOURNAL}/0*.json")]
    assert sum('"fingerprinted"' in entry for entry in entries) == 1


def test_an_unforeseen_error_prints_no_traceback_and_no_value(shop, monkeypatch, tmp_path):
    class Panic(BaseException):
        pass

    def panic(*_):
        raise Panic("ana@example.com")

    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(Lakehouse, "folders", panic)
    told = shop.project.grifo("locks", "list", expect=1).err
    (log,) = tmp_path.glob("grifo-*.log")
    assert (str(log) in told, "example.com" in told, "example.com" in log.read_text()) == (True, False, True)


@pytest.mark.slow
def test_a_seeded_part_of_the_campaign():
    assert len(campaign.play(40, seed=2)) > 15


@pytest.mark.parametrize("harm", ["newest entry emptied", "folder deleted", "restored"])
def test_a_table_that_is_damaged_between_two_batches_of_a_run_takes_no_more(shop, pause, harm):
    shop.deliver()
    shop.deliver()
    loading = pause(shop.project, "ingest", at="committed")
    BRONZE_DAMAGE[harm](shop)
    assert loading.wake() == 1
    assert "grifo replay" in loading.output
    shop.project.grifo("replay", "Orders")
    shop.project.ingest()
    shop.check_bronze()


def test_a_table_that_is_compacted_between_two_batches_of_a_run_takes_both(shop, pause):
    shop.deliver()
    shop.deliver()
    loading = pause(shop.project, "ingest", at="committed")
    assert DeltaTable(shop.lake / TABLE).optimize.compact()["numFilesRemoved"] > 1
    assert loading.wake() == 0
    shop.check_bronze()
