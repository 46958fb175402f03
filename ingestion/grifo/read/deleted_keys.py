"""Reads the raw file of a scan for deletions, which Grifo wrote itself, with Bronze's names and types."""

from collections.abc import Mapping
from pathlib import Path

from grifo.config.entity import Entity
from grifo.core.engine import Connection
from grifo.core.sql import identifier, literal
from grifo.core.types import duckdb_type
from grifo.journal.records import LandedColumn
from grifo.read.rows import Rejects, Rows


def read_deleted_keys(connection: Connection, entity: Entity, file: Path, known: Mapping[str, LandedColumn]) -> Rows:
    """No column counts as present: these rows tell nothing of the source's schema, and no contract applies to them."""
    types = {name: column.type for name, column in known.items()} | {c.name: c.type for c in entity.columns if c.type}
    names = connection.read_parquet(str(file)).columns
    columns = tuple(LandedColumn(name, types.get(name) or "string", is_present=False) for name in names)
    cells = (f"try_cast({identifier(c.name)} as {duckdb_type(c.type)}) as {identifier(c.name)}" for c in columns)
    sql = f"""
        select {", ".join(cells)}, 0 as _file_index, file_row_number + 1 as _row_number, null::varchar as _rescued
        from read_parquet({literal(file)}, file_row_number = true, hive_partitioning = false)
    """
    return Rows(sql, columns, has_fixed_columns=True, rejects=lambda *_: Rejects(), rescuable=frozenset())
