"""`grifo doctor`: each check passes on a sound setup, and names the remedy for a planted fault."""

import duckdb
import pytest
from deltalake import DeltaTable
from msgspec import structs

from grifo.config.environment import load_environment
from grifo.core.errors import GrifoError
from grifo.fabric import checks
from grifo.lake.lakehouse import Lakehouse
from support.dbt import fake_dbt, new_project
from support.fabric import WORKSPACE, item_id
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
    assert {name for name, result in found.items() if not result.startswith("ok")} == {"git history", "deployment"}
    assert {"sign-in", "endpoint sync", "three-part read", "dbt build", "semantic model"} <= found.keys()
    assert "GRIFO_FABRIC_HOST=127.0.0.1" in found["warehouse"]
    assert "keeps 8,000 bytes of a text of 9,000" in found["long text"]
    with duckdb.connect(sound.folder / "warehouse_db.duckdb") as warehouse:
        assert warehouse.sql("from duckdb_tables()").fetchall() == []
    commands = [call.json["csl"].split()[0] for call in sound.calls("/mgmt$")]
    assert commands == [".create-merge", ".create-or-alter", ".alter"]
    assert sound.calls("/jobs/|/refreshes") == []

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
    assert "grifo_private.hash_key" in found["hash key"]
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
