from datetime import datetime, timedelta

import pytest

from grifo import Observer
from grifo.api.runs import started
from grifo.core import clock
from grifo.operate.tick import claimed_loads
from support.workspace import load_project

pytestmark = pytest.mark.usefixtures("dbt_calls")


def at(moment):
    return clock.simulated(datetime.fromisoformat(f"2026-{moment}Z") if isinstance(moment, str) else moment)


def tick(project, moment, expect=0):
    with at(moment):
        steps = project.grifo("tick", "--format", "json", expect=expect).rows
    return [step["step"] for step in steps if step["type"] == "load"]


def schedule(project, *loads, **entity):
    project.declare(**entity)
    project.write("data/a.csv", "id\n1\n")
    project.yaml("_scheduler.yml", f"timezone: Europe/Madrid\nloads: [{', '.join(loads)}]")


NIGHTLY = "{domain: Sales, frequency: daily, time: 02:30}"


@pytest.mark.parametrize("start", ["2026-03-28T22:00Z", "2026-10-24T22:00Z"])
def test_a_slot_runs_once_in_a_night_when_the_clocks_change(project, start):
    schedule(project, NIGHTLY)
    tick(project, datetime.fromisoformat(start))
    moments = [datetime.fromisoformat(start) + timedelta(minutes=20 * n) for n in range(1, 24)]
    assert sum(len(tick(project, moment)) for moment in moments) == 1


@pytest.mark.parametrize("text", [None, "timezone: Europe/Madrid"])
def test_a_tick_with_no_schedule_says_so_and_fails(project, text):
    project.declare()
    if text:
        project.yaml("_scheduler.yml", text)
    assert "entities/_scheduler.yml: There is no schedule" in project.grifo("tick", expect=2).err


def test_missed_slots_are_served_by_one_run(project):
    schedule(project, NIGHTLY)
    assert tick(project, "01-05T00:10") == []
    assert tick(project, "01-09T00:10") == ["Sales_Shop.Orders"]
    assert tick(project, "01-09T00:15") == []
    assert tick(project, "01-09T01:30") == ["Sales_Shop.Orders"]


def test_an_overlapping_tick_leaves_the_slot_and_a_broken_one_gives_it_back(project):
    schedule(project, NIGHTLY)
    with (
        at("01-05T01:31"),
        pytest.raises(KeyboardInterrupt),
        started(load_project(project.root), "tick", Observer()) as first,
        claimed_loads(first) as claimed,
    ):
        assert len(claimed) == 1
        assert tick(project, "01-05T01:32") == []
        raise KeyboardInterrupt
    assert tick(project, "01-05T01:35") == ["Sales_Shop.Orders"]


def test_a_disabled_source_overrules_its_domain_and_logs_why(project):
    disabled = "{domain: Sales, source: Shop, frequency: daily, time: 02:30, enabled: no, disable_reason: Migrating}"
    schedule(project, NIGHTLY, disabled)
    project.declare("Sales_Till")
    assert tick(project, "01-05T02:00") == ["Sales_Till.Orders"]
    tick(project, "01-05T02:05")
    (message,) = project.values("select message from control.pipeline_log where status = 'skipped'")
    assert message.endswith("Migrating")


def test_a_breach_is_one_finding_even_when_nothing_ran(project, dbt_calls):
    schedule(project, freshness="36h")
    with at("01-05T00:00"):
        project.ingest()
    tick(project, "01-06T11:00")
    assert (project.findings(), dbt_calls) == ([], [])
    tick(project, "01-06T13:00")
    tick(project, "01-06T14:00")
    assert (project.findings(), len(dbt_calls)) == ([("freshness_breach", None)], 1)
    project.write("data/b.csv", "id\n2\n")
    with at("01-06T15:00"):
        project.ingest()
    tick(project, "01-09T00:00")
    assert len(project.findings()) == 2


def test_status_says_what_loaded_and_what_is_held_late_and_next(project):
    schedule(project, NIGHTLY, freshness="1h", post_ingestion_tasks={"volume_check": {"max_rows": 1}})
    project.write("data/b.csv", "id\n2\n3\n")
    assert project.grifo("status", "--format", "json").rows[0]["status"] == "never_run"
    tick(project, "01-05T01:30", expect=3)
    with at("01-05T07:30"):
        (row,) = project.grifo("status", "--format", "json").rows
    told = [row[name] for name in ("status", "rows_landed", "held", "late_by", "next_run_at")]
    assert told == ["quarantined", 1, 1, "5h", "2026-01-06T01:30:00Z"]
