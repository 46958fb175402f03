"""Six days of deliveries in each load mode, with a build after most, and the versions that they must leave."""

import json
import sqlite3
from contextlib import closing, nullcontext
from datetime import UTC, datetime
from types import SimpleNamespace

import duckdb
import pytest

from grifo.core import clock
from support.dbt import failed, new_project, warehouse
from support.fabric import fabric_tenant
from support.silver import silver_builds

pytestmark = pytest.mark.slow

KEY = {"name": "id", "type": "integer"}
VALUE = {"name": "v", "type": "string", "pattern": "[A-Za-z ]+", "tolerance": 1}
DATED = {"snapshot_date_from": "%Y-%m-%d"}
SNAPSHOT = {"load": {"mode": "snapshot"}, **DATED}
QUIET = {"distribution_check": {"enabled": False}, "volume_check": {"min_rows": 0, "max_rows": 5}}
PII = {"tags": {"security.classification": "PII"}}
CURSOR = {"mode": "delta", "cursor": "changed", "lookback": "30d"}

FILES = {
    "snapshots": SNAPSHOT,
    "undated": {"load": {"mode": "snapshot"}},
    "changes": DATED | {"columns": [KEY, VALUE | {"clean": {"case": "upper"}}, {"name": "note", "silver": "drop"}]},
    "corrected": {"load": {"on_change": "replace"}},
    "grown": SNAPSHOT | {"columns": [KEY, VALUE, {"name": "closed"}]},
    "taken_back": DATED,
    "people": DATED | {"columns": [KEY, VALUE, {"name": "mail", **PII}, {"name": "phone", "silver": "hash", **PII}]},
    "orders": SNAPSHOT | {"history": False, "columns": [KEY]},
}
GROWN = {"columns": [*FILES["grown"]["columns"], {"name": "tier"}]}
TABLES = {
    "scanned": {"load": CURSOR | {"deletes": {"scan_every": "0s"}}},
    "logged": {"load": CURSOR | {"deletes": {"when": "v = 'gone'"}}},
    "refreshed": {"load": CURSOR},
    "synced": {"load": {"mode": "sync"}},
    "synced_by_cursor": {"table": "synced", "load": CURSOR | {"mode": "sync"}},
}


def record(text):
    """`1A` is the key 1 with the value A."""
    return {"id": int(text[0]), "v": text[1:].replace("_", " ")}


def records(text):
    return [record(word) for word in text.split()]


def order(key, items):
    return {"id": key, "lines": records(items)}


# By entity and day of January. `_` is a space, and `!` breaks the contract.
DELIVERIES = {
    "snapshots": {1: "1A 2A 3A 4A", 2: "1B 3! 4A_", 3: "1A 2A 3! 4a", 4: "1A 2A 3B", 5: "", 6: "1A"},
    "undated": {1: "1A 2A", 2: "1B", 3: "1A 2A"},
    "changes": {
        1: "1A 2A",
        2: "1B 2!",
        3: "1A",
        4: [record("1a") | {"note": "x"}],
        6: "2B",
    },
    "grown": {
        1: [record(text) | {"closed": None} for text in ("1A", "2A", "3A")],
        3: [record(text) | {"closed": "y" if text == "3A" else None, "tier": "x"} for text in ("1A", "2B", "3A")],
        5: [record(text) | {"closed": "y" if text == "3A" else None, "tier": "z"} for text in ("1A", "2B", "3A")],
    },
    "taken_back": {1: "1A 2A", 2: "1B 3A 4A 5A 6A 7A", 3: "1C 2B", 4: "2C"},
    "people": {
        day: [record(text) | {"mail": f"{day}@example.com", "phone": phone} for text in ("1A", "2A")]
        for day, phone in ((1, "555"), (2, "555"), (3, "556"))
    },
    "orders": {
        1: [order(1, "1A 2A"), order(2, "3A")],
        2: [order(1, "1B"), order(2, "3A")],
        3: [order(1, "1B 2A")],
    },
}
CORRECTIONS = {1: ("base", "1A"), 2: ("fix", "1B 2A 3A"), 4: ("fix", "2B")}
STATEMENTS = {
    1: """
        create table scanned (id, v, changed); create table logged (id, v, changed);
        create table refreshed (id, v, changed); create table synced (id integer primary key, v text, changed text);
        insert into synced values
            (1, 'A', '2025-12-20T09:00:00'), (2, 'A', '2025-12-20T09:00:00'), (3, 'A', '2025-12-20T09:00:00');
        insert into scanned values (1, 'A', '2025-12-20T09:00:00'), (2, 'A', '2025-12-21T09:00:00'),
            (3, 'A', '2025-12-22T09:00:00'), (4, 'A', '2025-12-22T09:00:00'), (5, 'A', '2025-12-22T09:00:00');
        insert into logged values (1, 'A', '2025-12-20T09:00:00'), (1, 'B', '2025-12-22T23:00:00-02:00'),
            (1, 'A', '2025-12-24T09:00:00'), (2, 'A', '2025-12-20T09:00:00'), (2, 'A', '2025-12-28T09:00:00');
        insert into refreshed values (1, 'A', '2025-12-20T09:00:00'), (2, 'A', '2025-12-20T09:00:00');
    """,
    2: """
        update synced set v = 'B', changed = '2026-01-01T18:00:00' where id = 1; update synced set v = 'B' where id = 3;
        delete from synced where id = 2;
        delete from scanned where id = 2; update scanned set v = 'B' where id = 3;
        update scanned set v = 'B', changed = '2062-01-01T09:00:00' where id = 4;
        insert into logged values (1, 'gone', '2025-12-30T09:00:00');
        update refreshed set v = 'B', changed = '2025-12-31T09:00:00' where id = 1;
    """,
    3: """
        update synced set v = 'A', changed = '2026-01-03T09:00:00' where id = 1;
        insert into synced values (2, 'A', '2025-12-20T09:00:00');
        insert into scanned values (2, 'A', '2025-12-21T09:00:00');
        update scanned set v = 'C', changed = '2026-01-03T09:00:00' where id = 4;
        insert into logged values (2, 'B', '2025-12-25T09:00:00'), (1, 'A', '2026-01-02T09:00:00');
        delete from refreshed where id = 2;
    """,
}


def declare(project, **changed):
    def entities(kinds, place):
        usual = {"primary_key": ["id"], "history": True, "columns": [KEY, VALUE], "post_ingestion_tasks": QUIET}
        return [{"name": name} | place(name) | usual | keys | changed.get(name, {}) for name, keys in kinds.items()]

    files = entities(FILES, lambda name: {"path": f"data/{name}/*.jsonl"})
    files += entities({"lines": {}}, lambda _: {"parent": "orders", "records": "lines"})
    project.write("entities/T_Files.yml", json.dumps({"config": {"source_type": "file"}, "entities": files}))
    database = {"source_type": "relational", "connection": {"url": "sqlite:///shop.db"}}
    tables = entities(TABLES, lambda name: {"table": name})
    project.write("entities/T_Tables.yml", json.dumps({"config": database, "entities": tables}))
    project.grifo("generate")


def deliver(project, day):
    def write(name, rows):
        rows = records(rows) if isinstance(rows, str) else rows
        project.write(f"data/{name}.jsonl", "".join(f"{json.dumps(row)}\n" for row in rows) or "\n")

    for name, days in DELIVERIES.items():
        if day in days:
            write(f"{name}/{'all' if name == 'undated' else f'2026-01-0{day}'}", days[day])
    if day in CORRECTIONS:
        write(f"corrected/{CORRECTIONS[day][0]}", CORRECTIONS[day][1])
    with closing(sqlite3.connect(project.root / "shop.db")) as database:
        database.executescript(STATEMENTS.get(day, ""))
    with clock.simulated(datetime(2026, 1, day, 12, tzinfo=UTC)):
        if day == 4:
            project.ingest("refreshed", "--full-refresh")
        for outcome in project.ingest(expect=None):
            assert outcome["status"] != "failed", outcome
            if outcome["status"] == "quarantined" and "taken_back" not in outcome["entity_id"]:
                project.grifo("quarantine", "release", outcome["batch_id"], "--reason", "It is fine")


def spans(tables, name, *more):
    """Each version as `1A 2-5`: its key, its value, and the days on which it began and ended."""
    (rows,) = (rows for table, rows in tables.items() if table.endswith(f"__{name}__history"))
    rows = sorted(rows, key=lambda row: (row["id"], row["_valid_from"]))
    assert all(row["_is_current"] == (row["_valid_to"] is None) for row in rows)
    return ", ".join(
        f"{row['id']}{row['v'].replace(' ', '_')}{''.join(row[column] or '.' for column in more)} "
        f"{row['_valid_from'].day}-{row['_valid_to'].day if row['_valid_to'] else ''}"
        for row in rows
    )


def batch_of(project, day):
    batches = "select distinct batch_id from control.activity_log where entity_id = 'T_Files.taken_back'"
    return project.values(f"{batches} and snapshot_date = '2026-01-0{day}' and batch_id is not null")[0]


@pytest.fixture(scope="module", params=["duckdb", "fabric"])
def story(request, tmp_path_factory):
    project = new_project(tmp_path_factory.mktemp("history") / "project")
    # Its history is turned on after two days.
    declare(project, undated={"history": False})
    on_fabric = fabric_tenant(project, warehouse="warehouse_db") if request.param == "fabric" else nullcontext()
    with pytest.MonkeyPatch.context() as patch, on_fabric as tenant:
        patch.setenv("GRIFO_HASH_KEY", "a key")
        if tenant:
            with duckdb.connect(tenant.folder / "warehouse_db.duckdb") as database:
                database.execute(
                    "create schema grifo_private; create table grifo_private.hash_key as select 'a' hash_key"
                )
        with silver_builds(project) as silver:
            yield play(project, silver, request.param)


def play(project, silver, engine):
    merged = set()
    for day in range(1, 7):
        deliver(project, day)
        if day == 3:
            declare(project, grown=GROWN)
        if day in (1, 2, 3, 6):
            merged |= silver.merged(silver.build("run", select="*__history *__spans"))
    incremental = silver.tables()
    project.grifo("quarantine", "release", batch_of(project, 2), "--reason", "It is fine")
    silver.build("run", select="t_files__taken_back__history")
    released = silver.tables()
    project.grifo("retract", batch_of(project, 3), "--reason", "It is wrong")
    silver.build("build", "--full-refresh")
    refreshed = silver.tables()
    return SimpleNamespace(**locals())


EXPECTED = {
    "snapshots": "1A 1-2, 1B 2-3, 1A 3-5, 1A 6-, 2A 1-2, 2A 3-5, 3A 1-4, 3B 4-5, 4A 1-2, 4A_ 2-3, 4a 3-4",
    "undated": "1A 1-2, 1B 2-3, 1A 3-, 2A 1-2, 2A 3-",
    "changes": "1A 1-2, 1B 2-3, 1A 3-, 2A 1-6, 2B 6-",
    "corrected": "1A 1-2, 1B 2-4, 1A 4-, 2A 2-4, 2B 4-, 3A 2-4",
    "lines": "1A 1-2, 1B 2-, 2A 1-2, 2A 3-, 3A 1-3",
    "scanned": "1A 20-, 2A 21-2, 2A 3-, 3A 22-2, 3B 2-, 4A 22-2, 4B 2-3, 4C 3-, 5A 22-",
    "logged": "1A 20-23, 1B 23-24, 1A 24-30, 1A 2-, 2A 20-25, 2B 25-28, 2A 28-",
    "refreshed": "1A 20-31, 1B 31-, 2A 20-4",
    "synced": "1A 1-2, 1B 2-3, 1A 3-, 2A 1-2, 2A 3-, 3A 1-2, 3B 2-",
    "synced_by_cursor": "1A 20-1, 1B 1-3, 1A 3-, 2A 20-2, 2A 3-, 3A 20-2, 3B 2-",
}


@pytest.mark.parametrize("name", EXPECTED)
def test_the_versions(story, name):
    assert spans(story.incremental, name) == EXPECTED[name]


def test_a_new_column_starts_no_version_and_the_first_value_of_an_old_one_does(story):
    assert spans(story.incremental, "grown", "closed", "tier") == (
        "1A.x 1-5, 1A.z 5-, 2A.. 1-3, 2B.x 3-5, 2B.z 5-, 3A.. 1-3, 3Ayx 3-5, 3Ayz 5-"
    )


def test_pii_is_left_out_or_hashed_and_only_the_hash_starts_a_version(story):
    assert spans(story.incremental, "people") == "1A 1-3, 1A 3-, 2A 1-3, 2A 3-"
    history, silver = (story.refreshed[f"t_files__people{ending}"] for ending in ("__history", ""))
    assert list(history[0]) == [*silver[0], "_valid_from", "_valid_to", "_is_current"] and "mail" not in silver[0]
    assert {row["phone"] for row in history if row["_is_current"]} == {row["phone"] for row in silver} != {"556"}


def test_a_late_release_and_a_retraction_change_the_past(story):
    others = "3A 2-, 4A 2-, 5A 2-, 6A 2-, 7A 2-"
    assert spans(story.incremental, "taken_back") == "1A 1-3, 1C 3-, 2A 1-3, 2B 3-4, 2C 4-"
    assert spans(story.released, "taken_back") == f"1A 1-2, 1B 2-3, 1C 3-, 2A 1-3, 2B 3-4, 2C 4-, {others}"
    assert spans(story.refreshed, "taken_back") == f"1A 1-2, 1B 2-, 2A 1-4, 2C 4-, {others}"


def test_incremental_builds_equal_a_full_refresh(story):
    assert {name.split("__")[1] for name in story.merged} >= {*FILES, *TABLES} - {"undated"}
    for name, rows in story.incremental.items():
        assert "taken_back" in name or rows == story.refreshed[name], name


@pytest.mark.parametrize("story", ["duckdb"], indirect=True)
def test_its_dbt_test_fails_on_an_overlap_and_on_a_version_that_silver_lacks(story):
    with warehouse(story.project) as connection:
        connection.execute("""
            update silver.t_files__changes__history set _valid_to = _valid_to + interval 1 hour where v = 'B';
            delete from silver.t_files__undated__history where id = 2 and _is_current;
        """)
    run = story.silver.build("test", select="test_name:reconciles_with_silver", succeeds=False)
    assert failed(run) == {"t_files__changes__history__reconciles", "t_files__undated__history__reconciles"}


@pytest.mark.parametrize("story", ["duckdb"], indirect=True)
def test_an_erasure_a_rename_and_a_drop_reach_the_history(story):
    project, silver = story.project, story.silver
    declare(project, changes={"history": False}, grown={"name": "larger", "renamed_from": "grown"} | GROWN)
    project.ingest(expect=None)
    project.grifo("erase", "people", "--where", "id=1", "--reason", "It was requested")
    assert spans(silver.tables(), "people") == "2A 1-3, 2A 3-"
    project.grifo("erase", "changes", "--where", "id=1", "--reason", "It was requested")
    silver.build("run", select="t_files__larger__history")
    tables = silver.tables()
    assert "t_files__changes__history" not in tables, "a table that outlived its model would keep the person"
    assert spans(tables, "larger", "closed", "tier") == spans(story.incremental, "grown", "closed", "tier")
    (project.root / "entities/T_Tables.yml").unlink()
    project.grifo("drop", "T_Tables.logged", "--reason", "Nobody reads it")
    assert not [name for name in silver.tables() if "logged" in name]
