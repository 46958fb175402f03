"""What a run does around dbt on Fabric. dbt itself runs in test_warehouse.py."""

import threading
from datetime import timedelta
from types import SimpleNamespace

import pytest
from deltalake import DeltaTable

from grifo import open_project
from grifo.core import clock
from grifo.lake.lakehouse import Lake
from grifo.lake.locks import housekeeping_lock, open_leases
from grifo.transform.dbt_messages import Answer, NodeResult
from grifo.transform.results import dbt_run
from grifo.warehouse.builds import dbt_turn
from support.dbt import fake_dbt
from support.fabric import accepted
from support.http import Reply
from support.workspace import load_project

SYNC, REFRESH = "metadata_db/refreshMetadata$", "^POST .*/refreshes$"
FAILED_TABLE = {"status": "Failure", "error": {"errorCode": "DeltaTableNotCheckpointed", "message": "…"}}


@pytest.fixture
def builds(tenant, monkeypatch):
    calls = fake_dbt(monkeypatch)
    monkeypatch.setattr("grifo.config.schedule.RetryPolicy.pause_after", lambda *_: 0)
    tenant.configure(warehouse="warehouse_db", semantic_model="Grifo")
    tenant.script("refreshMetadata$", {"value": []})
    return calls


def test_tables_are_created_empty_and_a_first_batch_keeps_its_own_types(tenant, builds):
    project = tenant.project
    project.declare(columns=[{"name": "id"}], path="data/*.json")
    project.write("models/marts/own.sql", "select 1")
    project.grifo("run", "silver")
    assert DeltaTable(project.root / "lake/bronze_db.Lakehouse/Tables/sales_shop/orders").file_uris() == []
    assert (project.root / "lake/metadata_db.Lakehouse/Tables/control/quarantine/_delta_log").is_dir()
    assert not (project.root / "warehouse.duckdb.lock").exists()
    variables = builds[0].variables
    assert variables["DBT_TARGET"] == "fabric" and variables["GRIFO_FABRIC_BRONZE_LAKEHOUSE"] == "bronze_db"
    project.write("data/a.json", '[{"id": 7}]')
    assert [row["status"] for row in project.ingest()] == ["published"]


def test_a_long_running_sync_is_awaited(tenant, builds):
    tenant.script(SYNC, accepted("operations/other", **{"x-ms-operation-id": "op-1"}))
    tenant.script("/operations/op-1$", {"status": "Running"}, {"status": "Succeeded"})
    foreign = FAILED_TABLE | {"tableName": "dbo.not_ours"}
    tenant.script("/op-1/result$", {"value": [{"tableName": "control.findings", "status": "NotRun"}, foreign]})
    tenant.project.grifo("run")
    assert (len(tenant.calls("op-1")), len(builds), len(tenant.calls(REFRESH))) == (3, 1, 1)


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ({"value": [FAILED_TABLE | {"tableName": "control.findings"}]}, "control.findings (DeltaTableNotCheckpointed)"),
        ({"value": [FAILED_TABLE | {"tableName": "findings"}]}, "dbt would read old rows"),
        (accepted("operations/op-1"), "failed (Timeout)"),
        (Reply({"errorCode": "InsufficientScopes"}, 403), "Contributor"),
    ],
)
def test_a_failed_sync_stops_dbt_and_the_model(tenant, builds, answer, words):
    tenant.script(SYNC, answer)
    tenant.script("/operations/op-1$", {"status": "Failed", "error": {"errorCode": "Timeout"}})
    assert words in tenant.project.grifo("run", expect=1).err
    assert (builds, tenant.calls(REFRESH)) == ([], [])


def test_the_model_is_not_refreshed_when_gold_fails(tenant, builds, monkeypatch):
    fake_dbt(monkeypatch, failure="A test failed.")
    tenant.project.grifo("run", expect=1)
    assert tenant.calls(REFRESH) == []


def test_no_other_build_can_start_during_the_refresh(tenant, builds):
    held = []

    def look(_):
        held.extend(lease.key for lease in open_leases(Lake.of(tenant.project.root, environment).bronze))
        return {"status": "Completed"}

    environment = load_project(tenant.project.root).environment
    tenant.script("/refresh-1$", look)
    tenant.project.grifo("run")
    assert held == ["_warehouse"]


def test_a_failed_refresh_fails_the_run(tenant, builds):
    tenant.script("/refresh-1$", Reply({"status": "Unknown"}, 202), {"status": "Failed"})
    assert "Gold is built, but the semantic model 'Grifo'" in tenant.project.grifo("run", expect=1).err
    assert len(tenant.calls("POST .*/refreshes$")) == 1


@pytest.mark.parametrize(("failures", "status", "refreshes"), [(2, 0, 3), (10, 1, 10)])
def test_a_model_s_first_refresh_is_waited_for(tenant, builds, failures, status, refreshes):
    tenant.script("GET .*/refreshes$", {"value": [{"status": "Failed"}]})
    tenant.script("/refresh-1$", *[{"status": "Failed"}] * failures, {"status": "Completed"})
    tenant.project.grifo("run", expect=status)
    assert len(tenant.calls("POST .*/refreshes$")) == refreshes


def test_a_build_that_met_another_writer_is_tried_again(tenant, monkeypatch):
    conflict = "Database Error in model m: Snapshot isolation transaction aborted due to update conflict."
    failed = NodeResult("m", "model", "gold", "error", times=(), rows_affected=None, failures=None, message=conflict)
    answers = [Answer(succeeded=True), Answer(succeeded=False, nodes=[failed])]
    dbt = SimpleNamespace(run=lambda *_, **__: dbt_run(answers.pop(), "", clock.now(), timedelta()), close=lambda: None)
    monkeypatch.setattr("grifo.operate.dbt_steps.Dbt", lambda _: dbt)
    tenant.configure(warehouse="warehouse_db")
    tenant.project.yaml("_scheduler.yml", "retry_policy: {backoff: 0s}")
    tenant.project.grifo("run", "gold")
    assert answers == []


def test_a_name_that_fabric_cannot_give_a_table_is_a_fault_only_there(tenant):
    tenant.configure(warehouse="warehouse_db")
    tenant.project.declare("Sales_Shop", name="a" * 99)
    tenant.project.grifo("validate")
    tenant.project.declare("Sales_Shop", name="a" * 100)
    tenant.project.grifo("validate", "--env", "local")
    result = tenant.project.grifo("validate", expect=2)
    assert "Shorten this name or the file's by 1," in result.out + result.err


def test_an_erasure_s_receipt_names_the_warehouse_s_history(tenant):
    tenant.configure(warehouse="warehouse_db")
    tenant.project.declare()
    tenant.project.write("data/a.csv", "id,email\n1,ana@example.com\n")
    tenant.project.ingest()
    for env, is_told in (("prod", True), ("local", False)):
        result = open_project(tenant.project.root, env).erase(
            "Orders", "email", ["ana@example.com"], reason="Asked.", dry_run=True
        )
        assert any("30 days" in line for line in result.not_reached) == is_told


@pytest.mark.parametrize("rival", ["another machine", "this folder"])
def test_two_builds_never_overlap(tenant, builds, rival):
    project, waits, has_turn = load_project(tenant.project.root), threading.Event(), threading.Event()

    def build():
        with dbt_turn(project, "second", lambda _: waits.set()):
            has_turn.set()

    with (
        housekeeping_lock(Lake.of(project.root, project.environment).bronze, "_warehouse", "first")
        if rival == "another machine"
        else dbt_turn(load_project(project.root, "local"), "first", print)
    ):
        threading.Thread(target=build).start()
        assert waits.wait(30) and not has_turn.is_set()
    assert has_turn.wait(30)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"workspace_id": "Data"}, "'workspace_id' is the GUID"),
        ({"warehouse": "a;Encrypt=no"}, "'warehouse' is a Warehouse's name"),
        ({"semantic_model": "Grifo"}, "needs 'warehouse'"),
        ({"endpoint": "http://example.invalid"}, "'endpoint' is https://"),
    ],
)
def test_the_fabric_block_is_checked(tenant, settings, words):
    tenant.configure(**settings)
    result = tenant.project.grifo("validate", expect=2)
    assert words in result.out + result.err
