"""The cursor alone, on SQLite. The other databases and REST share all of it but the query."""

import sqlite3
from contextlib import closing

import pytest

from grifo.lake.lakehouse import Lakehouse


@pytest.fixture
def shop(project):
    def run(sql):
        with closing(sqlite3.connect(project.root / "shop.db")) as connection:
            connection.executescript(sql)

    def declare(load=None, **entity):
        config = {"source_type": "relational", "connection": {"url": "sqlite:///shop.db"}}
        load = {"mode": "delta", "cursor": "changed", "compare_every": "never", **(load or {})}
        project.declare(config=config, table="orders", primary_key=["id"], load=load, **entity)

    run("create table orders (id integer primary key, changed datetime, note text)")
    declare()
    project.run, project.declare_orders = run, declare
    project.put = lambda *rows: run(
        f"insert or replace into orders values {', '.join(map(repr, rows))}".replace("None", "null")
    )
    return project


def landed(shop, columns="id"):
    rows = shop.tuples(f"select {columns} from sales_shop.orders order by _batch_seq, _row_number")
    return rows if "," in columns else [value for (value,) in rows]


def load(shop, *arguments, expect=0):
    (batch,) = shop.ingest(*arguments, expect=expect)
    return batch["status"], batch["rows_landed"], batch["rows_skipped"]


@pytest.mark.parametrize(
    ("first", "second", "lookback"),
    [
        pytest.param("2024-01-01 10:00:00", "2024-01-01 10:00:00", None, id="tie"),
        pytest.param("2024-01-01 10:00:05", "2024-01-01 10:00:03", "1m", id="late commit"),
        pytest.param("2024-01-01 10:09:00", "2024-01-01 10:00:00", None, id="within the default lookback"),
        pytest.param("2024-01-01 10:00:00.1234561", "2024-01-01 10:00:00.1234568", None, id="precision"),
        pytest.param("2024-01-01 10:00:00.9999996", "2024-01-01 10:00:00.9999998", None, id="never rounded up"),
        pytest.param("2024-01-01", None, None, id="null"),
        pytest.param(None, "2024-01-01", None, id="only null at first"),
        pytest.param("2024-01-01T10:00:00", "2024-01-01 11:00:00", None, id="two spellings"),
        pytest.param("2024-01-01T12:00:00+02:00", "2024-01-01T10:30:00Z", None, id="two zones"),
        pytest.param("9999-12-31 00:00:00", "2024-01-01 00:00:00", None, id="a date in the future"),
        pytest.param("0001-01-01 00:00:00", "2024-01-01 00:00:00", "2d", id="the first day"),
        pytest.param(100, 97, 5, id="integers"),
        pytest.param(100.5, 100.25, None, id="fractions"),
    ],
)
def test_each_row_lands_once(shop, first, second, lookback):
    shop.declare_orders({"lookback": lookback} if lookback else {})
    shop.put((1, first, "a"))
    shop.ingest()
    shop.put((2, second, "b"))
    assert load(shop)[:2] == ("published", 1)
    assert load(shop) == ("no_change", 0, 0)
    assert landed(shop) == [1, 2]


def test_overlap_is_counted_but_not_audited(shop):
    shop.declare_orders({"lookback": "1h"}, post_ingestion_tasks={"volume_check": {"max_rows": 3}})
    shop.put((1, "2024-01-01 08:00:00", "a"), (2, "2024-01-01 09:30:00", "a"), (3, "2024-01-01 10:00:00", "a"))
    shop.ingest()
    shop.put((4, "2024-01-01 10:01:00", "a"), (5, "2024-01-01 10:02:00", "a"))
    (batch,) = shop.ingest()
    assert (batch["rows_read"], batch["rows_landed"], batch["rows_skipped"]) == (4, 2, 2)
    shop.grifo("replay", "Orders", "--reason", "to see that the overlap stays out")
    assert landed(shop) == [1, 2, 3, 4, 5]


def test_a_row_that_changes_and_changes_back_lands_each_time(shop):
    for note in ("a", "b", "a", None, ""):
        shop.put((1, "2024-01-01 10:00:00", note))
        assert load(shop) == ("published", 1, 0)
    assert landed(shop, "note") == ["a", "b", "a", None, ""]


def test_a_new_empty_column_or_an_odd_value_makes_no_old_row_new(shop):
    shop.put((1, "2024-01-01T10:00:00", "a"))
    shop.ingest()
    shop.run("alter table orders add column extra text")
    assert load(shop) == ("no_change", 0, 0)
    shop.put((2, "2024-01-01T10:00:00.1234567", "b", "x"))
    assert load(shop) == ("published", 1, 1)
    assert load(shop) == ("no_change", 0, 0)


def test_a_longer_lookback_finds_the_late_row_and_repeats_none(shop):
    for number in (1, 2, 3):
        shop.put((number, f"2024-01-0{number} 10:00:00", "a"))
        shop.ingest()
    shop.put((4, "2024-01-01 12:00:00", "late"))
    assert load(shop) == ("no_change", 0, 0)
    shop.declare_orders({"lookback": "7d"})
    assert load(shop) == ("published", 1, 3)


def test_another_cursor_reads_everything_and_repeats_nothing(shop):
    for row in ((5, "2024-01-01 10:00:00", "a"), (6, "2024-01-02 10:00:00", "a")):
        shop.put(row)
        shop.ingest()
    shop.put((1, "2023-01-01 10:00:00", "missed"))
    shop.declare_orders({"cursor": "id"})
    assert load(shop) == ("published", 1, 2)


def test_start_and_backfill(shop):
    shop.declare_orders({"start": "2024-01-04"})
    shop.put(*((day, f"2024-01-0{day} 00:00:00", "a") for day in range(1, 6)))
    shop.ingest()
    assert load(shop, "--from", "2024-01-02", "--to", "2024-01-05") == ("published", 2, 1)
    assert load(shop, "--from", "2024-01-02") == ("no_change", 0, 0)
    shop.put((6, "2024-01-06 00:00:00", "a"), (9, "2024-01-09 00:00:00", "a"))
    assert load(shop, "--from", "2024-01-09") == ("published", 1, 0)
    assert load(shop) == ("published", 1, 2), "a backfill must not move the cursor past row 6"
    assert landed(shop) == [4, 5, 2, 3, 9, 6]


@pytest.mark.parametrize("refetch", [False, True])
def test_a_discarded_batch_comes_again_only_with_refetch(shop, refetch):
    shop.declare_orders(
        {"lookback": "1d"}, columns=[{"name": "id"}, {"name": "note", "allowed_values": ["a", "mended"]}]
    )
    shop.put((1, "2024-01-01 10:00:00", "a"))
    shop.ingest()
    shop.put((2, "2024-01-02 10:00:00", "bad"), (3, "2024-01-05 10:00:00", "a"))
    (held,) = shop.ingest(expect=3)
    assert load(shop) == ("no_change", 0, 0)
    shop.put((4, "2024-01-05 11:00:00", "a"))
    assert load(shop) == ("published", 1, 1)

    shop.put((2, "2024-01-02 10:00:00", "mended"))
    shop.grifo("quarantine", "discard", held["batch_id"], "--reason", "mended there", *["--refetch"] * refetch)
    shop.ingest()
    assert landed(shop) == ([1, 4, 2, 3] if refetch else [1, 4])
    shop.put((5, "2024-01-05 12:00:00", "a"))
    assert load(shop) == ("published", 1, 2), "the next read is the usual short one"


def test_a_refetch_takes_rows_that_a_later_batch_saw_and_skipped(shop):
    shop.declare_orders(post_ingestion_tasks={"volume_check": {"max_rows": 1}})
    batches = []
    for numbers in ([1], [2, 3], [4]):
        shop.put(*((number, "2024-01-01 10:00:00", "a") for number in numbers))
        batches += shop.ingest(expect=None)
    shop.grifo("quarantine", "discard", batches[1]["batch_id"], "--reason", "the limit was wrong", "--refetch")
    shop.declare_orders()
    assert load(shop) == ("published", 2, 2)


def test_a_failed_extract_leaves_the_cursor_alone(shop):
    shop.put((1, "2024-01-01 10:00:00", "a"))
    shop.ingest()
    shop.put((2, "2024-01-02 10:00:00", "a"))
    shop.run("alter table orders rename to orders_2")
    (failed,) = shop.ingest(expect=1)
    assert "no such table" in failed["message"] and "Did you mean 'orders_2'" in failed["message"]
    shop.run("alter table orders_2 rename to orders")
    assert load(shop) == ("published", 1, 1)


def test_only_the_last_batch_is_read_and_only_once(shop, monkeypatch):
    for number in range(1, 5):
        shop.put((number, f"2024-01-0{number} 10:00:00", "a"))
        shop.ingest()
    read, local_copy = [], Lakehouse.local_copy
    monkeypatch.setattr(Lakehouse, "local_copy", lambda self, key, to: read.append(key) or local_copy(self, key, to))
    assert [load(shop)[0], load(shop)[0]] == ["no_change"] * 2
    assert sum("/raw/" in key for key in read) == 1


@pytest.mark.parametrize("load_keys", [{}, {"lookback": "5m"}, {"lookback": "1h"}])
def test_local_times_across_the_end_of_summer_time(shop, load_keys):
    shop.declare_orders(load_keys, timezone="Europe/Madrid")
    shop.put((1, "2024-10-27 02:50:00", "a"))
    shop.ingest()
    shop.put((2, "2024-10-27 02:10:00", "twenty minutes later"), (3, "2024-10-27 03:10:00", "a"))
    assert load(shop) == ("published", 2, 1)
    assert landed(shop) == [1, 2, 3]


@pytest.mark.parametrize(
    ("load_keys", "arguments", "words"),
    [
        ({"cursor": "chagned"}, (), "no column 'chagned'"),
        ({"cursor": "note"}, (), "neither numbers nor times"),
        ({"lookback": 5}, (), "does not go with its 'lookback'"),
        ({}, ("--from", "yesterday"), "--from and --to each take"),
    ],
)
def test_a_bad_cursor_is_explained(shop, load_keys, arguments, words):
    shop.declare_orders(load_keys)
    shop.put((1, "2024-01-01 10:00:00", "a"))
    (failed,) = shop.ingest(*arguments, expect=1)
    assert words in failed["message"]
