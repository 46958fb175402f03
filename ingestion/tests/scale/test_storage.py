"""One suite for every kind of lakehouse: a folder, Azurite and an S3 server. Then what only S3 can get wrong."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from unittest.mock import Mock

import pytest
import yaml

from grifo.access import storage
from grifo.config.credential import Credential
from grifo.config.environment import load_environment
from grifo.core import clock
from grifo.core.errors import GrifoError
from grifo.lake import upkeep
from grifo.lake.lakehouse import Lake, Lakehouse
from grifo.operate import doctor, maintain
from support.http import Reply, http_server
from support.onelake import refusing_blob_batch
from support.s3 import SECRET, s3_server
from support.storage import azurite_server, moto_server

pytestmark = pytest.mark.scale

KILLED_AT_THE_COMMIT = """
import os, deltalake, grifo.cli
commit = deltalake.DeltaTable.create_write_transaction
deltalake.DeltaTable.create_write_transaction = lambda *a, **k: (commit(*a, **k), os.kill(os.getpid(), 9))
grifo.cli.main(["ingest"])
"""


@pytest.fixture(scope="module")
def s3():
    with s3_server() as server:
        yield server


@pytest.fixture(scope="module")
def azurite():
    with azurite_server() as server:
        yield server


@pytest.fixture(autouse=True)
def orders(project):
    project.write("grifo.yml", "environments: {dev: {}}")
    project.declare(columns=[{"name": "id", "type": "integer", "max": 9}])
    project.write("data/a.csv", "id\n1\n2\n")
    project.yaml("_scheduler.yml", "retry_policy: {max_attempts: 1}")


@pytest.fixture(params=["folder", "azurite", "s3"])
def bronze(request, project):
    if request.param != "folder":
        request.getfixturevalue(request.param).host(project)
    return Lake.of(project.root, load_environment(project.root)).bronze


def change(project, **keys):
    environment = yaml.safe_load((project.root / "grifo.yml").read_text())["environments"]["dev"]
    project.write("grifo.yml", yaml.safe_dump({"environments": {"dev": environment | keys}}))


def ids(project):
    return project.values("select id from sales_shop.orders order by 1")


def storage_check(project, monkeypatch, *, expect):
    checks = doctor._checks
    monkeypatch.setattr(doctor, "_checks", lambda it: (one for one in checks(it) if one.name == "bronze storage"))
    return project.grifo("doctor", "--format", "json", expect=expect).rows[0]


def test_objects_are_written_listed_copied_and_deleted(bronze, tmp_path):
    (large := tmp_path / "large").write_bytes(content := os.urandom(11 * 2**20))
    bronze.move_in("Files/x/a/large", large)
    bronze.write("Files/x/b/año 1+1.csv", b"old")
    bronze.write("Files/x/b/año 1+1.csv", b"new")
    bronze.copy("Files/x/b/año 1+1.csv", "Files/xy/copy")
    assert bronze.local_copy("Files/x/a/large", tmp_path).read_bytes() == content
    assert (bronze.read("Files/xy/copy"), bronze.read("Files/none")) == (b"new", None)
    assert bronze.folders("Files/x") == ["a", "b"]
    assert {name: its.size for name, its in bronze.listing("Files/x").items()} == {
        "a/large": len(content),
        "b/año 1+1.csv": 3,
    }
    for _ in range(2):
        bronze.delete("Files/x/b/año 1+1.csv")
    assert bronze.keys("Files/x") == ["Files/x/a/large"]


def test_of_many_writers_of_one_key_exactly_one_wins(bronze, project, monkeypatch):
    for key in (f"Files/{number}" for number in range(10)):
        with ThreadPoolExecutor(8) as pool:
            won = list(pool.map(bronze.write_once, [key] * 8, (bytes([rival]) for rival in range(8))))
        assert (won.count(True), bronze.read(key)) == (1, bytes([won.index(True)]))
    assert storage_check(project, monkeypatch, expect=0)["status"] == "ok"


def test_load_hold_release_retract_replay_and_upkeep(bronze, project, monkeypatch):
    project.write("data/b.csv", "id\n10\n")
    project.write("data/c.csv", "id\n3\n")
    _, held, wrong = project.ingest(expect=3)
    project.grifo("quarantine", "release", held["batch_id"], "--reason", "It is right.")
    project.grifo("retract", wrong["batch_id"], "--reason", "It is wrong.")
    project.grifo("replay", "Orders")
    assert project.ingest()[0]["status"] == "no_change"
    change(project, raw_retention="1s")
    monkeypatch.setattr(maintain, "VACUUM_AFTER_HOURS", 0)
    monkeypatch.setattr(upkeep, "LOG_DAYS", -1)
    with clock.simulated(clock.now() + timedelta(minutes=1)):
        done = [project.grifo("maintain", "Orders", "--format", "json").rows[0] for _ in range(2)]
    assert all(sum(row[name] for row in done) for name in ("files_vacuumed", "raw_expired"))
    assert sum(key.endswith(".parquet") for key in bronze.keys("Tables") if "_delta_log" not in key) == 1
    assert ids(project) == [1, 2, 10]
    assert (project.root / "lake").exists() == bool(bronze.folder)


def test_after_a_kill_at_the_commit_runs_at_once_land_every_row_once(bronze, project):
    assert subprocess.run([sys.executable, "-c", KILLED_AT_THE_COMMIT], cwd=project.root).returncode == -9
    project.write("data/b.csv", "id\n3\n")
    runs = [project.spawn("ingest") for _ in range(3)]
    assert [(run.communicate(), run.returncode)[1] for run in runs] == [0, 0, 0]
    assert ids(project) == [1, 2, 3]
    published = "select distinct record_id, rows_landed from control.activity_log where status = 'published'"
    assert sorted(rows for _, rows in project.tuples(published)) == [1, 2]


def test_dbt_builds_on_s3_and_each_delta_commit_is_conditional(s3, project):
    s3.host(project)
    settings = (project.root / "grifo.yml").read_text()
    (project.root / "grifo.yml").unlink()
    project.grifo("init", ".")
    project.write("grifo.yml", settings)
    project.grifo("generate")
    s3.proxy.requests.clear()
    project.grifo("run")
    assert project.values("select sum(id)::int from silver.sales_shop__orders") == [3]
    commits = [one for one in s3.proxy.requests if one.method == "PUT" and "/_delta_log/0" in one.path]
    assert {one.headers["If-None-Match"] for one in commits} == {"*"}


def test_doctor_and_a_load_refuse_a_store_that_ignores_if_none_match(project, monkeypatch):
    def without_the_condition(request, send):
        del request.headers["If-None-Match"]
        return send(request)

    # moto checks no signature, so it accepts a request that has lost a header.
    with moto_server() as moto, refusing_blob_batch(moto.endpoint.removeprefix("http://")) as proxy:
        proxy.fault, (url, _) = without_the_condition, moto.bucket()
        change(project, bronze=url, credential=moto.credential | {"endpoint": proxy.url})
        found = storage_check(project, monkeypatch, expect=1)
        for _ in range(2):
            assert "honours If-None-Match" in project.grifo("ingest", expect=2).err
        assert not [one for one in proxy.requests if one.method == "PUT" and "/batches/" in one.path]
    assert found["status"] == "failed"
    assert "8 of 8 writers" in found["message"] and "If-None-Match" in found["message"]


@pytest.fixture
def fault(s3):
    yield lambda answer: setattr(s3.proxy, "fault", answer)
    s3.proxy.fault = None


def test_a_conditional_write_that_meets_a_conflict_is_tried_again(s3, project, fault):
    refused = set()

    def conflict_once(request, _):
        if request.headers["If-None-Match"] == "*" and request.path not in refused:
            refused.add(request.path)
            return Reply(b"<Error><Code>ConditionalRequestConflict</Code></Error>", 409)
        return None

    s3.host(project)
    fault(conflict_once)
    assert project.ingest()[0]["status"] == "published"
    assert ids(project) == [1, 2]
    assert all(any(part in path for path in refused) for part in ("/batches/", "/locks/", "/_delta_log/"))


def test_a_key_that_is_no_path_or_is_archived_stops_only_itself(s3, project, fault):
    def odd_bucket(request, send):
        if request.method == "GET" and request.path.endswith("cold.csv"):
            return Reply(b"<Error><Code>InvalidObjectState</Code></Error>", 403)
        reply = send(request)
        # SeaweedFS keeps keys as files, so it cannot hold this one.
        return Reply(reply.body.replace(b"old/DOUBLE", b"old//"), reply.status, reply.headers)

    store = storage.open_store("s3://lake", Credential(**s3.credential))
    store.put("drop é/a.csv", b"id\n1\n")
    project.declare(config={"connection": {"credential": s3.credential}}, path="s3://lake/drop é/*.csv")
    project.ingest()
    for name in ("old/DOUBLEb.csv", "c.csv"):
        store.put(f"drop é/{name}", b"id\n2\n")
    fault(odd_bucket)
    assert [batch["rows_landed"] for batch in project.ingest()] == [1]
    store.put("drop é/cold.csv", b"id\n3\n")
    project.declare(config={"connection": {"credential": s3.credential}}, path="s3://lake/drop é/**/*.csv")
    told = project.grifo("ingest", expect=1).err
    assert "such as Glacier" in told and "old//b.csv" in told and "Rename it" in told


@pytest.mark.parametrize("credential", [None, {"type": "azure_cli"}])
def test_without_an_access_key_no_client_is_made(project, monkeypatch, credential):
    clients = Mock(side_effect=AssertionError, **{"from_url.side_effect": AssertionError})
    for name in ("grifo.access.storage.S3Store", "deltalake.DeltaTable"):
        monkeypatch.setattr(name, clients)
    change(project, bronze="s3://lake/bronze", **{"credential": credential} if credential else {})
    assert "needs a 'credential' of type access_key" in project.grifo("ingest", expect=2).err
    with pytest.raises(GrifoError, match="needs a 'credential'"):
        Lakehouse(project.root, "s3://lake/bronze", credential and Credential(**credential))
    assert clients.mock_calls == []


def test_without_an_endpoint_delta_is_given_that_of_the_region():
    credential = Credential("access_key", access_key_id="id", secret_access_key="key", region="eu-west-1")
    options = storage.delta_options("s3://lake/bronze", credential)
    assert (options["aws_endpoint"], options["aws_allow_http"]) == ("https://s3.eu-west-1.amazonaws.com", "false")


def test_a_source_with_no_region_takes_that_of_the_environment_and_a_lake_does_not(monkeypatch):
    monkeypatch.setenv("AWS_REGION", "eu-north-1")
    keys = {"access_key_id": "id", "secret_access_key": "key"}
    with http_server(lambda _: Reply(status=404)) as server:
        credential = Credential("access_key", endpoint=server.url, **keys)
        for given in (credential, storage.lake_credential("s3://files", credential)):
            with pytest.raises(FileNotFoundError):
                storage.open_store("s3://files", given).head("a.csv")
        assert [one.headers["Authorization"].split("/")[2] for one in server.requests] == ["eu-north-1", "us-east-1"]


@pytest.mark.parametrize(
    "name", ["AWS_SESSION_TOKEN", "AWS_ENDPOINT_URL_S3", "AWS_FORCE_CREDENTIAL_LOAD", "AWS_S3_LOCKING_PROVIDER"]
)
def test_a_variable_that_would_overrule_the_credential_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setenv(name, "set")
    with pytest.raises(GrifoError, match=f"{name} .* Unset it"):
        Lakehouse(tmp_path, "s3://lake", Credential("access_key", access_key_id="id", secret_access_key="key"))


def test_the_other_variables_of_aws_tools_change_nothing(s3, project):
    s3.host(project)
    s3.proxy.requests.clear()
    with http_server(lambda _: Reply(status=403)) as other:
        variables = dict.fromkeys(("AWS_ENDPOINT_URL", "AWS_SECRET_ACCESS_KEY"), other.url)
        run = project.spawn("ingest", env=os.environ | variables | {"AWS_S3_ALLOW_UNSAFE_RENAME": "true"})
        told = run.communicate()[1]
        assert (run.returncode, other.requests) == (0, []), told
    commits = [one for one in s3.proxy.requests if one.method == "PUT" and "/_delta_log/0" in one.path]
    assert {(one.headers["If-None-Match"], one.headers["x-amz-security-token"]) for one in commits} == {("*", None)}


def test_a_load_leaves_no_key_in_the_variables_that_a_task_would_inherit(s3, project):
    s3.host(project)
    project.ingest()
    variables = subprocess.run(["env"], capture_output=True, text=True).stdout.splitlines()
    assert [line.partition("=")[0] for line in variables if SECRET in line] == ["S3_SECRET"]


@pytest.mark.parametrize(("fault", "told"), [("key", "refused the credential"), ("bucket", "does not exist")])
def test_s3_failures_are_short(s3, project, monkeypatch, fault, told):
    s3.host(project)
    if fault == "key":
        monkeypatch.setenv("S3_SECRET", "another-secret")
    else:
        change(project, bronze="s3://absent/bronze", metadata="s3://absent/metadata")
    for command in (["sql", "from control.findings"], ["ingest"]):
        message = project.grifo(*command, expect=1).err
        assert told in message and "another-secret" not in message and len(message) < 600
