"""Where interrupted work is finished. The journal says what is left to do, so any later run can do it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from grifo.bronze.bronze_check import settle_and_compare
from grifo.config.entity import Entity
from grifo.core.errors import GrifoError, SupersededError, UsageError
from grifo.correct.removed import ending, purge, removed_journals, retire
from grifo.correct.rename import check_name_is_own, take_over
from grifo.journal.entries import Described, Erased
from grifo.journal.family import parent_retractions
from grifo.journal.log import folder_of
from grifo.lake.locks import LockedError, rewrite_lock
from grifo.ledger.catalog import describe
from grifo.run.failure import as_grifo_error
from grifo.run.outcome import Outcome
from grifo.run.run import Run
from grifo.run.session import Session, open_session


@contextmanager
def resume(run: Run, entity: Entity, attempt: int = 1) -> Iterator[Session]:
    """A session, once a rename, a drop, an upgrade and a Delta commit that were under way are settled.

    Raises LockedError while another run has the entity.
    """
    take_over(run, entity)
    with open_session(run, entity, attempt) as session:
        journal = session.journal
        check_name_is_own(run.project, entity, journal.state)
        if journal.state.ending:
            purge(run.lake.bronze, journal, run.id)
        session = replace(session, fault=settle_and_compare(session))
        journal.upgrade(run.id)
        description = describe(entity, run.project.environment)
        # An erasure also opens a child that has left the YAML.
        if description != journal.state.description and any(one.id == entity.id for one in run.project.entities):
            journal.append(Described(run_id=run.id, description=description, commit_hash=session.commit_hash))
        run.erasures.restore(journal, folder_of(entity.former.id) if entity.former else None, run.id)
        run.erasures.keep(journal)
        yield session


def resume_rows(session: Session) -> Iterator[Outcome]:
    """Before a load: finishes an erasure or a new `land`, follows a retraction, and lands what was on its way.

    The imports wait until there is such work, since a run with nothing new needs no reader.
    """
    session.check_table()
    entity, state = session.entity, session.state
    has_new_land = entity.land_mark != state.land_mark
    if state.erasing or (has_new_land and entity.land_mark and state.batches):
        from grifo.correct.erase.carry_out import finish_erasure

        with rewrite_lock(session.bronze, entity.id, session.run.id):
            finish_erasure(session)
    if entity.land_mark != state.land_mark:
        session.journal.append(Erased(run_id=session.run.id, land_mark=entity.land_mark))
    if parent_retractions(session.bronze, session.entity):
        from grifo.correct.retract import follow_parent

        yield from follow_parent(session)
    for batch in session.state.with_status("extracted", "approved"):
        from grifo.bronze.land import land

        yield land(session, batch, "release" if batch.was_released else "load")


def resume_removed(run: Run) -> None:
    """No load opens the journal of an entity that has left the YAML, so its drop and its control rows end here."""
    for entity, found in removed_journals(run.lake.bronze, run.undeclared_tables):
        state = found.state
        with suppress(LockedError, SupersededError):
            if state.ending and not state.ending.renamed_to:
                with ending(run, entity, reason=state.ending.reason) as journal:
                    purge(run.lake.bronze, journal, run.id)
            elif found.since_checkpoint() or (state.description and state.description.is_active):
                retire(run, entity)


@contextmanager
def acting_on(run: Run, entity: Entity) -> Iterator[Session]:
    """A session for a person's command. An error is logged, and goes to the person."""
    run.log.expect([entity])
    try:
        with resume(run, entity) as session:
            yield session
            session.notice_lateness()
    except Exception as error:
        cause: GrifoError = as_grifo_error(error)
        is_refusal = isinstance(cause, UsageError) or cause.code in ("locked", "superseded")
        run.log.finish(entity, [Outcome(entity.id, "skipped" if is_refusal else "failed", error=cause)])
        raise cause from None
    run.log.finish(entity, [])
