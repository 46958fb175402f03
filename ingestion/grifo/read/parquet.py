"""Parquet, whose columns keep their own types."""

from pathlib import Path

import duckdb

from grifo.config.entity import Entity
from grifo.core.engine import Connection
from grifo.core.sql import literal
from grifo.core.types import MAX_DECIMAL_DIGITS
from grifo.read.dates import in_zone
from grifo.read.grid import without_null_values
from grifo.read.limits import check_columns, past_limit
from grifo.read.part import Field, Part, unreadable
from grifo.read.plain import literal_path
from grifo.read.rows import LocalFile

DAMAGED = "The file is not Parquet, or is damaged or cut short. Have it sent again, or set format.type."

_INTEGERS = ("tinyint", "smallint", "integer", "bigint", "utinyint", "usmallint", "uinteger")
_OWN_TYPES = {"double": "float", "boolean": "boolean", "date": "date", "blob": "binary"}
_NESTED = ("list", "array", "struct", "map", "union", "variant")


def read_parquet(connection: Connection, entity: Entity, file: LocalFile, index: int, scratch: Path) -> Part:
    path = literal(literal_path(file.path, scratch))
    scan = f"read_parquet({path}, hive_partitioning = false)"
    try:
        types = connection.sql(f"from {scan}").types
        check_columns(len(types), file.origin)
        names = _names(connection, path, file.origin)
        cells = ", ".join(f"c{position}" for position in range(len(types)))
        counts = ", ".join(f"count(c{position})" for position in range(len(types)))
        [values] = connection.execute(f"select {counts} from {scan} as source({cells})").fetchall()
    except (duckdb.InvalidInputException, duckdb.IOException, duckdb.NotImplementedException) as error:
        raise unreadable(DAMAGED, file.origin, error) from error

    fields = []
    for position, (name, data_type) in enumerate(zip(names, types, strict=True)):
        own_type, text, value = _reading(f"c{position}", data_type, entity)
        source_type = own_type if values[position] else None
        fields.append(Field(name, text, own_type, source_type, value, is_typed_by_hand=own_type == "string"))
    is_hidden = any(name.lower() == "file_row_number" for name in names)
    number = "row_number() over ()" if is_hidden else "file_row_number + 1"
    sql = f"select {cells}, {index} as _file_index, {number} as _row_number from {scan} as source({cells})"
    return Part(sql, tuple(fields))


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


def _reading(cell: str, data_type: duckdb.sqltypes.DuckDBPyType, entity: Entity) -> tuple[str, str, str | None]:
    """A column's Grifo type, its text, and its value where that needs no check."""
    kind, text = data_type.id, f"{cell}::varchar"
    if kind in _INTEGERS:
        return "integer", text, f"{cell}::bigint"
    if kind in _OWN_TYPES:
        return _OWN_TYPES[kind], text, cell
    if kind in ("ubigint", "hugeint", "uhugeint"):
        return "integer", text, None
    if kind == "float":
        return "float", text, f"{text}::double"
    if kind == "decimal":
        return str(data_type).lower(), text, cell
    if kind.startswith("timestamp"):
        # A cast from nanoseconds would round.
        nanoseconds = f"epoch_ns({cell})"
        cut = f"make_timestamp({nanoseconds} // 1000 - ({nanoseconds} % 1000 < 0)::int)"
        timestamp = cut if "ns" in kind else f"{cell}::timestamp"
        if "zone" in kind or "tz" in kind:
            return "timestamp", text, in_zone(cut, "UTC") if "ns" in kind else cell
        local = in_zone(timestamp, entity.timezone)
        return "timestamp", text, f"case when isfinite({cell}) then {local} else {text}::timestamptz end"
    if str(data_type) == "JSON":
        return "json", text, text
    if kind in _NESTED:
        return "json", f"to_json({cell})::varchar", f"to_json({cell})::varchar"
    return "string", without_null_values(text, entity), None
