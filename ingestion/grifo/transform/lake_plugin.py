"""The dbt-duckdb plugin named in profiles.yml. It opens the lake and the warehouse that grifo.yml gives.

The lake's tables are served from two in-memory databases, so nothing in the warehouse file points outside it.
"""

import os
import re
import threading
from pathlib import Path
from typing import Any

import duckdb
from dbt.adapters.duckdb.plugins import BasePlugin
from dbt.flags import get_flags
from dbt_common.exceptions import DbtRuntimeError

from grifo.config.environment import load_environment
from grifo.core.engine import OFFLINE, Connection
from grifo.core.errors import GrifoError
from grifo.core.scratch import process_folder
from grifo.core.sql import identifier, literal
from grifo.lake.delta import table_select
from grifo.lake.lakehouse import Lake, Lakehouse
from grifo.lake.tables import LINEAGE_COLUMNS, METADATA_TABLES

HASH_KEY_VARIABLE = "GRIFO_HASH_KEY"

_BRONZE_TABLE = re.compile(r'"lake_bronze"\."(\w+)"\."(\w+)"')
# Every Silver model asks these several times, and each has a small file for every run.
_COPIED = ("control.publications", "control.findings")


class Plugin(BasePlugin):  # type: ignore[misc]
    def initialize(self, plugin_config: dict[str, Any]) -> None:
        root = Path(getattr(get_flags(), "PROJECT_DIR", None) or ".")  # type: ignore[no-untyped-call]
        root = root if (root / "dbt_project.yml").exists() else Path.cwd()
        try:
            environment = load_environment(root)
            self._lake = Lake.of(root, environment)
        except GrifoError as error:
            raise DbtRuntimeError(str(error)) from None
        self._warehouse = root / environment.warehouse
        self._guard = threading.Lock()

    def update_connection_config(self, creds: Any, config: dict[str, Any]) -> None:
        # dbt names the database after the profile's path. The environment's own file is attached under that name.
        creds.path = ":memory:"
        config.update(OFFLINE, temp_directory=str(process_folder() / "dbt"))

    def configure_connection(self, conn: Connection) -> None:
        self._connection = conn
        self._served: set[tuple[str, str]] = set()
        self._warehouse.parent.mkdir(parents=True, exist_ok=True)
        try:
            conn.execute(f"attach {literal(self._warehouse)} as {identifier(self.creds.database)}")
        except duckdb.IOException as error:
            raise DbtRuntimeError(
                f"The warehouse cannot be opened. If another program has it open, close that and run again. {error}"
            ) from None
        conn.execute(
            "set global TimeZone = 'UTC'; attach ':memory:' as lake_metadata; attach ':memory:' as lake_bronze"
        )
        # Delta never changes a file, so its footer need be read only once.
        conn.execute("set global parquet_metadata_cache = true")
        self.configure_cursor(conn)
        for table, columns in METADATA_TABLES.items():
            schema, name = table.split(".")
            # Plain UTC timestamps, as Fabric's SQL endpoint shows them.
            times = (f"make_timestamp(epoch_us({c})) as {c}" for c, kind in columns.items() if kind == "timestamp")
            rows = table_select(conn, self._lake.metadata, schema, name, columns)
            select = f"select * replace ({', '.join(times)}) from ({rows})"
            self._serve(self._lake.metadata, f"lake_metadata.{schema}", name, select, copy=table in _COPIED)

    def configure_cursor(self, cursor: Connection) -> None:
        cursor.execute(f"use {identifier(self.creds.database)}")
        # Set here, the key is in no SQL that dbt compiles or logs.
        if key := os.environ.get(HASH_KEY_VARIABLE):
            cursor.execute(f"set variable grifo_hash_key = {literal(key)}")

    def modify_cursor(self, cursor: Connection) -> "_Cursor":
        return _Cursor(cursor, self)

    def open_bronze_tables(self, sql: str) -> None:
        """Each is opened when first named, so that building Gold opens none, and stays at that version for the run."""
        for schema, name in set(_BRONZE_TABLE.findall(sql)):
            with self._guard:
                if (schema, name) not in self._served:
                    select = table_select(self._connection, self._lake.bronze, schema, name, LINEAGE_COLUMNS)
                    self._serve(self._lake.bronze, f"lake_bronze.{identifier(schema)}", name, select)
                    self._served.add((schema, name))

    def _serve(self, lakehouse: Lakehouse, schema: str, name: str, select: str, *, copy: bool = False) -> None:
        # A remote table is a scan that only this connection knows, so dbt's cursors need a copy.
        kind = "table" if copy or not lakehouse.folder else "view"
        self._connection.execute(f"create schema if not exists {schema}")
        self._connection.execute(f"create {kind} {schema}.{identifier(name)} as {select}")


class _Cursor:
    def __init__(self, cursor: Connection, plugin: Plugin) -> None:
        self._cursor = cursor
        self._plugin = plugin

    def execute(self, sql: str, *bindings: object) -> Connection:
        self._plugin.open_bronze_tables(sql)
        return self._cursor.execute(sql, *bindings)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._cursor, name)
