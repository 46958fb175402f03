"""Takes a published batch back, as if it had been discarded."""

from collections.abc import Iterable, Iterator

from msgspec import structs

from grifo.bronze.publish import replace_rows
from grifo.config.references import load_waves
from grifo.core.actor import current_actor
from grifo.core.engine import connect
from grifo.core.errors import GrifoError, UsageError
from grifo.correct.quarantine import acting_on, check_refetch, find_batch
from grifo.journal.entries import Resolution, Retracting
from grifo.journal.family import parent_retractions
from grifo.journal.records import LandedColumn
from grifo.journal.state import Batch, merge_columns
from grifo.lake.locks import rewrite_lock
from grifo.run.outcome import Outcome
from grifo.run.run import Run
from grifo.run.session import Session, needs_replay


def retract(run: Run, batch_id: str, reason: str, *, refetch: bool) -> None:
    entity, _, found = find_batch(run.lake.bronze, run.project.entities, batch_id)
    check_refetch(entity, refetch)
    with acting_on(run, entity) as session:
        batch = session.state.batches[found.id]
        if batch.status != "published":
            raise _not_published(batch)
        session.report(_take_out(session, batch, reason=reason, actor=current_actor(), refetch=refetch))
    for child in (one for wave in load_waves(run.project.with_descendants([entity])) for one in wave if one != entity):
        try:
            with acting_on(run, child) as session:
                for outcome in follow_parent(session):
                    session.report(outcome)
        except GrifoError:
            run.remarks.append(f"{child.id} follows its parent at its next load. Its Silver does so at the next build.")


def follow_parent(session: Session) -> Iterator[Outcome]:
    """Gives up each batch of a child that was made from a batch which its parent has since retracted."""
    retractions = parent_retractions(session.bronze, session.entity)
    for batch in session.state.with_status("published", "extracted", "approved", "held", "failed"):
        if not (cause := retractions.get(batch.manifest.files[0].source_key)):
            continue
        reason, actor = cause.reason, cause.actor
        if batch.status == "published":
            yield _take_out(session, batch, reason=reason, actor=actor, refetch=False)
        else:
            session.journal.append(
                Resolution(run_id=session.run_id, batch_id=batch.id, decision="discarded", reason=reason, actor=actor)
            )
            yield Outcome(session.entity.id, "discarded", batch)


def _take_out(session: Session, batch: Batch, *, reason: str, actor: str, refetch: bool) -> Outcome:
    if session.fault:
        raise needs_replay(session.entity, session.fault, code="table_damaged")
    intent = Retracting(
        run_id=session.run_id,
        batch_id=batch.id,
        reason=reason,
        actor=actor,
        columns=_columns_without(session, batch),
        refetch=refetch,
    )
    session.observer.step(f"{session.entity.id}: retracting {batch.place}")
    with rewrite_lock(session.bronze, session.entity.id, session.run_id), connect() as connection:
        replace_rows(session, connection, intent, of=[batch])
    return Outcome(session.entity.id, "retracted", batch)


def _columns_without(session: Session, batch: Batch) -> tuple[LandedColumn, ...]:
    """Undoes what only this batch taught about the source. All else stays, since a replay may have changed it."""
    landed, now = session.journal.published_columns(), session.state.columns
    published = session.state.with_status("published")
    with_it = _merged(landed[other.id] for other in published)
    without = _merged(landed[other.id] for other in published if other is not batch)
    names = now if list(with_it) == list(without) else dict.fromkeys(name for name in (*without, *now) if name in now)
    return tuple(
        now[name] if with_it.get(name) == without.get(name) else structs.replace(without[name], type=now[name].type)
        for name in names
        if name in without or name not in with_it
    )


def _merged(batches: Iterable[tuple[LandedColumn, ...]]) -> dict[str, LandedColumn]:
    columns: dict[str, LandedColumn] = {}
    for landed in batches:
        columns = merge_columns(columns, landed, is_newest=True)
    return columns


def _not_published(batch: Batch) -> UsageError:
    unwanted = f"`grifo quarantine discard {batch.id}` gives it up"
    standing = {
        "retracted": "was already retracted",
        "discarded": "was discarded",
        "held": f"is held. {unwanted}",
        "failed": f"failed. {unwanted}",
    }.get(batch.status, "is on its way there. Run `grifo ingest` to finish it")
    return UsageError(f"Batch {batch.id} is not in Bronze: it {standing}.", code="not_published")
