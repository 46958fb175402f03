"""A full refresh: one entry makes a load forget what it has taken, so any later load can finish the work."""

from collections.abc import Sequence

from grifo.config.entity import Entity
from grifo.core.actor import current_actor
from grifo.core.errors import GrifoError, UsageError
from grifo.correct.resume import resume
from grifo.journal.entries import Refreshed, Refreshing
from grifo.run.failure import as_grifo_error
from grifo.run.outcome import Outcome
from grifo.run.run import Run
from grifo.run.session import Session


def check_refreshable(entities: Sequence[Entity]) -> None:
    selected = {entity.id for entity in entities}
    for child in entities:
        if child.parent_entity and child.parent_entity.id not in selected:
            raise UsageError(f"{child.id} reads its parent, not the source. Select {child.parent_entity.id} too.")


def begin_refresh(run: Run, entity: Entity, reason: str) -> bool:
    """Whether it began. A child needs no entry: it reads the new batches of its parent."""
    if entity.parent_entity:
        return True
    try:
        with resume(run, entity) as session:
            session.check_table()
            session.journal.append(Refreshing(run_id=run.id, reason=reason, actor=current_actor()))
    except Exception as error:
        # Even a lock is a failure here, since the load that holds it is no full refresh.
        run.log.finish(entity, [Outcome(entity.id, "failed", error=as_grifo_error(error))])
        return False
    return True


def end_refresh(session: Session) -> None:
    """For when all that the source has was taken."""
    if not (refresh := session.state.open_refresh):
        return
    if not refresh.batch_ids:
        message = "The full refresh found the source empty, so the old rows still count. The next load tries again."
        raise GrifoError(message, code="empty_source")
    session.journal.append(Refreshed(run_id=session.run.id))
