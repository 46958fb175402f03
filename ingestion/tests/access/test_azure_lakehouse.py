"""Both lakehouses on abfss://, against Azurite over TLS, where it also checks bearer tokens."""

import json
import os
import re
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta
from unittest.mock import Mock, patch

import pyarrow as pa
import pytest
import yaml
from azure.storage.blob import generate_container_sas
from deltalake import write_deltalake

from grifo.access import entra, storage
from grifo.config.credential import Credential
from grifo.config.environment import load_environment
from grifo.lake.control import create_missing_tables
from grifo.lake.lakehouse import Lake
from grifo.lake.tables import METADATA_TABLES
from support.http import loopback_certificate
from support.servers import free_port
from support.storage import ACCOUNT, ACCOUNT_KEY, azurite_server, entra_like_token

KILLED_AT_THE_COMMIT = """
import os, deltalake, grifo.cli
commit = deltalake.DeltaTable.create_write_transaction
deltalake.DeltaTable.create_write_transaction = lambda *a, **k: (commit(*a, **k), os.kill(os.getpid(), 9))
grifo.cli.main(["ingest"])
"""


@pytest.fixture(scope="module")
def azurite(tmp_path_factory):
    certificate, key = loopback_certificate(tmp_path_factory.mktemp("tls"))
    with (
        patch.dict(os.environ, dict.fromkeys(("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"), str(certificate))),
        azurite_server("--oauth", "basic", "--cert", certificate, "--key", key) as server,
    ):
        yield server


@pytest.fixture
def container(azurite, project):
    project.declare()
    project.write("data/a.csv", "id\n1\n2\n")
    project.yaml("_scheduler.yml", "retry_policy: {max_attempts: 1}")
    return azurite.host(project)


def lake_of(project):
    return Lake.of(project.root, load_environment(project.root))


def change(project, **keys):
    environment = yaml.safe_load((project.root / "grifo.yml").read_text())["environments"]["dev"]
    project.write("grifo.yml", yaml.safe_dump({"environments": {"dev": environment | keys}}))


def ids(project):
    return project.values("select id::int from sales_shop.orders order by 1")


def test_load_hold_release_and_replay_leave_tables_that_the_sql_endpoint_reads(project, container):
    def run(sql):
        with closing(sqlite3.connect(project.root / "shop.db")) as database:
            database.executescript(sql)

    run('create table orders (id int, "Placed (at)" datetime, due date, price numeric, ok boolean, scan blob, empty)')
    run("insert into orders values (1, '2024-01-01 10:00:00', '2024-01-02', 1.5, 1, x'00', null)")
    config = {"source_type": "relational", "connection": {"url": "sqlite:///shop.db"}}
    entity = {"table": "orders", "primary_key": ["id"], "load": {"mode": "delta", "cursor": "id"}}
    project.declare(config=config, columns=[{"name": "id", "type": "integer", "max": 1}], **entity)
    project.ingest()
    run("alter table orders add column added real; insert into orders (id, added) values (2, 0.5)")
    (held,) = project.ingest(expect=3)
    project.grifo("quarantine", "release", held["batch_id"], "--reason", "it is right")
    project.grifo("replay", "Orders", "--reason", "to rebuild from raw")
    assert project.ingest()[0]["status"] == "no_change"
    assert project.tuples("select id, added, _generation from sales_shop.orders order by 1") == [
        (1, None, 1),
        (2, 0.5, 1),
    ]
    assert not (project.root / "lake").exists()

    create_missing_tables(lake_of(project).metadata)
    logs = [name for name in container.list_blob_names() if "/_delta_log/" in name and name.endswith(".json")]
    assert len({name.partition("/_delta_log/")[0] for name in logs}) == len(METADATA_TABLES) + 1
    for name in logs:
        for action in map(json.loads, container.download_blob(name).readall().splitlines()):
            assert unreadable(name, action) == []


def unreadable(path, action):
    """What in one action of a Delta log would hide a table or a column from Fabric's SQL endpoint."""
    faults = [] if re.fullmatch(r"\w+/Tables/\w+/\w+/_delta_log/.*", path, re.ASCII) else [path]
    if action.get("protocol") not in (None, {"minReaderVersion": 1, "minWriterVersion": 2}):
        faults.append(action["protocol"])
    for field in json.loads(action["metaData"]["schemaString"])["fields"] if "metaData" in action else ():
        is_plain = re.fullmatch(r"string|long|double|boolean|date|timestamp|binary|decimal\(.*", str(field["type"]))
        if not is_plain or not re.fullmatch(r"\w{1,128}", field["name"]):
            faults.append(field["name"])
    return faults


def test_the_endpoint_check_catches_planted_faults(tmp_path):
    data = pa.table({"naive": pa.array([0], pa.timestamp("us")), "nested": [[1]], "two words": [1], "sound": [1]})
    write_deltalake(tmp_path, data)
    actions = map(json.loads, next(tmp_path.glob("_delta_log/*.json")).read_text().splitlines())
    protocol, *columns = (fault for action in actions for fault in unreadable("x/Tables/s/t/_delta_log/0", action))
    assert (protocol["minReaderVersion"], columns) == (3, ["naive", "nested", "two words"])


def test_of_many_writers_of_one_key_exactly_one_wins(project, container):
    bronze = lake_of(project).bronze
    with ThreadPoolExecutor(8) as pool:
        won = list(pool.map(lambda number: bronze.write_once("Files/x", bytes([number])), range(8)))
    assert won.count(True) == 1
    assert bronze.read("Files/x") == bytes([won.index(True)])


def test_after_a_kill_at_the_commit_runs_at_once_land_every_row_once(project, container):
    assert subprocess.run([sys.executable, "-c", KILLED_AT_THE_COMMIT], cwd=project.root).returncode == -9
    project.write("data/b.csv", "id\n3\n")
    runs = [project.spawn("ingest") for _ in range(3)]
    assert [(run.communicate(), run.returncode)[1] for run in runs] == [0, 0, 0]
    assert ids(project) == [1, 2, 3]
    published = "select distinct record_id, rows_landed from control.activity_log where status = 'published'"
    assert sorted(rows for _, rows in project.tuples(published)) == [1, 2]


def test_a_bearer_token_is_renewed_when_it_ends(project, container, azurite, monkeypatch):
    notebook = Mock(**{"credentials.getToken.side_effect": lambda _: entra_like_token(2)})
    monkeypatch.setitem(sys.modules, "notebookutils", notebook)
    monkeypatch.setattr(entra, "_tokens", {})
    change(project, credential={"type": "notebook", "endpoint": azurite.endpoint})
    bronze = lake_of(project).bronze
    bronze.write("Files/x", b"kept")
    time.sleep(2.1)
    notebook.credentials.getToken.side_effect = lambda _: entra_like_token()
    assert bronze.read("Files/x") == b"kept"
    project.ingest()
    assert ids(project) == [1, 2]


def test_a_sas_works_and_a_refused_one_is_not_shown(project, container, azurite, monkeypatch):
    def use_sas(permission):
        terms = {"permission": permission, "expiry": datetime.now(UTC) + timedelta(hours=1)}
        monkeypatch.setenv("SAS", generate_container_sas(ACCOUNT, container.container_name, ACCOUNT_KEY, **terms))
        return os.environ["SAS"].rpartition("sig=")[2][:8]

    change(project, credential={"type": "sas", "token": "${SAS}", "endpoint": azurite.endpoint})
    signature = use_sas("rl")
    result = project.grifo("ingest", expect=1)
    assert "Storage refused the credential" in result.err
    assert signature not in result.out + result.err
    use_sas("racwdl")
    project.ingest()
    assert ids(project) == [1, 2]


@pytest.mark.parametrize("fault", ["container", "server"])
def test_storage_failures_are_short(project, container, azurite, monkeypatch, fault):
    monkeypatch.setitem(storage._RETRIES, "max_retries", 0)
    if fault == "container":
        container.delete_container()
    else:
        change(project, credential=azurite.credential | {"endpoint": f"http://127.0.0.1:{free_port()}/{ACCOUNT}"})
    for command in (["ingest"], ["sql", "from control.findings"]):
        message = project.grifo(*command, expect=1).err
        assert {"container": "does not exist", "server": "could not be reached"}[fault] in message
        assert len(message) < 600


@pytest.mark.parametrize("place", ["lakehouse", "abfss source", "s3 source"])
def test_with_no_credential_no_client_is_made(project, monkeypatch, place):
    clients = Mock(side_effect=AssertionError, **{"from_url.side_effect": AssertionError})
    for name in ("grifo.access.storage.AzureStore", "grifo.access.storage.S3Store"):
        monkeypatch.setattr(name, clients)
    url = "s3://bucket/in" if place == "s3 source" else "abfss://lake@account.dfs.core.windows.net/in"
    project.declare(path=url)
    if place == "lakehouse":
        monkeypatch.setattr("deltalake.DeltaTable", clients)
        project.write("grifo.yml", yaml.safe_dump({"environments": {"dev": {"bronze": url, "metadata": url}}}))
    result = project.grifo("ingest", expect=2 if place == "lakehouse" else 1)
    assert "needs a 'credential'" in result.err
    assert clients.mock_calls == []


def test_a_onelake_url_names_its_workspace_and_item(monkeypatch):
    monkeypatch.setattr(storage, "expiring_token", lambda *_: ("token", time.time() + 3600))
    url, credential = "abfss://Sales@onelake.dfs.fabric.microsoft.com/Bronze.Lakehouse", Credential("azure_cli")
    store = storage.open_store(url, credential)
    endpoint = "https://onelake.blob.fabric.microsoft.com"
    assert (store.config["container_name"], store.prefix, store.config["endpoint"]) == (
        "Sales",
        "Bronze.Lakehouse",
        endpoint,
    )
    assert storage.delta_options(url, credential)["azure_endpoint"] == endpoint
