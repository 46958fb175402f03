"""Runs a plan: each step as soon as those before it have ended."""

from concurrent.futures import Future
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from grifo.config.tasks import GOLD
from grifo.core import clock
from grifo.core.errors import GrifoError
from grifo.core.retry import retry
from grifo.fabric.jobs import run_job
from grifo.ledger.runbooks import TASK_RUNBOOK
from grifo.load.dispatch import Executor, Loads, open_loads, some_ended
from grifo.operate.backlog import Backlog
from grifo.operate.command_task import run_command, task_log
from grifo.operate.dbt_steps import DbtSteps
from grifo.operate.graph import Plan, Step, sorter
from grifo.run.failure import as_grifo_error
from grifo.run.outcome import worst_status
from grifo.run.run import Run

PARALLEL_TASKS = 8
_LEFT_OUT = "The models below a failure were left out."


@dataclass(frozen=True)
class StepResult:
    """`is_whole` is false when the step failed, was skipped or left something out, and so has to be resumed."""

    step: Step
    status: str
    started_at: datetime
    ended_at: datetime
    is_whole: bool
    message: str | None = None
    rows: int | None = None


def execute(run: Run, plan: Plan) -> list[StepResult]:
    with open_loads(run, [step.entity for step in plan.values() if step.entity]) as loads:
        return _execute(run, plan, loads)


def _execute(run: Run, plan: Plan, loads: Loads) -> list[StepResult]:
    backlog = Backlog(run.project)
    _forget_removed_tasks(run, backlog)
    backlog.add(run.id, plan)
    run.log.expect(step.entity for step in plan.values() if step.entity)
    graph, running = sorter(plan), set[Future[StepResult]]()
    graph.prepare()
    with closing(DbtSteps(run)) as dbt, run.workers(PARALLEL_TASKS) as tasks:
        execution = _Execution(run, dbt, loads.executor)
        while graph.is_active():
            ready = [plan[name] for name in graph.get_ready()]
            loads.add(step.entity for step in ready if step.entity)
            running |= loads.start(lambda entity: execution.load(plan[entity.id]))
            running |= {tasks.submit(execution.task, step) for step in ready if not step.entity}
            ended, running = some_ended(running)
            for result in (future.result() for future in ended):
                execution.results[result.step.name] = result
                graph.done(result.step.name)
                if not result.step.entity:
                    backlog.strike([name for name, earlier in execution.results.items() if earlier.is_whole])
    results = [execution.results[name] for name in plan]
    _log_tasks(run, [result for result in results if not result.step.entity])
    return results


def _forget_removed_tasks(run: Run, backlog: Backlog) -> None:
    """Gold would otherwise show for good a task that failed, and then left the YAML."""
    if removed := backlog.removed_tasks():
        for name in removed:
            about = {"task_name": name, "activity": "task", "layer": "other", "error_code": "removed"}
            run.log.activity(clock.now(), None, **about, status="skipped", message="The YAML no longer has it.")
        backlog.strike(removed)


def _failed_status(step: Step) -> str:
    return "warned" if step.task and step.task.on_error == "warn" else "failed"


class _Execution:
    def __init__(self, run: Run, dbt: DbtSteps, executor: Executor) -> None:
        self._run = run
        self._dbt = dbt
        self._executor = executor
        self.results: dict[str, StepResult] = {}

    def load(self, step: Step) -> StepResult:
        assert step.entity
        started_at = clock.now()
        outcomes = self._executor.load(step.entity, backfill=None)
        status = worst_status(outcomes)
        if status == "failed":
            self._dbt.leave_out(step.entity)
        message = next((str(outcome.error) for outcome in outcomes if outcome.error), None)
        rows = sum(outcome.rows_landed for outcome in outcomes)
        return StepResult(step, status, started_at, clock.now(), status not in ("failed", "skipped"), message, rows)

    def task(self, step: Step) -> StepResult:
        started_at = clock.now()
        if unmet := [name for name in step.needs if not self.results[name].is_whole]:
            message = f"It depends on {unmet[0]}, which did not complete."
            self._log(step, started_at, 1, "skipped", message=message)
            return StepResult(step, "skipped", started_at, clock.now(), False, message)
        policy = self._run.project.schedule.retry_policy
        try:
            is_whole = retry(
                partial(self._attempt, step), attempts=policy.max_attempts, pause=lambda n, _: policy.pause_after(n)
            )
        except GrifoError as error:
            status = _failed_status(step)
            return StepResult(step, status, started_at, clock.now(), status == "warned", str(error))
        return StepResult(step, "succeeded", started_at, clock.now(), is_whole, None if is_whole else _LEFT_OUT)

    def _attempt(self, step: Step, number: int) -> bool:
        started_at = clock.now()
        try:
            is_whole = self._do(step)
        except Exception as raised:
            error = as_grifo_error(raised)
            if error.detail:
                with suppress(OSError):
                    (self._run.project.root / task_log(self._run, step.name)).write_text(error.detail, "utf-8")
            is_last = not error.transient or number == self._run.project.schedule.retry_policy.max_attempts
            status = _failed_status(step) if is_last else "failed"
            self._log(step, started_at, number, status, message=error.message, error_code=error.code)
            raise error from None
        self._log(step, started_at, number, "succeeded", message=None if is_whole else _LEFT_OUT)
        return is_whole

    def _do(self, step: Step) -> bool:
        self._run.observer.step(f"Running {step.name}")
        if step.name == GOLD:
            self._run.custody.locks.log_others()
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
        self._run.log.activity(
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


def _log_tasks(run: Run, results: list[StepResult]) -> None:
    """Logs a pipeline row with no YAML file if a step failed, a task ran, or the run would have no row at all."""
    failed = [result.step.name for result in results if result.status == "failed"]
    if failed or any(result.step.task for result in results) or not run.outcomes:
        started_at = min(result.started_at for result in results)
        message = f"Failed: {', '.join(failed)}." if failed else ""
        run.log.pipeline(None, "failed" if failed else "succeeded", started_at, clock.now(), 0, message)
