"""What an upgrade from any release must keep."""

import sqlite3
from contextlib import closing

import duckdb
from deltalake import DeltaTable

from support.dbt import dbt, snapshot
from support.workspace import Workspace

# The build's own bookkeeping, which no page describes to users.
INTERNAL = ("_definition", "_cursor")


def change_crm(project, sql):
    with closing(sqlite3.connect(project.root / "crm.db")) as database:
        database.executescript(sql)


def lake_rows(project):
    """Read by delta-rs alone, so that neither release is asked what is stored."""
    tables = {
        log.parent: DeltaTable(log.parent).to_pyarrow_dataset().to_table()
        for log in project.root.glob("lake/**/_delta_log")
    }
    return {f"{path.parent.name}.{path.name}": rows for path, rows in tables.items()}


def assert_kept(before, after):
    """Each table has the rows that it had, in the columns that it had. It may have gained some of either."""
    for name, rows in before.items():
        lost = duckdb.from_arrow(rows).except_(duckdb.from_arrow(after[name].select(rows.column_names)))
        assert lost.fetchall() == [], name


def silver(project):
    tables = snapshot(project, "silver")
    return {
        name: sorted(([(column, row[column]) for column in row if column not in INTERNAL] for row in rows), key=str)
        for name, rows in tables.items()
    }


def findings(project):
    return project.sql("select finding_id, finding_type, column_name, check_name from gold.fct_findings order by 1")


def upgraded(old):
    """The project under today's code, once it has shown the same rows, findings and held batches as before."""
    stored, built, found = lake_rows(old), silver(old), findings(old)
    held = held_batches(old)
    new = Workspace(old.root)
    new.grifo("generate")
    new.grifo("generate", "--check")
    dbt(new, "build")
    assert findings(new) == found
    for name, rows in silver(new).items():
        known = {column for row in built.get(name, ()) for column, _ in row}
        assert [[cell for cell in row if cell[0] in known] for row in rows] == built.get(name, []), name
    assert silver(new).keys() >= built.keys()
    assert {outcome["status"] for outcome in new.ingest()} == {"no_change"}
    assert_kept(stored, lake_rows(new))
    for name in ("control.findings", "control.quarantine", "control.column_profiles", "catalog.entities"):
        assert len(lake_rows(new)[name]) == len(stored[name]), name
    assert "interrupted" not in new.values("select status from control.pipeline_log")
    assert held_batches(new) == held
    return new


def held_batches(project):
    return [row | {"age": None} for row in project.grifo("quarantine", "list", "--format", "json").rows]
