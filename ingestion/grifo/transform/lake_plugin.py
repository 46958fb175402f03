"""The dbt-duckdb plugin named in profiles.yml. It opens the lake and the warehouse that grifo.yml gives.

The lake's tables are served from two in-memory databases, so nothing in the warehouse file points outside it.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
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
from grifo.lake.lakehouse import Lake
from grifo.lake.warehouse import HASH_KEY_VARIABLE
from grifo.transform.lake_views import LakeViews


class Plugin(BasePlugin):  # type: ignore[misc]
    def initialize(self, plugin_config: dict[str, Any]) -> None:
        root = Path(getattr(get_flags(), "PROJECT_DIR", None) or ".")  # type: ignore[no-untyped-call]
        root = root if (root / "dbt_project.yml").exists() else Path.cwd()
        with _told_by_dbt():
            environment = load_environment(root)
            self._lake = Lake.of(root, environment)
        self._warehouse = root / environment.warehouse

    def update_connection_config(self, creds: Any, config: dict[str, Any]) -> None:
        # dbt names the database after the profile's path. The environment's own file is attached under that name.
        creds.path = ":memory:"
        config.update(OFFLINE, temp_directory=str(process_folder() / "dbt"))

    def configure_connection(self, conn: Connection) -> None:
        self._warehouse.parent.mkdir(parents=True, exist_ok=True)
        try:
            conn.execute(f"attach {literal(self._warehouse)} as {identifier(self.creds.database)}")
        except duckdb.IOException as error:
            raise DbtRuntimeError(
                f"The warehouse cannot be opened. If another program has it open, close that and run again. {error}"
            ) from None
        # Delta never changes a file, so its footer need be read only once.
        conn.execute("set global TimeZone = 'UTC'; set global parquet_metadata_cache = true")
        self.configure_cursor(conn)
        with _told_by_dbt():
            self._views = LakeViews(conn, self._lake)

    def configure_cursor(self, cursor: Connection) -> None:
        cursor.execute(f"use {identifier(self.creds.database)}")
        # Set here, the key is in no SQL that dbt compiles or logs.
        if key := os.environ.get(HASH_KEY_VARIABLE):
            cursor.execute(f"set variable grifo_hash_key = {literal(key)}")

    def modify_cursor(self, cursor: Connection) -> "_Cursor":
        return _Cursor(cursor, self._views)


class _Cursor:
    def __init__(self, cursor: Connection, views: LakeViews) -> None:
        self._cursor = cursor
        self._views = views

    def execute(self, sql: str, *bindings: object) -> Connection:
        with _told_by_dbt(), self._views.serving(self._cursor, sql):
            return self._cursor.execute(sql, *bindings)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._cursor, name)


@contextmanager
def _told_by_dbt() -> Iterator[None]:
    """dbt prints a traceback for any error that is not one of its own."""
    try:
        yield
    except GrifoError as error:
        raise DbtRuntimeError(str(error)) from None
