"""Sends each entity's load to a Spark executor, as a job of one task. The driver keeps the locks and the logs."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import count
from typing import Any

from msgspec import structs

from grifo.access.lending import Loan, lend
from grifo.access.redaction import redact
from grifo.config.entity import Entity
from grifo.core import clock
from grifo.core.actor import current_actor
from grifo.core.errors import GrifoError
from grifo.core.names import HASH_KEY_VARIABLE
from grifo.core.retry import retry
from grifo.correct.rename import take_over
from grifo.extract.folder import FolderFile, list_folder
from grifo.journal.entries import Publishing, Verdict
from grifo.journal.log import Journal
from grifo.lake.control import query_metadata
from grifo.ledger.findings import shown_findings
from grifo.load.dispatch import Backfill, Executor
from grifo.load.ingest import not_loaded
from grifo.load.spark import task as spark_task
from grifo.load.spark.session import check_executors, packed_code, run_job, spark_context
from grifo.load.spark.task import Report, Shipment, Task
from grifo.run.failure import as_grifo_error
from grifo.run.outcome import Outcome
from grifo.run.run import Run

_MOST_SENDS = 5
_LAST_ROWS = """
    select entity_id, arg_max(rows, ended_at)::bigint as rows from (
        select entity_id, sum(rows_landed) as rows, max(ended_at) as ended_at
        from records where activity = 'load' and status = 'published' group by entity_id, run_id
    ) group by entity_id
"""


@contextmanager
def open_executor(run: Run, entities: Sequence[Entity]) -> Iterator[Executor]:
    project, environment = run.project, run.project.environment
    code = packed_code(project, run.lake, entities)
    run.observer.step("Waiting for Spark's executors")
    with spark_context(environment.executor.master) as context:
        check_executors(context, project, run.lake.bronze, entities, run.id)
        # An executor is handed the hash key, and so needs no Warehouse.
        shipped = replace(project, environment=structs.replace(environment, fabric=None))
        shipment = context.broadcast(Shipment(shipped, code, run.id, run.started_at, run.control_check))
        try:
            yield _Spark(run, context, shipment, total=len(entities))
        finally:
            shipment.destroy()


class _Spark:
    def __init__(self, run: Run, context: Any, shipment: Any, total: int) -> None:
        self._run, self._context, self._shipment = run, context, shipment
        self._total, self._ended = total, count(1)
        # Loads go on without the control tables.
        logged = (
            [] if run.control_check.failure else query_metadata(run.lake.metadata, "control.activity_log", _LAST_ROWS)
        )
        self._last_rows = {row["entity_id"]: row["rows"] or 0 for row in logged}

    def slots(self) -> int:
        return self._run.project.environment.executor.max_loads or int(self._context.defaultParallelism)

    def size(self, entity: Entity) -> tuple[int, ...]:
        """The rows of its last load. A first load reads all history, so those come before the rest, by their bytes."""
        if entity.id in self._last_rows:
            return 0, self._last_rows[entity.id]
        # The entity's own load reports a folder that cannot be read.
        with suppress(OSError):
            if entity.path and "://" not in entity.path:
                files = list_folder(self._run.project.root, entity.path) or ()
                return 1, sum(file.size for file in files if isinstance(file, FolderFile))
        return 1, 0

    def stop(self) -> None:
        self._context.cancelJobGroup(self._run.id)

    def load(self, entity: Entity, backfill: Backfill | None) -> list[Outcome]:
        run, started_at, policy = self._run, clock.now(), self._run.project.schedule.retry_policy
        try:
            outcomes = retry(
                lambda _: self._load(entity, backfill),
                attempts=policy.max_attempts,
                pause=lambda number, _: None if run.is_stopping else policy.pause_after(number),
            )
        except GrifoError as error:
            outcomes = [not_loaded(run, entity, started_at, error)]
        run.log.finish(entity, outcomes, is_cut_short=run.is_stopping)
        run.observer.step(f"{next(self._ended):,} of {self._total:,} loads have ended on Spark")
        return outcomes

    def _load(self, entity: Entity, backfill: Backfill | None) -> list[Outcome]:
        run = self._run
        try:
            # A rename holds two entities' locks, which only the driver can take.
            take_over(run, entity)
            with run.custody.locked(entity.id, entity.bronze_schema, entity.bronze_table) as read_journal:
                for _ in range(_MOST_SENDS):
                    loan = lend(entity, run.project.environment.credential, [entity.source.connection.credential])
                    report = self._send(entity, backfill, loan)
                    journal = read_journal()
                    outlasted_token = loan.has_ended and any(outcome.error for outcome in report.outcomes)
                    if not (outlasted_token or _met_a_twin(report, journal)):
                        break
                    run.custody.locks.check(entity.id)
                journal.bronze_seal = report.bronze_seal
                unreported = list(_unreported(entity, report, journal, run.id))
        except Exception as error:
            raise as_grifo_error(error) from None
        for row in report.activity:
            run.log.derived("control.activity_log", row)
        return unreported + [one for one in report.outcomes if not (unreported and one.status == "no_change")]

    def _send(self, entity: Entity, backfill: Backfill | None, loan: Loan) -> Report:
        """The secrets go inside the task, which Spark does not log as it does its settings and properties."""
        run, shipment = self._run, self._shipment
        if hash_key := run.hash_key(entity):
            loan.secrets[HASH_KEY_VARIABLE] = hash_key
        variables = {name: os.environ[name] for name in ("GRIFO_MEMORY_LIMIT",) if name in os.environ}
        lease = run.custody.locks.lease(entity.id)
        task, started_at = Task(lease, backfill, loan, variables | {"GRIFO_ACTOR": current_actor()}), clock.now()
        try:
            if run.is_stopping:
                raise InterruptedError
            title = f"Grifo: {entity.id}"
            return run_job(self._context, lambda: spark_task.load(shipment.value, task), group=run.id, title=title)[0]
        except Exception as error:
            message = (
                f"Spark could not finish the load, as when each executor that tries it runs out of memory. See its log "
                f"of the job 'Grifo: {entity.id}'. The next load goes on from what was published."
            )
            failure = GrifoError(message, code="executor_failed", detail=redact(error))
            return Report(outcomes=[] if run.is_stopping else [not_loaded(run, entity, started_at, failure)])


def _met_a_twin(report: Report, journal: Journal) -> bool:
    """Spark keeps the first answer of a task that it runs twice, which may be that of the one that lost the race."""
    codes = {outcome.error.code for outcome in report.outcomes if outcome.error}
    return bool(codes & {"superseded", "commit_conflict"}) or report.position not in (None, journal.state.position)


def _unreported(entity: Entity, report: Report, journal: Journal, run_id: str) -> Iterator[Outcome]:
    """The batches that this run decided in a task whose answer never came."""
    own = (entry for entry in journal.since_checkpoint() if entry.run_id == run_id)
    touched = dict.fromkeys(entry.batch_id for entry in own if isinstance(entry, Verdict | Publishing))
    reported = {outcome.batch.id for outcome in report.outcomes if outcome.batch}
    for batch in (journal.state.batches[batch_id] for batch_id in touched if batch_id not in reported):
        if batch.status in ("published", "held"):
            findings = {} if batch.was_released else shown_findings(journal.state, journal.verdict(batch))
            yield Outcome(entity.id, "published" if batch.status == "published" else "quarantined", batch, findings)
