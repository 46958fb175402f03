"""Exact counts over a batch's typed rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import duckdb
import pyarrow.compute as pc

from grifo.core.engine import Connection, fetch_rows
from grifo.core.sql import identifier

# Up to this size Arrow counts in less time than DuckDB needs to set up. Past it only DuckDB can spill to disk.
_ARROW_CELLS = 500_000
_MOST_COUNTS = 8
# How many values the counts of one query may hold in memory between them.
_VALUES_PER_QUERY = 500_000


@dataclass(frozen=True)
class Tally:
    """`broken` counts rows by check name. The other mappings are by column name."""

    filled: dict[str, int]
    distinct: dict[str, int]
    rescued: dict[str, int]
    invalid: dict[str, int]
    broken: dict[str, int]
    invalid_rows: int
    duplicate_keys: int


def count_distinct(connection: Connection, rows: str, names: Sequence[str], row_count: int) -> dict[str, int]:
    if row_count * len(names) <= _ARROW_CELLS:
        table = connection.sql(f"from {rows}").to_arrow_table()
        return {name: pc.count_distinct(table[name]).as_py() for name in names}
    # Each count holds a hash table, and each query reads the metadata of every column: they go in small groups.
    step = min(_MOST_COUNTS, max(1, _VALUES_PER_QUERY // row_count))
    found: dict[str, int] = {}
    for start in range(0, len(names), step):
        group = names[start : start + step]
        counts = ", ".join(f"count(distinct {identifier(name)})" for name in group)
        found.update(zip(group, connection.execute(f"select {counts} from {rows}").fetchall()[0], strict=True))
    return found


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


def fingerprints(connection: Connection, rows: str, names: Sequence[str]) -> dict[str, str]:
    """By source key, a sum that is equal for the same rows in any order, however the file was saved."""
    columns = ", ".join(map(identifier, [*sorted(names), "_rescued"]))
    sql = f"select _source_key, '{_hash_name()}' || hex(sum(hash({columns}))) from {rows} group by _source_key"
    return dict(connection.execute(sql).fetchall())


def is_comparable(fingerprint: str) -> bool:
    return fingerprint.startswith(_hash_name())


def _hash_name() -> str:
    """DuckDB's hash is many times quicker than a standard one, and may change with any release."""
    return f"duckdb {duckdb.__version__}:"
