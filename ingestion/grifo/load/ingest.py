"""Loads entities: finishes what an earlier run left, then lands what the source has that is new."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime

from grifo.config.entity import Entity
from grifo.config.references import load_waves
from grifo.core import clock
from grifo.core.errors import GrifoError, SupersededError
from grifo.core.names import stable_id
from grifo.core.retry import retry
from grifo.correct.refresh import end_refresh
from grifo.correct.removed import removed_states
from grifo.correct.rename import check_is_new
from grifo.correct.resume import resume, resume_rows
from grifo.extract.delivery import CompareNow, Delivery, Listing
from grifo.extract.extraction import Extraction
from grifo.extract.sources import extract
from grifo.journal.entries import Closed, Manifest
from grifo.journal.records import Closing, Counts, Finding
from grifo.journal.state import Batch, State
from grifo.lake.locks import LockedError
from grifo.ledger.rows import row_counts
from grifo.ledger.runbooks import error_runbook
from grifo.load.dispatch import Backfill, open_loads
from grifo.run.differences import difference_finding, new_table_finding
from grifo.run.failure import as_grifo_error, failure_finding
from grifo.run.outcome import Outcome
from grifo.run.run import Run
from grifo.run.session import Session

# Each has some tens of megabytes of rows in memory.
MOST_READERS = 4


def ingest(
    run: Run,
    entities: Sequence[Entity],
    backfill: Backfill | None = None,
    *,
    prepare: Callable[[Entity], bool] = lambda _: True,
) -> None:
    """The results are in `run.outcomes`. `prepare` runs once the executor is ready, and may leave an entity out."""
    with open_loads(run, entities) as loads:
        entities = list(filter(prepare, entities))
        run.log.expect(entities)
        for wave in load_waves(entities):
            loads.run_all(wave, backfill)


def ingest_entity(run: Run, entity: Entity, backfill: Backfill | None) -> list[Outcome]:
    """Raises nothing, so that one entity's failure stops no other."""
    policy = run.project.schedule.retry_policy
    outcomes: list[Outcome] = []

    def attempt(number: int) -> None:
        nonlocal outcomes
        # Failed outcomes are dropped, since the next attempt tries those batches again.
        decided = [outcome for outcome in outcomes if outcome.status in ("published", "quarantined")]
        outcomes, stop = _attempt(run, entity, number, backfill, decided)
        if stop:
            raise stop

    def pause(number: int, error: GrifoError) -> float | None:
        run.observer.step(f"{entity.id}: {error.message} Trying again.")
        return None if run.is_stopping else policy.pause_after(number)

    with suppress(GrifoError):
        retry(attempt, attempts=policy.max_attempts, pause=pause)
    run.log.finish(entity, outcomes, is_cut_short=run.is_stopping)
    return outcomes


def _attempt(
    run: Run, entity: Entity, number: int, backfill: Backfill | None, earlier: list[Outcome]
) -> tuple[list[Outcome], GrifoError | None]:
    """Returns all the entity's outcomes so far, and the error that stopped the attempt, if one did."""
    started_at, stop = clock.now(), None
    batches, endings = list(earlier), list[Outcome]()
    try:
        with resume(run, entity, number) as session:
            try:
                for outcome in _load(run, session, backfill):
                    (batches if outcome.batch else endings).append(outcome)
            except SupersededError:
                raise
            except Exception as error:
                # A run that lost its lock has also lost its working files, and that is no failure.
                session.check_lock()
                stop = as_grifo_error(error)
                endings.insert(0, _unloaded(entity, stop))
            if not batches and not endings:
                endings.append(Outcome(entity.id, "no_change"))
            if not (stop and stop.transient and number < run.project.schedule.retry_policy.max_attempts):
                (endings[0] if endings else batches[-1]).findings.update(_notices(session, endings))
    except (LockedError, SupersededError) as error:
        endings, stop = [Outcome(entity.id, "skipped", error=error)], None
    except Exception as error:
        stop = stop or as_grifo_error(error)
        endings = [Outcome(entity.id, "failed", error=stop)]
    for ending in endings:
        _log_ending(run, entity, number, started_at, ending)
    return batches + endings, stop


def _load(run: Run, session: Session, backfill: Backfill | None) -> Iterator[Outcome]:
    entity, failed = session.entity, session.state.with_status("failed")
    yield from resume_rows(session)
    failed = [batch for batch in failed if batch.status == "failed"]
    # A mended YAML lets old batches in before new ones, which keeps the history in order.
    retried = [batch for batch in failed if session.journal.verdict(batch).work.config_hash != entity.config_hash]
    pending = [batch for batch in failed if batch not in retried]
    yield from (_land(session, batch, clock.now()) for batch in _still_wanted(session.state, retried))
    is_whole, listings = not backfill, list[Listing]()
    for outcome in land_extracted(session, extraction_of(session, backfill), listings.append):
        is_whole &= outcome.batch is not None
        yield outcome
    for listing in listings:
        listed = [batch for batch in pending if any(file.origin in listing.origins for file in batch.manifest.files)]
        _close_withdrawn(session, {batch.id for batch in pending} - {batch.id for batch in listed})
        pending = listed
    if is_whole and not run.is_stopping:
        end_refresh(session)
    yield from (_land(session, batch, clock.now()) for batch in _still_wanted(session.state, pending))


def _close_withdrawn(session: Session, batch_ids: set[str]) -> None:
    """The batches stay failed, so that they are tried again if their files come back."""
    for finding_id, one in list(session.state.open_findings.items()):
        if one.batch_id in batch_ids and not one.is_warning:
            session.journal.append(
                Closed(
                    run_id=session.run.id,
                    finding_id=finding_id,
                    batch_id=one.batch_id,
                    closing=Closing(one.column, one.check, "fixed"),
                    reason="The source no longer has the file.",
                    actor="Grifo",
                    by="withdrawal",
                )
            )


def _land(session: Session, batch: Batch, started_at: datetime) -> Outcome:
    # Imported here, so that a run with nothing new loads neither the readers nor the audits.
    from grifo.bronze.land import land

    return land(session, batch, "load", started_at=started_at)


def _unloaded(entity: Entity, error: GrifoError) -> Outcome:
    return Outcome(entity.id, "skipped" if error.code == "not_ready" else "failed", error=error)


def not_loaded(run: Run, entity: Entity, started_at: datetime, error: GrifoError) -> Outcome:
    """Logs a load that ended outside any session."""
    ending = Outcome(
        entity.id, "skipped" if isinstance(error, LockedError | SupersededError) else "failed", error=error
    )
    _log_ending(run, entity, attempt=1, started_at=started_at, ending=ending)
    return ending


def _notices(session: Session, endings: list[Outcome]) -> dict[str, Finding]:
    failure = next((ending.error for ending in endings if ending.status == "failed"), None)
    findings = session.notice("load_failed", failure_finding(failure) if failure else None)
    told = set(session.state.open_findings)
    about_source = session.notice("source_differs", difference_finding(session.entity.id, session.state.compared))
    about_source |= session.notice("table_added", new_table_finding(session.state.listed))
    findings |= {key: one for key, one in about_source.items() if key in session.state.open_findings.keys() - told}
    return findings | session.notice_lateness()


def _log_ending(run: Run, entity: Entity, attempt: int, started_at: datetime, ending: Outcome) -> None:
    error = ending.error
    run.log.activity(
        started_at,
        None,
        entity_id=entity.id,
        snapshot_date=started_at.date(),
        layer="bronze",
        activity="load",
        attempt=attempt,
        status=ending.status,
        error_code=error and error.code,
        message=error and error.message,
        runbook_ref=error and error_runbook(error.code),
        config_hash=entity.config_hash,
        commit_hash=run.project.commits.get(entity.source.name),
        **row_counts(Counts(), is_published=False),
    )


def extraction_of(session: Session, backfill: Backfill | None) -> Extraction:
    run, entity = session.run, session.entity

    def step(text: str) -> None:
        if run.is_stopping:
            raise GrifoError("The run was interrupted. The next load goes on from here.", code="not_ready")
        run.observer.step(f"{entity.id}: {text}")

    return Extraction(
        root=run.project.root,
        code_root=run.project.code_root,
        run_id=run.id,
        hash_key=run.hash_key,
        entity=entity,
        entities=run.project.entities,
        bronze=session.bronze,
        journal=session.journal,
        scratch=session.scratch,
        started_at=run.started_at,
        retry=run.project.schedule.retry_policy,
        backfill=None if entity.parent else backfill,
        # Loads in several processes cannot share a source's connections, so there each has one.
        readers=min(os.cpu_count() or 1, MOST_READERS) if run.project.environment.executor.type == "local" else 1,
        step=step,
    )


def land_extracted(
    session: Session, extraction: Extraction, on_listing: Callable[[Listing], None] = lambda _: None
) -> Iterator[Outcome]:
    """Each batch lands before the source is asked for the next."""
    run, started_at = session.run, clock.now()
    run.observer.step(f"{session.entity.id}: looking for new data")
    for item in extract(extraction):
        if isinstance(item, GrifoError):
            yield _unloaded(session.entity, item)
        elif isinstance(item, Listing):
            on_listing(item)
        elif isinstance(item, Delivery):
            yield _land(session, _journal_delivery(run, session, item), started_at)
        elif not isinstance(item, CompareNow):
            session.journal.append(item)
        if run.is_stopping:
            return
        started_at = clock.now()


def _journal_delivery(run: Run, session: Session, delivery: Delivery) -> Batch:
    seq = len(session.state.batches) + 1
    if seq == 1:
        check_is_new(session.entity, removed_states(session.bronze, run.undeclared_tables), delivery.files)
    manifest = Manifest(
        run_id=session.run.id,
        batch_id=stable_id(session.journal.folder, seq, session.run.id),
        batch_seq=seq,
        files=delivery.files,
        snapshot_date=delivery.snapshot_date,
        is_dated=bool(session.entity.snapshot_date_from),
        config_hash=session.entity.config_hash,
        commit_hash=session.commit_hash,
        cursor=delivery.cursor,
        kept_rows=delivery.kept_rows,
        skipped=delivery.skipped,
        as_text=delivery.as_text,
        scanned_keys=delivery.scanned_keys,
        offsets=delivery.offsets,
        is_compared=delivery.is_compared,
        kept_references=delivery.kept_references,
    )
    session.check_lock()
    session.journal.append(manifest)
    return session.state.batches[manifest.batch_id]


def _still_wanted(state: State, failed: Iterable[Batch]) -> Iterator[Batch]:
    return (batch for batch in failed if batch.seq > state.refreshed_after and not state.successor(batch))
