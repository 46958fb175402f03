import json
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from queue import Queue

import duckdb
import pytest
import yaml

from grifo.warehouse import turns

pytestmark = pytest.mark.usefixtures("dbt_calls")


def tasks(project, **scripts):
    """Each is a shell script, or a script and the task's other keys."""
    declared = []
    for name, task in scripts.items():
        script, keys = task if isinstance(task, tuple) else (task, {})
        declared.append({"name": name, "type": "command", "command": shlex.join(["sh", "-c", script]), **keys})
    project.yaml("_tasks.yml", yaml.safe_dump({"tasks": declared}))
    project.yaml("_scheduler.yml", "retry_policy: {max_attempts: 3, backoff: 0.01s}")


def run(project, *arguments, expect=0):
    return {
        row["step"]: row["status"] for row in project.grifo("run", *arguments, "--format", "json", expect=expect).rows
    }


@pytest.fixture
def two_sources(project):
    project.declare()
    project.declare("Stock_Depot", name="Levels", path="stock.csv")
    project.write("data/a.csv", "id\n1\n")
    tasks(
        project,
        export=("echo x >> exported", {"depends_on": ["Sales"]}),
        reorder=("true", {"depends_on": ["Stock_Depot.Levels"]}),
        notify=("true", {"depends_on": ["reorder", "gold"]}),
    )
    return project


def test_a_failure_stops_only_what_depends_on_it_and_resume_goes_on(two_sources):
    project = two_sources
    assert run(project, expect=1) == {
        **{"Sales_Shop.Orders": "published", "export": "succeeded", "silver": "succeeded", "gold": "succeeded"},
        **{"Stock_Depot.Levels": "failed", "reorder": "skipped", "notify": "skipped"},
    }
    project.write("stock.csv", "id\n1\n")
    assert list(run(project, "--resume")) == ["Stock_Depot.Levels", "reorder", "gold", "notify"]
    assert (project.root / "exported").read_text() == "x\n"
    assert run(project, "--resume") == {}


def test_a_dry_run_shows_the_plan_and_touches_nothing(two_sources):
    plan = two_sources.grifo("run", "Sales", "--dry-run", "--format", "json").rows
    order = [row["step"] for row in plan]
    assert order[0] == "Sales_Shop.Orders"
    assert order.index("export") < order.index("gold")
    assert "Stock_Depot.Levels" not in order
    assert not (two_sources.root / "lake").exists()


def test_independent_tasks_run_at_the_same_time(project):
    meet = "touch {}; while [ ! -e {} ]; do sleep 0.05; done"
    tasks(project, a=(meet.format("a", "b"), {"timeout": "30s"}), b=(meet.format("b", "a"), {"timeout": "30s"}))
    assert set(run(project).values()) == {"succeeded"}


def test_only_an_error_that_can_pass_is_retried_and_every_attempt_is_logged(project):
    tasks(
        project,
        flaky="[ -e tried ] || { touch tried; exit 75; }",
        down="exit 75",
        broken=("echo ana@example.com; exit 1", {"layer": "marts"}),
        slow=("sleep 60", {"timeout": "0.1s"}),
    )
    ran = project.grifo("run", "--log-format", "json", expect=1)
    attempts = """
        select task_name, list(status order by attempt) from control.activity_log
        where ended_at >= started_at and duration_ms >= 0 and layer not in ('silver', 'gold') group by 1
    """
    assert dict(project.tuples(attempts)) == {
        "flaky": ["failed", "succeeded"],
        "down": ["failed"] * 3,
        "broken": ["failed"],
        "slow": ["failed"],
    }
    lines = [json.loads(line) for line in ran.err.splitlines()]
    assert [line["layer"] for line in lines if line.get("task_name") == "broken"] == ["marts"]
    assert "example.com" not in ran.err + str(project.sql("from control.activity_log"))
    assert "example.com" in (project.root / "logs/tasks/broken.log").read_text()


def test_a_run_never_builds_a_stale_silver(project):
    project.write("data/a.csv", "email\nx\n")
    model = project.root / "models/silver/sales_shop/sales_shop__orders.sql"
    for tags in ({}, {"security.classification": "PII"}):
        project.declare(columns=[{"name": "email", "tags": tags}])
        assert "Silver did not match" in project.grifo("run").err
        assert ("email" in model.read_text()) != bool(tags)
    assert "Silver did not match" not in project.grifo("run").err


def test_a_task_may_only_warn(project):
    tasks(project, optional=("exit 1", {"on_error": "warn"}), later=("true", {"depends_on": ["optional"]}))
    ran = run(project)
    assert (ran["optional"], ran["later"]) == ("warned", "succeeded")


def test_a_warehouse_that_stays_open_elsewhere_is_named(project, monkeypatch):
    duckdb.connect(project.root / "warehouse.duckdb").close()
    hold = "import duckdb; c = duckdb.connect('warehouse.duckdb'); print(flush=True); input()"
    monkeypatch.setattr(turns, "WAIT_FOR_A_STRANGER_SECONDS", 0)
    with subprocess.Popen([sys.executable, "-c", hold], cwd=project.root, stdin=-1, stdout=-1) as editor:
        editor.stdout.readline()
        refused = project.grifo("run", expect=1)
        assert "in use" in project.grifo("sql", "from gold.fct_loads", expect=1).err
        editor.communicate(b"\n")
    assert "Another program has it open" in refused.err
    assert run(project, "--resume") == {"gold": "succeeded"}


def test_runs_take_turns_at_the_warehouse(tmp_path):
    said, order = Queue(), []

    def second():
        with turns.warehouse_turn(tmp_path / "w.duckdb", said.put):
            order.append("second")

    with ThreadPoolExecutor() as pool, turns.warehouse_turn(tmp_path / "w.duckdb", lambda _: None):
        pool.submit(second)
        assert "Waiting for another run" in said.get(timeout=30)
        order.append("first")
    assert order == ["first", "second"]


def test_a_failed_task_that_leaves_the_yaml_is_logged_as_removed_once(project, dbt_calls):
    tasks = project.yaml("_tasks.yml", "tasks: [{name: export, type: command, command: 'false'}]")
    project.grifo("run", expect=1)
    tasks.unlink()
    assert [run(project, "--resume") for _ in range(2)] == [{"gold": "succeeded"}, {}]
    project.grifo("run")
    logged = "select status, error_code = 'removed' from control.activity_log where task_name = 'export'"
    assert project.tuples(f"{logged} order by ended_at") == [("failed", False), ("skipped", True)]
