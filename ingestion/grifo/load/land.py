"""Raw files and a contract in; a verdict, and perhaps one Bronze commit, out."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from grifo.audit.staging import Lineage, stage
from grifo.audit.verdict import audit
from grifo.core.errors import GrifoError, SupersededError
from grifo.core.wording import counted
from grifo.journal.entries import Resolution, Verdict, Work
from grifo.journal.state import Batch
from grifo.ledger.findings import shown_findings
from grifo.ledger.runbooks import finding_runbook
from grifo.load.failure import as_grifo_error, failure_finding
from grifo.load.fingerprints import renewed_fingerprints
from grifo.load.outcome import Outcome, Status
from grifo.load.publish import publish
from grifo.load.raw_rows import raw_rows
from grifo.load.session import Activity, Session

# These say nothing about the batch, so it waits as it is, and so do the batches after it.
_STOPS_THE_ENTITY = ("disk_full", "permission_denied", "needs_replay", "table_damaged", "journal_damaged")
_STATUS: dict[str, Status] = {"published": "published", "held": "quarantined"}


def land(
    session: Session, batch: Batch, activity: Activity, started_at: datetime, release: Resolution | None = None
) -> Outcome:
    """A decision that was already made is kept. `release` is recorded only once the batch has proved readable."""
    run, entity, state = session.run, session.entity, session.state
    work = session.work(activity, started_at)
    size = sum(file.size for file in batch.manifest.files)
    run.observer.step(f"{entity.id}: reading {batch.place} ({counted(size, 'byte')})")
    lineage = Lineage(run.id, state.publish_seq + 1, state.generation)
    is_fresh = batch.manifest.run_id == run.id
    try:
        with (
            _blaming_the_batch(batch),
            raw_rows(run.lake.bronze, entity, batch.manifest, state.columns, session.scratch, verify=not is_fresh) as (
                connection,
                rows,
                folder,
            ),
        ):
            staged = stage(connection, entity, batch.manifest, rows, lineage, folder)
            if release:
                session.journal.append(release)
            elif batch.status != "approved":
                run.observer.step(f"{entity.id}: auditing {counted(staged.landing.counts.rows, 'row')}")
                if renewed := renewed_fingerprints(session, staged):
                    session.journal.append(renewed)
                _record(session, batch, audit(connection, entity, session.journal, batch, staged, work))
            if batch.status == "approved":
                publish(session, batch, staged, work)
    except _UnreadableError as unreadable:
        return _fail(session, batch, work, unreadable.cause)
    return _outcome(session, batch)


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
    if batch.status in ("approved", "held"):
        _log_failure(session, batch, work, error)
        return Outcome(session.entity.id, "failed", batch, error=error)
    findings = (failure_finding(error),)
    _record(
        session,
        batch,
        Verdict(run_id=session.run.id, batch_id=batch.id, work=work, decision="failed", findings=findings),
    )
    return _outcome(session, batch)


def _record(session: Session, batch: Batch, verdict: Verdict) -> None:
    """A batch that fails as it did before is logged, and adds nothing to the journal."""
    if batch.status == verdict.decision == "failed":
        before, cause = session.journal.verdict(batch), verdict.findings[0]
        if (before.work.config_hash, before.findings[0].message) == (verdict.work.config_hash, cause.message):
            _log_failure(session, batch, verdict.work, GrifoError(cause.message, code=cause.check))
            return
    session.run.locks.check(session.entity.id)
    session.journal.append(verdict)


def _log_failure(session: Session, batch: Batch, work: Work, error: GrifoError) -> None:
    session.run.log_activity(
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


def _outcome(session: Session, batch: Batch) -> Outcome:
    verdict = session.journal.verdict(batch)
    findings = {} if batch.was_released else shown_findings(session.state, verdict)
    error = None
    if batch.status == "failed":
        cause = verdict.findings[0]
        error = GrifoError(cause.message, code=cause.check, place=cause.place or batch.place)
    return Outcome(session.entity.id, _STATUS.get(batch.status, "failed"), batch, findings, error)
