"""Takes a published batch back, as if it had been discarded."""

from collections.abc import Iterable, Iterator

from msgspec import structs

from grifo.bronze.publish import replace_rows
from grifo.core.engine import connect
from grifo.journal.entries import Resolution, Retracting
from grifo.journal.family import parent_retractions
from grifo.journal.records import LandedColumn
from grifo.journal.state import Batch, merge_columns
from grifo.lake.locks import rewrite_lock
from grifo.run.outcome import Outcome
from grifo.run.session import Session, needs_replay


def follow_parent(session: Session) -> Iterator[Outcome]:
    """Gives up each batch of a child that was made from a batch which its parent has since retracted."""
    retractions = parent_retractions(session.bronze, session.entity)
    for batch in session.state.with_status("published", "extracted", "approved", "held", "failed"):
        if not (cause := retractions.get(batch.manifest.files[0].source_key)):
            continue
        reason, actor = cause.reason, cause.actor
        if batch.status == "published":
            yield take_out(session, batch, reason=reason, actor=actor, refetch=False)
        else:
            session.journal.append(
                Resolution(run_id=session.run.id, batch_id=batch.id, decision="discarded", reason=reason, actor=actor)
            )
            yield Outcome(session.entity.id, "discarded", batch)


def take_out(session: Session, batch: Batch, *, reason: str, actor: str, refetch: bool) -> Outcome:
    if session.fault:
        raise needs_replay(session.entity, session.fault, code="table_damaged")
    intent = Retracting(
        run_id=session.run.id,
        batch_id=batch.id,
        reason=reason,
        actor=actor,
        columns=_columns_without(session, batch),
        refetch=refetch,
    )
    session.run.observer.step(f"{session.entity.id}: retracting {batch.place}")
    with rewrite_lock(session.bronze, session.entity.id, session.run.id), connect() as connection:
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
