"""Decisions about held batches."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from grifo.config.entity import Entity
from grifo.core import clock
from grifo.core.actor import current_actor
from grifo.core.errors import UsageError
from grifo.journal.entries import Resolution
from grifo.journal.log import Journal
from grifo.journal.state import Batch
from grifo.lake.lakehouse import Lakehouse
from grifo.load.failure import as_grifo_error
from grifo.load.freshness import freshness_breach
from grifo.load.land import land
from grifo.load.outcome import Outcome
from grifo.load.run import Run
from grifo.load.session import Session, open_session

MIN_PREFIX = 6


def journal_of(bronze: Lakehouse, entity: Entity) -> Journal:
    return Journal(bronze, entity.bronze_schema, entity.bronze_table)


def find_batch(bronze: Lakehouse, entities: Sequence[Entity], batch_id: str) -> tuple[Entity, Journal, Batch]:
    """By its id, or by a beginning of it that fits no other."""
    found = [
        (entity, journal, batch)
        for entity in entities
        for journal in [journal_of(bronze, entity)]
        for batch in journal.state.batches.values()
        if len(batch_id) >= MIN_PREFIX and batch.id.startswith(batch_id.lower())
    ]
    if len(found) != 1:
        problem = "More than one batch begins with" if found else "There is no batch"
        raise UsageError(f"{problem} '{batch_id}'. `grifo quarantine list` shows the held ones.", code="no_batch")
    return found[0]


@contextmanager
def acting_on(run: Run, entity: Entity) -> Iterator[tuple[Session, list[Outcome]]]:
    """A session for a person's command, and the list in which it reports. Errors go to the person."""
    outcomes: list[Outcome] = []
    run.expect([entity])
    try:
        with open_session(run, entity) as session:
            yield session, outcomes
            session.notice("freshness_breach", freshness_breach(entity, session.state))
    except Exception as error:
        cause = as_grifo_error(error)
        is_refusal = isinstance(cause, UsageError) or cause.code in ("locked", "superseded")
        outcomes.append(Outcome(entity.id, "skipped" if is_refusal else "failed", error=cause))
        raise cause from None
    finally:
        run.finish(entity, outcomes)


def release(run: Run, batch_id: str, reason: str) -> None:
    entity, _, found = find_batch(run.lake.bronze, run.project.entities, batch_id)
    with acting_on(run, entity) as (session, outcomes):
        batch = _expect(session.state.batches[found.id], "held", "approved")
        session.check_table()
        decision = Resolution(
            run_id=run.id, batch_id=batch.id, decision="released", reason=reason, actor=current_actor()
        )
        outcomes.append(land(session, batch, "release", clock.now(), decision if batch.status == "held" else None))


def discard(run: Run, batch_id: str, reason: str, *, refetch: bool = False) -> None:
    entity, _, found = find_batch(run.lake.bronze, run.project.entities, batch_id)
    if refetch and entity.load.mode != "delta":
        raise UsageError("--refetch applies only to 'mode: delta'. Leave it out; a changed source is read again.")
    with acting_on(run, entity) as (session, outcomes):
        batch = _expect(session.state.batches[found.id], "held", "failed")
        actor = current_actor()
        session.journal.append(
            Resolution(
                run_id=run.id, batch_id=batch.id, decision="discarded", reason=reason, actor=actor, refetch=refetch
            )
        )
        outcomes.append(Outcome(entity.id, "discarded", batch))


def recheck(run: Run, entity: Entity, batch_id: str | None = None) -> None:
    """Judges the entity's held batches, or the one named, under the YAML as it is now."""
    with acting_on(run, entity) as (session, outcomes):
        session.check_table()
        batches = [_expect(session.state.batches[batch_id], "held")] if batch_id else session.state.with_status("held")
        for batch in batches:
            outcomes.append(land(session, batch, "recheck", clock.now()))


def _expect(batch: Batch, *statuses: str) -> Batch:
    if batch.status not in statuses:
        standing = {
            "published": "is already published",
            "discarded": "was discarded",
            "failed": "failed. Mend the file or the YAML and run `grifo ingest`, or discard it",
        }.get(batch.status, "is on its way to Bronze. Run `grifo ingest` to finish it")
        raise UsageError(f"Batch {batch.id} is not held: it {standing}.", code="not_held")
    return batch
