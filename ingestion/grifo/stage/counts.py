"""Exact counts over a batch's typed rows."""

from collections.abc import Sequence
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from msgspec import Struct

from grifo.core.engine import Connection, fetch_rows
from grifo.core.sql import identifier, parquet

# Arrow counts a column of up to this many rows and bytes. Past that only DuckDB can spill to disk.
_ARROW_ROWS = 500_000
_ARROW_BYTES = 16 * 10**6
_BITMAP_BITS = 2**27
_ZERO = pa.scalar(0.0)


class Tally(Struct, frozen=True):
    """`broken` counts rows by check name. The other mappings are by column name."""

    filled: dict[str, int]
    distinct: dict[str, int]
    rescued: dict[str, int]
    invalid: dict[str, int]
    broken: dict[str, int]
    invalid_rows: int
    duplicate_keys: int


def count_distinct(connection: Connection, file: Path, names: Sequence[str]) -> dict[str, int]:
    """Arrow reads the file's metadata once. DuckDB reads it for every query, which is slow for a wide file."""
    # Repeated text stays in its dictionary, or it could take far more memory than its size in the file suggests.
    with pq.ParquetFile(file, read_dictionary=names, pre_buffer=False) as stored:
        groups = [stored.metadata.row_group(at) for at in range(stored.num_row_groups)]
        places = {name: at for at, name in enumerate(stored.schema.names)}

        def count(name: str) -> int:
            size = sum(group.column(places[name]).total_uncompressed_size for group in groups)
            if stored.metadata.num_rows <= _ARROW_ROWS and size <= _ARROW_BYTES:
                values = stored.reader.read_column(places[name])
                # Arrow tells -0.0 from 0.0, and SQL does not. Adding zero takes the sign away.
                distinct = pc.unique(pc.add(values, _ZERO) if pa.types.is_float64(values.type) else values)
                return int(len(distinct) - distinct.null_count)
            statistics = [group.column(places[name]).statistics for group in groups]
            sql = f"select {_distinct_sql(name, stored.schema_arrow.field(name).type, statistics)} from {parquet(file)}"
            return int(connection.execute(sql).fetchall()[0][0])

        return {name: count(name) for name in names}


def _distinct_sql(name: str, data_type: pa.DataType, statistics: Sequence[pq.Statistics | None]) -> str:
    """Integers that lie close together, as ids do, are marked in a bitmap, which is far quicker than a hash table."""
    if pa.types.is_integer(data_type) and all(one and one.has_min_max for one in statistics):
        low, high = min(one.min for one in statistics if one), max(one.max for one in statistics if one)
        if high - low < _BITMAP_BITS:
            return f"bit_count(bitstring_agg({identifier(name)}, ({low})::bigint, ({high})::bigint))"
    return f"count(distinct {identifier(name)})"


def count_duplicate_keys(connection: Connection, rows: str, key: Sequence[str]) -> int:
    """Rows beyond the first of their key."""
    columns = ", ".join(map(identifier, key))
    has_key = " or ".join(f"{identifier(name)} is not null" for name in key)
    keys = f"select count(*) as copies from {rows} where {has_key} group by {columns}"
    return int(fetch_rows(connection, f"select coalesce(sum(copies - 1), 0) as extra from ({keys})")[0]["extra"])


def count_items(connection: Connection, rows: str, column: str, items: str) -> dict[str, int]:
    """How many rows have each item of the list `items`, among those where `column` is filled."""
    unnested = f"select unnest({items}) as item from {rows} where {column} is not null"
    return dict(connection.execute(f"select item, count(*) from ({unnested}) group by item").fetchall())


def tally(
    connection: Connection, rows: str, filled: dict[str, int], distinct: dict[str, int], key: Sequence[str]
) -> Tally:
    rescued: dict[str, int] = {}
    broken: dict[str, int] = {}
    invalid: dict[str, int] = {}
    if filled["_rescued"]:
        rescued = count_items(connection, rows, "_rescued", "json_keys(_rescued)")
    if filled["_violations"]:
        broken = count_items(connection, rows, "_violations", "string_split(_violations, ',')")
        columns = r"list_distinct(regexp_extract_all(_violations, '([^,.]+)\.', 1))"
        invalid = count_items(connection, rows, "_violations", columns)
    if len(key) == 1:
        duplicate_keys = filled[key[0]] - distinct[key[0]]
    else:
        duplicate_keys = count_duplicate_keys(connection, rows, key) if key else 0
    return Tally(filled, distinct, rescued, rescued | invalid, broken, filled["_violations"], duplicate_keys)


def row_hash(names: Sequence[str]) -> str:
    return f"hash({', '.join(map(identifier, [*sorted(names), '_rescued']))})"


def fingerprint(hash_sum: int) -> str:
    """From the sum of each `row_hash`. It is equal for the same rows in any order, however the file was saved."""
    return f"{_hash_name()}{hash_sum:X}"


def is_comparable(fingerprint: str) -> bool:
    return fingerprint.startswith(_hash_name())


def _hash_name() -> str:
    """DuckDB's hash is many times quicker than a standard one, and may change with any release."""
    return f"duckdb {duckdb.__version__}:"
