"""Collects control and catalog rows, and writes each table once."""

import threading
import uuid
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable

from grifo.core import clock
from grifo.core.engine import connect, fetch_rows
from grifo.core.retry import retry
from grifo.core.scratch import process_folder
from grifo.core.sql import parquet
from grifo.lake.damage import drop_log, readable_files
from grifo.lake.delta import add_file, arrow_schema, commit, empty_select, open_with, table_select
from grifo.lake.lakehouse import Lakehouse
from grifo.lake.tables import FORMAT_VERSION, METADATA_TABLES

Row = dict[str, Any]

# Names the commit up to which catalog.yaml_changes is written.
HISTORY_HEAD = "Files/config/history-head"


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

    def __len__(self) -> int:
        return sum(map(len, self._rows.values()))

    def flush(self) -> dict[str, int]:
        """Returns how many rows each table gained."""
        appended = {}
        with self._guard, ThreadPoolExecutor(1) as thread:
            # Each table is opened while the one before it is written.
            filled = [table for table in METADATA_TABLES if self._rows.get(table)]
            for table, opening in [(table, thread.submit(_open, self._metadata, table)) for table in filled]:
                doubted = set(self._rows[table]) if self._doubts_all else self._maybe_written[table]
                written = written_ids(self._metadata, table, doubted)
                if rows := [row for record_id, row in self._rows[table].items() if record_id not in written]:
                    # A write that fails may have happened all the same.
                    self._maybe_written[table].update(self._rows[table])
                    self._append(table, rows, opening.result())
                    appended[table] = len(rows)
                del self._rows[table]
                self._maybe_written.pop(table, None)
        return appended

    def _append(self, table: str, rows: list[Row], opened: DeltaTable) -> None:
        stamp = {"format_version": FORMAT_VERSION, "load_date_utc": clock.now()}
        schema = arrow_schema(METADATA_TABLES[table])
        _append(self._metadata, table, pa.Table.from_pylist([row | stamp for row in rows], schema), opened)


def restore_from_files(metadata: Lakehouse, table: str, scratch: Path, *, is_damaged: bool) -> int:
    """Adds the rows that the table's files hold and its log does not. A damaged log is begun anew."""
    schema, name = table.split(".")
    columns = METADATA_TABLES[table]
    files, record_id = list(readable_files(metadata, schema, name, scratch)), next(iter(columns))
    if is_damaged:
        drop_log(metadata, schema, name)
    if not files:
        return 0
    with connect() as connection:
        logged = table_select(connection, metadata, schema, name, columns)
        stored = f"{empty_select(columns)} union all by name select * from {parquet(*files)}"
        lost = f"from ({stored}) anti join ({logged}) using ({record_id})"
        rows = connection.sql(f"select distinct on ({record_id}) {', '.join(columns)} {lost}").to_arrow_table()
    if len(rows):
        _append(metadata, table, rows.cast(arrow_schema(columns)), _open(metadata, table))
    return len(rows)


def _open(metadata: Lakehouse, table: str) -> DeltaTable:
    schema, name = table.split(".")
    return open_with(metadata, schema, name, METADATA_TABLES[table])


def _append(metadata: Lakehouse, table: str, rows: pa.Table, opened: DeltaTable) -> None:
    schema, name = table.split(".")
    file = process_folder() / f"{uuid.uuid4().hex}.parquet"
    pq.write_table(rows, file)
    added = add_file(metadata, schema, name, file, file.name, rows=len(rows), ranges={})

    def append(attempt: int) -> None:
        commit(metadata, schema, name, opened if attempt == 1 else _open(metadata, table), [added])

    # It conflicts only with a run that adds a later release's column at that moment.
    retry(append, attempts=5, pause=lambda _, error: 0 if error.code == "commit_conflict" else None)


def create_missing_tables(metadata: Lakehouse) -> None:
    """A table of an earlier release also gains the columns that it lacks, since the models select them."""
    for table in METADATA_TABLES:
        _open(metadata, table)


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
