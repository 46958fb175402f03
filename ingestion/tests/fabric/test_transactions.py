"""A build that fails on Fabric between its delete and its insert loses no row."""

from datetime import UTC, datetime

import pytest

from grifo.core import clock
from grifo.lake.control import ControlLog
from grifo.lake.lakehouse import Lakehouse
from support.dbt import failed, new_project
from support.fabric import fabric_tenant
from support.silver import silver_builds

MODELS = ("stg_control__findings", "sales_shop__orders", "sales_depot__stock")


def write_finding(project, day):
    with clock.simulated(datetime(2026, 1, day, tzinfo=UTC)):
        control = ControlLog(Lakehouse(project.root, "lake/metadata_db.Lakehouse"))
        control.add("control.findings", [{"finding_id": "twice", "affected_rows": day}])
        control.flush()


@pytest.mark.slow
def test_a_failed_insert_takes_back_what_came_before_it_and_a_conflict_can_pass(tmp_path):
    project = new_project(tmp_path / "project")
    keyed = {"primary_key": ["id"], "columns": [{"name": name, "type": "integer"} for name in ("id", "units")]}
    project.declare(**keyed)
    project.declare("Sales_Depot", name="Stock", path="stock.csv", load={"mode": "snapshot"}, **keyed)
    project.grifo("generate")

    with fabric_tenant(project, warehouse="warehouse_db") as tenant, silver_builds(project) as silver:

        def build_with(units, **expected):
            for name in (f"data/{units}.csv", "stock.csv"):
                project.write(name, f"id,units\n1,{units}\n")
            project.ingest()
            # An earlier copy of a finding replaces the row in staging.
            write_finding(project, day=units)
            return silver.build("run", select=" ".join(MODELS), **expected)

        def stored():
            findings = silver.values(MODELS[0], "affected_rows", schema="staging")
            return [findings, *(silver.values(model, "units") for model in MODELS[1:])]

        build_with(5)
        (tenant.folder / "failing").write_text("^insert into .*(staging|silver)\\]")
        run = build_with(1, succeeds=False)
        assert (failed(run), run.can_pass) == (set(MODELS), False)
        statements = (tenant.folder / "statements.jsonl").read_text()
        for done in (
            "delete from [warehouse_db].[staging]",
            "delete from [warehouse_db].[silver]",
            "truncate table [w",
        ):
            assert done in statements
        assert stored() == [[5]] * 3

        (tenant.folder / "failing").unlink()
        # This error ends the transaction, so the insert after it would commit by itself.
        (tenant.folder / "conflicting").write_text("^delete from .*sales_shop__orders")
        assert silver.build("run", select=MODELS[1], succeeds=False).can_pass
        assert stored() == [[5]] * 3

        run = build_with(1)
        assert stored() == [[1]] * 3
        assert [(node.rows_inserted, node.rows_updated) for node in run.nodes if node.layer == "silver"] == [(0, 1)] * 2
