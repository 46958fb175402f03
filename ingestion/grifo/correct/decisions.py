"""A person's decisions about a batch: to release, discard, recheck or retract it."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import chain

from grifo.bronze.land import land
from grifo.config.entity import Entity
from grifo.config.references import load_waves
from grifo.core.actor import current_actor
from grifo.core.errors import GrifoError, UsageError
from grifo.correct.resume import acting_on
from grifo.correct.retract import follow_parent, take_out
from grifo.journal.entries import Resolution
from grifo.journal.family import as_stored, parent_retractions
from grifo.journal.log import Journal
from grifo.journal.open_findings import held_changes
from grifo.journal.state import Batch
from grifo.lake.lakehouse import Lakehouse
from grifo.run.outcome import Outcome
from grifo.run.run import Run
from grifo.run.session import Session

MIN_PREFIX = 6


def find_batch(bronze: Lakehouse, entities: Sequence[Entity], batch_id: str) -> tuple[Entity, Journal, Batch]:
    """By its id, or by a beginning of it that fits no other."""
    found = [
        (entity, journal, batch)
        for entity in entities
        for journal in [Journal.of(bronze, as_stored(bronze, entity))]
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
        changes = held_changes(session.state)
        incidents = {one.incident_id for one in changes if one.batch_id == batch.id}
        alike = {one.batch_id for one in changes if one.incident_id in incidents}
        session.report(land(session, batch, "release", release=None if batch.status == "approved" else decision))
        # The change is normal now, so the later batches that waited for the same reason are judged again.
        for later in session.state.with_status("held"):
            if later.id in alike and later.seq > batch.seq:
                session.report(land(session, later, "recheck"))
        _tell_if_superseded(run, session, batch)


def discard(run: Run, batch_id: str, reason: str, *, refetch: bool = False) -> None:
    entity, _, found = find_batch(run.lake.bronze, run.project.entities, batch_id)
    # Nothing was wrong with the rows of an approved batch, so any source may be asked for them again.
    _check_refetch(entity, refetch and (found.status != "approved" or bool(entity.topic)))
    with acting_on(run, entity) as session:
        batch = _expect(session.state.batches[found.id], "held", "failed", "approved")
        actor = current_actor()
        session.journal.append(
            Resolution(
                run_id=run.id, batch_id=batch.id, decision="discarded", reason=reason, actor=actor, refetch=refetch
            )
        )
        session.report(Outcome(entity.id, "discarded", batch))


def retract(run: Run, batch_id: str, reason: str, *, refetch: bool) -> None:
    entity, _, found = find_batch(run.lake.bronze, run.project.entities, batch_id)
    _check_refetch(entity, refetch)
    with acting_on(run, entity) as session:
        batch = session.state.batches[found.id]
        if batch.status != "published":
            raise _not_published(batch)
        session.report(take_out(session, batch, reason=reason, actor=current_actor(), refetch=refetch))
    for child in run.project.with_descendants([entity])[1:]:
        try:
            with acting_on(run, child) as session:
                for outcome in follow_parent(session):
                    session.report(outcome)
        except GrifoError:
            run.remarks.append(f"{child.id} follows its parent at its next load. Its Silver does so at the next build.")


def _check_refetch(entity: Entity, refetch: bool) -> None:
    if refetch and entity.topic:
        raise UsageError("A topic would give the same messages again. Leave out --refetch, or recheck the batch.")
    if refetch and entity.load.mode not in ("delta", "sync"):
        raise UsageError(
            "--refetch applies only to the modes delta and sync. Leave it out; a changed source is read again."
        )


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
        if entity.id in selected and Journal.of(bronze, as_stored(bronze, entity)).state.with_status("held"):
            # A failure is among the outcomes, and stops no other entity.
            with suppress(GrifoError):
                _recheck(run, entity, None)


def _recheck(run: Run, entity: Entity, batch_id: str | None) -> None:
    with acting_on(run, entity) as session:
        session.check_table()
        batches = [_expect(session.state.batches[batch_id], "held")] if batch_id else session.state.with_status("held")
        for batch in batches:
            session.report(land(session, batch, "recheck"))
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
            "failed": "failed. Fix the file or the YAML and run `grifo ingest`, or discard it",
        }.get(batch.status, "is on its way to Bronze. Run `grifo ingest` to finish it")
        raise UsageError(f"Batch {batch.id} is not held: it {standing}.", code="not_held")
    return batch


def _not_published(batch: Batch) -> UsageError:
    unwanted = f"`grifo quarantine discard {batch.id}` gives it up"
    standing = {
        "retracted": "was already retracted",
        "discarded": "was discarded",
        "held": f"is held. {unwanted}",
        "failed": f"failed. {unwanted}",
    }.get(batch.status, "is on its way there. Run `grifo ingest` to finish it")
    return UsageError(f"Batch {batch.id} is not in Bronze: it {standing}.", code="not_published")
