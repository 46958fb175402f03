"""A child's Silver has the items of the parent rows that are in Silver, whatever came before."""

import json

import pytest
import yaml

from support.dbt import dbt, new_project, snapshot

KEY = {"name": "id", "type": "integer"}
LAST = {"on_duplicate_key": "keep_last"}
PARENTS = {
    "Append": {"columns": [KEY], "load": LAST},
    "Bare": {"load": LAST},
    "Snapshot": {"columns": [KEY], "load": LAST | {"mode": "snapshot"}, "snapshot_date_from": "%Y%m%d"},
}


@pytest.mark.slow
def test_a_parent_that_comes_again_keeps_only_its_new_items(tmp_path):
    project = new_project(tmp_path)
    entities = []
    for name, keys in PARENTS.items():
        entities.append({"name": name, "path": "data/*.json", "primary_key": ["id"], **keys})
        entities.append({"name": f"{name}Lines", "parent": name, "records": "lines", "columns": [{"name": "sku"}]})
    entities[1]["primary_key"] = ["parent_id", "sku"]
    project.yaml("Sales_Shop.yml", yaml.safe_dump({"config": {"source_type": "file"}, "entities": entities}))
    project.grifo("generate")

    def load(day, *orders):
        records = [{"id": key, "lines": [{"sku": sku} for sku in skus]} for key, skus in orders]
        project.write(f"data/2024010{day}.json", json.dumps(records))
        project.ingest()
        dbt(project, "build", "--select", "path:models/silver")
        silver = snapshot(project, "silver")
        return {
            name: sorted(f"{row['parent_id']}{row['sku']}" for row in silver[f"sales_shop__{name.lower()}_lines"])
            for name in PARENTS
        }

    assert load(1, (1, "abc"), (2, "d"), (3, "e")) == {name: ["1a", "1b", "1c", "2d", "3e"] for name in PARENTS}
    # Order 1 has fewer items, order 2 has none, order 3 does not come, and order 4 comes twice in one file.
    assert load(2, (1, "b"), (2, ""), (4, "fg"), (4, "h")) == {
        "Append": ["1b", "3e", "4h"],
        "Bare": ["1b", "3e", "4h"],
        "Snapshot": ["1b", "4h"],
    }


@pytest.mark.slow
def test_a_late_release_and_a_corrected_file_leave_the_items_of_the_right_version(tmp_path):
    project = new_project(tmp_path)
    orders = {"name": "Orders", "path": "data/*.json", "primary_key": ["id"], "columns": [KEY | {"max": "9"}]}
    orders["load"] = {"on_change": "replace"}
    lines = {"name": "Lines", "parent": "Orders", "records": "lines", "primary_key": ["sku"]}
    entities = [lines | {"columns": [{"name": "sku"}, {"name": "version"}]}, orders]
    project.yaml("Sales_Shop.yml", yaml.safe_dump({"config": {"source_type": "file"}, "entities": entities}))
    project.grifo("generate")

    def deliver(name, *orders):
        records = [{"id": key, "lines": [{"sku": sku, "version": name} for sku in skus]} for key, skus in orders]
        project.write(f"data/{name}.json", json.dumps(records))

    def run(expect=0):
        project.grifo("run", expect=expect)
        return sorted(row["sku"] + row["version"] for row in snapshot(project, "silver")["sales_shop__lines"])

    deliver("1", (1, "ab"), (2, "c"), (10, "x"))
    deliver("2", (1, "a"))
    assert run(expect=3) == ["a2"]
    (held,) = project.values("select batch_id from control.quarantine")
    project.grifo("quarantine", "release", held, "--reason", "Only order 10 is wrong")
    assert run() == ["a2", "c1"]
    deliver("2", (3, "d"))
    assert run() == ["a1", "b1", "c1", "d2"]
