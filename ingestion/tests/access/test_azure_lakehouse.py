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
from grifo.core import clock
from grifo.lake import upkeep
from grifo.lake.control import create_missing_tables
from grifo.lake.lakehouse import Lake
from grifo.lake.tables import METADATA_TABLES
from grifo.operate import maintain
from support.http import Reply, loopback_certificate
from support.searching import places_holding
from support.servers import free_port
from support.storage import ACCOUNT, ACCOUNT_KEY, azurite_server, entra_like_token

pytestmark = pytest.mark.slow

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
        azurite_server("--oauth", "basic", certificate=(certificate, key)) as server,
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


def test_the_proxy_refuses_the_delete_that_the_libraries_send(project, container):
    bronze = lake_of(project).bronze
    bronze.write("Files/x", b"kept")
    with pytest.raises(Exception, match="400"):
        bronze.store.delete("Files/x")


def test_a_large_object_replaces_another_though_blocks_over_a_file_are_refused(project, container, tmp_path):
    bronze, large = lake_of(project).bronze, 6 * 2**20
    bronze.write("Files/x", b"old")
    with pytest.raises(Exception, match="409"):
        bronze.store.put("Files/x", b"0" * large)
    bronze.write("Files/x", b"1" * large)
    assert bronze.read("Files/x") == b"1" * large
    (file := tmp_path / "large").write_bytes(b"2" * large)
    bronze.move_in("Files/x", file)
    assert bronze.read("Files/x") == b"2" * large


@pytest.mark.parametrize("kind", ["account_key", "sas", "notebook"])
def test_each_kind_of_credential_deletes(project, container, azurite, monkeypatch, kind):
    terms = {"permission": "racwdl", "expiry": datetime.now(UTC) + timedelta(hours=1)}
    monkeypatch.setenv("SAS", generate_container_sas(ACCOUNT, container.container_name, ACCOUNT_KEY, **terms))
    monkeypatch.setitem(sys.modules, "notebookutils", Mock(**{"credentials.getToken.return_value": entra_like_token()}))
    monkeypatch.setattr(entra, "_tokens", {})
    keys = {"account_key": {"account_key": "${AZURITE_KEY}"}, "sas": {"token": "${SAS}"}, "notebook": {}}
    change(project, credential={"type": kind, "endpoint": azurite.endpoint, **keys[kind]})
    bronze = lake_of(project).bronze
    for key in ("Files/x/kept", "Files/x/año 1.csv"):
        bronze.write(key, b"1")
    for _ in range(2):
        bronze.delete("Files/x/año 1.csv")
    assert bronze.keys("Files/x") == ["Files/x/kept"]


def test_later_runs_load_and_upkeep_deletes(project, container, monkeypatch):
    project.ingest()
    project.write("data/b.csv", "id\n3\n")
    assert project.ingest()[0]["status"] == "published"
    change(project, raw_retention="1s")
    monkeypatch.setattr(maintain, "VACUUM_AFTER_HOURS", 0)
    monkeypatch.setattr(upkeep, "LOG_DAYS", -1)
    with clock.simulated(clock.now() + timedelta(minutes=1)):
        done = [project.grifo("maintain", "Orders", "--format", "json").rows[0] for _ in range(2)]
    totals = [sum(row[name] for row in done) for name in ("files_compacted", "files_vacuumed", "raw_expired")]
    assert totals == [2, 2, 1]
    names = list(container.list_blob_names(name_starts_with="bronze/"))
    assert sum(name.endswith(".json") and "/_delta_log/" in name for name in names) == 1
    assert sum("/locks/sales_shop.orders/" in name for name in names) == 1
    assert ids(project) == [1, 2, 3]


@pytest.fixture
def fault(azurite):
    yield lambda answer: setattr(azurite.proxy, "fault", answer)
    azurite.proxy.fault = None


def test_a_run_loads_though_no_delete_works(project, container, fault):
    project.ingest()
    project.write("data/b.csv", "id\n3\n")
    fault(lambda request, _: Reply(status=400) if request.method == "DELETE" else None)
    assert project.ingest()[0]["status"] == "published"
    assert ids(project) == [1, 2, 3]


def test_a_write_whose_answer_is_lost_is_not_taken_for_a_rivals(project, container, fault):
    answered = set()

    def lose_the_first_answer(request, send):
        is_lease = "/locks/" in request.path
        if request.headers["If-None-Match"] == "*" and "/Files/" in request.path and request.path not in answered:
            if is_lease and any("/locks/" in path for path in answered):
                return None
            answered.add(request.path)
            send(request)
            return Reply(status=503)
        return None

    fault(lose_the_first_answer)
    assert project.ingest()[0]["status"] == "published"
    assert len(answered) > 5
    assert ids(project) == [1, 2]


def test_a_damaged_remote_table_is_told_from_storage_that_fails(project, container, fault):
    project.ingest()
    fault(lambda request, _: Reply(status=403) if "/_delta_log/" in request.path else None)
    assert "refused the credential" in project.grifo("ingest", expect=1).err
    fault(None)
    for name in container.list_blob_names():
        if name.endswith("1.json") and "/_delta_log/" in name:
            container.upload_blob(name, container.download_blob(name).readall()[:99], overwrite=True)
    assert "grifo replay" in project.ingest(expect=1)[0]["message"]
    project.grifo("replay", "Orders")
    assert ids(project) == [1, 2]
    assert project.values("select count(*) from control.activity_log where status = 'published'") == [1]


def test_a_plan_and_a_dry_run_send_storage_only_reads(project, container, fault):
    lines = {"name": "Lines", "parent": "Orders", "records": "lines"}
    orders = {"name": "Orders", "path": "data/*.json", "primary_key": ["id"]}
    orders["columns"] = [{"name": "id", "type": "integer"}]
    project.write("data/a.json", '[{"id": 1, "lines": [{"units": 1}, {"units": 2}]}]')
    project.declare(**orders)
    project.ingest()
    orders["columns"][0]["min"] = 2
    project.yaml("Sales_Shop.yml", yaml.safe_dump({"config": {"source_type": "file"}, "entities": [orders, lines]}))
    project.write("data/b.json", '[{"id": 2, "lines": [{"units": 3}]}]')
    methods = set()
    fault(lambda request, _: methods.add(request.method))
    assert project.grifo("plan", "--format", "json", expect=3).rows[0]["batches_held"] == 1
    assert [row["rows_landed"] for row in project.ingest("--dry-run")] == [2, 1, 1]
    assert methods - {"HEAD"} == {"GET"}


def test_an_erased_person_is_in_no_blob(project, container, tmp_path_factory):
    def blobs_holding(text):
        folder = tmp_path_factory.mktemp("blobs")
        for number, name in enumerate(container.list_blob_names()):
            (folder / str(number)).write_bytes(container.download_blob(name).readall())
        return places_holding(folder, text)

    project.write("data/a.csv", "id,name\n1,Quillon\n2,Marlowe\n")
    project.write("data/b.csv", "id,name\n3,Quillon\n4,Marlowe\n")
    project.grifo("retract", project.ingest()[1]["batch_id"], "--reason", "It was sent by mistake.")
    assert blobs_holding("Quillon")
    project.grifo("erase", "Orders", "--where", "name=Quillon", "--reason", "It was requested.")
    project.write("data/c.csv", "id,name\n5,Quillon\n6,Marlowe\n")
    project.ingest()
    project.grifo("replay", "Orders")
    assert ids(project) == [2, 6]
    assert blobs_holding("Marlowe") and not blobs_holding("Quillon")
