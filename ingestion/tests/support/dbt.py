"""Runs dbt in a test's project."""

from types import SimpleNamespace

import duckdb

from grifo.config.environment import load_environment
from grifo.transform.results import DbtRun
from grifo.transform.runner import run_dbt
from grifo.transform.scaffold import create_project
from support.workspace import Workspace, load_project


def new_project(root):
    create_project(root)
    return Workspace(root)


def dbt(workspace, *arguments, succeeds=True, env=None):
    run = run_dbt(load_project(workspace.root, env), arguments)
    assert run.succeeded == succeeds, run.output
    return run


def fake_dbt(monkeypatch, failure=None):
    """Stands in for dbt where only what is run, and when, matters. Returns each command's arguments and variables."""
    calls = []

    def run(arguments, notify, variables, **_):
        calls.append(SimpleNamespace(command=" ".join(arguments), variables=variables))
        return DbtRun(not failure, (), failure)

    for user in ("grifo.operate.dbt_steps", "grifo.warehouse.builds"):
        monkeypatch.setattr(f"{user}.Dbt", lambda project: SimpleNamespace(run=run, close=lambda: None))
    # Only dbt uses these, and on Fabric they need endpoints that have really synced.
    monkeypatch.setattr("grifo.operate.dbt_steps.gold_inputs", lambda *_: None)
    return calls


def failed(run):
    return {node.name for node in run.nodes if node.status == "failed"}


def snapshot(workspace, schema, env=None):
    """Every table of a schema of the warehouse, as sorted rows."""
    with warehouse(workspace, env) as connection:
        listing = "select table_name from duckdb_tables() where schema_name = ?"
        return {
            name: connection.sql(f"from {schema}.{name} order by all").to_arrow_table().to_pylist()
            for (name,) in connection.execute(listing, [schema]).fetchall()
        }


def warehouse(workspace, env=None):
    return duckdb.connect(workspace.root / load_environment(workspace.root, env).warehouse)
