"""Loads on two real executor processes. The tests share one session, as the commands of a notebook do."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from importlib.util import find_spec
from unittest.mock import patch

import pytest
import yaml

import grifo
from grifo.core.observer import Observer
from grifo.lake.lakehouse import Lakehouse
from grifo.operate import doctor
from support import REPOSITORY, need
from support.fabric import fabric_tenant, run_notebook
from support.http import http_server
from support.s3 import SECRET, s3_server
from support.spark import master, spark_variables

pytestmark = pytest.mark.scale

PATIENCE = 600
# The first commit of rows after the function was called kills a process: the executor's JVM with its worker, or the
# driver, whose id is then in the marker.
KILLING_SOURCE = """
import os, pathlib, deltalake, psutil

def rows(marker, moment):
    marker, commit = pathlib.Path(marker), deltalake.DeltaTable.create_write_transaction

    def commit_and_kill(*given, **named):
        deltalake.DeltaTable.create_write_transaction = commit
        driver = marker.read_text()
        marker.unlink()
        if moment == "after":
            commit(*given, **named)
        java = next(parent for parent in psutil.Process().parents() if parent.name() == "java")
        for victim in (int(driver or java.pid), os.getpid()):
            os.kill(victim, 9)

    if marker.exists():
        deltalake.DeltaTable.create_write_transaction = commit_and_kill
    return [{"id": 1}, {"id": 2}]
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    need(find_spec("pyspark"), "The extra spark")
    need(shutil.which("java"), "Java")
    with patch.dict(os.environ, spark_variables(home := tmp_path_factory.mktemp("spark"))):
        yield home


@pytest.fixture(scope="module")
def session(home):
    from pyspark import SparkContext

    with SparkContext(master(2), "tests") as context:
        yield context


@pytest.fixture
def spark(session, project):
    """With both executors up, which after a kill takes a while."""
    configure(project)
    wait_until(lambda: len(session._jsc.statusTracker().getExecutorInfos()) == 3)
    return session


def configure(project, **executor):
    project.write("grifo.yml", yaml.safe_dump({"environments": {"dev": {"executor": {"type": "spark"} | executor}}}))


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def python_source(project, code, file="Sales_Shop", **params):
    project.write("sources/shop.py", code)
    entities = [{"name": "Orders", "function": "sources.shop:rows", "params": params}]
    project.yaml(f"{file}.yml", yaml.safe_dump({"config": {"source_type": "python"}, "entities": entities}))


def ids(project, table="sales_shop.orders"):
    return project.values(f"select id::int from {table} order by 1")


def published(project):
    return project.values("select rows_landed from control.activity_log where status = 'published' order by 1")


def commits(project):
    tables = project.root.glob("lake/metadata/Tables/*/*")
    return {table.name: len(list(table.glob("_delta_log/*.json"))) for table in tables}


def spark_logs(home):
    files = (file for name in ("work", "events") for file in (home / name).rglob("*") if file.is_file())
    return b"".join(file.read_bytes() for file in files).decode(errors="replace")


def test_it_is_one_run_with_the_largest_first(spark, project, home):
    for name, rows in {"Small": 1, "Large": 300, "Broken": 2, "Middle": 20}.items():
        project.write(f"data/{name}/1.csv", "id\n" + "".join(f"{number}\n" for number in range(rows)))
        columns = [{"name": "id", "type": "integer", "max": 0 if name == "Broken" else 999}]
        project.declare(f"Sales_{name}", path=f"data/{name}/*.csv", columns=columns)
    project.declare("Sales_Absent", path="nowhere/*.csv")
    configure(project, max_loads=1)
    steps = []
    observer = type("Steps", (Observer,), {"step": lambda _, text: steps.append(text)})()
    result = grifo.open_project(project.root, observer=observer).ingest()
    assert [(one.entity_id, one.status, one.rows_landed) for one in result.outcomes] == [
        ("Sales_Large.Orders", "published", 300),
        ("Sales_Middle.Orders", "published", 20),
        ("Sales_Broken.Orders", "quarantined", 0),
        ("Sales_Small.Orders", "published", 1),
        ("Sales_Absent.Orders", "failed", 0),
    ]
    assert result.outcomes[2].findings and result.outcomes[4].error.code == "missing_path"
    assert "5 of 5 loads have ended on Spark" in steps and "Grifo: Sales_Large.Orders" in spark_logs(home)
    # One commit makes a table, and one writes it.
    assert set(commits(project).values()) == {2}
    for table in ("activity_log", "pipeline_log"):
        assert project.tuples(f"select run_id, count(*) from control.{table} group by 1") == [(result.run_id, 5)]
    events = "select event, count(*) from control.scheduler_locks group by 1 order by 1"
    assert project.tuples(events) == [("acquire", 5), ("release", 5)]

    project.write("data/Small/2.csv", "id\n7\n")
    project.declare("Sales_Small", name="Tiny", path="data/Small/*.csv", renamed_from="Orders")
    again = project.ingest("Sales_Small", "Sales_Middle", "Sales_Large")
    assert sorted(row["status"] for row in again) == ["no_change", "no_change", "published"]
    assert ids(project, "sales_small.tiny") == [0, 7]


def test_a_large_entity_still_waits_for_the_one_that_it_references(spark, project):
    project.write("accounts/a.csv", "id\n1\n")
    project.write("data/a.csv", "id,account\n" + "".join(f"{number},1\n" for number in range(99)) + "99,2\n")
    project.declare("Sales_Crm", name="Accounts", path="accounts/*.csv", primary_key=["id"], columns=[{"name": "id"}])
    project.declare(columns=[{"name": "account", "references": "Sales_Crm.Accounts.id"}])
    configure(project, max_loads=1)
    outcomes = grifo.open_project(project.root).ingest().outcomes
    assert [(one.entity_id, one.status) for one in outcomes] == [
        ("Sales_Crm.Accounts", "published"),
        ("Sales_Shop.Orders", "quarantined"),
    ]


def test_code_and_secrets_come_from_the_driver_and_reach_no_log(spark, project, home, monkeypatch):
    code = """
import os, pathlib
from helpers import first_id

def rows(token):
    print("Signing in with", token)
    step = int(pathlib.Path(__file__).with_name("step.txt").read_text())
    return [{"id": first_id + step, "length": len(token), "pid": os.getpid(), "module": __file__, "card": "4111"}]
"""
    python_source(project, code, token="${SHOP_TOKEN}")
    declared = yaml.safe_load((project.root / "entities/Sales_Shop.yml").read_text())
    declared["entities"][0]["columns"] = [{"name": "card", "type": "string", "land": "hash"}]
    project.yaml("Sales_Shop.yml", yaml.safe_dump(declared))
    project.write("helpers.py", "first_id = 40")
    project.write("sources/step.txt", "2")
    monkeypatch.setenv("SHOP_TOKEN", "open-sesame")
    monkeypatch.setenv("GRIFO_HASH_KEY", "a-long-random-hash-key")
    with s3_server() as s3:
        s3.host(project, executor={"type": "spark"})
        project.ingest()
        (row,) = project.sql("from sales_shop.orders")
    assert (int(row["id"]), int(row["length"])) == (42, 11) and row["card"] not in (None, "4111")
    assert int(row["pid"]) != os.getpid() and not row["module"].startswith(str(project.root))
    wait_until(lambda: "Signing in with ***" in spark_logs(home))
    logs = spark_logs(home) + str(spark.getConf().getAll())
    assert [secret for secret in ("open-sesame", "a-long-random-hash-key", SECRET) if secret in logs] == []


def test_tick_loads_on_spark_then_builds_and_sends_one_digest(spark, project, home, monkeypatch):
    (project.root / "grifo.yml").unlink()
    project.grifo("init", ".")
    project.declare(path="data/*.json", primary_key=["id"], columns=[{"name": "id", "type": "integer"}])
    declared = yaml.safe_load((project.root / "entities/Sales_Shop.yml").read_text())
    declared["entities"] += [{"name": "Lines", "parent": "Orders", "records": "lines", "columns": [{"name": "units"}]}]
    declared["entities"] += [{"name": name, "path": "nowhere/*.csv"} for name in ("Lost", "Gone")]
    project.yaml("Sales_Shop.yml", yaml.safe_dump(declared))
    project.write("data/a.json", '[{"id": 1, "lines": [{"units": 1}, {"units": 2}]}]')
    project.yaml("_scheduler.yml", "loads: [{domain: Sales, frequency: intraday, every: 1m}]")
    with http_server(lambda _: {}) as hook:
        monkeypatch.setenv("HOOK", hook.url)
        settings = {"executor": {"type": "spark"}, "alerts": [{"type": "webhook", "url": "${HOOK}"}]}
        project.write("grifo.yml", yaml.safe_dump({"environments": {"dev": settings}}))
        project.grifo("generate")
        project.grifo("tick", expect=1)
    (digest,) = hook.requests
    assert b"Sales_Shop.Lost" in digest.body and b"Sales_Shop.Gone" in digest.body
    assert project.values("select sum(units::int)::int from silver.sales_shop__lines") == [3]
    assert "Grifo: Sales_Shop.Lines" in spark_logs(home)


@pytest.mark.parametrize("meeting", ["at the manifest", "at the commit"])
def test_a_task_that_runs_twice_at_once_lands_its_rows_once(spark, project, tmp_path, monkeypatch, meeting):
    from grifo.load.spark import driver as driver

    project.declare()
    project.write("data/a.csv", "id\n1\n")
    project.ingest()
    project.write("data/b.csv", "id\n2\n3\n")
    run_job, reports = driver.run_job, []

    def twice(context, work, **named):
        def twin():
            """The first is held at its step until the second, which begins only then, has done all of the load."""
            from deltalake import DeltaTable
            from pyspark import TaskContext

            from grifo.journal.log import Journal

            def after(name):
                deadline = time.monotonic() + PATIENCE
                while not (tmp_path / name).exists() and time.monotonic() < deadline:
                    time.sleep(0.05)

            if TaskContext.get().partitionId():
                after("held")
                return (work(), (tmp_path / "done").touch())[0]
            owner, name = (Journal, "append") if "manifest" in meeting else (DeltaTable, "create_write_transaction")
            step = getattr(owner, name)
            held = lambda *given, **more: ((tmp_path / "held").touch(), after("done"), step(*given, **more))[2]  # noqa: E731
            with patch.object(owner, name, held):
                return work()

        if reports:
            return run_job(context, work, **named)
        reports.extend(run_job(context, twin, **named, tasks=2))
        return reports

    monkeypatch.setattr(driver, "run_job", twice)
    assert [(row["status"], row["rows_landed"]) for row in project.ingest()] == [("published", 2)]
    # The driver was given only the answer of the one that lost.
    assert [[one.status == "published" for one in report.outcomes] for report in reports] == [[False], [True]]
    assert (ids(project), published(project)) == ([1, 2, 3], [1, 2])
    last = "select arg_max(status, ended_at) from control.activity_log"
    assert (project.values(last), project.findings()) == (["no_change"], [])


@pytest.mark.parametrize("fault", ["lake", "source", "release"])
def test_what_executors_cannot_do_stops_the_run_before_it_starts(spark, project, monkeypatch, fault):
    # Each process has a working directory of its own.
    project.declare(path="/proc/self/cwd/data/*.csv" if fault == "source" else "data/*.csv")
    project.write("data/a.csv", "id\n1\n")
    if fault == "lake":
        write = Lakehouse.write
        elsewhere = lambda it, key, *given, **named: write(it, key.replace("doctor", "mine"), *given, **named)  # noqa: E731
        monkeypatch.setattr(Lakehouse, "write", elsewhere)
    if fault == "release":
        monkeypatch.setattr("grifo.load.spark.task.release", lambda: "another")
    told = {"lake": "cannot reach the lake", "source": "the source of Sales_Shop.Orders", "release": "another release"}
    for command in (["ingest", "Orders", "--full-refresh"], ["run"]):
        assert told[fault] in project.grifo(*command, expect=2).err
    assert not (project.root / "lake/bronze/Files/batches").exists()
    assert project.ingest("--dry-run")[0]["rows_landed"] == 1
    checks = doctor._checks
    monkeypatch.setattr(doctor, "_checks", lambda it: (one for one in checks(it) if one.name == "spark"))
    assert told[fault] in project.grifo("doctor", "--format", "json", expect=1).rows[0]["message"]


def test_the_spark_notebook_uses_the_session_and_lends_its_token(spark, project, home):
    code = """
from grifo.access.entra import entra_token
from grifo.access.storage import STORAGE_SCOPE
from grifo.config.credential import Credential

def rows():
    return [{"id": entra_token(Credential("notebook"), STORAGE_SCOPE).count(".")}]
"""
    (project.root / "grifo.yml").unlink()
    project.grifo("init", ".")
    python_source(project, code)
    with fabric_tenant(project):
        settings = yaml.safe_load((project.root / "grifo.yml").read_text())
        settings["environments"]["prod"]["executor"] = {"type": "spark"}
        project.write("grifo.yml", yaml.safe_dump(settings, sort_keys=False))
        project.grifo("fabric")
        project.commit()
        project.git("add", "sources")
        project.commit("Add the source")
        project.grifo("deploy")
        replaced = yaml.safe_load((project.root / "fabric/parameter.yml").read_text())["find_replace"]
        (bundle,) = (one["replace_value"]["prod"] for one in replaced if one["item_name"] == "GrifoSpark")
        source = (project.root / "fabric/GrifoSpark.Notebook/notebook-content.py").read_text()
        assert run_notebook(source, bundle=bundle, command="ingest") == "done"
        with pytest.raises(RuntimeError, match="ended with status 2"):
            run_notebook(source, bundle=bundle, command="ingest Nobody")
        assert ids(project) == [2]
    assert "synapse_pyspark" in source and spark.parallelize([1]).count() == 1
    identities = [
        json.loads(file.read_text())["config"]["logicalId"] for file in project.root.glob("fabric/*/.platform")
    ]
    assert len(set(identities)) == 4


def test_the_manuals_example_is_valid_and_no_session_is_named(home, project):
    example = re.search(r"```yaml\n(.*?)```", (REPOSITORY / "docs/spark.md").read_text(), re.DOTALL)[1]
    project.declare()
    project.write("grifo.yml", example)
    project.grifo("validate")
    configure(project)
    run = project.spawn("ingest")
    assert ("There is no Spark session" in run.communicate()[1], run.returncode) == (True, 2)


def test_after_the_driver_is_killed_the_next_run_completes_its_work(spark, project, tmp_path):
    python_source(project, KILLING_SOURCE, marker=str(marker := tmp_path / "marker"), moment="after")
    configure(project, master=master(1))
    with (tmp_path / "driver.log").open("w") as log:
        command = [sys.executable, "-m", "grifo", "ingest"]
        driver = subprocess.Popen(command, cwd=project.root, stdout=log, stderr=log, start_new_session=True)
    marker.write_text(str(driver.pid))
    try:
        assert driver.wait(PATIENCE) == -9, (tmp_path / "driver.log").read_text()
        project.ingest()
    finally:
        with suppress(ProcessLookupError):
            os.killpg(driver.pid, signal.SIGKILL)
    assert (ids(project), published(project)) == ([1, 2], [2])
    runs = "select status, row_count from control.pipeline_log order by started_at"
    assert project.tuples(runs) == [("interrupted", 2), ("succeeded", 0)]


@pytest.mark.parametrize("moment", ["before", "after"])
def test_an_executor_that_is_killed_at_the_commit_loses_and_doubles_nothing(spark, project, tmp_path, moment):
    python_source(project, KILLING_SOURCE, marker=str(marker := tmp_path / "marker"), moment=moment)
    marker.touch()
    assert [(row["status"], row["rows_landed"]) for row in project.ingest()] == [("published", 2)]
    assert (marker.exists(), ids(project), published(project)) == (False, [1, 2], [2])
    assert project.tuples("select status, row_count from control.pipeline_log") == [("succeeded", 2)]


def test_a_load_that_kills_every_worker_fails_alone(spark, project):
    python_source(project, "import os\ndef rows():\n    os.kill(os.getpid(), 9)", file="Sales_Deadly")
    project.declare()
    project.write("data/a.csv", "id\n1\n")
    rows = {row["status"]: row for row in project.ingest(expect=1)}
    assert "Spark could not finish" in rows["failed"]["message"] and ids(project) == [1]
    assert project.grifo("locks", "list", "--format", "json").rows == []
