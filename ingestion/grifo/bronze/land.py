"""Raw files and a contract in; a verdict, and perhaps one Bronze commit, out."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from grifo.audit.verdict import audit
from grifo.bronze.fingerprints import renewed_fingerprints
from grifo.bronze.publish import publish
from grifo.bronze.raw_rows import staged_batch
from grifo.core import clock
from grifo.core.engine import Connection
from grifo.core.errors import GrifoError, SupersededError
from grifo.core.wording import counted
from grifo.journal.entries import Resolution, Verdict, Work
from grifo.journal.state import Batch
from grifo.ledger.findings import shown_findings
from grifo.ledger.runbooks import finding_runbook
from grifo.run.failure import as_grifo_error, failure_finding
from grifo.run.outcome import Outcome
from grifo.run.session import Activity, Session
from grifo.stage.references import Keys
from grifo.stage.staging import Lineage, Staged

# These errors are not the batch's fault. It keeps its status, and the entity's later batches wait too.
_STOPS_THE_ENTITY = ("disk_full", "permission_denied", "needs_replay", "table_damaged", "journal_damaged")


def land(
    session: Session,
    batch: Batch,
    activity: Activity,
    *,
    started_at: datetime | None = None,
    release: Resolution | None = None,
) -> Outcome:
    """A decision that was already made is kept. `release` is recorded only once the batch has proved readable."""
    entity, work = session.entity, session.work(activity, started_at or clock.now())
    size = sum(file.size for file in batch.manifest.files)
    session.run.observer.step(f"{entity.id}: reading {batch.place} ({counted(size, 'byte')})")
    lineage = Lineage(session.run.id, session.state.publish_seq + 1, session.state.generation)
    keys = Keys(session.bronze, session.run.project.entities)
    staging = staged_batch(keys, entity, session.state, batch, session.scratch, lineage)
    try:
        with _blaming_the_batch(batch), staging as (connection, staged):
            if release:
                session.journal.append(release)
            if release or batch.status == "approved":
                verdict = None if release or batch.was_released else session.journal.verdict(batch)
            elif (verdict := _judge(session, connection, batch, staged, work)).decision != "approved":
                return _stopped(session, batch, verdict)
            publish(session, batch, staged, work)
    except _UnreadableError as unreadable:
        return _fail(session, batch, work, unreadable.cause)
    return Outcome(entity.id, "published", batch, shown_findings(session.state, verdict) if verdict else {})


def _judge(session: Session, connection: Connection, batch: Batch, staged: Staged, work: Work) -> Verdict:
    session.run.observer.step(f"{session.entity.id}: auditing {counted(staged.landing.counts.rows, 'row')}")
    if renewed := renewed_fingerprints(session, staged):
        session.journal.append(renewed)
    holidays = session.run.project.schedule.holidays
    verdict = audit(connection, session.bronze, session.entity, session.journal, batch, staged, work, holidays=holidays)
    return _record(session, batch, verdict)


class _UnreadableError(Exception):
    def __init__(self, cause: GrifoError) -> None:
        self.cause = cause


@contextmanager
def _blaming_the_batch(batch: Batch) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cause = as_grifo_error(error)
        if cause.transient or cause.code in _STOPS_THE_ENTITY or isinstance(cause, SupersededError):
            raise
        place = cause.place or batch.place
        raise _UnreadableError(GrifoError(cause.message, code=cause.code, place=place, detail=cause.detail)) from None


def _fail(session: Session, batch: Batch, work: Work, error: GrifoError) -> Outcome:
    if batch.status == "approved":
        refetch = "" if session.entity.topic else " --refetch"
        remedy = f"Or give the batch up, with `grifo quarantine discard {batch.id}{refetch}`."
        error = GrifoError(f"{error.message} {remedy}", code=error.code, place=error.place, detail=error.detail)
    if batch.status in ("approved", "held", "retracted"):
        _log_failure(session, batch, work, error)
        return Outcome(session.entity.id, "failed", batch, error=error)
    findings = (failure_finding(error),)
    verdict = Verdict(run_id=session.run.id, batch_id=batch.id, work=work, decision="failed", findings=findings)
    return _stopped(session, batch, _record(session, batch, verdict))


def _record(session: Session, batch: Batch, verdict: Verdict) -> Verdict:
    """Returns the verdict that stands. A batch that fails as before is logged, and adds nothing to the journal."""
    if batch.status == verdict.decision == "failed":
        before, cause = session.journal.verdict(batch), verdict.findings[0]
        if (before.work.config_hash, before.findings[0].message) == (verdict.work.config_hash, cause.message):
            _log_failure(session, batch, verdict.work, GrifoError(cause.message, code=cause.check))
            return before
    session.check_lock()
    session.journal.append(verdict)
    return verdict


def _log_failure(session: Session, batch: Batch, work: Work, error: GrifoError) -> None:
    session.run.log.activity(
        work.started_at,
        entity_id=session.entity.id,
        batch_id=batch.id,
        snapshot_date=batch.manifest.snapshot_date,
        layer="bronze",
        activity=work.activity,
        attempt=work.attempt,
        status="failed",
        error_code=error.code,
        message=error.message,
        runbook_ref=finding_runbook(failure_finding(error)),
    )


def _stopped(session: Session, batch: Batch, verdict: Verdict) -> Outcome:
    findings, cause = shown_findings(session.state, verdict), verdict.findings[0]
    if verdict.decision == "held":
        return Outcome(session.entity.id, "quarantined", batch, findings)
    error = GrifoError(cause.message, code=cause.check, place=cause.place or batch.place)
    return Outcome(session.entity.id, "failed", batch, findings, error)
