"""A dry run says what the load then does, and changes no byte."""

import json
import sqlite3
from contextlib import closing

import pytest

from support.lake import contents

SECRET = "Quillon"
COMPARED = ("entity_id", "status", "rows_read", "rows_landed", "rows_held", "rows_skipped", "findings")


def foretold(project, *arguments, expect=0):
    """The statuses, which the real load must then repeat."""
    before = contents(project.root)
    dry = project.grifo("ingest", *arguments, "--dry-run", "--format", "json", expect=expect)
    assert contents(project.root) == before
    assert SECRET not in dry.out + dry.err
    assert "stored nothing" in dry.err
    assert "grifo explain" not in dry.err
    real = project.ingest(*arguments, expect=expect)
    assert [[row[key] for key in COMPARED] for row in dry.rows] == [[row[key] for key in COMPARED] for row in real]
    return [row["status"] for row in dry.rows]


def test_each_batch_is_judged_after_those_before_it(project):
    project.declare(columns=[{"name": "id", "type": "integer"}, {"name": "note", "type": "string"}])
    project.write("data/a.csv", f"id,note\n1,{SECRET}\n")
    project.write("data/b.csv", f"id,note\n1,{SECRET}\n")
    assert foretold(project, expect=3) == ["published", "quarantined"]
    project.write("data/c.csv", f"id,note\n{SECRET},x\n")
    project.write("data/d.csv", f"id,note,more\n2,x,{SECRET}\n")
    told = project.grifo("ingest", "--dry-run", expect=3).err
    assert "Sales_Shop.Orders (data/c.csv) would be held:\n  contract_violation in id: 1 of 1 row" in told
    assert foretold(project, expect=3) == ["quarantined", "published"]
    assert foretold(project) == ["no_change"]


@pytest.mark.slow
def test_a_table_whose_log_has_a_checkpoint_and_a_rename(project):
    project.declare(post_ingestion_tasks={"distribution_check": {"enabled": False}})
    for number in range(21):
        project.write(f"data/{number}.csv", f"id\n{number}\n")
    project.ingest()
    assert list((project.root / "lake/bronze").rglob("*.checkpoint.parquet"))
    project.write("data/21.csv", "id\n21\n")
    assert foretold(project) == ["published"]
    project.declare(name="Sales", renamed_from="Orders")
    project.write("data/22.csv", "id\n22\n")
    assert foretold(project) == ["published"]


def test_a_child_is_judged_on_what_its_parent_would_publish(project):
    project.yaml(
        "Sales_Shop.yml",
        """
        config: {source_type: file}
        entities:
          - {name: Orders, path: data/*.json, primary_key: [id]}
          - {name: Lines, parent: Orders, records: lines, columns: [{name: units, type: integer, max: 5}]}
        """,
    )
    project.write("data/a.json", json.dumps([{"id": 1, "lines": [{"units": 1}]}]))
    assert foretold(project) == ["published", "published"]
    project.write("data/b.json", json.dumps([{"id": 2, "lines": [{"units": 9}]}]))
    assert foretold(project, expect=3) == ["quarantined", "published"]


def test_the_cursor_stays_and_deletions_and_a_full_refresh_are_foretold(project):
    def change(sql):
        with closing(sqlite3.connect(project.root / "shop.db")) as database:
            database.executescript(sql)

    change("create table orders (id integer, version integer)")
    change("insert into orders values " + ", ".join(f"({n}, {n})" for n in range(30)))
    source = {"source_type": "relational", "connection": {"url": "sqlite:///shop.db"}}
    load = {"mode": "delta", "cursor": "version", "deletes": {"scan_every": "0s"}}
    project.declare(config=source, table="orders", primary_key=["id"], load=load)
    assert foretold(project) == ["published"]
    change("insert into orders values (30, 30); delete from orders where id = 1")
    assert foretold(project) == ["published", "published"]
    assert foretold(project) == ["no_change"]
    assert foretold(project, "Orders", "--full-refresh") == ["published"]
