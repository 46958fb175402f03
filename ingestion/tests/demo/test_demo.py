import shlex
import shutil
import webbrowser

import duckdb
import pytest

from grifo.demo.outcome import catches
from grifo.demo.repository import commit
from grifo.demo.story import INCIDENTS
from support.demo import played_demo
from support.workspace import Workspace, load_project


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return played_demo(tmp_path_factory)


def test_every_incident_is_caught_and_nothing_else_is_raised(demo):
    assert f"caught {len(INCIDENTS)} of {len(INCIDENTS)} incidents" in demo.output
    raised = set(demo.project.tuples("select entity_id, finding_type, column_name from control.findings"))
    assert raised - {(incident.entity_id, incident.sign, incident.column) for incident in INCIDENTS} == {
        ("Support_Helpdesk.Tickets", "column_added", "reply_to"),
        # The day after the database was away, its batch has two days of rows.
        ("Sales_Crm.Deals", "distribution_shift", None),
    }


def test_an_incident_that_gold_lacks_counts_as_missed(demo, project):
    shutil.copy(demo.project.root / "warehouse.duckdb", project.root)
    with duckdb.connect(project.root / "warehouse.duckdb") as connection:
        connection.execute("delete from gold.fct_findings where check_name = 'magnitude'")
    missed = [catch.incident.story for catch in catches(load_project(project.root)) if not catch.is_caught]
    assert missed == ["One product was priced tenfold: retracted", "Amounts came in cents: held, then discarded"]


def test_the_killed_run_and_the_holds_lost_no_row(demo):
    project = demo.project
    assert project.values("select reason from control.scheduler_locks where event = 'takeover'") == [
        "its owner's process has ended"
    ]
    for table, folder in {
        "sales_shop_mx.orders": "orders_mx",
        "sales_shop_es.orders": "orders_es",
        "logistics_carrier_us.shipments": "shipments",
        "finance_ledger.invoices": "invoices",
    }.items():
        sent = sum(len(file.read_text().splitlines()) - 1 for file in (project.root / "data" / folder).iterdir())
        retracted = f"select coalesce(sum(row_count), 0) from gold.fct_corrections where entity_key = '{table}'"
        given_up = f"from control.quarantine where status = 'discarded' and lower(entity_id) = '{table}'"
        discarded = f"select coalesce(sum(row_count), 0) {given_up}"
        assert project.values(f"select count(*) + ({retracted}) + ({discarded}) from {table}") == [sent]
    assert project.values("select distinct actor from control.quarantine where actor is not null") == ["Sales"]


@pytest.mark.parametrize(("action", "segment"), [("quarantine", None), ("warn", "product")])
def test_the_day_of_cents_and_the_retracted_day_are_in_no_table_and_no_score(demo, action, segment):
    found = f"from gold.fct_findings where check_name = 'magnitude' and action = '{action}'"
    ((batch, column),) = demo.project.tuples(f"select batch_id, segment_column {found}")
    assert column == segment
    corrections = demo.project.tuples("select action, batch_id from gold.fct_corrections")
    assert (corrections == [("retract", batch)]) == (action == "warn")
    for table in ("sales_shop_mx.orders", "silver.sales_shop_mx__orders"):
        assert demo.project.values(f"select count(*) from {table} where _batch_id = '{batch}'") == [0]
    scored = f"select distinct is_published from gold.fct_quality_metrics where batch_id = '{batch}'"
    assert demo.project.values(scored) == [False]


def test_the_three_commands_work(demo, tmp_path, monkeypatch):
    opened = []
    monkeypatch.setattr(webbrowser, "open", opened.append)
    copy = Workspace(shutil.copytree(demo.project.root, tmp_path / "demo", ignore=shutil.ignore_patterns("target")))
    lines = [line for line in demo.output.splitlines() if line.startswith("  grifo ")]
    _, explained, listed = (copy.grifo(*shlex.split(line, comments=True)[1:]).out for line in lines)
    assert len(opened) == 1
    assert "The unit may have changed" in explained
    assert "Logistics_Depot_MX.Stock" in listed


def test_its_commits_are_its_own_and_the_checkout_stays_clean(demo):
    assert demo.outer.git("status", "--porcelain") == demo.project.git("status", "--porcelain") == ""
    assert demo.outer.git("rev-list", "--count", "HEAD") == "1"
    authors = set(demo.project.git("log", "--format=%an").splitlines())
    assert authors == {"Data Platform", "Finance", "Logistics", "Sales"}


def test_a_git_hook_cannot_steer_its_commits_into_another_repository(project, tmp_path, monkeypatch):
    project.declare()
    head = project.commit()
    scratch = Workspace(tmp_path / "scratch")
    scratch.declare()
    with monkeypatch.context() as patch:
        patch.setenv("GIT_DIR", str(project.root / ".git"))
        commit(scratch.root, "Sales", "Load the shop")
    assert project.git("rev-parse", "HEAD") == head
    assert scratch.git("log", "--format=%s") == "Load the shop"


def test_a_folder_with_files_is_left_alone(project):
    notes = project.write("demo/notes.txt", "mine")
    assert "not empty" in project.grifo("demo", expect=2).err
    assert list(notes.parent.iterdir()) == [notes]
    assert notes.read_text() == "mine"
