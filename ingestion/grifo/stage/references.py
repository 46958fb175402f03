"""Finds a batch's orphans: the rows whose value is not among the current keys of the entity that they reference."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from msgspec import Struct, structs

from grifo.config.entity import Column, Entity
from grifo.config.references import references_of
from grifo.core.engine import Connection
from grifo.core.errors import GrifoError
from grifo.core.sql import identifier, parquet
from grifo.core.types import is_number
from grifo.journal.deliveries import published_files
from grifo.journal.entries import Manifest
from grifo.journal.family import as_stored
from grifo.journal.log import Journal
from grifo.journal.state import State
from grifo.lake.damage import whole_table
from grifo.lake.delta import ConflictError
from grifo.lake.lakehouse import Lakehouse
from grifo.read.cleaning import cleaned
from grifo.read.marks import marks_of
from grifo.stage.current_rows import current_rows, published_rows


class Keys(Struct, frozen=True):
    """Where referenced keys are looked up. Nothing is written there.

    A replay also accepts the keys that were current `also_at` a batch's publication, so that a key deleted since
    rejects no old row. Its `own_files` stand in for the table that it is rebuilding.
    """

    bronze: Lakehouse
    entities: Sequence[Entity]
    also_at: datetime | None = None
    own_files: Sequence[Path] = ()


def orphan_conditions(
    connection: Connection, keys: Keys, entity: Entity, manifest: Manifest, rows: str
) -> dict[str, str]:
    """For each check that some of `rows` break, the SQL that is true for those rows."""
    conditions, targets = {}, {other.id: other for other in (*keys.entities, entity)}
    # A plan also judges under the contract that last ran, whose target the YAML may no longer have.
    references = (found for found in references_of(entity) if found.entity_id in targets)
    for number, reference in enumerate(found for found in references if found.link not in manifest.kept_references):
        orphans, value = f"orphans_{number}", cleaned(reference.column, identifier(reference.column.name))
        connection.execute(f"""
            create or replace temp table {orphans} as select distinct {value} as _value from {rows}
            where {value} is not null
        """)
        target = targets[reference.entity_id]
        _Lookup(connection, keys, orphans).strike_known(entity, manifest, rows, target=target, spelling=reference.key)
        if _has_rows(connection, orphans):
            conditions[reference.check] = f"{value} in (select _value from {orphans})"
    return conditions


def comparable(value: str, *types: str) -> str:
    """Values of unlike types are compared as text, since a cast could fail, or make 007 equal to 7."""
    return value if len(set(types)) == 1 or all(map(is_number, types)) else f"{value}::varchar"


def _has_rows(connection: Connection, table: str) -> bool:
    return bool(connection.execute(f"from {table} limit 1").fetchall())


class _Lookup(Struct, frozen=True):
    """Deletes from the temp table `orphans` each value that turns out to be a key."""

    connection: Connection
    keys: Keys
    orphans: str

    def strike_known(self, entity: Entity, manifest: Manifest, rows: str, *, target: Entity, spelling: str) -> None:
        name = target.bronze_name(spelling)
        key, is_own = target.column(name) or Column(name), target.id == entity.id
        if is_own:
            # A snapshot replaces the whole table, so a reference to its own entity must be met within the batch.
            is_whole = entity.load.mode == "snapshot"
            own = parquet(*self.keys.own_files) if self.keys.own_files and not is_whole else rows
            self._strike(f"select {cleaned(key, identifier(name))} as _key from {own} where _violations is null")
            if is_whole or self.keys.own_files:
                return
        is_correction = is_own and entity.load.on_change != "add"
        for moment in dict.fromkeys([None, self.keys.also_at]):
            if _has_rows(self.connection, self.orphans):
                current = self._current(target, moment, key=key, corrected_by=manifest if is_correction else None)
                self._strike(f"select {identifier(name)} as _key from ({current})")
        if _has_rows(self.connection, self.orphans):
            self._strike_erased(target, name)

    def _strike_erased(self, target: Entity, name: str) -> None:
        """The source keeps an erased person's payments, and they are no orphans."""
        journal = Journal.of(self.keys.bronze, as_stored(self.keys.bronze, target))
        if journal.state.erasures:
            marks = marks_of(self.keys.bronze, target, journal, "")
            own = [mark for mark in marks.marks if tuple(map(marks.name_now, mark.columns)) == (name,)]
            self.connection.execute(f"delete from {self.orphans} where {marks.matches(['_value::varchar'], own)}")

    def _strike(self, select: str) -> None:
        [(_, key_type, *_)] = self.connection.execute(f"describe {select}").fetchall()
        types = self._value_type, _kind(key_type)
        self.connection.execute(f"""
            delete from {self.orphans}
            where {comparable("_value", *types)} in (select {comparable("_key", *types)} from ({select}))
        """)

    @property
    def _value_type(self) -> str:
        return _kind(str(self.connection.table(self.orphans).types[0]))

    def _current(
        self,
        entity: Entity,
        moment: datetime | None,
        *,
        key: Column | None = None,
        corrected_by: Manifest | None = None,
    ) -> str:
        entity = as_stored(self.keys.bronze, entity)
        state = _as_of(self._whole_state(entity), moment)
        corrected = {file.source_key for file in corrected_by.files} if corrected_by else set()
        counted = (found for found in published_files(state) if found.status in ("current", "fallback", "deletions"))
        files = [found for found in counted if found.batch.known_as(found.file) not in corrected]
        parents, is_asked = "", "true"
        if entity.parent_entity:
            parent_rows = self._current(entity.parent_entity, moment)
            parents = f"select concat_ws(':', _batch_id, _raw_file, _row_number) from ({parent_rows})"
        if key and key.name in entity.primary_key and (stored := state.columns.get(key.name)):
            # Only the keys that the batch asks for need ranking, however large the table is.
            types = self._value_type, "string" if key.clean else stored.type
            asked = f"select {comparable('_value', *types)} from {self.orphans}"
            is_asked = f"{comparable(identifier(key.name), *types)} in ({asked})"
        published = published_rows(self.connection, self.keys.bronze, entity, files, parents, is_asked)
        return f"{published} {current_rows(entity, state)}"

    def _whole_state(self, entity: Entity) -> State:
        """A table that has lost rows must not make orphans of the rows that reference them."""
        place = self.keys.bronze, entity.bronze_schema, entity.bronze_table
        state, table = Journal(*place).state, whole_table(*place)
        if (table.rows if table else 0) < sum(batch.landing.counts.rows for batch in state.with_status("published")):
            now = Journal(*place).state
            if now.intents or now.fence != state.fence:
                raise ConflictError
            message = f"The Bronze table that it references lacks published rows. Run `grifo replay {entity.id}`."
            raise GrifoError(message, code="needs_replay")
        return state


def _kind(engine_type: str) -> str:
    """Grifo's name for a type of DuckDB."""
    names = {"VARCHAR": "string", "BIGINT": "integer", "DOUBLE": "float", "TIMESTAMP WITH TIME ZONE": "timestamp"}
    return names.get(engine_type, engine_type.lower())


def _as_of(state: State, moment: datetime | None) -> State:
    """As if no batch had first been published after `moment`."""
    batches = {
        batch.id: structs.replace(batch, status="approved")
        for batch in state.with_status("published")
        if moment and (since := batch.first_published_at or batch.published_at) and since > moment
    }
    return structs.replace(state, batches=state.batches | batches)
