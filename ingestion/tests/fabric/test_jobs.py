"""Pipelines and notebooks as tasks, through `grifo run`."""

import pytest
import yaml

from grifo.operate.dbt_steps import DbtSteps
from support.fabric import accepted, item_id
from support.http import Reply
from support.searching import places_holding

START, POLL, LIST, CANCEL = r"^POST .*/jobs/\w+/instances$", "^GET .*/job-1$", "^GET .*/instances$", "/cancel$"
RUNNING, COMPLETED = {"id": "job-1", "status": "InProgress"}, {"id": "job-1", "status": "Completed"}


@pytest.fixture
def run(tenant, monkeypatch):
    monkeypatch.setattr(DbtSteps, "build", lambda *_: True)
    tenant.script(START, accepted("jobs/instances/job-1"))
    tenant.project.yaml("_scheduler.yml", "retry_policy: {max_attempts: 3, backoff: 1s, max_backoff: 1s}")
    monkeypatch.setattr("grifo.config.schedule.RetryPolicy.pause_after", lambda *_: 0)

    def run(*arguments, expect, **task):
        declared = {"name": "export", "type": "fabric_pipeline", "item_id": "Export"} | task
        tenant.project.yaml("_tasks.yml", yaml.safe_dump({"tasks": [declared]}))
        rows = tenant.project.grifo("run", *arguments, "--format", "json", expect=expect).rows
        return next(row["message"] for row in rows if row["step"] == "export")

    return run


def test_a_pipeline_is_started_with_its_parameters_and_followed_to_its_end(tenant, run):
    tenant.script(POLL, {"status": "NotStarted"}, RUNNING, COMPLETED)
    run(expect=0, parameters={"region": "O'Higgins"})
    (start,) = tenant.calls(START)
    assert start.path.endswith(f"/items/{item_id('Export')}/jobs/Pipeline/instances")
    assert start.json == {"executionData": {"parameters": {"region": "O'Higgins"}}}
    assert start.headers["Authorization"].startswith("Bearer ey")
    assert len(tenant.calls(POLL)) == 3


def test_a_notebook_is_found_by_id_and_its_parameters_have_types(tenant, run):
    tenant.script(POLL, COMPLETED)
    run(expect=0, type="fabric_notebook", item_id=item_id("Score").upper(), parameters={"day": "1"})
    (start,) = tenant.calls(START)
    assert start.path.endswith("/jobs/RunNotebook/instances")
    assert start.json["executionData"]["parameters"] == {"day": {"value": "1", "type": "string"}}


def test_retry_after_is_obeyed_when_throttled_and_when_polling(tenant, run, monkeypatch):
    pauses = []
    monkeypatch.setattr("grifo.fabric.api.time.sleep", pauses.append)
    tenant.script(START, Reply({}, 429, {"Retry-After": 7}), accepted("job-1", **{"Retry-After": 60}))
    tenant.script(POLL, Reply(RUNNING, 200, {"Retry-After": 11}), COMPLETED)
    run(expect=0)
    assert [pause for pause in pauses if pause > 1] == [7, 60, 11]


def test_an_outage_or_an_unknown_status_while_polling_starts_no_second_job(tenant, run):
    tenant.script(POLL, *[Reply({}, 503)] * 9, Reply(b"<html>"), {"status": "Queued"}, COMPLETED)
    run(expect=0)
    assert len(tenant.calls(START)) == 1


@pytest.mark.parametrize("answer", [Reply({}, 504), Reply(status=202)])
def test_a_start_that_is_not_confirmed_is_not_sent_again(tenant, run, answer):
    tenant.script(START, answer)
    assert "may have started" in run(expect=1)
    assert len(tenant.calls(START)) == 1


def test_a_resumed_run_waits_for_the_job_that_it_lost(tenant, run):
    tenant.script(POLL, Reply({"errorCode": "InsufficientPrivileges"}, 403), COMPLETED)
    assert "may still be running" in run(expect=1)
    first_page = {"value": [COMPLETED], "continuationToken": "a%3D"}
    tenant.script(LIST, first_page, {"value": [RUNNING]}, {"value": [RUNNING]}, {"value": [COMPLETED]})
    tenant.server.requests.clear()
    run("--resume", expect=0)
    assert [call.method for call in tenant.calls(f"{START}|{LIST}")] == ["GET"] * 4 + ["POST"]
    assert tenant.calls(LIST)[1].query == {"continuationToken": "a="}


def test_no_job_starts_while_an_earlier_one_never_ends(tenant, run):
    tenant.script(LIST, {"value": [RUNNING]})
    assert "none was started" in run(expect=1, timeout="1s")
    assert tenant.calls(START) == []


def test_a_deduped_job_is_no_success_and_is_tried_again(tenant, run):
    tenant.script(POLL, {"status": "Deduped"}, COMPLETED)
    run(expect=0)
    attempts = "select status, error_code from control.activity_log where task_name = 'export' order by attempt"
    assert tenant.project.tuples(attempts) == [("failed", "job_deduped"), ("succeeded", None)]


@pytest.mark.parametrize(
    ("cancel", "words"), [(accepted("job-1"), "asked to cancel"), (Reply({}, 500), "could not be")]
)
def test_a_job_past_its_timeout_is_cancelled_and_not_retried(tenant, run, cancel, words):
    tenant.script(POLL, Reply(RUNNING, 200, {"Retry-After": 60}))
    tenant.script(CANCEL, cancel)
    assert words in run(expect=1, timeout="1s")
    assert (len(tenant.calls(START)), len(tenant.calls(CANCEL))) == (1, 1)


@pytest.mark.parametrize(
    ("job", "words", "starts"),
    [
        ({"status": "Failed", "failureReason": {"errorCode": "Bad", "message": "ana@example.com"}}, "Failed (Bad)", 1),
        ({"status": "Failed", "failureReason": {"errorCode": "Busy", "isRetriable": True}}, "Failed (Busy)", 3),
        ({"status": "Cancelled", "failureReason": None}, "Cancelled", 1),
        ({"status": "Evicted", "endTimeUtc": "2026-01-01T00:00:00"}, "Evicted", 1),
    ],
)
def test_a_job_that_ends_badly_fails_its_task_and_its_text_is_not_kept(tenant, run, job, words, starts):
    tenant.script(POLL, job)
    assert f"ended as {words}" in run(expect=1)
    assert len(tenant.calls(START)) == starts
    assert places_holding(tenant.project.root / "lake", "ana@example.com") == []


def test_a_missing_item_or_block_is_named(tenant, run):
    assert "no pipeline 'Exprot'" in (message := run(expect=1, item_id="Exprot")) and "'Export'?" in message
    tenant.project.write("grifo.yml", "environments: {dev: {}}")
    assert "needs a 'fabric' block" in run(expect=1)
