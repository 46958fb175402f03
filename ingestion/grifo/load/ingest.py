"""Loads entities: finishes what an earlier run left, then lands what the source has that is new."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import groupby

from grifo.config.entity import Entity
from grifo.core import clock
from grifo.core.errors import GrifoError, SupersededError
from grifo.core.names import stable_id
from grifo.extract.delivery import Delivery, Extracted, Listing
from grifo.extract.extraction import Extraction
from grifo.extract.sources import extract
from grifo.journal.entries import Manifest
from grifo.journal.log import journaled_tables
from grifo.journal.records import Counts
from grifo.journal.state import Batch
from grifo.lake.locks import LockedError
from grifo.ledger.rows import row_counts
from grifo.ledger.runbooks import error_runbook
from grifo.load.failure import as_grifo_error, failure_finding
from grifo.load.freshness import freshness_breach
from grifo.load.outcome import Outcome, Status
from grifo.load.run import Run
from grifo.load.session import Session, open_session, retire

Backfill = tuple[str | None, str | None]

# They share one memory limit, so more would only make each other spill.
PARALLEL_LOADS = min(4, max(2, os.cpu_count() or 1))


def ingest(run: Run, entities: Sequence[Entity], backfill: Backfill | None = None) -> None:
    """The results are in `run.outcomes`."""
    run.expect(entities)
    with run.workers(PARALLEL_LOADS) as pool:
        for _, generation in groupby(sorted(entities, key=_ancestors), key=_ancestors):
            list(pool.map(lambda entity: ingest_entity(run, entity, backfill), generation))


def _ancestors(entity: Entity) -> int:
    """A child reads what its parent has published, so it starts when all parents have ended."""
    return 1 + _ancestors(entity.parent_entity) if entity.parent_entity else 0


def retire_removed_entities(run: Run) -> None:
    declared = {(entity.bronze_schema, entity.bronze_table) for entity in run.project.entities}
    for schema, table in sorted(set(journaled_tables(run.lake.bronze)) - declared):
        with suppress(LockedError, SupersededError):
            retire(run, schema, table)


def ingest_entity(run: Run, entity: Entity, backfill: Backfill | None = None) -> list[Outcome]:
    """Raises nothing, so that one entity's failure stops no other."""
    policy = run.project.schedule.retry_policy
    outcomes: list[Outcome] = []
    for attempt in range(1, policy.max_attempts + 1):
        # What failed without a decision is met again by the next attempt.
        outcomes = [outcome for outcome in outcomes if outcome.status in ("published", "quarantined")]
        stop = _Attempt(run, entity, attempt, outcomes).make(backfill)
        if not stop or not stop.transient or attempt == policy.max_attempts or run.is_stopping:
            break
        run.observer.step(f"{entity.id}: {stop.message} Trying again.")
        time.sleep(policy.pause_after(attempt))
    run.finish(entity, outcomes)
    return outcomes


class _Attempt:
    def __init__(self, run: Run, entity: Entity, number: int, outcomes: list[Outcome]) -> None:
        self._run, self._entity, self._number, self._outcomes = run, entity, number, outcomes
        self._started_at = clock.now()

    def make(self, backfill: Backfill | None) -> GrifoError | None:
        """Adds to the outcomes as it goes. Returns the error that stopped it, if one did."""
        stop = None
        try:
            with open_session(self._run, self._entity, self._number) as session:
                errors: list[GrifoError] = []
                try:
                    self._load(session, backfill, errors)
                except SupersededError:
                    raise
                except Exception as error:
                    # A run that lost its lock has also lost its working files, and that is no failure.
                    self._run.locks.check(self._entity.id)
                    stop = as_grifo_error(error)
                self._conclude(session, errors, stop)
        except (LockedError, SupersededError) as error:
            self._add("skipped", error)
            return None
        except Exception as error:
            stop = stop or as_grifo_error(error)
            self._add("failed", stop)
        return stop

    def _load(self, session: Session, backfill: Backfill | None, errors: list[GrifoError]) -> None:
        session.check_table()
        failed = session.state.with_status("failed")
        for batch in session.state.with_status("extracted", "approved"):
            self._land(session, batch, clock.now())
        # A mended YAML lets old batches in before new ones, which keeps the history in order.
        retried = [
            batch for batch in failed if session.journal.verdict(batch).work.config_hash != self._entity.config_hash
        ]
        pending = [batch for batch in failed if batch not in retried]
        for batch in retried:
            if not _is_superseded(session, batch):
                self._land(session, batch, clock.now())
        for started_at, delivery in _deliveries(session, backfill):
            if isinstance(delivery, GrifoError):
                errors.append(delivery)
            elif isinstance(delivery, Listing):
                pending = [b for b in pending if any(file.origin in delivery.origins for file in b.manifest.files)]
            else:
                self._land(session, _journal_delivery(session, delivery), started_at)
        for batch in pending:
            if not _is_superseded(session, batch):
                self._land(session, batch, clock.now())

    def _land(self, session: Session, batch: Batch, started_at: datetime) -> None:
        # Imported here, so that a run with nothing new loads neither the readers nor the audits.
        from grifo.load.land import land

        self._outcomes.append(land(session, batch, "release" if batch.was_released else "load", started_at))

    def _conclude(self, session: Session, errors: list[GrifoError], stop: GrifoError | None) -> None:
        failures = [error for error in [stop, *errors] if error and error.code != "not_ready"]
        will_retry = stop and stop.transient and self._number < self._run.project.schedule.retry_policy.max_attempts
        findings = {}
        if not will_retry:
            findings = session.notice("load_failed", failure_finding(failures[0]) if failures else None)
            findings |= session.notice("freshness_breach", freshness_breach(self._entity, session.state))
        first = len(self._outcomes)
        for error in filter(None, [stop, *errors]):
            self._add("failed" if error in failures else "skipped", error)
        if not self._outcomes:
            self._add("no_change")
        self._outcomes[min(first, len(self._outcomes) - 1)].findings.update(findings)

    def _add(self, status: Status, error: GrifoError | None = None) -> None:
        self._outcomes.append(Outcome(self._entity.id, status, error=error))
        why = {"error_code": error.code, "message": error.message} if error else {}
        self._run.log_activity(
            self._started_at,
            None,
            entity_id=self._entity.id,
            snapshot_date=self._started_at.date(),
            layer="bronze",
            activity="load",
            attempt=self._number,
            status=status,
            runbook_ref=error and error_runbook(error.code),
            config_hash=self._entity.config_hash,
            commit_hash=self._run.project.commits.get(self._entity.source.name),
            **why,
            **row_counts(Counts(), is_published=False),
        )


def _deliveries(session: Session, backfill: Backfill | None) -> Iterator[tuple[datetime, Extracted]]:
    """Each with the time at which its extraction began."""
    run, started_at = session.run, clock.now()
    run.observer.step(f"{session.entity.id}: looking for new data")
    project = run.project
    extraction = Extraction(
        *(project.root, session.entity, run.lake.bronze, session.journal, session.scratch),
        *(run.started_at, project.schedule.retry_policy, backfill),
    )
    for delivery in extract(extraction):
        yield started_at, delivery
        if run.is_stopping:
            return
        started_at = clock.now()


def _journal_delivery(session: Session, delivery: Delivery) -> Batch:
    seq = len(session.state.batches) + 1
    manifest = Manifest(
        run_id=session.run.id,
        batch_id=stable_id(session.journal.folder, seq, session.run.id),
        batch_seq=seq,
        files=delivery.files,
        snapshot_date=delivery.snapshot_date,
        config_hash=session.entity.config_hash,
        commit_hash=session.commit_hash,
        cursor=delivery.cursor,
        kept_rows=delivery.kept_rows,
        skipped=delivery.skipped,
        as_text=delivery.as_text,
    )
    session.run.locks.check(session.entity.id)
    session.journal.append(manifest)
    return session.state.batches[manifest.batch_id]


def _is_superseded(session: Session, batch: Batch) -> bool:
    if session.entity.load.mode == "snapshot":
        later = [other.manifest for other in session.state.batches.values() if other.seq > batch.seq]
        return any(manifest.snapshot_date >= batch.manifest.snapshot_date for manifest in later)
    latest = session.state.latest_by_source()
    return all(latest[file.source_key] is not batch for file in batch.manifest.files)
