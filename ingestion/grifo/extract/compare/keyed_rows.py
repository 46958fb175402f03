"""Rows of a source, of Bronze and of unpublished batches, each reduced to its key and a hash of its values."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct, structs

from grifo.config.entity import Column, Entity
from grifo.config.row_rules import compile_rule
from grifo.core.cursors import parse_cursor
from grifo.core.engine import Connection
from grifo.core.errors import GrifoError
from grifo.core.sql import identifier
from grifo.core.types import decimal_size
from grifo.extract.extraction import Extraction
from grifo.extract.overlap import cursor_position, position_of
from grifo.journal.deliveries import published_files
from grifo.journal.records import LandedColumn
from grifo.lake.delta import empty_select
from grifo.read.batch import read_batch
from grifo.read.cleaning import cleaned
from grifo.read.parsed import BLANKED
from grifo.read.rows import LocalFile
from grifo.stage.current_rows import published_rows

_PLACE = {"_file_index": "integer", "_row_number": "integer", "_rescued": "string"}


class Answer(Struct, frozen=True):
    """What a source gave, typed as it would land. `types` are those of its key and of the columns that are compared.

    `sql` selects `_key`, `_content`, `_cursor`, `_file_index` and `_row_number`. A row `_is_flagged` as deleted by
    `deletes`, and `_is_early` if it lies before `start`. One that `_is_anonymised` has lost values.
    `columns` are empty unless every row has them all.
    """

    sql: str
    types: dict[str, str]
    columns: tuple[LandedColumn, ...]


def read_answer(connection: Connection, extraction: Extraction, files: Sequence[LocalFile]) -> Answer:
    """`files` are screened already."""
    entity, known = extraction.entity, extraction.journal.state.columns
    types = dict.fromkeys(entity.primary_key, "string") | {name: column.type for name, column in known.items()}
    rows, fixed, cursor, is_flagged = empty_select(types | _PLACE), tuple[LandedColumn, ...](), "null", "false"
    blanked = "null"
    if files:
        scratch = Path(tempfile.mkdtemp(dir=extraction.scratch))
        read = read_batch(connection, entity, files, known, scratch, is_read_once=False)
        present = {
            column.name: column for column in read.columns if column.is_present and column.source_name != BLANKED
        }
        blanked = next((identifier(one.name) for one in read.columns if one.source_name == BLANKED), blanked)
        if missing := [name for name in entity.primary_key if name not in present]:
            raise GrifoError(f"The source has no column '{missing[0]}'. Correct 'primary_key'.", code="missing_key")
        # A key that cannot be read must not pass for one that is gone.
        if read.rejects().count:
            message = "Some of the source's records could not be parsed, so nothing was compared. Fix the source."
            raise GrifoError(message, code="unparsed_scan")
        # A column that a table has dropped changes no row. A key that JSON leaves out is null.
        types = {} if read.has_fixed_columns else types
        types |= {name: column.type for name, column in present.items()}
        rows, fixed = with_columns(read.sql, types), tuple(present.values()) if read.has_fixed_columns else ()
        if (window := extraction.window) and window.column in present:
            cursor, _ = cursor_position(connection, window, rows, present[window.column].type)
        if when := entity.load.deletes and entity.load.deletes.when:
            is_flagged = f"coalesce(try({compile_rule(when, extraction.started_at).sql}), false)"
    start = parse_cursor(entity.load.start, entity.timezone) if entity.load.start else None
    is_early = "false" if start is None else f"coalesce({cursor} < {position_of(start)}, false)"
    sql = f"""
        select {key_sql(entity)} as _key, {content_sql(entity, types)} as _content, _file_index, _row_number,
            ({cursor})::decimal(38, 0) as _cursor, {is_flagged} as _is_flagged, {is_early} as _is_early,
            {blanked} is not null as _is_anonymised
        from ({rows})
    """
    return Answer(sql, types, fixed)


def bronze_rows(connection: Connection, extraction: Extraction, types: Mapping[str, str]) -> str:
    """A `with` clause whose `published` has these columns of the rows that count, as Bronze holds them."""
    entity = extraction.entity
    counted = ("current", "fallback", *(["deletions"] if entity.has_deletions else []))
    files = [file for file in published_files(extraction.journal.state) if file.status in counted]
    aliases = {column.name: column.source_names for column in entity.columns}
    columns = (Column(name, kind, aliases.get(name, ())) for name, kind in {**types, "_rescued": "string"}.items())
    return published_rows(connection, extraction.bronze, structs.replace(entity, columns=tuple(columns)), files, "")


def key_sql(entity: Entity) -> str:
    """One value for a key of any width. It is cleaned as in Silver, where two spellings may be one key."""
    parts = [cleaned(entity.column(name) or Column(name), identifier(name)) for name in entity.primary_key]
    fields = ", ".join(f"part_{number} := {part}" for number, part in enumerate(parts))
    return parts[0] if len(parts) == 1 else f"struct_pack({fields})"


def content_sql(entity: Entity, types: Mapping[str, str]) -> str:
    # DuckDB gives a wide decimal of 0 and of -1 the same hash.
    cells = (
        identifier(name) + "::varchar" * bool(decimal_size(kind))
        for name, kind in types.items()
        if name not in entity.primary_key
    )
    return f"hash({', '.join([*cells, '_rescued'])})"


def with_columns(rows: str, types: Mapping[str, str]) -> str:
    return f"from ({rows}) union all by name {empty_select(types)}"


def same_key(one: str, other: str) -> str:
    return f"{one}._key is not distinct from {other}._key"
