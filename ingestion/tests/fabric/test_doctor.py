"""`grifo doctor`: each check passes on a sound setup, and names the remedy for a planted fault."""

import re
from datetime import UTC, datetime

import duckdb
import pytest
from deltalake import DeltaTable
from msgspec import structs

from grifo.config.environment import load_environment
from grifo.core import clock
from grifo.core.errors import Advice, GrifoError
from grifo.fabric import checks
from grifo.lake.lakehouse import Lakehouse
from grifo.transform.silver import write_silver
from support.dbt import fake_dbt, new_project
from support.fabric import WORKSPACE, fabric_tenant, item_id
from support.http import Reply
from support.workspace import load_project

ITEMS = ["warehouse_db", "gold_db", "bronze_db", "metadata_db"]
HASHED = [{"name": "email", "type": "string", "silver": "hash"}]


def doctor(project, *arguments, expect):
    rows = project.grifo("doctor", *arguments, "--format", "json", expect=expect).rows
    return {row["check"]: f"{row['status']}: {row['message']}" for row in rows}


@pytest.fixture
def no_dbt(monkeypatch):
    fake_dbt(monkeypatch)


@pytest.fixture
def sound(tenant, no_dbt, monkeypatch):
    """The lake is in folders here, so the check of its OneLake URLs has a test of its own."""
    monkeypatch.setattr(checks, "check_lakehouses", lambda _: "")
    tenant.configure(warehouse="warehouse_db", semantic_model="Grifo", kql_database="Logs")
    tenant.project.yaml("_tasks.yml", "tasks: [{name: export, type: fabric_pipeline, item_id: Export}]")
    return tenant


def test_a_new_local_project_is_ready(tmp_path):
    found = doctor(new_project(tmp_path), expect=0)
    assert found["dbt build"].startswith("ok") and found["git history"].startswith("warning")
    assert "sign-in" not in found


def test_local_faults_are_all_reported_at_once(project, monkeypatch):
    monkeypatch.delenv("GRIFO_HASH_KEY", raising=False)
    monkeypatch.setattr(Lakehouse, "write_once", lambda self, key, content: self.write(key, content) or True)
    config = {"source_type": "relational", "connection": {"url": "${NO_SUCH_URL}"}}
    project.declare(config=config, table="orders", columns=HASHED)
    found = doctor(project, expect=1)
    assert "NO_SUCH_URL is not set" in found["secrets"]
    assert "grifo generate" in found["silver models"]
    assert "failed" in found["bronze storage"] and "8 of 8 writers" in found["bronze storage"]
    assert "Set GRIFO_HASH_KEY" in found["hash key"]
    assert found["dbt build"] == "skipped: It needs 'bronze storage'."


def test_a_sound_tenant_passes_and_no_job_is_started(sound):
    found = doctor(sound.project, expect=0)
    assert {name for name, result in found.items() if not result.startswith("ok")} == {
        "git history",
        "deployment",
        "silver build",
        "schedule",
    }
    assert {"sign-in", "endpoint sync", "three-part read", "dbt build", "semantic model"} <= found.keys()
    assert "GRIFO_FABRIC_HOST=127.0.0.1" in found["warehouse"]
    assert "shows 8,000 bytes of a text of 9,000" in found["long text"]
    with duckdb.connect(sound.folder / "warehouse_db.duckdb") as warehouse:
        assert warehouse.sql("from duckdb_tables()").fetchall() == []
    commands = [call.json["csl"].split()[0] for call in sound.calls("/mgmt$")]
    assert commands == [".create-merge", ".create-or-alter", ".alter"]
    assert sound.calls("POST .*(/jobs/|/refreshes)") == []

    # An endpoint that reports success and still shows the earlier row.
    sound.script("refreshMetadata$", {"value": []})
    assert "did not see the row just written" in doctor(sound.project, expect=1)["three-part read"]


def test_faults_on_a_tenant_are_named(sound):
    sound.project.declare(columns=HASHED)
    sound.script("refreshMetadata$", Reply({"errorCode": "InsufficientScopes"}, 403))
    sound.script("/(semanticModels|dataPipelines)$", {"value": []})
    sound.script("/mgmt$", Reply({}, 403))
    found = doctor(sound.project, expect=1)
    assert "403 (InsufficientScopes)" in found["endpoint sync"] and found["dbt build"].startswith("skipped")
    assert "grifo_private.hash_key" in found["hash key"] and "hash key readers" in found
    assert "no semantic model 'Grifo'" in found["semantic model"] and "no pipeline 'Export'" in found["task items"]
    assert "may write to it" in found["eventhouse"]


@pytest.mark.parametrize("names", [*([name] for name in ITEMS), ITEMS])
def test_each_item_must_have_the_case_sensitive_collation(sound, names):
    sound.configure(warehouse="warehouse_db", gold_warehouse="gold_db")
    for name in names:
        sound.set_database(name, collation="Latin1_General_100_CI_AS_KS_WS_SC_UTF8")
    with pytest.raises(GrifoError, match=f"'{names[0]}' has Latin1_General_100_CI_AS"):
        checks.check_warehouses(load_environment(sound.project.root))


def test_a_ctas_that_fails_on_long_text_is_told_from_one_that_always_fails(sound):
    (sound.folder / "failing").write_text("create table.* written = 9000")
    assert doctor(sound.project, expect=0)["long text"].startswith("warning: A CTAS fails on text of 9,000 bytes")
    (sound.folder / "failing").write_text("create table")
    with pytest.raises(GrifoError, match="A query on the Warehouse 'warehouse_db' failed"):
        checks.check_long_text(load_project(sound.project.root))


def test_an_endpoint_that_cuts_text_sooner_is_found(sound, monkeypatch):
    monkeypatch.setattr(checks, "MAX_VALUE_BYTES", 8_000)
    with pytest.raises(GrifoError, match="Silver may hold a cut one"):
        checks.check_long_text(load_project(sound.project.root))


def test_a_model_that_was_never_refreshed_is_told(sound):
    sound.script("GET .*/refreshes$", {"value": [{"status": "Failed"}]})
    with pytest.raises(Advice, match="never refreshed"):
        checks.check_semantic_model(load_environment(sound.project.root))


def said(check, argument):
    try:
        return f"ok: {check(argument)}"
    except GrifoError as error:
        return f"{'warning' if isinstance(error, Advice) else 'failed'}: {error.message}"


@pytest.mark.parametrize(
    ("schedule", "jobs", "words"),
    [
        ({}, [("Completed", "Scheduled")], "ok: .* its jobs complete"),
        ({"createdDateTime": "2026-03-01T11:00:00.1234567"}, [], "ok: .* yet to run"),
        ({"enabled": False}, [("Completed", "Scheduled")], "failed: .* no schedule that is on"),
        ({"configuration": {"endDateTime": "2026-02-01T00:00:00"}}, [], "failed: .* no schedule that is on"),
        (
            {},
            [("Failed", "Scheduled"), ("Completed", "Manual")],
            "failed: .* no job of it has completed since 2026-01-01",
        ),
    ],
)
def test_the_state_of_the_notebook_s_schedule_is_read(sound, schedule, jobs, words):
    sound.items["notebooks"]["Grifo"] = {}
    assert "There is no schedule" in said(checks.check_schedule, load_project(sound.project.root))
    sound.project.yaml("_scheduler.yml", "loads: []")
    sound.script("/schedules$", {"value": [{"enabled": True, "createdDateTime": "2026-01-01T00:00:00"} | schedule]})
    ran = [{"status": status, "invokeType": how, "startTimeUtc": "2026-03-01T11:50:00"} for status, how in jobs]
    sound.script("/instances$", {"value": ran})
    with clock.simulated(datetime(2026, 3, 1, 12, tzinfo=UTC)):
        assert re.match(words, said(checks.check_schedule, load_project(sound.project.root)))


@pytest.mark.parametrize(
    ("gold", "roles", "words"),
    [
        ("gold_db", {"value": [{"role": "Admin"}]}, "ok"),
        ("warehouse_db", {"value": []}, "failed: The hash key is in the Warehouse that has Gold"),
        ("gold_db", {"value": [{"role": "Viewer"}]}, "failed: The workspace has 1 Viewer"),
        ("gold_db", Reply({}, 403), "warning: .* Only a Member"),
    ],
)
def test_the_report_s_readers_must_not_reach_the_hash_key(sound, gold, roles, words):
    with duckdb.connect(sound.folder / "warehouse_db.duckdb") as warehouse:
        warehouse.execute("create schema grifo_private; create table grifo_private.hash_key as select 'k' as hash_key")
    sound.configure(warehouse="warehouse_db", gold_warehouse=gold)
    sound.script("/roleAssignments$", roles)
    assert re.match(words, said(checks.check_key_readers, load_environment(sound.project.root)))


@pytest.mark.slow
def test_the_silver_materialization_is_run(tmp_path, monkeypatch):
    monkeypatch.setattr(checks, "check_lakehouses", lambda _: "")
    project = new_project(tmp_path / "project")
    project.declare(columns=[{"name": "id", "type": "integer"}])
    project.grifo("generate")
    with fabric_tenant(project, warehouse="warehouse_db") as tenant:
        assert doctor(project, expect=0)["silver build"].startswith("ok")
        (tenant.folder / "failing").write_text(r"^truncate table .*\[silver]")
        assert "sales_shop__orders__rejects" in doctor(project, expect=1)["silver build"]


def test_silver_is_not_built_from_yaml_that_was_not_deployed(sound):
    settings = (sound.project.root / "grifo.yml").read_text()
    sound.project.write("grifo.yml", settings.replace("  prod:\n", "  prod:\n    config: deployed\n"))
    for name in ("dbt_project.yml", "profiles.yml"):
        sound.project.write(name, "name: own")
    sound.project.declare(columns=[{"name": "id"}])
    sound.project.grifo("deploy")
    sound.project.declare(columns=[{"name": "id"}, {"name": "email"}])
    write_silver(load_project(sound.project.root))
    assert "is not what is deployed" in doctor(sound.project, expect=0)["silver build"]


def test_a_delete_that_leaves_the_object_is_found(project, monkeypatch):
    monkeypatch.setattr(Lakehouse, "delete", lambda self, key: None)
    found = doctor(project, expect=1)
    assert "still there" in found["bronze storage"] and "still there" in found["metadata storage"]


def test_a_large_object_that_replaces_nothing_is_found(project, monkeypatch):
    write = Lakehouse.write
    monkeypatch.setattr(Lakehouse, "write", lambda *given, **more: len(given[2]) > 5 * 2**20 or write(*given, **more))
    assert "did not replace" in doctor(project, expect=1)["bronze storage"]


def test_a_delta_log_that_hides_later_commits_is_found(sound, monkeypatch):
    monkeypatch.setattr(DeltaTable, "version", lambda _: 0)
    sound.script("refreshMetadata$", {"value": []})
    assert "by their ids" in doctor(sound.project, expect=1)["three-part read"]


@pytest.mark.parametrize(
    ("answer", "words"), [(Reply({}, 401), "lets service principals"), ({"displayName": "Data"}, "on no capacity")]
)
def test_nothing_more_is_tried_when_the_workspace_is_not_usable(sound, answer, words):
    sound.script(f"{WORKSPACE}$", answer)
    assert words in doctor(sound.project, expect=1)["sign-in"]
    assert len(sound.server.requests) == 1


@pytest.mark.parametrize(
    ("url", "words"),
    [
        (f"{WORKSPACE}@onelake.dfs.fabric.microsoft.com/{item_id('bronze_db')}", "Both are in the workspace"),
        ("Data@onelake.dfs.fabric.microsoft.com/bronze_db.Lakehouse/", "Both are in the workspace"),
        ("Other@onelake.dfs.fabric.microsoft.com/bronze_db.Lakehouse", "only the lakehouses of its own workspace"),
        ("Data@account.dfs.core.windows.net/bronze_db", "only the lakehouses of its own workspace"),
        ("Data@onelake.dfs.fabric.microsoft.com/flat.Lakehouse", "has no schemas"),
    ],
)
def test_the_lakehouses_must_be_where_a_warehouse_reads_them(tenant, url, words):
    """Only the REST API is asked: the URLs are never opened."""
    listed = [("bronze_db", {"defaultSchema": "dbo"}), ("flat", {})]
    tenant.script("/lakehouses$", {"value": [{"id": item_id(n), "displayName": n, "properties": p} for n, p in listed]})
    environment = structs.replace(
        load_environment(tenant.project.root), bronze=f"abfss://{url}", metadata=f"abfss://{url}"
    )
    try:
        found = checks.check_lakehouses(environment)
    except GrifoError as error:
        found = error.message
    assert words in found
