import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

import grifo
from grifo.core.scratch import process_folder
from support import REPOSITORY
from support.dbt import fake_dbt
from support.examples import examples
from support.workspace import Workspace

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

EXAMPLES = examples("python.md")


@pytest.fixture
def platform(tmp_path, monkeypatch):
    """A project beside the working directory, and not in it."""
    monkeypatch.chdir(tmp_path)
    platform = Workspace(tmp_path / "platform")
    platform.declare(post_ingestion_tasks={"volume_check": {"min_rows": 2}})
    platform.write("data/a.csv", "id\n1\n2\n")
    return platform


def run_example(name):
    exec(EXAMPLES[name], names := {})
    return names


def test_the_first_example(platform, capfd):
    assert run_example("load.py")["orders"] == pa.table({"orders": [2]})
    assert tuple(capfd.readouterr()) == ("Sales_Shop.Orders published 2\n", "")


def test_the_orchestrators_task_fails_only_on_a_failure(platform, caplog):
    load = run_example("tasks.py")["load"]
    platform.write("data/b.csv", "id\n3\n")
    assert load("platform", "Sales") == 2
    assert "is held" in caplog.text
    assert load("platform") == 0
    platform.write("data/c.parquet", "no Parquet")
    platform.declare(path="data/*.parquet")
    with pytest.raises(RuntimeError, match=r"Sales_Shop\.Orders: data/c\.parquet"):
        load("platform")


def test_a_held_batch_is_worked_without_a_word_or_an_exit(platform, capfd, monkeypatch):
    fake_dbt(monkeypatch)
    project = grifo.open_project("platform")
    platform.write("data/b.csv", "id\n3\n")
    monkeypatch.chdir(platform.root / "data")
    result = project.run()
    assert (result.ok, result.exit_status) == (False, 3)
    assert [done.step.name for done in result.steps] == [step.name for step in project.steps()]
    (held,) = project.held()
    assert (project.status()[0].held, held.row_count, held.source) == (1, 1, "data/b.csv")
    assert project.explain(held.finding_id).batch_id == project.trace(held.batch_id)[0].batch_id == held.batch_id
    assert "min_rows" in project.propose(held.finding_id).diff
    assert project.recheck().exit_status == 3
    with pytest.raises(grifo.UsageError, match="blank"):
        project.release(held.batch_id, reason=" ")
    assert project.release(held.batch_id, reason="4711").ok
    assert project.replay("Orders").rows_landed == 3
    assert project.maintain("Orders").tables[0].files_compacted == 2
    with pytest.raises(grifo.UsageError, match="no schedule"):
        project.tick()
    assert (project.locks(), project.run(resume=True).ok) == ([], True)
    assert tuple(capfd.readouterr()) == ("", "")


def test_a_fault_in_the_yaml_stops_loads_and_no_query(platform):
    project = grifo.open_project("platform")
    project.ingest()
    platform.declare(pth="data")
    assert [fault.line for fault in project.validate()] == [6]
    with pytest.raises(grifo.UsageError, match="pth"):
        project.ingest()
    assert project.sql("from sales_shop.orders").num_rows == 2
    with pytest.raises(grifo.UsageError, match="no environment 'prod'"):
        grifo.open_project("platform", env="prod")


def test_calls_from_many_threads_land_each_row_once(platform):
    project = grifo.open_project("platform")
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: project.ingest(), range(4)))
    assert all(result.ok for result in results)
    assert sum(outcome.rows_landed for result in results for outcome in result.outcomes) == 2


def test_a_project_is_made_and_drafted_from_text_paths(platform):
    grifo.create_project("new")
    assert grifo.open_project("new").generate().modelled == 0
    assert "name: id" in grifo.draft_entities("data/*.csv", root="platform").text()


def test_opening_a_project_imports_no_engine(platform):
    program = (
        "import sys, grifo; grifo.open_project('platform'); print({'pyarrow', 'deltalake', 'dbt'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_the_page_names_every_public_name():
    page = (REPOSITORY / "docs/python.md").read_text()
    methods = [name for name, value in vars(grifo.Project).items() if callable(value) and not name.startswith("_")]
    assert [name for name in methods if f"`{name}(" not in page] == []


def test_a_process_loads_on_after_its_temporary_folder_was_cleared(project):
    project.declare()
    project.write("data/a.csv", "id\n1\n")
    shutil.rmtree(process_folder())
    assert [outcome.rows_landed for outcome in grifo.open_project(project.root).ingest().outcomes] == [1]
