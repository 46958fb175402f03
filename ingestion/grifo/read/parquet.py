"""Parquet, whose columns keep their own types."""

from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from msgspec.structs import replace

from grifo.config.entity import Entity
from grifo.core.engine import Connection
from grifo.core.scratch import scratch_file
from grifo.core.sql import literal
from grifo.core.types import MAX_DECIMAL_DIGITS
from grifo.read.casts import is_storable
from grifo.read.dates import local_time
from grifo.read.decoding import literal_path
from grifo.read.limits import check_columns, past_limit
from grifo.read.part import BatchFile, Field, Part, Reading, unreadable, without_null_values
from grifo.read.rows import LocalFile

DAMAGED = "The file is not Parquet, or is damaged or cut short. Have it sent again, or set format.type."

_INTEGERS = ("tinyint", "smallint", "integer", "bigint", "utinyint", "usmallint", "uinteger")
_OWN_TYPES = {"double": "float", "boolean": "boolean", "date": "date", "blob": "binary"}
_NESTED = ("list", "array", "struct", "map", "union", "variant")


def read(reading: Reading, file: BatchFile) -> Part:
    try:
        return _part(reading, file, literal_path(file.path, reading.scratch))
    except duckdb.OutOfMemoryException:
        raise
    except duckdb.Error:
        return _part(reading, file, _rewritten(file, reading.scratch))


def _part(reading: Reading, file: BatchFile, path: Path) -> Part:
    connection = reading.connection
    scan = f"read_parquet({literal(path)}, hive_partitioning = false)"
    types = connection.sql(f"from {scan}").types
    check_columns(len(types), file.origin)
    names = _names(connection, literal(path), file.origin)
    cells = [f"c{position}" for position in range(len(types))]
    source = f"{scan} as source({', '.join(cells)})"
    fields = [_field(*column, reading.entity) for column in zip(names, cells, types, strict=True)]
    tallies = ", ".join(
        f"[count({cell}), count({cell}) filter ({is_storable(field.value or '', field.own_type) or 'true'})]"
        for cell, field in zip(cells, fields, strict=True)
    )
    [counts] = connection.execute(f"select {tallies} from {source}").fetchall()
    for position, (values, storable) in enumerate(counts):
        field = replace(fields[position], unstorable=values - storable)
        # Without its value, a column is cast from its text, which rescues what does not fit.
        field = replace(field, value=None) if field.unstorable else field
        fields[position] = field if values else replace(field, source_type=None)
    is_hidden = any(name.lower() == "file_row_number" for name in names)
    number = "row_number() over ()" if is_hidden else "file_row_number + 1"
    return Part(
        f"select {', '.join(cells)}, {file.index} as _file_index, {number} as _row_number from {source}", tuple(fields)
    )


def _rewritten(file: LocalFile, scratch: Path) -> Path:
    """The same rows in the common encodings. Arrow reads some rare ones that DuckDB does not."""
    target = scratch_file(scratch)
    with file.path.open("rb") as stream, target.open("wb") as out:
        try:
            source = pq.ParquetFile(stream, coerce_int96_timestamp_unit="us")
            with pq.ParquetWriter(out, source.schema_arrow) as writer:
                for batch in source.iter_batches():
                    writer.write_batch(batch)
        except (pa.ArrowException, OSError) as error:
            # Arrow reports a damaged page as an OSError with no number. One with a number is the disk's.
            if getattr(error, "errno", None):
                raise
            raise unreadable(DAMAGED, file.origin, error) from error
    return target


def _names(connection: Connection, path: str, origin: str) -> list[str]:
    """The file's own spellings: a select would rename those that differ only by case."""
    schema = connection.execute(f"select name, num_children, precision from parquet_schema({path})").fetchall()
    names, nested = [], 0
    for name, children, precision in schema[1:]:
        if (precision or 0) > MAX_DECIMAL_DIGITS:
            raise past_limit(
                f"A decimal column has more than {MAX_DECIMAL_DIGITS} digits", "Export it as text.", origin
            )
        if not nested:
            names.append(name)
        nested = max(nested - 1, 0) + (children or 0)
    return names


def _field(name: str, cell: str, data_type: duckdb.sqltypes.DuckDBPyType, entity: Entity) -> Field:
    own_type, text, value = _typed(cell, data_type, entity)
    # An unsigned integer needs a decimal to hold it, and is an integer all the same.
    source_type = "integer" if data_type.id == "ubigint" else own_type
    return Field(name, text, own_type, source_type, value, is_typed_by_hand=own_type == "string")


def _typed(cell: str, data_type: duckdb.sqltypes.DuckDBPyType, entity: Entity) -> tuple[str, str, str | None]:
    """A column's Grifo type, its text, and its value where that needs no check."""
    kind, text = data_type.id, f"{cell}::varchar"
    if kind in _INTEGERS:
        return "integer", text, f"{cell}::bigint"
    if kind in _OWN_TYPES:
        return _OWN_TYPES[kind], text, cell
    if kind == "ubigint":
        return "decimal(20,0)", text, f"{cell}::decimal(20,0)"
    if kind == "float":
        return "float", text, f"{text}::double"
    if kind == "decimal":
        return str(data_type).lower(), text, cell
    if kind == "timestamp with time zone":
        return "timestamp", text, cell
    if kind.startswith("timestamp"):
        # A cast from nanoseconds would round.
        nanoseconds = f"epoch_ns({cell})"
        cut = f"make_timestamp({nanoseconds} // 1000 - ({nanoseconds} % 1000 < 0)::int)"
        timestamp = cut if "ns" in kind else f"{cell}::timestamp"
        moment = local_time(timestamp, "UTC" if "tz" in kind or "zone" in kind else entity.timezone)
        return "timestamp", text, f"case when isfinite({cell}::timestamp) then {moment} end"
    if str(data_type) == "JSON":
        return "json", text, text
    if kind in _NESTED:
        return "json", f"to_json({cell})::varchar", f"to_json({cell})::varchar"
    return "string", without_null_values(text, entity), None
