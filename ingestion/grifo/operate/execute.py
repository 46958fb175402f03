"""Runs a plan: each step as soon as those before it have ended."""

import time
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from grifo.config.tasks import GOLD
from grifo.core import clock
from grifo.fabric.jobs import run_job
from grifo.ledger.runbooks import TASK_RUNBOOK
from grifo.load.failure import as_grifo_error
from grifo.load.ingest import PARALLEL_LOADS, ingest_entity
from grifo.load.outcome import worst_status
from grifo.load.run import Run
from grifo.operate.backlog import Backlog
from grifo.operate.command_task import run_command, task_log
from grifo.operate.dbt_steps import DbtSteps
from grifo.operate.graph import Plan, Step, sorter

PARALLEL_TASKS = 8


@dataclass(frozen=True)
class Result:
    """`is_whole` is false when the step failed, was skipped or left something out, and so has to be resumed."""

    step: Step
    status: str
    started_at: datetime
    ended_at: datetime
    is_whole: bool
    message: str | None = None
    rows: int | None = None


def execute(run: Run, plan: Plan) -> list[Result]:
    backlog = Backlog(run.lake.metadata)
    backlog.add(run.id, plan)
    run.expect(step.entity for step in plan.values() if step.entity)
    execution = _Execution(run)
    graph, running = sorter(plan), set[Future[Result]]()
    graph.prepare()
    with run.workers(PARALLEL_LOADS) as loads, run.workers(PARALLEL_TASKS) as tasks:
        while graph.is_active():
            for step in map(plan.__getitem__, graph.get_ready()):
                running.add(loads.submit(execution.load, step) if step.entity else tasks.submit(execution.task, step))
            ended, running = wait(running, return_when=FIRST_COMPLETED)
            for result in (future.result() for future in ended):
                execution.results[result.step.name] = result
                graph.done(result.step.name)
                if not result.step.entity:
                    backlog.strike([name for name, earlier in execution.results.items() if earlier.is_whole])
    results = [execution.results[name] for name in plan]
    _log_tasks(run, [result for result in results if not result.step.entity])
    return results


def exit_status(results: list[Result]) -> int:
    statuses = {result.status for result in results}
    return 1 if "failed" in statuses else 3 if "quarantined" in statuses else 0


class _Execution:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._dbt = DbtSteps(run)
        self.results: dict[str, Result] = {}

    def load(self, step: Step) -> Result:
        assert step.entity
        started_at = clock.now()
        outcomes = ingest_entity(self._run, step.entity)
        status = worst_status(outcomes)
        if status == "failed":
            self._dbt.leave_out(step.entity)
        message = next((str(outcome.error) for outcome in outcomes if outcome.error), None)
        rows = sum(outcome.rows_landed for outcome in outcomes)
        return Result(step, status, started_at, clock.now(), status not in ("failed", "skipped"), message, rows)

    def task(self, step: Step) -> Result:
        started_at = clock.now()
        if unmet := [name for name in step.needs if not self.results[name].is_whole]:
            message = f"It depends on {unmet[0]}, which did not complete."
            self._log(step, started_at, 1, "skipped", message=message)
            return Result(step, "skipped", started_at, clock.now(), False, message)
        policy, attempt = self._run.project.schedule.retry_policy, 1
        while True:
            began = clock.now()
            try:
                is_whole = self._do(step)
            except Exception as raised:
                error = as_grifo_error(raised)
                if error.detail:
                    with suppress(OSError):
                        (self._run.project.root / task_log(self._run, step.name)).write_text(error.detail, "utf-8")
                is_last = not error.transient or attempt == policy.max_attempts
                status = "warned" if is_last and step.task and step.task.on_error == "warn" else "failed"
                self._log(step, began, attempt, status, message=error.message, error_code=error.code)
                if is_last:
                    return Result(step, status, started_at, clock.now(), status == "warned", str(error))
            else:
                note = None if is_whole else "The models below a failure were left out."
                self._log(step, began, attempt, "succeeded", message=note)
                return Result(step, "succeeded", started_at, clock.now(), is_whole, note)
            time.sleep(policy.pause_after(attempt))
            attempt += 1

    def _do(self, step: Step) -> bool:
        self._run.observer.step(f"Running {step.name}")
        if step.name == GOLD:
            self._run.locks.log_others()
        # A task may read the control tables, and Silver and Gold always do.
        self._run.flush()
        if step.type == "dbt":
            return self._dbt.build(step)
        assert step.task
        if step.type == "command":
            run_command(self._run, step.task)
        else:
            run_job(self._run.project.environment, step.task)
        return True

    def _log(self, step: Step, started_at: datetime, attempt: int, status: str, **why: str | None) -> None:
        self._run.log_activity(
            started_at,
            None,
            task_name=step.name,
            activity="task",
            layer=step.layer,
            attempt=attempt,
            status=status,
            runbook_ref=None if status == "succeeded" else TASK_RUNBOOK,
            **why,
        )


def _log_tasks(run: Run, results: list[Result]) -> None:
    """A row of the pipeline log for what belongs to no YAML file, unless the files' rows say it all."""
    failed = [result.step.name for result in results if result.status == "failed"]
    if failed or any(result.step.task for result in results) or not run.outcomes:
        started_at = min(result.started_at for result in results)
        message = f"Failed: {', '.join(failed)}." if failed else ""
        run.log_pipeline(None, "failed" if failed else "succeeded", started_at, clock.now(), 0, message)
