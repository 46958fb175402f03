"""Entities that the YAML no longer has: retiring them, and purging what they stored."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import msgspec
from msgspec import structs

from grifo.bronze.raw_store import RawStore
from grifo.config.entity import Entity, Load, Source
from grifo.config.project import Project
from grifo.core.actor import current_actor
from grifo.core.errors import GrifoError, UsageError, did_you_mean
from grifo.journal.entries import Described, Description, Ended, Purged
from grifo.journal.log import Journal
from grifo.journal.state import State
from grifo.lake.lakehouse import Lakehouse, table_key
from grifo.lake.locks import rewrite_lock
from grifo.run.run import Run, undeclared_tables


def as_entity(description: Description) -> Entity:
    """As much of an entity as its journal remembers."""
    file, _, name = description.entity_id.partition(".")
    return Entity(name, Source(file), load=msgspec.convert({"mode": description.load_mode}, Load))


def removed_entities(project: Project, bronze: Lakehouse) -> Iterator[tuple[Entity, State]]:
    return removed_states(bronze, undeclared_tables(project, bronze))


def removed_states(bronze: Lakehouse, undeclared: Iterable[tuple[str, str]]) -> Iterator[tuple[Entity, State]]:
    return ((entity, journal.state) for entity, journal in removed_journals(bronze, undeclared))


def removed_journals(bronze: Lakehouse, undeclared: Iterable[tuple[str, str]]) -> Iterator[tuple[Entity, Journal]]:
    for table in undeclared:
        journal = Journal(bronze, *table)
        # A journal that is half copied for a rename still has the old name.
        if (description := journal.state.description) and _table(entity := as_entity(description)) == table:
            yield entity, journal


def find_removed(project: Project, bronze: Lakehouse, selector: str) -> Entity:
    removed = [entity for entity, _ in removed_entities(project, bronze)]
    # A drop cannot be undone, so it takes an entity's own name, and no wildcard, file or domain.
    found = [entity for entity in removed if selector.lower() in map(str.lower, entity.selector_names[:3])]
    if len(found) == 1:
        return found[0]
    if found:
        raise UsageError(f"'{selector}' matches {len(found)} removed entities. Name one in full, as {found[0].id}.")
    if any(entity.matches(selector) for entity in project.entities):
        raise UsageError(f"The YAML still has '{selector}'. Remove it there first, and deploy that where it is needed.")
    hint = did_you_mean(selector, (entity.id for entity in removed))
    raise UsageError(f"The lake has no removed entity '{selector}'.{hint}")


@contextmanager
def ending(run: Run, entity: Entity, *, reason: str, renamed_to: str | None = None) -> Iterator[Journal]:
    """The entity's journal, locked and closed with an `Ended` entry. One that a killed run left stands."""
    retire(run, entity)
    # The entries are about to be blanked, so their control rows are written first.
    run.flush()
    with rewrite_lock(run.lake.bronze, entity.id, run.id), run.custody.journal(entity.id, *_table(entity)) as journal:
        state = journal.state
        assert state.description
        if not state.ending:
            if journal.since_checkpoint() or state.description.is_active:
                raise GrifoError(f"Another run has just loaded {entity.id}. Run again.", transient=True)
            run.erasures.keep(journal)
            entry = Ended(
                run_id=run.id,
                description=structs.replace(state.description, columns={}, contract=""),
                generation=state.generation + 1,
                rows=sum(batch.landing.counts.rows for batch in state.with_status("published")),
                reason=reason,
                actor=current_actor(),
                renamed_to=renamed_to,
            )
            journal.append(entry)
        yield journal


def drop(run: Run, entity: Entity, reason: str) -> int:
    """Returns how many rows Bronze held."""
    with ending(run, entity, reason=reason) as journal:
        ended = journal.state.ending
        assert ended
        if ended.renamed_to:
            raise unfinished_rename(entity.id, ended.renamed_to)
        purge(run.lake.bronze, journal, run.id)
    return ended.rows


def purge(bronze: Lakehouse, journal: Journal, run_id: str) -> None:
    """Deletes all that an ended entity stored, but for the raw files that another has taken over. Safe to repeat."""
    RawStore(bronze, journal).delete_unneeded()
    for key in reversed(bronze.keys(table_key(journal.schema, journal.table))):
        bronze.delete(key)
    journal.blank(until=journal.state.position - 1, run_id=run_id)
    for key in journal.side_files():
        bronze.delete(key)
    bronze.prune(table_key(journal.schema, journal.table))
    journal.append(Purged(run_id=run_id))


def unfinished_rename(old_id: str, new_id: str) -> GrifoError:
    return GrifoError(
        f"{old_id} is half renamed to {new_id}. Load {new_id} with 'renamed_from: {old_id}' to finish that.",
        code="renamed",
    )


def retire(run: Run, entity: Entity) -> None:
    """Tells the catalog that the YAML no longer has it."""
    with run.custody.journal(entity.id, *_table(entity)) as journal:
        journal.upgrade(run.id)
        if (description := journal.state.description) and description.is_active:
            journal.append(Described(run_id=run.id, description=structs.replace(description, is_active=False)))


def _table(entity: Entity) -> tuple[str, str]:
    return entity.bronze_schema, entity.bronze_table
