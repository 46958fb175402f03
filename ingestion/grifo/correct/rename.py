"""Carries an entity's history over to its new name, and notices a rename that the YAML does not state.

The old journal is closed, its entries and table are copied, and one entry in the copy makes it the new entity's. Only
then is the old one purged. Raw files stay where they are.
"""

from collections.abc import Iterable, Sequence

from msgspec import structs

from grifo.config.entity import Entity
from grifo.config.project import Project
from grifo.core.actor import current_actor
from grifo.core.errors import GrifoError
from grifo.correct.removed import as_entity, ending, purge, unfinished_rename
from grifo.journal.entries import Described
from grifo.journal.log import Journal, folder_of
from grifo.journal.records import RawFile
from grifo.journal.state import State
from grifo.lake.lakehouse import Lakehouse, table_key
from grifo.ledger.catalog import describe
from grifo.ledger.rows import RENAME_REASON
from grifo.run.run import Run


def take_over(run: Run, entity: Entity) -> None:
    """Does nothing once it is done, or in an environment that never loaded the old name."""
    bronze = run.lake.bronze
    if not (former := entity.former) or folder_of(former.id) == folder_of(entity.id):
        return
    state = Journal.of(bronze, former).state
    if not state.description or not (state.batches or (state.ending and state.ending.renamed_to)):
        return
    former = as_entity(state.description)
    with run.custody.journal(entity.id, entity.bronze_schema, entity.bronze_table) as new:
        if not state.ending:
            check_free(entity, new.state, former, state)
        with ending(run, former, reason=RENAME_REASON, renamed_to=entity.id) as old:
            ended = old.state.ending
            assert ended
            if folder_of(ended.renamed_to or former.id) != new.folder:
                raise unfinished_rename(former.id, ended.renamed_to or former.id)
            if not _has_taken_over(new, old):
                _copy(bronze, old, new)
                commit_hash = run.project.commits.get(entity.source.name)
                description = describe(entity, run.project.environment)
                actor = current_actor()
                new.append(Described(run_id=run.id, description=description, commit_hash=commit_hash, renamed_by=actor))
            run.erasures.keep(new)
            run.erasures.forget(old)
            purge(bronze, old, run.id)


def check_name_is_own(project: Project, entity: Entity, state: State) -> None:
    """A run with older YAML must not land everything again under a name that was given up."""
    if state.ending and state.ending.renamed_to:
        raise unfinished_rename(entity.id, state.ending.renamed_to)
    if state.description and folder_of(state.description.entity_id) != folder_of(entity.id):
        raise unfinished_rename(state.description.entity_id, entity.id)
    if state.renamed_to and not any(folder_of(other.id) == folder_of(state.renamed_to) for other in project.entities):
        raise GrifoError(
            f"It was renamed to {state.renamed_to}, so this YAML seems to be an older one. Update it or, to take the "
            f"name back, add 'renamed_from: {state.renamed_to}'.",
            code="renamed",
        )


def check_is_new(entity: Entity, removed: Iterable[tuple[Entity, State]], first_files: Sequence[RawFile]) -> None:
    """Before an entity's first batch: raises if one that the YAML has lost had the same YAML, or the same files."""
    for old, state in removed:
        assert state.description
        as_before = structs.replace(entity, name=old.name, source=structs.replace(entity.source, name=old.source.name))
        had = {_identity(file) for batch in state.batches.values() for file in batch.manifest.files}
        if had and (as_before.config_hash == state.description.config_hash or had & set(map(_identity, first_files))):
            raise GrifoError(
                f"It seems to be {old.id} under a new name, and would start with no history. Add 'renamed_from: "
                f"{old.id}' or, to start anew, run `grifo drop {old.id}` or keep both in the YAML for one load.",
                code="unstated_rename",
            )


def _identity(file: RawFile) -> tuple[str, ...]:
    """Two databases can have a table of the same name, so there the content must be the same too."""
    return (file.origin,) if file.is_known_by_name else (file.origin, file.sha256)


def check_free(entity: Entity, own: State, former: Entity, history: State) -> None:
    is_taken_back = own.renamed_to and folder_of(entity.id) in map(folder_of, history.former_ids)
    if own.batches or (own.generation and not is_taken_back):
        raise GrifoError(
            f"It has had batches of its own, so it cannot take over those of {former.id}. Choose a name that was "
            "never used, or remove 'renamed_from'.",
            code="rename_refused",
        )


def _has_taken_over(new: Journal, old: Journal) -> bool:
    """The new journal's takeover entry stands at the same position as the old journal's last entry."""
    entry = new.entry(old.state.position) if new.state.position >= old.state.position else None
    return isinstance(entry, Described) and entry.renamed_by is not None


def _copy(bronze: Lakehouse, old: Journal, new: Journal) -> None:
    source, target = table_key(old.schema, old.table), table_key(new.schema, new.table)
    for key in bronze.keys(target):
        bronze.delete(key)
    for key in bronze.keys(source):
        bronze.copy(key, target + key.removeprefix(source))
    new.become_copy_of(old, until=old.state.position - 1)
