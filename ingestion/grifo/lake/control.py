"""Collects control and catalog rows, and writes each table once."""

import threading
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import pyarrow as pa
from deltalake import CommitProperties, write_deltalake

from grifo.core import clock
from grifo.core.engine import connect, fetch_rows
from grifo.lake.delta import delta_schema, open_or_create, table_select
from grifo.lake.lakehouse import Lakehouse
from grifo.lake.tables import FORMAT_VERSION, METADATA_TABLES

Row = dict[str, Any]

# Appends never conflict, but each run that commits first costs the others one try, and delta-rs allows only 15.
_PATIENT = CommitProperties(max_commit_retries=1000)


class ControlLog:
    def __init__(self, metadata: Lakehouse) -> None:
        self._metadata = metadata
        self._rows: dict[str, dict[str, Row]] = defaultdict(dict)
        self._maybe_written: dict[str, set[str]] = defaultdict(set)
        self._doubts_all = False
        self._guard = threading.Lock()

    def add(self, table: str, rows: Iterable[Row], *, maybe_written: bool = False) -> None:
        """`maybe_written` marks rows made on another run's behalf, which are looked up before they are written."""
        columns = METADATA_TABLES[table]
        with self._guard:
            for row in rows:
                assert row.keys() <= columns.keys(), f"{table} has no column {row.keys() - columns.keys()}"
                record_id = row[next(iter(columns))]
                self._rows[table][record_id] = row
                if maybe_written:
                    self._maybe_written[table].add(record_id)

    def look_before_writing(self) -> None:
        """For a run that was taken for dead, since another may then have written any of its rows."""
        self._doubts_all = True

    def flush(self) -> None:
        with self._guard:
            for table in [name for name in METADATA_TABLES if name in self._rows]:
                doubted = self._maybe_written.pop(table, set())
                written = written_ids(self._metadata, table, set(self._rows[table]) if self._doubts_all else doubted)
                if rows := [row for record_id, row in self._rows[table].items() if record_id not in written]:
                    self._append(table, rows)
                del self._rows[table]

    def _append(self, table: str, rows: list[Row]) -> None:
        schema, name = table.split(".")
        columns = METADATA_TABLES[table]
        stamp = {"format_version": FORMAT_VERSION, "load_date_utc": clock.now()}
        data = pa.Table.from_pylist([row | stamp for row in rows], pa.schema(delta_schema(columns).to_arrow()))
        target = open_or_create(self._metadata, schema, name, columns)
        # "merge" lets a later release add a column to a table that an earlier one created.
        write_deltalake(target, data, mode="append", schema_mode="merge", commit_properties=_PATIENT)


def create_missing_tables(metadata: Lakehouse) -> None:
    for table, columns in METADATA_TABLES.items():
        schema, name = table.split(".")
        open_or_create(metadata, schema, name, columns)


def query_metadata(metadata: Lakehouse, table: str, sql: str, *parameters: object) -> list[Row]:
    """Run `sql`, in which the table is called `records`."""
    schema, name = table.split(".")
    with connect() as connection:
        select = table_select(connection, metadata, schema, name, METADATA_TABLES[table])
        connection.execute(f"create temp view records as {select}")
        return fetch_rows(connection, sql, *parameters)


def written_ids(metadata: Lakehouse, table: str, ids: set[str]) -> set[str]:
    if not ids:
        return set()
    column = next(iter(METADATA_TABLES[table]))
    sql = f"select {column} from records where {column} in (select unnest(string_split(?, ',')))"
    return {row[column] for row in query_metadata(metadata, table, sql, ",".join(ids))}
