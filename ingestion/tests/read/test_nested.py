"""A column's `path`."""

import json
from datetime import date
from decimal import Decimal

import pytest

from support.reading import parquet, read

COLUMNS = [
    {"name": "tier", "type": "string", "path": "customer.tier"},
    {"name": "since", "type": "date", "path": "customer.account.since"},
    {"name": "first_tag", "path": "customer.tags.0"},
    {"name": "account", "type": "json", "path": "customer.account"},
]
CUSTOMERS = [{"tier": "gold", "account": {"since": "2024-01-31"}, "tags": ["a", "b"]}, None]
SAVED = {
    "json": {"a.json": json.dumps([{"tier": "own", "customer": customer} for customer in CUSTOMERS])},
    "parquet": parquet(tier=["own"] * 2, Customer=CUSTOMERS),
    "text": {"a.csv": 'tier,customer\nown,"{}"\nown,none\n'.format(json.dumps(CUSTOMERS[0]).replace('"', '""'))},
}


@pytest.mark.parametrize("way", SAVED)
def test_nested_fields_land_beside_the_column_that_holds_them(way):
    reading = read(SAVED[way], columns=COLUMNS)
    assert [[record[column["name"]] for column in COLUMNS] for record in reading.records] == [
        ["gold", date(2024, 1, 31), "a", '{"since":"2024-01-31"}'],
        [None] * 4,
    ]
    assert (reading.records[0]["tier_2"], json.loads(reading.records[0]["customer"])) == ("own", CUSTOMERS[0])
    assert reading.columns["tier"].source_name == "customer.tier"


def test_a_nested_number_keeps_its_digits_and_its_point_and_a_misfit_is_rescued():
    lines = "".join(f'{{"o": {{"a/b": {value}}}}}\n' for value in ("12345678901234567.89", "1.230", '"x"', "[1.50]"))
    columns = [{"name": "v", "type": "decimal(19,2)", "path": "o.a/b"}]
    reading = read({"a.jsonl": lines}, columns=columns, format={"decimal": ","})
    assert [record["v"] for record in reading.records] == [Decimal("12345678901234567.89"), Decimal("1.23"), None, None]
    assert reading.rescued == [{"v": "x"}, {"v": "[1.50]"}]


def test_a_path_also_finds_a_field_that_was_flattened():
    assert read("customer.tier\ngold\n", columns=COLUMNS[:1]).records[0]["tier"] == "gold"


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_a_misspelled_path_is_a_missing_column_once_the_batch_is_large_enough_to_tell(project, name):
    project.declare(path="data/*", columns=[{"name": "id"}, {"name": "tier", "path": "customer.teir"}])
    for count, status in ((2, 0), (100, 3)):
        rows = {"id": list(range(count)), "customer": [{"tier": "gold"}] * count}
        lines = "".join(f'{{"id": {number}, "customer": {{"tier": "gold"}}}}\n' for number in range(count))
        project.write(f"data/{count}{name}", lines if "json" in name else parquet(name=name, **rows)[name])
        project.ingest(expect=status)
    assert project.findings() == [("column_removed", "tier")]


def test_a_replay_fills_a_new_path_from_raw(project):
    project.declare(path="data/*")
    project.write("data/a.json", SAVED["json"]["a.json"])
    project.ingest()
    project.declare(path="data/*", columns=[{"name": "level", "path": "customer.tier"}])
    project.grifo("replay", "Orders", "--reason", "to fill the new column")
    assert project.values("select level from sales_shop.orders order by _row_number") == ["gold", None]
