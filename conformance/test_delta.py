"""Sail, a second Delta reader, reads every table of a lake that has been through each kind of write.

Bronze is compared with the rows that were delivered. Every table is also compared with its Parquet files, as chosen by
its JSON log from the first entry on, while Sail starts from the checkpoint.
"""

import json
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from support.workspace import Workspace

ORDERS, CUSTOMERS = "bronze/Tables/sales_shop/orders", "bronze/Tables/sales_shop/customers"
CONTROL, CATALOG = "metadata/Tables/control", "metadata/Tables/catalog"
ENTITIES = """
    config: {source_type: file}
    entities:
      - name: Orders
        path: data/orders/*.csv
        primary_key: [id]
        columns:
          - {name: id, type: integer, required: true}
          - {name: amount, type: "decimal(10,2)"}
          - {name: score, type: float}
          - {name: is_paid, type: boolean}
          - {name: due_on, type: date}
          - {name: seen_at, type: timestamp}
        post_ingestion_tasks: {volume_check: {min_rows: 2}, distribution_check: {enabled: false}}
      - name: Customers
        path: data/customers/*.csv
        columns: [{name: id, type: integer}]
"""
ORDER_TYPES = {
    "id": "bigint",
    "amount": "decimal(10,2)",
    "score": "double",
    "is_paid": "boolean",
    "due_on": "date",
    "seen_at": "timestamp",
    "note": "string",
}
# The ids in each file. The third is held, then released, and the column `note` comes with the second.
ORDER_FILES = [(1, 2), (3, 4), (5,), (6, 7), (8, 9)]
CUSTOMER_FILES = [(1, 2), (3, 4), (5, 6), (7, 8), (9, 10)]


def order(n):
    """As the file has it, and as JSON shows what Sail read."""
    return {
        "id": n,
        "amount": f"-{n}.05",
        "score": n + 0.25,
        "is_paid": n % 2 == 0,
        "due_on": f"2026-02-0{n}",
        "seen_at": f"2026-01-0{n} 23:59:59.000001+00:00",
    } | ({"note": f"año {n}"} if n > 2 else {})


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    project = Workspace(tmp_path_factory.mktemp("delta"))
    lake = project.root / "lake"

    def load(number, expect=0):
        rows = [order(n) for n in ORDER_FILES[number]]
        lines = [rows[0].keys(), *(map(str, row.values()) for row in rows)]
        project.write(f"data/orders/{number}.csv", "".join(",".join(line) + "\n" for line in lines))
        project.write(f"data/customers/{number}.csv", "id\n" + "".join(f"{n}\n" for n in CUSTOMER_FILES[number]))
        return project.ingest(expect=expect)

    project.yaml("Sales_Shop.yml", ENTITIES)
    project.commit()
    project.grifo("deploy")
    load(0)
    load(1)
    (held,) = (row["batch_id"] for row in load(2, expect=3) if row["status"] == "quarantined")
    project.grifo("quarantine", "release", held, "--reason", "A quiet day.")
    project.grifo("replay", "Orders")
    for table in (CUSTOMERS, f"{CONTROL}/publications"):
        max((lake / table).glob("_delta_log/*.json")).write_bytes(b"")
    project.grifo("replay", "Customers")
    load(3)
    project.grifo("maintain")
    load(4)
    return lake


@pytest.fixture(scope="module")
def sail(python):
    command = [python, Path(__file__).with_name("sail_reader.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as reader:

        def read(folder, where="true"):
            print(json.dumps([str(folder), where]), file=reader.stdin, flush=True)
            answer = json.loads(reader.stdout.readline())
            assert "error" not in answer, f"Sail cannot read {folder.name}: {answer['error']}"
            return answer

        yield read


def unordered(rows):
    """A column that a file lacks counts as null."""
    filled = ({name: value for name, value in row.items() if value is not None} for row in rows)
    return Counter(json.dumps(row, default=str, sort_keys=True) for row in filled)


def actions(entry):
    return [json.loads(line) for line in entry.read_text().splitlines()]


def logged_files(table):
    files = set()
    for action in (action for entry in sorted(table.glob("_delta_log/*.json")) for action in actions(entry)):
        if "add" in action:
            files.add(action["add"]["path"])
        elif "remove" in action:
            files.discard(action["remove"]["path"])
    return files


def check_bronze(sail, lake):
    orders, customers = sail(lake / ORDERS), sail(lake / CUSTOMERS)
    assert {name: kind for name, kind in orders["types"].items() if not name.startswith("_")} == ORDER_TYPES
    read = ({name: row[name] for name in ORDER_TYPES} for row in orders["rows"])
    assert unordered(read) == unordered(map(order, range(1, 10))), "other rows than were delivered"
    assert sorted(row["id"] for row in customers["rows"]) == list(range(1, 11)), "other rows than were delivered"
    assert {row["_generation"] for row in orders["rows"] + customers["rows"]} == {1}


def check_statistics(sail, lake):
    """A reader skips files by the least and greatest values in the log."""
    for table, files in ((ORDERS, ORDER_FILES), (CUSTOMERS, CUSTOMER_FILES)):
        for number, ids in enumerate(files, start=1):
            rows = sail(lake / table, where=f"_batch_seq = {number} and _publish_seq = {number} and _generation = 1")
            assert sorted(row["id"] for row in rows["rows"]) == list(ids), "a filter lost rows"


def check_every_table(sail, lake):
    tables = sorted(lake.glob("*/Tables/*/*"))
    assert {table.parent.name for table in tables} == {"sales_shop", "control", "catalog"}
    for table in tables:
        stored = [row for file in logged_files(table) for row in pq.read_table(table / file).to_pylist()]
        assert stored, f"this lake leaves {table.name} empty"
        assert unordered(sail(table)["rows"]) == unordered(stored), "other rows than the log names"


def check_story(sail, lake):
    published = [row for row in sail(lake / CONTROL / "publications")["rows"] if row["generation"] == 1]
    assert sorted((row["batch_seq"], row["row_count"]) for row in published) == sorted(
        (number, len(ids)) for files in (ORDER_FILES, CUSTOMER_FILES) for number, ids in enumerate(files, start=1)
    ), "other batches than were delivered"
    assert sorted(row["status"] for row in sail(lake / CONTROL / "quarantine")["rows"]) == ["held", "released"]
    assert {row["column_name"] for row in sail(lake / CATALOG / "columns")["rows"]} == ORDER_TYPES.keys()
    assert {row["entity_name"] for row in sail(lake / CATALOG / "entities")["rows"]} == {"Orders", "Customers"}


@pytest.mark.parametrize("check", [check_bronze, check_statistics, check_every_table, check_story])
def test_sail_reads_what_was_written(sail, lake, check):
    check(sail, lake)


def test_the_tables_were_compacted_and_then_written_to(lake):
    for table in (ORDERS, CUSTOMERS, f"{CONTROL}/publications"):
        assert list((lake / table).glob("_delta_log/*.checkpoint.parquet"))
        assert {"merged" in file for file in logged_files(lake / table)} == {True, False}


def with_wrong_range(add):
    statistics = json.loads(add["stats"])
    statistics["minValues"]["_batch_seq"] = statistics["maxValues"]["_batch_seq"] = 99
    add["stats"] = json.dumps(statistics)


def edit_newest_add(table, edit):
    entry = max(entry for entry in table.glob("_delta_log/*.json") if '"add"' in entry.read_text())
    edited = actions(entry)
    edit(next(action["add"] for action in edited if "add" in action))
    entry.write_text("".join(json.dumps(action) + "\n" for action in edited))


def revive_a_removed_file(table):
    file = min(file for file in table.glob("*.parquet") if file.name not in logged_files(table))
    edit_newest_add(table, lambda add: add.update(path=file.name, size=file.stat().st_size))


def forget_files_in_checkpoint(table):
    checkpoint = max(table.glob("_delta_log/*.checkpoint.parquet"))
    rows = pq.read_table(checkpoint)
    pq.write_table(rows.filter(rows["add"].is_null()), checkpoint)
    (table / "_delta_log/_last_checkpoint").unlink()


@pytest.mark.parametrize(
    ("table", "plant", "check", "words"),
    [
        (ORDERS, revive_a_removed_file, check_bronze, "other rows than were delivered"),
        (ORDERS, lambda table: edit_newest_add(table, with_wrong_range), check_statistics, "a filter lost rows"),
        (ORDERS, lambda table: edit_newest_add(table, lambda add: add.update(size=9)), check_bronze, "cannot read"),
        (f"{CONTROL}/findings", forget_files_in_checkpoint, check_every_table, "other rows than the log names"),
        (f"{CONTROL}/publications", revive_a_removed_file, check_story, "other batches than were delivered"),
    ],
)
def test_a_planted_fault_is_found(sail, lake, tmp_path, table, plant, check, words):
    copy = shutil.copytree(lake, tmp_path / "lake")
    plant(copy / table)
    with pytest.raises(AssertionError, match=words):
        check(sail, copy)
