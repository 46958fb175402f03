"""Plays every incident in one project, so that each runbook's queries have something to find."""

import re
from datetime import timedelta
from typing import get_args

import pytest

from grifo.core import clock
from grifo.journal.records import Finding, FindingType
from grifo.lake.control import ControlLog
from grifo.lake.lakehouse import Lakehouse
from grifo.lake.locks import Locks
from grifo.ledger.runbooks import TASK_RUNBOOK, error_runbook, finding_runbook
from support import REPOSITORY
from support.table import OrdersTable

RUNBOOKS = {page.stem: page.read_text() for page in sorted((REPOSITORY / "docs/runbooks").glob("*-*.md"))}
SECTIONS = ["Scope", "Symptom", "Diagnosis", "Action", "Audit trail", "Rollback"]


def rows(day, scale=1, count=60):
    return "".join(f"{day}{n:02d},{(10 + n * 7 % 80) * scale}\n" for n in range(count))


def play_incidents(project):
    columns = [
        {"name": "id", "tags": {"security.classification": "none"}},
        {"name": "amount", "type": "integer", "min": 0},
    ]
    contract = {"freshness": "1d", "post_ingestion_tasks": {"volume_check": {"min_rows": 10}}}
    project.declare(columns=columns, **contract)
    project.yaml("_tasks.yml", "tasks: [{name: export, type: command, command: 'false'}]")
    project.commit()
    project.grifo("deploy")
    days = [
        *map(rows, range(1, 8)),
        rows(8, scale=100),
        rows(9, count=1),
        rows(10, scale=-1),
        rows(11) + "1,2,3\n",
        rows(1),
    ]
    for day, content in enumerate(days):
        project.write(f"data/{day}.csv", f"id,amount\n{content}")
    project.write("data/20.csv", "id,amount,email\n" + rows(12).replace("\n", ",ana@example.com\n"))
    project.grifo("run", expect=1)
    project.write("data/0.csv", f"id,amount\n{rows(13)}")
    project.ingest(expect=3)

    bronze = Lakehouse(project.root, "lake/bronze")
    hung = Locks(bronze, ControlLog(bronze), "hung")
    hung.acquire("Sales_Shop.Orders")
    project.ingest()
    project.grifo("locks", "release", "Sales_Shop.Orders", "--reason", "It hangs.")
    hung.close()

    project.declare(columns=[columns[0] | {"type": "integer"}, columns[1]], **contract)
    with clock.simulated(clock.now() + timedelta(days=2)):
        project.ingest(expect=1)
    project.grifo("replay", "Orders")

    max(project.root.glob("lake/bronze/Tables/*/*/_delta_log/*.json")).write_text("")
    project.ingest(expect=1)
    project.grifo("replay", "Orders")

    project.declare(name="Sales", columns=[columns[0] | {"type": "integer"}, columns[1]], **contract)
    project.ingest(expect=1)
    project.grifo("drop", "Orders", "--reason", "It starts anew.")


def play_corrections(project):
    table = OrdersTable(project, {"scan_every": "0s"}, file="Sales_Erp")
    table.put([1, 2, 3], changed=1)
    project.ingest("Sales_Erp")
    table.delete([1, 2])
    (held,) = project.ingest("Sales_Erp", expect=3)
    project.grifo("quarantine", "release", held["batch_id"], "--reason", "They were purged.")
    project.grifo("retract", held["batch_id"], "--reason", "They were not.")
    project.ingest("Sales_Erp", "--full-refresh")
    project.grifo("erase", "Sales_Erp", "--where", "id=3", "--reason", "She asked.")


def test_every_query_finds_its_incident(project, dbt_calls):
    play_incidents(project)
    play_corrections(project)
    for ref, page in RUNBOOKS.items():
        queries = re.findall(r"```sql\n(.*?)```", page, re.DOTALL)
        assert len(queries) == 2
        for query in queries:
            assert project.sql(query), f"{ref}: {query}"


@pytest.mark.parametrize("ref", RUNBOOKS)
def test_a_runbook_has_every_section(ref):
    assert re.findall("^## (.*)", RUNBOOKS[ref], re.MULTILINE) == SECTIONS


def test_every_finding_and_failure_has_a_page_and_a_row_in_gold():
    named = {finding_runbook(Finding(kind, "", "")) for kind in get_args(FindingType)}
    named |= {TASK_RUNBOOK, *map(error_runbook, ("locked", "needs_replay", "table_damaged", "renamed")), "CFG-SYNC-01"}
    named |= set(map(error_runbook, ("empty_source", "not_published", "hash_changed")))
    named.add(finding_runbook(Finding("volume_out_of_range", "deleted_share", "")))
    seed = next((REPOSITORY / "seeds").glob("*runbook*.csv")).read_text()
    assert named == set(RUNBOOKS) == set(re.findall(r"^[A-Z]+-[A-Z]+-\d+", seed, re.MULTILINE))
