"""DuckDB, set up so that it downloads nothing and stays within its memory."""

import os
import tempfile
import threading
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

from grifo.core.scratch import process_folder

# DuckDB is imported when it is first opened, since a run with nothing new never opens it.
if TYPE_CHECKING:
    import duckdb
    import pyarrow as pa

    Connection = duckdb.DuckDBPyConnection
else:
    Connection = Any

# Asks a warehouse of either kind.
Query = Callable[[str], "pa.Table"]

OFFLINE = {"autoinstall_known_extensions": "false", "autoload_known_extensions": "false"}
DEFAULT_MEMORY_LIMIT = "512MB"
# Half of DuckDB's default. A stream in chunks of this size is written as it comes, with no regrouping.
ROW_GROUP_ROWS = 61_440
# A row group must fit in memory as a whole, however wide its rows are.
ROW_GROUP_BYTES = 48 * 10**6

_starting = threading.Lock()


def connect() -> Connection:
    """A connection with temporary tables of its own. All share one memory limit, and spill to disk past it."""
    with _starting:
        return _database().cursor()


def open_database() -> Connection:
    """A new in-memory database, for work that attaches files or creates schemas."""
    import duckdb

    database = duckdb.connect(config={**OFFLINE, "temp_directory": tempfile.mkdtemp(dir=process_folder())})
    database.execute("set global TimeZone = 'UTC'")
    return database


def fetch_rows(connection: Connection, sql: str, *parameters: object) -> list[dict[str, Any]]:
    """For small results only: aggregates, samples and control rows."""
    result = connection.execute(sql, parameters)
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


@cache
def _database() -> Connection:
    database = open_database()
    database.execute("set global memory_limit = ?", [os.environ.get("GRIFO_MEMORY_LIMIT", DEFAULT_MEMORY_LIMIT)])
    # Arrow's plain strings hold 2 GB in all, which a vector of very long values can pass.
    database.execute("set global arrow_large_buffer_size = true")
    return database
