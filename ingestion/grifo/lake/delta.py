"""Creates Delta tables, commits Parquet files to them, and lets DuckDB read them without an extension."""

import json
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

import pyarrow as pa
from deltalake import CommitProperties, DeltaTable, Field, Schema, Transaction
from deltalake.exceptions import CommitFailedError, DeltaError
from deltalake.schema import PrimitiveType
from deltalake.transaction import AddAction, RemoveAction
from msgspec import Struct

from grifo.core.engine import Connection
from grifo.core.errors import GrifoError
from grifo.core.names import stable_id
from grifo.core.retry import retry
from grifo.core.sql import identifier, parquet
from grifo.core.types import delta_type, duckdb_type
from grifo.lake.damage import whole_table
from grifo.lake.lakehouse import Lakehouse, table_key

Columns = Mapping[str, str]
T = TypeVar("T")

_GRIFO_TYPES = {"long": "integer", "double": "float"}
# Opening a table replays its log from the last checkpoint, and cleaning the log lists all of it. Every load would pay
# for both, so checkpoints come often and the cleaning is left to `grifo maintain`.
_PROPERTIES = {"delta.checkpointInterval": "20", "delta.enableExpiredLogCleanup": "false"}
STATISTICS = "delta.dataSkippingStatsColumns"
_ORDER_COLUMNS = ("_batch_seq", "_publish_seq", "_generation")
# Appends never conflict, but each run that commits first costs the others one try, and delta-rs allows only 15.
_COMMIT_TRIES = 1000


def properties(columns: Columns) -> dict[str, str]:
    """The log has statistics only of numbers that Grifo gives out, whoever writes it: others would be row values."""
    order = [name for name in _ORDER_COLUMNS if name in columns] or ["format_version"]
    return _PROPERTIES | {STATISTICS: ",".join(name for name in order if name in columns)}


def delta_schema(columns: Columns) -> Schema:
    return Schema([Field(name, PrimitiveType(delta_type(data_type))) for name, data_type in columns.items()])


def arrow_schema(columns: Columns) -> pa.Schema:
    return pa.schema(delta_schema(columns).to_arrow())


def columns_of(table: DeltaTable) -> dict[str, str]:
    """Grifo's type for each column; `json` reads as `string`, which is how Delta stores it."""
    stored = {column.name: str(column.type.type) for column in table.schema().fields}
    return {name: _GRIFO_TYPES.get(data_type, data_type) for name, data_type in stored.items()}


def open_or_create(lakehouse: Lakehouse, schema: str, name: str, columns: Columns) -> DeltaTable:
    """A table starts empty, because two writers that each create it with rows could both succeed."""
    if table := lakehouse.table(schema, name):
        return table
    create = partial(
        DeltaTable.create,
        lakehouse.table_uri(schema, name),
        delta_schema(columns),
        mode="ignore",
        configuration=properties(columns),
        storage_options=lakehouse.storage_options(),
        # The loser of a race would otherwise try the next version, and put a new table over the winner's.
        commit_properties=CommitProperties(max_commit_retries=0),
    )
    try:
        with lakehouse.flushing(schema, name):
            return _past_false_rivals(create)
    except DeltaError:
        if table := lakehouse.table(schema, name):
            return table
        raise


def open_with(
    lakehouse: Lakehouse, schema: str, name: str, columns: Columns, opened: DeltaTable | None = None
) -> DeltaTable:
    """The table, which first gains those of `columns` that it lacks. One `opened` earlier reads only the newer log."""
    if opened:
        with lakehouse.reading(schema, name):
            opened.update_incremental()
    table = opened or open_or_create(lakehouse, schema, name, columns)
    stored = columns_of(table)
    if added := {column: kind for column, kind in columns.items() if column not in stored}:
        with lakehouse.flushing(schema, name), _conflicts():
            _past_false_rivals(lambda: table.alter.add_columns(delta_schema(added).fields))
        return open_or_create(lakehouse, schema, name, columns)
    return table


def add_file(
    lakehouse: Lakehouse,
    schema: str,
    name: str,
    file: Path,
    path: str,
    *,
    rows: int,
    ranges: Mapping[str, tuple[int, int]],
    is_new_data: bool = True,
) -> AddAction:
    """Moves a Parquet file to `path` in the table's folder. `ranges` has the least and greatest of some columns."""
    size = file.stat().st_size
    lakehouse.move_in(f"{table_key(schema, name)}/{path}", file)
    statistics = {
        "numRecords": rows,
        "minValues": {column: low for column, (low, _) in ranges.items()},
        "maxValues": {column: high for column, (_, high) in ranges.items()},
        "nullCount": dict.fromkeys(ranges, 0),
    }
    return AddAction(path, size, {}, int(time.time() * 1000), is_new_data, json.dumps(statistics))


def commit(
    lakehouse: Lakehouse,
    schema: str,
    name: str,
    table: DeltaTable,
    actions: Sequence[AddAction | RemoveAction],
    *,
    replacing_with: Columns | None = None,
    transactions: Sequence[Transaction] = (),
) -> None:
    """Against the version at which `table` was opened. `replacing_with` drops all else, and gives these columns."""
    mode, columns = ("overwrite", delta_schema(replacing_with)) if replacing_with else ("append", table.schema())
    how = CommitProperties(app_transactions=list(transactions) or None, max_commit_retries=_COMMIT_TRIES)
    with lakehouse.flushing(schema, name), _conflicts():
        _past_false_rivals(lambda: table.create_write_transaction(list(actions), mode, columns, commit_properties=how))


class ConflictError(GrifoError):
    def __init__(self, detail: str = "") -> None:
        message = "Another writer changed the table at the same moment. Run again; nothing was lost or doubled."
        super().__init__(message, code="commit_conflict", detail=detail, transient=True)


def _past_false_rivals(write: Callable[[], T]) -> T:
    """delta-rs takes S3's 409 for a rival's commit, and fails when it finds none at that version."""

    def attempt(_: int) -> T:
        try:
            return write()
        except DeltaError as error:
            if "Invalid table version" in str(error):
                raise ConflictError(str(error)) from None
            raise

    return retry(attempt, attempts=5, pause=lambda number, _: 0.1 * number)


@contextmanager
def _conflicts() -> Iterator[None]:
    try:
        yield
    except CommitFailedError as error:
        raise ConflictError(str(error)) from None


def empty_select(columns: Columns) -> str:
    nulls = (f"null::{duckdb_type(data_type)} as {identifier(name)}" for name, data_type in columns.items())
    return f"select {', '.join(nulls)} where false"


class TableScan(Struct, frozen=True):
    """A table's rows at one version. `select` is valid on each connection that the scan was registered on."""

    select: str
    remote: dict[str, object] = {}

    def register_on(self, connection: Connection) -> None:
        for name, dataset in self.remote.items():
            connection.register(name, dataset)


def table_scan(lakehouse: Lakehouse, schema: str, name: str, expected: Columns) -> TableScan:
    """It has the `expected` columns even if the table lacks them or does not exist yet."""
    found = whole_table(lakehouse, schema, name)
    stored = columns_of(found.table) if found else {}
    shape = empty_select({**stored, **{column: kind for column, kind in expected.items() if column not in stored}})
    if not found or not found.files:
        return TableScan(shape)
    if lakehouse.folder:
        files = parquet(*(lakehouse.path_of(f"{table_key(schema, name)}/{path}") for path in found.files))
        return TableScan(f"{shape} union all by name select * from {files}")
    dataset = f"delta_{stable_id(lakehouse.location, schema, name)}"
    return TableScan(f"{shape} union all by name select * from {dataset}", {dataset: found.table.to_pyarrow_dataset()})


def table_select(connection: Connection, lakehouse: Lakehouse, schema: str, name: str, expected: Columns) -> str:
    """SQL for the table's rows as of now, valid on `connection`."""
    scan = table_scan(lakehouse, schema, name, expected)
    scan.register_on(connection)
    return scan.select
