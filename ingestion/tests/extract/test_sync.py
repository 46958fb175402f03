"""The comparison with a source, as far as Bronze. test_live_workload.py follows it into Silver."""

import threading
import time
from datetime import timedelta

import pyarrow.parquet as pq
import pytest
import yaml

from grifo.core import clock
from grifo.core.errors import GrifoError
from grifo.extract import ranges
from grifo.extract.compare import due
from grifo.extract.databases.database import Database
from support.http import http_server
from support.live import KINDS, on
from support.searching import places_holding

pytestmark = pytest.mark.slow

SERVERS = ("postgres", "mariadb odbc")
DELTA = {"mode": "delta", "cursor": "changed"}
QUIET = [("no_change", 0)]


def orders(live, count=30, load=None, **entity):
    live.run("create table orders (id integer primary key, changed integer, note varchar(30))")
    live.insert("orders", [(key, key, "a") for key in range(1, count + 1)])
    live.declare(load, **entity)
    assert live.load() == [("published", count)]


def later_rows(live, columns="id, note"):
    return live.project.tuples(f"select {columns} from sales_shop.orders where _batch_seq > 1 order by _batch_seq, 1")


def comparisons(live):
    return live.project.tuples("select compared_by, status from control.reconciliations order by compared_at")


@pytest.fixture
def fetched(monkeypatch):
    """How many rows each query for rows has brought."""
    counts, save = [], Database.save_hashed

    def counting(self, file, *others):
        save(self, file, *others)
        counts.append(pq.read_metadata(file).num_rows)

    monkeypatch.setattr(Database, "save_hashed", counting)
    return counts


@on(*KINDS)
def test_only_the_rows_that_changed_leave_the_database(live, fetched):
    orders(live, 1000)
    assert live.load() == QUIET
    live.run("update orders set note = 'b' where id in (7, 700)", "delete from orders where id = 8")
    live.insert("orders", [(-5, 1, "c"), (2_000_000_000, 1, "c")])
    assert live.reconcile(expect=3) == (1001, 2, 2, 1, "differs")
    assert live.load() == [("published", 4), ("published", 1)]
    assert live.load() == QUIET
    assert fetched == [1000, 1001, 4]
    assert later_rows(live) == [(-5, "c"), (7, "b"), (700, "b"), (2_000_000_000, "c"), (8, None)]
    assert [pq.read_metadata(file).num_rows for file in live.project.root.glob("lake/**/raw/**/*orders.parquet")] in (
        [4, 1000],
        [1000, 4],
    )
    assert comparisons(live)[1:] == [
        ("hashes", "equal"),
        ("values", "differs"),
        ("hashes", "repaired"),
        ("hashes", "equal"),
    ]


@on("sqlite", *SERVERS)
def test_the_least_change_of_any_value_shows(live):
    time_type = "datetime(6)" if "maria" in live.kind else "timestamp"
    live.run(
        f"create table orders (shop varchar(9), id integer, a varchar(9), b varchar(9), n bigint, x double precision, "
        f"d decimal(30,2), t {time_type}, primary key (shop, id))"
    )
    live.insert("orders", [("s", key, "a", "b", 1, 0.1, 0, "2024-01-01 10:00:00.000001") for key in range(13)])
    live.run("update orders set a = '' where id = 2", "update orders set n = 2 where id = 5")
    live.declare(key=("shop", "id"))
    live.load()
    changes = ["a = 'A'", "a = 'a '", "a = null", "a = 'b', b = 'a'", "n = 2", "n = 1", "n = 4294967296"]
    changes += ["x = 0.10000000000000002", "d = -0.01", "t = '2024-01-01 10:00:00.000002'", "a = 'ab', b = ''"]
    live.run(*(f"update orders set {change} where id = {key}" for key, change in enumerate(changes)))
    assert live.load() == [("published", 11)]
    assert comparisons(live)[-1] == ("hashes", "repaired")


@on("postgres", "mariadb odbc")
@pytest.mark.parametrize("load", [None, DELTA], ids=["sync", "delta"])
def test_a_key_that_is_spelled_anew_stays_one_row(live, load):
    live.run(*["create extension if not exists citext"] * (live.kind == "postgres"))
    live.run(
        f"create table orders (id {'citext' if live.kind == 'postgres' else 'varchar(9)'} primary key, changed int)"
    )
    live.insert("orders", [(key, 1) for key in ("abc", "k", *"123456")])
    live.declare(load)
    live.load()
    live.run("update orders set id = 'ABC', changed = 2 where id = 'abc'", "update orders set id = 'k ' where id = 'k'")
    live.load()
    assert live.project.values("select id from sales_shop.orders where _is_deleted order by id") == ["abc", "k"]
    assert live.reconcile() == (8, 0, 0, 0, "equal")


@on("mariadb odbc")
def test_a_key_beyond_a_bigint(live):
    live.run("create table orders (id bigint unsigned primary key, note text)", "insert into orders values (1, 'a')")
    live.declare(columns=[{"name": "id", "type": "decimal(20,0)"}])
    live.load()
    live.insert("orders", [(2**64 - 1, "b")])
    live.declare(
        columns=[{"name": "id", "type": "decimal(20,0)"}], post_ingestion_tasks={"schema_capture": {"breaking": "warn"}}
    )
    assert live.load() == [("published", 1)]
    assert (live.load(), live.reconcile()) == (QUIET, (2, 0, 0, 0, "equal"))


def test_delta_mode_lands_what_its_cursor_missed_and_tells_once_of_lost_keys(live):
    orders(live, load=DELTA)
    live.insert("orders", [(31, 2, "late")])
    live.run("update orders set note = 'quiet' where id <= 3", "delete from orders where id = 9")
    assert live.load() == [("published", 4)]
    live.run("delete from orders where id = 10")
    assert live.load() == QUIET
    assert later_rows(live) == [(1, "quiet"), (2, "quiet"), (3, "quiet"), (31, "late")]
    assert live.project.tuples("select finding_type, affected_rows from control.findings") == [("source_differs", 1)]
    assert live.reconcile("--repair", expect=3) == (29, 0, 0, 2, "differs")


@pytest.mark.parametrize("writes_since", [False, True])
def test_a_large_table_is_compared_daily_and_at_once_after_a_restore(live, monkeypatch, writes_since):
    monkeypatch.setattr(due, "SMALL_TABLE_ROWS", 10)
    orders(live, load=DELTA)
    live.run("update orders set note = 'quiet' where id = 1")
    assert live.load() == QUIET
    with clock.simulated(clock.now() + timedelta(hours=23.5)):
        assert live.load() == [("published", 1)]
        live.run("update orders set note = 'lost', changed = 50 where id in (2, 3)")
        assert live.load() == [("published", 2)]
        live.run("update orders set note = 'a', changed = id where id in (2, 3)")
        live.insert("orders", [(31, 60, "new")] * writes_since or [(31, 0, "new")])
        live.load()
        assert live.reconcile() == (31, 0, 0, 0, "equal")
        before = len(comparisons(live))
        live.insert("orders", [(32, 61 if writes_since else 31, "next")])
        assert live.load() == [("published", 1)]
        assert len(comparisons(live)) == before, "the cursor goes on from where the source is"


def test_a_new_column_gets_its_values_for_old_rows_though_no_comparison_is_due(live):
    orders(live, load=DELTA | {"compare_every": "30d"}, columns=[{"name": "id"}])
    live.run("alter table orders add column tier text default 'bronze'")
    live.declare(DELTA | {"compare_every": "30d"}, columns=[{"name": "id"}, {"name": "tier", "type": "string"}])
    live.load()
    assert live.project.values("select count(distinct id) from sales_shop.orders where tier = 'bronze'") == [30]


def test_the_hashes_are_only_a_cache(live):
    orders(live)
    (cache,) = live.project.root.glob("lake/**/compared/hashes/*")
    rows = pq.read_table(cache)
    cache.write_bytes(b"torn")
    assert live.load() == QUIET
    cache.unlink()
    assert live.load() == QUIET
    assert pq.read_table(cache).sort_by("_key") == rows.sort_by("_key")
    assert comparisons(live)[1:] == [("values", "equal")] * 2


def test_reconcile_sees_what_the_hashes_cannot(live, monkeypatch):
    monkeypatch.setattr("grifo.extract.databases.sqlite._hash", lambda *_: 1)
    orders(live)
    live.run("update orders set note = 'b' where id = 4")
    assert live.load() == QUIET
    shown = live.project.grifo("reconcile", "--show-pii", "--format", "json", expect=3).rows
    assert shown[0]["keys"] == [{"_difference": "changed", "id": 4}]
    assert "keys" not in live.project.grifo("reconcile", "--format", "json", expect=3).rows[0]
    assert live.reconcile("--repair") == (30, 0, 1, 0, "repaired")
    assert live.reconcile() == (30, 0, 0, 0, "equal")


def test_rows_are_offered_once_whatever_becomes_of_their_batch(live):
    orders(live, columns=[{"name": "id"}, {"name": "note", "max_length": 3}])
    live.run("update orders set note = 'too long' where id = 1", "update orders set note = 'b' where id = 2")
    (held,) = live.project.ingest(expect=3)
    assert live.load() == QUIET
    live.project.grifo("quarantine", "discard", held["batch_id"], "--reason", "It is mended there.")
    assert live.load() == QUIET
    assert live.project.findings()[-1] == ("source_differs", None)
    live.run("update orders set note = 'c' where id = 1")
    (mended,) = live.project.ingest()
    assert live.reconcile("--repair") == (30, 0, 1, 0, "repaired")
    assert later_rows(live) == [(1, "c"), (2, "b")]

    live.project.grifo("retract", mended["batch_id"], "--reason", "It was a test.")
    live.project.write("grifo.yml", "environments: {dev: {raw_retention: 1h}}")
    with clock.simulated(clock.now() + timedelta(days=1)):
        live.project.grifo("maintain")
    assert (live.load(), live.reconcile(expect=3)) == (QUIET, (30, 0, 1, 0, "differs"))
    live.project.grifo("quarantine", "release", mended["batch_id"], "--reason", "It was none.")
    assert (live.load(), comparisons(live)[-1][1]) == (QUIET, "equal")


def test_a_batch_that_is_released_after_the_source_went_back_is_mended(live):
    orders(live)
    live.run("create table backup as select * from orders", "delete from orders where id > 10")
    (held,) = live.project.ingest(expect=3)
    live.run("insert into orders select * from backup where id > 10")
    assert live.load() == QUIET
    live.project.grifo("quarantine", "release", held["batch_id"], "--reason", "By mistake.")
    assert live.load() == [("published", 20)]


def test_a_rejected_row_lands_once_and_counts_as_a_difference(live):
    orders(live, columns=[{"name": "id"}, {"name": "note", "max_length": 3, "tolerance": 1}])
    live.run("update orders set note = 'too long' where id = 1")
    assert [live.load(), live.load()] == [[("published", 1)], QUIET]
    live.run("update orders set note = 'a' where id = 1")
    assert live.load() == QUIET
    assert [status for _, status in comparisons(live)] == ["repaired", "differs", "differs", "equal"]


def test_an_erased_person_stays_out_of_bronze_and_of_the_hashes(live):
    live.run("create table orders (id text primary key, note text)")
    live.insert("orders", [("ana@example.com", "a"), ("bo@example.com", "a")])
    live.declare()
    live.load()
    live.project.grifo("erase", "Orders", "--where", "id=ana@example.com", "--reason", "She asked.")
    assert [live.load(), live.load()] == [QUIET] * 2
    live.run("update orders set note = 'b'")
    assert (live.load(), live.reconcile()) == ([("published", 1)], (1, 0, 0, 0, "equal"))
    assert not places_holding(live.project.root / "lake", "ana@example.com")


def test_no_hash_is_kept_of_an_anonymised_row(live):
    orders(live, 3, columns=[{"name": "id"}, {"name": "note", "tags": {"security.classification": "PII"}}])
    live.run("update orders set note = 'ana@example.com' where id = 2")
    live.load()
    live.project.grifo("erase", "Orders", "--where", "note=ana@example.com", "--anonymise", "--reason", "She asked.")
    assert [live.load(), live.load()] == [QUIET] * 2
    (cache,) = live.project.root.glob("lake/**/compared/hashes/*")
    assert sorted(pq.read_table(cache)["_key"].to_pylist()) == [1, 3]


def test_no_hash_is_kept_of_a_row_with_a_hidden_value(live, monkeypatch):
    monkeypatch.setenv("GRIFO_HASH_KEY", "a-long-secret-of-this-test-only-0123456789")
    orders(live, columns=[{"name": "id"}, {"name": "note", "type": "string", "land": "hash"}])
    live.run("update orders set note = 'very-secret' where id = 3")
    assert [live.load(), live.load()] == [[("published", 1)], QUIET]
    assert not list(live.project.root.glob("lake/**/compared/*/*"))
    assert not places_holding(live.project.root / "lake", "very-secret")


def test_a_key_that_comes_twice_is_held_unless_a_cursor_orders_its_rows(live):
    live.run("create table orders (id integer, changed integer, note text)")
    live.insert("orders", [(1, 1, "a"), (1, 2, "b"), (2, 3, "a")])
    live.declare(DELTA)
    assert [live.load(), live.load(), live.reconcile()] == [[("published", 3)], QUIET, (3, 0, 0, 0, "equal")]
    live.insert("orders", [(1, 2, "rival")])
    assert [live.load(expect=3), live.load()] == [[("quarantined", 0)], QUIET]


@on("sqlite", "postgres")
def test_rows_before_start_are_not_asked_for(live, fetched):
    live.run("create table orders (id integer primary key, changed date, note text)")
    live.insert("orders", [(month, f"2024-{month:02d}-01", "a") for month in range(1, 10)])
    live.declare(DELTA | {"start": "2024-07-02"})
    assert live.load() == [("published", 2)]
    live.run("update orders set note = 'b'")
    assert (live.load()[-1], fetched) == (("published", 1), [3, 3])
    assert live.reconcile() == (2, 0, 0, 0, "equal")


@on("sqlite", *SERVERS)
@pytest.mark.parametrize("step", [1, 1_000_003])
def test_a_first_load_goes_on_from_the_ranges_that_it_has(live, monkeypatch, fetched, step):
    monkeypatch.setattr(ranges, "ROWS_IN_A_RANGE", 20)
    monkeypatch.setattr("grifo.load.ingest.MOST_READERS", 1)
    live.run("create table orders (id bigint primary key, note text)")
    live.insert("orders", [((key - 50) * step, "a") for key in range(100)])
    live.declare()
    save = Database.save_hashed

    def breaking(self, *given):
        if len(fetched) == 3 and not live.rows("select 1 from orders where note = 'b'"):
            raise GrifoError("The connection was lost.", transient=True)
        save(self, *given)

    monkeypatch.setattr(Database, "save_hashed", breaking)
    assert live.load(expect=1) == [("failed", 0)]
    live.run("update orders set note = 'b'")
    read_before = sum(fetched)
    assert live.load() == [("published", 100), ("published", read_before)]
    assert (len(fetched), sum(fetched)) == (6, 100 + read_before)
    assert live.reconcile() == (100, 0, 0, 0, "equal")
    assert not list(live.project.root.glob("lake/**/compared/ranges/*/*"))


@pytest.mark.parametrize("limit", [1, 2])
def test_ranges_are_read_at_once_within_the_sources_limit(live, monkeypatch, limit):
    monkeypatch.setattr(ranges, "ROWS_IN_A_RANGE", 5)
    monkeypatch.setattr("os.cpu_count", lambda: 4)
    reading, most, save = set(), [], Database.save_hashed

    def slowly(self, *given):
        reading.add(threading.get_ident())
        time.sleep(0.05)
        most.append(len(reading))
        save(self, *given)
        reading.remove(threading.get_ident())

    monkeypatch.setattr(Database, "save_hashed", slowly)
    live.config["connection"]["max_loads"] = limit
    orders(live)
    assert max(most) == limit


@on("sqlite", *SERVERS)
@pytest.mark.parametrize("load", [{"mode": "sync"}, {"mode": "snapshot"}], ids=["sync", "snapshot"])
def test_only_an_orphan_that_the_source_has_is_one(live, load):
    live.run("create table customers (id integer primary key)", "insert into customers values (1)")
    live.run("create table orders (id integer primary key, customer integer)", "insert into orders values (1, 1)")
    columns = [{"name": "id"}, {"name": "customer", "references": "Customers.id"}]
    entities = [{"name": "Customers", "table": "customers"}, {"name": "Orders", "table": "orders", "columns": columns}]
    document = {
        "config": live.config,
        "entities": [one | {"primary_key": ["id"], "load": dict(load)} for one in entities],
    }
    live.project.yaml("Sales_Shop.yml", yaml.safe_dump(document))
    live.load()
    live.run("insert into customers values (2)", "insert into orders values (2, 2)")
    assert live.load("Orders")[0][0] == "published"
    live.project.grifo("replay", "Orders")
    assert live.project.values("select count(_violations) from sales_shop.orders") == [0]
    live.run("insert into orders values (3, 99)")
    assert live.load("Orders", expect=3) == [("quarantined", 0)]


def test_an_api_is_kept_equal_too(project):
    records = [{"id": key, "note": "a"} for key in range(10)]
    with http_server(lambda _: records) as server:
        config = {"source_type": "rest", "connection": {"base_url": server.url}}
        project.declare(config=config, endpoint="/orders", primary_key=["id"], load={"mode": "sync"})
        project.ingest()
        records[:2] = [{"id": 0}]
        assert [row["rows_landed"] for row in project.ingest() + project.ingest()] == [1, 1, 0]
        project.grifo("reconcile")


@pytest.mark.parametrize("mode", ["append", "snapshot"])
def test_files_with_a_key_can_be_reconciled(project, mode):
    project.declare(primary_key=["id"], load={"mode": mode})
    project.write("data/1.csv", "id,note\n1,a\n2,a\n")
    project.ingest()
    project.grifo("reconcile")
    project.write("data/1.csv", "id,note\n1,a\n2,b\n3,a\n")
    (row,) = project.grifo("reconcile", "--format", "json", expect=3).rows
    assert [row[name] for name in ("source_rows", "missing", "changed", "extra")] == [3, 1, 1, 0]
    project.declare(primary_key=["id"], load={"mode": mode} | ({"on_change": "replace"} if mode == "append" else {}))
    project.grifo("reconcile", "--repair")


def test_reconcile_says_why_it_cannot(live):
    live.project.declare()
    assert "no 'primary_key'" in live.project.grifo("reconcile", expect=2).err
    live.declare()
    assert "no such table" in live.project.grifo("reconcile", expect=1).err


@pytest.mark.parametrize(
    ("load", "key", "message"),
    [
        ({"mode": "sync"}, (), "'mode: sync' needs a 'primary_key'"),
        ({"mode": "sync", "compare_every": "1d"}, ("id",), "'compare_every' needs a 'cursor'"),
        ({"mode": "snapshot", "compare_every": "1d"}, ("id",), "applies only with"),
        (DELTA | {"compare_every": "daily"}, ("id",), "a duration such as 1d, or never"),
        (DELTA | {"compare_every": "never", "deletes": {"scan_every": "1d"}}, ("id",), "needs a comparison"),
    ],
)
def test_a_fault_in_the_yaml_is_named(live, load, key, message):
    live.declare(load, key)
    result = live.project.grifo("validate", expect=2)
    assert message in result.out + result.err
