"""The generated notebook's cells, on a machine that has nothing but the bundle. test_warehouse.py adds dbt."""

import base64
import json
import re
import shlex
import zipfile
from contextlib import suppress
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from grifo.fabric import kernel
from grifo.fabric.notebook import notebook_source
from support.fabric import notebook_machine, run_notebook

SOURCE = notebook_source()


@pytest.fixture
def bundle(tenant):
    project = tenant.project
    project.declare(path=f"{project.root}/data/*.csv")
    project.write("data/a.csv", "id\n1\n")
    project.yaml("_scheduler.yml", "loads: []")
    project.write(".env", "PASSWORD=hush")
    project.commit()
    project.grifo("deploy")
    return str(project.root / "lake/bronze_db.Lakehouse/Files/notebook/prod.zip")


def test_it_runs_what_was_deployed_and_installs_once(tenant, bundle, capsys):
    tenant.project.declare(path="nowhere/*.csv")
    with notebook_machine() as machine:
        assert run_notebook(SOURCE, bundle=bundle) == "done"
        assert "Nothing is due." in capsys.readouterr().out
        assert run_notebook(SOURCE, bundle=bundle, command="ingest 'Sales_Shop.*'") == "done"
        assert "no git commit" not in capsys.readouterr().out
        (home,) = machine.folder.glob("grifo-*")
        (home / "project/logs").mkdir()
        with pytest.raises(RuntimeError, match="`grifo ingest Nobody` ended with status 2") as failure:
            run_notebook(SOURCE, bundle=bundle, command="ingest Nobody")
    assert zipfile.is_zipfile(re.search(r"The logs are in (.*)\.$", str(failure.value))[1])
    assert tenant.project.values("select id from sales_shop.orders") == ["1"]
    (requirements,) = machine.installed
    assert {"duckdb", "dbt-fabric", "dbt-adapters", "mssql-python"} <= {
        line.partition("==")[0] for line in requirements
    }
    assert not any(line.startswith(("grifo", "pytest", "azure-kusto")) for line in requirements)


@pytest.mark.parametrize("has_git", [True, False])
def test_the_bundle_leaves_out_data_and_secrets_and_is_the_same_each_time(tenant, bundle, has_git):
    if not has_git:
        (tenant.project.root / ".git").rename(tenant.project.root / "no-git")
    before = Path(bundle).read_bytes()
    tenant.project.grifo("deploy")
    assert Path(bundle).read_bytes() == before
    names = {name for name in zipfile.ZipFile(bundle).namelist() if name.startswith("project/")}
    assert names == {"project/grifo.yml", "project/entities/Sales_Shop.yml", "project/entities/_scheduler.yml"}


def test_ticks_that_keep_failing_never_fail_enough_jobs_to_end_the_schedule(tenant, bundle, monkeypatch):
    def ending(status):
        monkeypatch.setattr(kernel, "_grifo", lambda *_: (status, ""))
        try:
            return kernel.main(notebookutils, bundle, {"command": "tick", "bundle": bundle})
        except RuntimeError:
            return "job failed"

    import notebookutils

    with notebook_machine():
        endings = [ending(status) for status in (1, 1, 0, 1, 1, 2, 1, 1, 1, 3)]
    assert endings == [*["job failed"] * 2, "done", *["job failed"] * 4, "failed", "job failed", "held"]


def test_a_dbt_profile_can_sign_in_with_notebookutils(tenant, bundle, tmp_path):
    scope = "https://database.windows.net/.default"
    ask = f"import notebookutils, sys; open(sys.argv[1], 'w').write(notebookutils.credentials.getToken({scope!r}))"
    task = {"name": "ask", "type": "command", "command": shlex.join(["python", "-c", ask, str(tmp_path / "token")])}
    tenant.project.yaml("_tasks.yml", json.dumps({"tasks": [task]}))
    tenant.project.commit()
    tenant.project.grifo("deploy")
    with notebook_machine(), suppress(RuntimeError):  # Gold follows, and this is no dbt project.
        run_notebook(SOURCE, bundle=bundle, command="run ask")
    claims = base64.urlsafe_b64decode((tmp_path / "token").read_text().split(".")[1] + "==")
    assert json.loads(claims)["asked_for"] == "https://database.windows.net"


def test_a_notebook_with_nothing_deployed_says_so(tenant, tmp_path):
    with pytest.raises(RuntimeError, match="Run `grifo deploy`"):
        run_notebook(SOURCE, bundle=str(tmp_path / "prod.zip"))


def test_the_graph_fans_out_and_a_failed_load_keeps_out_only_what_needs_it(tenant, bundle, tmp_path, monkeypatch):
    import notebookutils

    project = tenant.project
    project.declare("Stock_Depot", path=f"{project.root}/broken/*.parquet")
    project.write("broken/a.parquet", "not Parquet")
    tasks = [
        {"name": name, "type": "command", "command": f"touch {tmp_path / name}", "depends_on": [name.capitalize()]}
        for name in ("sales", "stock")
    ]
    project.yaml("_tasks.yml", json.dumps({"tasks": tasks}))
    project.commit()
    project.grifo("deploy")

    def run_multiple(graph):
        activities, exits = {activity["name"]: activity for activity in graph["activities"]}, {}
        assert list(activities) == ["Sales_Shop", "Stock_Depot", "build"]
        for name in TopologicalSorter({n: a.get("dependencies", []) for n, a in activities.items()}).static_order():
            assert activities[name]["timeoutPerCellInSeconds"] >= 3600 and activities[name]["path"] == "Grifo"
            given = activities[name]["args"].items()
            exits[f"@activity('{name}').exitValue()"] = run_notebook(SOURCE, **{k: exits.get(v, v) for k, v in given})

    monkeypatch.setattr(notebookutils.notebook, "runMultiple", run_multiple, raising=False)
    with (
        notebook_machine(),
        pytest.raises(RuntimeError, match=r"run silver sales stock Stock_Depot\.Orders`"),
    ):
        run_notebook(SOURCE, bundle=bundle, command="fan-out")
    assert ((tmp_path / "sales").exists(), (tmp_path / "stock").exists()) == (True, False)
    loads = "select status from control.activity_log where entity_id = 'Sales_Shop.Orders'"
    assert project.values(loads) == ["published"]
