"""Decisions about held batches."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain

from grifo.bronze.land import land
from grifo.config.entity import Entity
from grifo.config.references import load_waves
from grifo.core import clock
from grifo.core.actor import current_actor
from grifo.core.errors import GrifoError, UsageError
from grifo.journal.entries import Resolution
from grifo.journal.family import parent_retractions
from grifo.journal.log import Journal
from grifo.journal.state import Batch
from grifo.lake.lakehouse import Lakehouse
from grifo.run.failure import as_grifo_error
from grifo.run.freshness import freshness_breach
from grifo.run.outcome import Outcome
from grifo.run.run import Run
from grifo.run.session import Session, open_session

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
        raise UsageError(
            f"{problem} '{batch_id}'. `grifo quarantine list` and control.activity_log show them.",
            code="no_batch",
        )
    return found[0]


@contextmanager
def acting_on(run: Run, entity: Entity) -> Iterator[Session]:
    """A session for a person's command. An error is logged, and goes to the person."""
    run.log.expect([entity])
    try:
        with open_session(run, entity) as session:
            yield session
            session.notice("freshness_breach", freshness_breach(entity, session.state))
    except Exception as error:
        cause = as_grifo_error(error)
        is_refusal = isinstance(cause, UsageError) or cause.code in ("locked", "superseded")
        run.log.finish(entity, [Outcome(entity.id, "skipped" if is_refusal else "failed", error=cause)])
        raise cause from None
    run.log.finish(entity, [])


def release(run: Run, batch_id: str, reason: str) -> None:
    entity, _, found = find_batch(run.lake.bronze, run.project.entities, batch_id)
    with acting_on(run, entity) as session:
        batch = _expect(session.state.batches[found.id], "held", "approved", "retracted")
        if batch.manifest.files[0].source_key in parent_retractions(session.bronze, entity):
            raise UsageError(f"Batch {batch.id} goes with a retracted batch of its parent. Release that one instead.")
        session.check_table()
        decision = Resolution(
            run_id=run.id, batch_id=batch.id, decision="released", reason=reason, actor=current_actor()
        )
        session.report(land(session, batch, "release", clock.now(), None if batch.status == "approved" else decision))
        _tell_if_superseded(run, session, batch)


def discard(run: Run, batch_id: str, reason: str, *, refetch: bool = False) -> None:
    entity, _, found = find_batch(run.lake.bronze, run.project.entities, batch_id)
    # Nothing was wrong with the rows of an approved batch, so any source may be asked for them again.
    check_refetch(entity, refetch and (found.status != "approved" or bool(entity.topic)))
    with acting_on(run, entity) as session:
        batch = _expect(session.state.batches[found.id], "held", "failed", "approved")
        actor = current_actor()
        session.journal.append(
            Resolution(
                run_id=run.id, batch_id=batch.id, decision="discarded", reason=reason, actor=actor, refetch=refetch
            )
        )
        session.report(Outcome(entity.id, "discarded", batch))


def check_refetch(entity: Entity, refetch: bool) -> None:
    if refetch and entity.topic:
        raise UsageError("A topic would give the same messages again. Leave out --refetch, or recheck the batch.")
    if refetch and entity.load.mode != "delta":
        raise UsageError("--refetch applies only to 'mode: delta'. Leave it out; a changed source is read again.")


def recheck(run: Run, targets: Sequence[str]) -> None:
    """Judges held batches under the YAML as it is now. A target is a batch or a selector; none means all."""
    project, bronze = run.project, run.lake.bronze
    selectors = [target for target in targets if any(entity.matches(target) for entity in project.entities)]
    named = [find_batch(bronze, project.entities, one) for one in targets if one not in selectors]
    selected = {entity.id for entity in project.select(selectors)} if selectors or not targets else set()
    # A batch may wait for keys that another held batch brings.
    for entity in chain.from_iterable(load_waves(project.entities)):
        for batch in (batch for owner, _, batch in named if owner is entity):
            _recheck(run, entity, batch.id)
        if entity.id in selected and journal_of(bronze, entity).state.with_status("held"):
            # A failure is among the outcomes, and stops no other entity.
            with suppress(GrifoError):
                _recheck(run, entity, None)


def _recheck(run: Run, entity: Entity, batch_id: str | None) -> None:
    with acting_on(run, entity) as session:
        session.check_table()
        batches = [_expect(session.state.batches[batch_id], "held")] if batch_id else session.state.with_status("held")
        for batch in batches:
            session.report(land(session, batch, "recheck", clock.now()))
        for batch in batches:
            _tell_if_superseded(run, session, batch)


def _tell_if_superseded(run: Run, session: Session, batch: Batch) -> None:
    state = session.state
    if batch.status == "published" and (later := state.successor(batch, among=state.with_status("published"))):
        is_version = session.entity.load.mode == "append" and batch.seq > state.refreshed_after
        remedy = " If each version is a delivery of its own, set 'on_change: add'." * is_version
        run.remarks.append(f"Batch {batch.id} is in Bronze, but Silver has the later batch {later.id} instead.{remedy}")


def _expect(batch: Batch, *statuses: str) -> Batch:
    if batch.status not in statuses:
        standing = {
            "published": f"is already published. `grifo retract {batch.id}` takes it back",
            "retracted": "was retracted",
            "discarded": "was discarded",
            "failed": "failed. Mend the file or the YAML and run `grifo ingest`, or discard it",
        }.get(batch.status, "is on its way to Bronze. Run `grifo ingest` to finish it")
        raise UsageError(f"Batch {batch.id} is not held: it {standing}.", code="not_held")
    return batch
