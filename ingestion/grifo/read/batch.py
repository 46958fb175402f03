"""Reads a batch: unites its files by name, then gives each column its Bronze name and type."""

import re
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path

import duckdb
import pyarrow as pa
from msgspec import structs

from grifo.config.entity import Entity
from grifo.config.file_format import FORMATS
from grifo.core.engine import ROW_GROUP_BYTES, ROW_GROUP_ROWS, Connection
from grifo.core.errors import GrifoError
from grifo.core.names import snake_case
from grifo.core.scratch import scratch_file
from grifo.core.sql import identifier, literal
from grifo.core.types import common_type, duckdb_type, is_number, is_time
from grifo.core.wording import counted
from grifo.journal.records import Finding, LandedColumn
from grifo.read.bad_lines import BROKEN_QUOTE
from grifo.read.casts import cast, is_storable
from grifo.read.conventions import Conventions, Subject, find_conventions
from grifo.read.decoding import not_utf8
from grifo.read.grid import REORDERED_HEADER
from grifo.read.limits import check_columns, record_too_long
from grifo.read.naming import bronze_names
from grifo.read.nested import with_nested_columns
from grifo.read.numbers import UNSETTLED, NumberStyle
from grifo.read.parquet import DAMAGED
from grifo.read.part import BatchFile, Field, Part, Reading, all_rejects, unreadable
from grifo.read.partitions import with_folder_columns
from grifo.read.rows import UNSTORABLE, LocalFile, Rejects, Rows

# Past this many selects, one union would plan slowly and keep every file's buffers at once.
MAX_UNITED = 8
# From this size on, using every core saves more than the detour through Arrow costs.
LARGE_BYTES = 16 * 2**20
VECTOR_ROWS = 2048


@dataclass(frozen=True)
class _Column:
    """`fields` are by the index of their part. `cell` is the column's name in the united select."""

    landed: LandedColumn
    fields: dict[int, Field]
    cell: str

    @property
    def needs_cast(self) -> bool:
        is_typed = all(field.value and field.own_type == self.landed.type for field in self.fields.values())
        return not is_typed and self.landed.type != "string"

    @property
    def is_typed_by_hand(self) -> bool:
        return all(field.is_typed_by_hand for field in self.fields.values())

    def read_from(self, part: int) -> str:
        field = self.fields.get(part)
        if field is None:
            return f"null::{'varchar' if self.needs_cast else duckdb_type(self.landed.type)}"
        if self.landed.type == "json" and field.json:
            return field.json
        return field.text if self.needs_cast or self.landed.type == "string" else str(field.value)


def read_batch(
    connection: Connection,
    entity: Entity,
    files: Sequence[LocalFile],
    known: Mapping[str, LandedColumn],
    scratch: Path,
    *,
    is_read_once: bool = True,
) -> Rows:
    """`known` are the Bronze table's columns so far. `scratch` must last until the rejects have been asked for."""
    text_bytes = sum(file.path.stat().st_size for file in files if format_of(entity, file) != "parquet")
    is_large = is_read_once and text_bytes >= LARGE_BYTES
    reader = connection.cursor() if is_large else connection
    try:
        parts = _parts(reader, entity, files, known, scratch)
        columns = _columns(entity, parts, known)
        check_columns(len(columns), _place(files))
        sql = _united(reader, parts, columns, scratch)
        subjects = [subject for column in columns if (subject := _subject(column, entity))]
        conventions = find_conventions(reader, sql, subjects, any(part.suggests_decimal_comma for part in parts))
        sql = _typed(_relayed(reader, sql, connection) if is_large else sql, columns, entity, conventions)
    except duckdb.Error as error:
        raise explain_failure(error, entity, files) or error from None
    notes = [structs.replace(note, place=_place(files)) for note in (*conventions.notes, *_unstorable_notes(columns))]
    derived = frozenset(field.bronze_name for part in parts for field in part.fields if field.bronze_name)
    in_headers = [column for column in columns if column.landed.name not in derived]
    return Rows(
        sql=sql,
        columns=tuple(
            structs.replace(landed, convention=conventions.proven.get(landed.name, landed.convention))
            for landed in (column.landed for column in columns)
        ),
        has_fixed_columns=all(part.has_fixed_columns for part in parts),
        rejects=partial(_rejects, parts),
        notes=(*notes, *(note for part in parts for note in part.notes)),
        headers=tuple(tuple(c.landed.name for c in in_headers if at in c.fields) for at in range(len(parts))),
        derived=derived,
    )


def explain_failure(error: duckdb.Error, entity: Entity, files: Sequence[LocalFile]) -> GrifoError | None:
    """What a user can do about an error from running a batch's select, or None if the data is not at fault."""
    text, place = str(error).partition("\n")[0], _place(files)
    if isinstance(error, duckdb.OutOfMemoryException) or re.search("No space left|Could not write", text):
        return None
    if "format specifier" in text:
        return unreadable("A column's `formats` has a directive that strptime lacks. Mend it.", entity.id, error)
    if re.search("Maximum line size|maximum_object_size", str(error)):
        return record_too_long(place)
    if REORDERED_HEADER in text:
        return unreadable(REORDERED_HEADER, place)
    if "CSV" in text:
        return not_utf8(place, error) if "Invalid unicode" in str(error) else unreadable(BROKEN_QUOTE, place, error)
    is_parquet = any(format_of(entity, file) == "parquet" for file in files)
    if is_parquet and re.search("(?i)parquet|TProtocol|thrift|decompress|snappy|zstd|Out of buffer|page", text):
        return unreadable(DAMAGED, place, error)
    return None


def format_of(entity: Entity, file: LocalFile) -> str:
    ending = Path(file.origin.lower().removesuffix(".gz")).suffix
    if kind := entity.format.type or next((name for name, known in FORMATS.items() if ending in known.endings), None):
        return kind
    message = f"The file's ending does not tell its format. Set format.type to one of {', '.join(FORMATS)}."
    raise unreadable(message, file.origin)


def _relayed(source: Connection, sql: str, target: Connection) -> str:
    """Rows are parsed and numbered in order, on one core. After a pass through Arrow, all cores cast and check."""
    vectors = source.sql(sql).to_arrow_reader(VECTOR_ROWS)

    def next_group() -> pa.RecordBatch | None:
        group, rows, size = [], 0, 0
        # A group cannot spill to disk, and must leave room for the lineage that is added to it.
        while rows < ROW_GROUP_ROWS and size < ROW_GROUP_BYTES // 2 and (vector := next(vectors, None)) is not None:
            group.append(vector)
            rows, size = rows + len(vector), size + vector.get_total_buffer_size()
        return pa.concat_batches(group) if group else None

    name = f"stream_{uuid.uuid4().hex}"
    # Given the reader itself, DuckDB would put a scanner in between that reads ahead without a bound.
    target.register(
        name, pa.RecordBatchReader.from_batches(vectors.schema, iter(next_group, None)).__arrow_c_stream__()
    )
    return f"from {name}"


def _rejects(parts: list[Part], rows: int | None = None) -> Rejects:
    lines = [part.lines for part in parts if part.lines is not None]
    is_every_line_a_row = len(lines) == len(parts) and rows == sum(lines)
    return Rejects() if is_every_line_a_row else all_rejects([part.rejects() for part in parts])


def _place(files: Sequence[LocalFile]) -> str:
    return files[0].origin + (f" or one of the {len(files) - 1:,} files after it" if len(files) > 1 else "")


def _parts(
    connection: Connection, entity: Entity, files: Sequence[LocalFile], known: Mapping[str, LandedColumn], scratch: Path
) -> list[Part]:
    spellings = [name for column in entity.columns for name in (column.name, *column.source_names)]
    expected = {snake_case(name) for name in [*spellings, *(column.source_name or "" for column in known.values())]}
    reading = Reading(connection, entity, expected - {""}, scratch)
    together: dict[str, list[BatchFile]] = {}
    alone = []
    for index, local in enumerate(files):
        file = BatchFile(local.path, local.origin, index, format_of(entity, local))
        module, _, takes_many = FORMATS[file.format]
        if takes_many:
            together.setdefault(module, []).append(file)
        else:
            alone.append((module, [file]))
    parts = []
    for module, group in (*alone, *together.items()):
        part = import_module(module).read(reading, *group)
        parts.append(with_nested_columns(with_folder_columns(part, entity, group), reading, known))
    return parts


def _columns(entity: Entity, parts: list[Part], known: Mapping[str, LandedColumn]) -> list[_Column]:
    spellings = {name: column.source_name for name, column in known.items()}
    found: dict[str, dict[int, Field]] = {}
    for index, part in enumerate(parts):
        names = bronze_names(part.fields, entity, spellings)
        for name, field in zip(names, part.fields, strict=True):
            found.setdefault(name, {})[index] = field
            spellings[name] = field.name
    declared = {column.name: column.type for column in entity.columns}
    columns = []
    for position, name in enumerate({**found, **declared}):
        fields = found.get(name, {})
        telling = [field for field in fields.values() if field.source_type] or fields.values()
        own_type = common_type({field.own_type for field in telling})
        source_types = {field.source_type for field in telling}
        landed = LandedColumn(
            name=name,
            type=declared.get(name) or (name in known and known[name].type) or own_type,
            source_name=spellings[name] if fields else None,
            source_type=own_type if len(source_types) > 1 else next(iter(source_types), None),
            is_present=bool(fields),
            convention=known[name].convention if name in known else None,
        )
        columns.append(_Column(landed, fields, f"_cell_{position}"))
    return columns


def _united(connection: Connection, parts: list[Part], columns: list[_Column], scratch: Path) -> str:
    selects = []
    for index, part in enumerate(parts):
        cells = "".join(f"{column.read_from(index)} as {column.cell}, " for column in columns)
        numbers = "_file_index::int as _file_index, _row_number::bigint as _row_number"
        selects.append(f"select {cells}{numbers} from ({part.sql})")
    if len(parts) <= MAX_UNITED:
        return " union all ".join(selects)
    table = f"united_{scratch_file(scratch).name}"
    connection.execute(f"create temp table {table} as {selects[0]}")
    for select in selects[1:]:
        connection.execute(f"insert into {table} {select}")
    return f"from {table}"


def _subject(column: _Column, entity: Entity) -> Subject | None:
    """None for a column whose values need no look: it takes no cast, or the YAML says how it is spelled."""
    data_type, declared = column.landed.type, entity.column(column.landed.name)
    if is_time(data_type):
        is_open = not (declared and declared.formats)
    else:
        is_open = not entity.format.decimal if is_number(data_type) else data_type == "boolean"
    if not (column.needs_cast and is_open):
        return None
    follows_locale = bool(declared and declared.type and column.is_typed_by_hand)
    return Subject(column.landed.name, column.cell, data_type, follows_locale, column.landed.convention)


def _unstorable_notes(columns: list[_Column]) -> Iterator[Finding]:
    for column in columns:
        if column.needs_cast and (count := sum(field.unstorable for field in column.fields.values())):
            message = (
                f"{counted(count, 'value')} went to _rescued: NaN, infinity, a year outside 1 to 9999, or a local "
                "time that the clocks skipped. To keep them in the column, declare it as a string."
            )
            yield Finding("contract_violation", UNSTORABLE, message, column=column.landed.name, affected_rows=count)


def _typed(sql: str, columns: list[_Column], entity: Entity, conventions: Conventions) -> str:
    values, kept, misfits = [], [], {}
    for column in columns:
        name, value = column.landed.name, column.cell
        if name in conventions.plain and (column.landed.type != "timestamp" or entity.timezone == "UTC"):
            value = f"{column.cell}::{duckdb_type(column.landed.type)}"
        elif column.needs_cast:
            declared = entity.column(name)
            style = conventions.styles.get(
                name, NumberStyle(entity.format.decimal) if entity.format.decimal else UNSETTLED
            )
            value = cast(
                column.cell,
                column.landed.type,
                entity.timezone,
                style=style if column.is_typed_by_hand else None,
                spellings=conventions.spellings.get(name, declared.formats if declared else ()),
            )
            is_blank = f"regexp_full_match({column.cell}, '[\\s\\x{{a0}}]*')"
            misfits[name] = f"case when {identifier(name)} is null then if({is_blank}, null, {column.cell}) end"
        values.append(f"{value} as {identifier(name)}, ")
        # An offset or a zone can carry a time past the calendar's end.
        if name in misfits and column.landed.type == "timestamp":
            time = identifier(name)
            kept.append(f"case when {is_storable(time, 'timestamp')} then {time} end as {time}")

    rescued = "null"
    if misfits:
        pairs = ", ".join(f"{literal(name)}, {text}" for name, text in misfits.items())
        # Merging into an empty object leaves out the keys whose values are null.
        rescued = f"""case when coalesce({", ".join(misfits.values())}) is not null
            then json_merge_patch('{{}}', json_object({pairs})) end"""
    names = "".join(f"{identifier(column.landed.name)}, " for column in columns)
    typed = f"select {''.join(values)}* from ({sql})"
    if kept:
        typed = f"select * replace ({', '.join(kept)}) from ({typed})"
    return f"select {names}_file_index, _row_number, ({rescued})::varchar as _rescued from ({typed})"
