"""A build that fails on Fabric between its delete and its insert loses no row."""

from datetime import UTC, datetime

import duckdb
import pytest

from grifo.config.project import load_project
from grifo.core import clock
from grifo.lake.control import ControlLog
from grifo.lake.lakehouse import Lakehouse
from grifo.operate.dbt_steps import built_in_turn
from support.dbt import new_project
from support.fabric import fabric_tenant


def build(project, selector):
    selection = ["--select", selector, "--exclude-resource-type", "test"]
    with built_in_turn(load_project(project.root), selection, "a-run", print, reads_bronze=True) as run:
        return run


def stored(tenant, query):
    with duckdb.connect(tenant.folder / "warehouse_db.duckdb", read_only=True) as warehouse:
        return warehouse.execute(query).fetchall()


def write_finding(project, day):
    with clock.simulated(datetime(2026, 1, day, tzinfo=UTC)):
        control = ControlLog(Lakehouse(project.root, "lake/metadata_db.Lakehouse"))
        control.add("control.findings", [{"finding_id": "twice", "affected_rows": day}])
        control.flush()


@pytest.mark.slow
def test_a_failed_insert_takes_its_delete_back(tmp_path):
    project = new_project(tmp_path / "project")
    with fabric_tenant(project, warehouse="warehouse_db") as tenant:
        write_finding(project, day=5)
        first = build(project, "stg_control__findings")
        assert first.succeeded, first.output

        # An earlier copy replaces the row in staging.
        write_finding(project, day=1)
        (tenant.folder / "failing").write_text("^insert into")
        assert "compute node" in build(project, "stg_control__findings").output

        assert "delete from [warehouse_db].[staging]" in (tenant.folder / "statements.jsonl").read_text()
        assert stored(tenant, "select affected_rows from staging.stg_control__findings") == [(5,)]
