"""Creates Delta tables, and lets DuckDB read them without an extension."""

from collections.abc import Mapping

from deltalake import CommitProperties, DeltaTable, Field, Schema
from deltalake.exceptions import DeltaError
from deltalake.schema import PrimitiveType

from grifo.core.engine import Connection
from grifo.core.names import stable_id
from grifo.core.sql import identifier, parquet
from grifo.core.types import delta_type, duckdb_type
from grifo.lake.lakehouse import Lakehouse

Columns = Mapping[str, str]

_GRIFO_TYPES = {"long": "integer", "double": "float"}
# Opening a table replays its log from the last checkpoint, and cleaning the log lists all of it. Every load would pay
# for both, so checkpoints come often and the cleaning is left to `grifo maintain`.
_PROPERTIES = {"delta.checkpointInterval": "20", "delta.enableExpiredLogCleanup": "false"}


def delta_schema(columns: Columns) -> Schema:
    return Schema([Field(name, PrimitiveType(delta_type(data_type))) for name, data_type in columns.items()])


def columns_of(table: DeltaTable) -> dict[str, str]:
    """Grifo's type for each column; `json` reads as `string`, which is how Delta stores it."""
    stored = {field.name: str(field.type.type) for field in table.schema().fields}
    return {name: _GRIFO_TYPES.get(data_type, data_type) for name, data_type in stored.items()}


def open_or_create(lakehouse: Lakehouse, schema: str, name: str, columns: Columns) -> DeltaTable:
    """A table starts empty, because two writers that each create it with rows could both succeed."""
    if table := lakehouse.table(schema, name):
        return table
    try:
        return DeltaTable.create(
            lakehouse.table_uri(schema, name),
            delta_schema(columns),
            mode="ignore",
            configuration=_PROPERTIES,
            storage_options=lakehouse.storage_options(),
            # The loser of a race would otherwise try the next version, and put a new table over the winner's.
            commit_properties=CommitProperties(max_commit_retries=0),
        )
    except DeltaError:
        if table := lakehouse.table(schema, name):
            return table
        raise


def empty_select(columns: Columns) -> str:
    nulls = (f"null::{duckdb_type(data_type)} as {identifier(name)}" for name, data_type in columns.items())
    return f"select {', '.join(nulls)} where false"


def table_select(connection: Connection, lakehouse: Lakehouse, schema: str, name: str, expected: Columns) -> str:
    """SQL for the table's rows as of now, valid on `connection`.

    It has the `expected` columns even if the table lacks them or does not exist yet.
    """
    table = lakehouse.table(schema, name)
    stored = columns_of(table) if table else {}
    shape = empty_select({**stored, **{column: kind for column, kind in expected.items() if column not in stored}})
    if not table or not (paths := table.get_add_actions().column("path").to_pylist()):
        return shape
    if lakehouse.folder:
        scan = parquet(*(f"{lakehouse.table_uri(schema, name)}/{path}" for path in paths))
    else:
        scan = f"delta_{stable_id(lakehouse.location, schema, name)}"
        connection.register(scan, table.to_pyarrow_dataset())
    return f"{shape} union all by name select * from {scan}"
