"""Runs a pipeline or a notebook through the Job Scheduler API.

No job is started while another of the same item may still run, and an error is transient only when no job is running.
"""

import time

from grifo.access.redaction import redact
from grifo.config.environment import Environment
from grifo.config.tasks import Task
from grifo.core.errors import GrifoError
from grifo.core.wording import span
from grifo.fabric import api as rest
from grifo.fabric.api import Api, Json, NoAnswerError, created_id, with_code

_ENDED = ("Completed", "Failed", "Cancelled", "Deduped")
_SEE_MONITOR = "The workspace's Monitor page has the details."


def task_item(api: Api, task: Task) -> Json:
    return api.item("dataPipelines" if task.type == "fabric_pipeline" else "notebooks", task.item_id or "")


def run_job(environment: Environment, task: Task) -> None:
    api = Api(environment)
    deadline = time.monotonic() + task.timeout.total_seconds()
    jobs = f"{api.workspace}/items/{task_item(api, task)['id']}/jobs"
    _wait_until_idle(api, jobs, task, deadline)
    job_type, parameters = _request(task)
    try:
        started = api.post(f"{jobs}/{job_type}/instances", {"executionData": parameters} if task.parameters else None)
        job_id = created_id(started)
    except NoAnswerError as error:
        message = "The job may have started: Fabric did not confirm it. Look at the Monitor page before you resume."
        raise GrifoError(message, code="job_unconfirmed", detail=error.detail) from None
    instance = f"{jobs}/instances/{job_id}"
    try:
        ended = next(filter(_has_ended, api.poll(instance, started, deadline)), None)
    except GrifoError as error:
        message = f"Job {job_id} could not be followed, and may still be running. {error.message}"
        raise GrifoError(message, code="job_unconfirmed", detail=error.detail) from None
    if not ended:
        message = f"Job {job_id} did not end in {span(task.timeout)}, {_cancel(api, instance)}. Raise its 'timeout'."
        raise GrifoError(message, code="timeout")
    if ended.get("status") != "Completed":
        raise _failure(job_id, ended)


def _request(task: Task) -> tuple[str, Json]:
    if task.type == "fabric_pipeline":
        return "Pipeline", {"parameters": task.parameters}
    typed = {name: {"value": value, "type": "string"} for name, value in task.parameters.items()}
    return "RunNotebook", {"parameters": typed}


def _has_ended(job: Json) -> bool:
    """Fabric may add statuses. One that is not known counts as running until the job has an end time."""
    status = job.get("status")
    return status in _ENDED or (status not in ("NotStarted", "InProgress") and bool(job.get("endTimeUtc")))


def _wait_until_idle(api: Api, jobs: str, task: Task, deadline: float) -> None:
    """A killed run leaves its job running, and only Fabric knows of it."""
    while running := next((job for job in api.listing(f"{jobs}/instances") if not _has_ended(job)), None):
        if (left := deadline - time.monotonic()) <= 0:
            raise GrifoError(
                f"An earlier job of this item, {running['id']}, was still running after {span(task.timeout)}, so none "
                "was started. Wait for it, or cancel it on the Monitor page.",
                code="job_busy",
            )
        time.sleep(min(rest.USUAL_PAUSE * 4, left))


def _cancel(api: Api, instance: str) -> str:
    try:
        api.post(f"{instance}/cancel")
    except GrifoError:
        return "and could not be cancelled: cancel it on the Monitor page"
    return "so Fabric was asked to cancel it"


def _failure(job_id: str, job: Json) -> GrifoError:
    if job.get("status") == "Deduped":
        message = "Fabric skipped the job, because another of the same item was running. Run again when it has ended."
        return GrifoError(message, code="job_deduped", transient=True)
    reason = job.get("failureReason") or {}
    message = f"Job {job_id} ended as {job.get('status')}{with_code(reason)}. {_SEE_MONITOR}"
    can_pass = job.get("status") == "Failed" and reason.get("isRetriable") is True
    return GrifoError(message, code="job_failed", detail=redact(reason), transient=can_pass)
