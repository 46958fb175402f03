"""What a load asks a database about its other tables."""

from collections.abc import Iterator, Sequence

from grifo.config.entity import Entity
from grifo.config.references import Reference, references_of
from grifo.core.errors import GrifoError
from grifo.core.scratch import scratch_file
from grifo.extract.databases.database import Database, Table, name_parts
from grifo.extract.extraction import Extraction
from grifo.extract.ranges import connected
from grifo.journal.entries import Listed


def kept_references(extraction: Extraction, conditions: Sequence[str]) -> tuple[str, ...]:
    """The references within the database that it keeps itself, in the rows that meet one of `conditions`.

    A row that they point to may be newer than its own entity's last load, so Bronze cannot be asked.
    """
    targets = {other.id: other for other in extraction.entities if _address(other) == _address(extraction.entity)}
    references = [reference for reference in references_of(extraction.entity) if reference.entity_id in targets]
    if not references:
        return ()
    with connected(extraction) as database:
        kept = (one for one in references if _is_kept(database, extraction, one, targets[one.entity_id], conditions))
        return tuple(reference.link for reference in kept)


def _is_kept(
    database: Database, extraction: Extraction, reference: Reference, target: Entity, conditions: Sequence[str]
) -> bool:
    entity, window = extraction.entity, None if extraction.comparison else extraction.window
    try:
        own, other = (database.select(table=one.table, query=one.query) for one in (entity, target))
        column = database.column(own, entity, reference.column.name)
        key = database.column(other, target, target.bronze_name(reference.key))
        orphans = (database.orphans(own, column, of=other, key=key, where=where) for where in conditions)
        return not any(database.save(scratch_file(extraction.scratch), query=one, window=window) for one in orphans)
    except GrifoError as error:
        # The database cannot compare the two columns, so Bronze is asked after all.
        if error.transient:
            raise
        return False


def listed_tables(extraction: Extraction) -> Iterator[Listed]:
    """The first table of a YAML file looks out for new ones in the schemas that the file reads."""
    entity, last = extraction.entity, extraction.journal.state.listed
    spellings = {one.id: one.table for one in extraction.entities if one.table and one.source == entity.source}
    is_repeated = extraction.comparison and entity.load.cursor
    if next(iter(spellings), None) != entity.id or not entity.checks.schema_capture.enabled or is_repeated:
        return
    with connected(extraction) as database:
        tables = database.tables(with_keys=False)
    read = [one.table for one in extraction.entities if one.table and _address(one) == _address(entity)]
    schemas = {table.schema for table in tables if is_among(table, list(spellings.values()))}
    earlier = set(last.earlier if last else (table.spelling for table in tables))
    new = [t.spelling for t in tables if t.schema in schemas and t.spelling not in earlier and not is_among(t, read)]
    if not last or set(new) != set(last.new):
        yield Listed(run_id=extraction.run_id, earlier=tuple(sorted(earlier)), new=tuple(sorted(new)))


def is_among(table: Table, spellings: Sequence[str]) -> bool:
    """A `table:` may leave out the schema, or name a database before it."""
    own = [part for part in (table.schema, table.name) if part]
    return any(parts[-len(own) :] == own[-len(parts) :] for parts in map(name_parts, spellings))


def _address(entity: Entity) -> str | None:
    return None if entity.parent else entity.source.connection.url or entity.source.connection.odbc
