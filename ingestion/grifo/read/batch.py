"""Reads a batch: unites its files by name, as one select of typed rows."""

import re
import uuid
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import duckdb
import pyarrow as pa
from msgspec import structs

from grifo.config.entity import Entity
from grifo.core.engine import Connection
from grifo.core.errors import GrifoError
from grifo.core.scratch import scratch_file
from grifo.core.streams import VECTOR_ROWS, stream
from grifo.journal.records import LandedColumn
from grifo.read.bad_lines import BROKEN_QUOTE
from grifo.read.columns import BatchColumn, batch_columns, rescuable, subject_of, typed_select, unstorable_notes
from grifo.read.conventions import find_conventions
from grifo.read.decoding import not_utf8
from grifo.read.formats import format_of, read_parts
from grifo.read.grid import REORDERED_HEADER
from grifo.read.limits import check_columns, record_too_long
from grifo.read.parquet import DAMAGED
from grifo.read.part import Part, all_rejects, unreadable
from grifo.read.rows import LocalFile, Rejects, Rows

# Past this many selects, one union would plan slowly and keep every file's buffers at once.
MAX_UNITED = 8
MAX_UNITED_PARQUET = 32
# From this size on, casting and checking declared columns on every core saves more than a detour through Arrow costs.
LARGE_BYTES = 16 * 2**20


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
    is_large = is_read_once and text_bytes >= LARGE_BYTES and bool(entity.columns)
    reader = connection.cursor() if is_large else connection
    try:
        parts = read_parts(reader, entity, files, known, scratch)
        columns = batch_columns(entity, parts, known)
        check_columns(len(columns), _place(files))
        sql = _united(reader, parts, columns, scratch, MAX_UNITED if text_bytes else MAX_UNITED_PARQUET)
        subjects = [subject for column in columns if (subject := subject_of(column, entity))]
        conventions = find_conventions(reader, sql, subjects, any(part.suggests_decimal_comma for part in parts))
        sql = typed_select(_relayed(reader, sql, connection) if is_large else sql, columns, entity, conventions)
    except duckdb.Error as error:
        raise explain_failure(error, entity, files) or error from None
    notes = [structs.replace(note, place=_place(files)) for note in (*conventions.notes, *unstorable_notes(columns))]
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
        set_aside=sum(part.set_aside for part in parts),
        rescuable=rescuable(columns, entity, conventions),
    )


def explain_failure(error: duckdb.Error, entity: Entity, files: Sequence[LocalFile]) -> GrifoError | None:
    """What a user can do about an error from running a batch's select, or None if the data is not at fault."""
    text, place = str(error).partition("\n")[0], _place(files)
    if isinstance(error, duckdb.OutOfMemoryException) or re.search("No space left|Could not write", text):
        return None
    if "format specifier" in text:
        return unreadable("A column's `formats` has a directive that strptime lacks. Fix it.", entity.id, error)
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


def _relayed(source: Connection, sql: str, target: Connection) -> str:
    """Rows are parsed and numbered in order, on one core. After a pass through Arrow, all cores cast and check."""
    name = f"stream_{uuid.uuid4().hex}"
    # Each core holds a group, and these are not written, so they can be small.
    groups = stream(source, sql, group_rows=4 * VECTOR_ROWS)
    # Given the reader itself, DuckDB would put a scanner in between that reads ahead without a bound.
    target.register(name, pa.RecordBatchReader.from_batches(*groups).__arrow_c_stream__())
    return f"from {name}"


def _rejects(parts: list[Part], rows: int | None = None) -> Rejects:
    lines = [part.lines for part in parts if part.lines is not None]
    is_every_line_a_row = len(lines) == len(parts) and rows == sum(lines)
    return Rejects() if is_every_line_a_row else all_rejects([part.rejects() for part in parts])


def _place(files: Sequence[LocalFile]) -> str:
    return files[0].origin + (f" or one of the {len(files) - 1:,} files after it" if len(files) > 1 else "")


def _united(connection: Connection, parts: list[Part], columns: list[BatchColumn], scratch: Path, most: int) -> str:
    selects = []
    for index, part in enumerate(parts):
        cells = "".join(f"{column.read_from(index)} as {column.cell}, " for column in columns)
        numbers = "_file_index::int as _file_index, _row_number::bigint as _row_number"
        selects.append(f"select {cells}{numbers} from ({part.sql})")
    if len(parts) <= most:
        return " union all ".join(selects)
    table = f"united_{scratch_file(scratch).name}"
    connection.execute(f"create temp table {table} as {selects[0]}")
    for select in selects[1:]:
        connection.execute(f"insert into {table} {select}")
    return f"from {table}"
