"""The dbt-duckdb plugin named in profiles.yml. It opens the lake that grifo.yml gives.

The lake's tables are served from two in-memory databases, so nothing in the warehouse file points outside it.
In a project from `grifo init` it also opens the environment's warehouse. An adopted project's file and settings stay
as its profile has them.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

from grifo.config.environment import PROJECT_FILE
from grifo.core.engine import OFFLINE, Connection
from grifo.core.errors import GrifoError
from grifo.core.names import HASH_KEY_VARIABLE
from grifo.core.scratch import process_folder
from grifo.core.sql import identifier, literal
from grifo.lake.lakehouse import Lake
from grifo.transform.column_lineage import offer_to_macros
from grifo.transform.dbt_project import is_adopted
from grifo.transform.dbt_python import BasePlugin, DbtRuntimeError, duckdb_target, project_folder, running_node
from grifo.transform.lake_views import LakeViews
from grifo.transform.targets import environment_of_adopted_target, environment_of_own_target

_IN_UTC = "set session TimeZone = 'UTC'"


class Plugin(BasePlugin):  # type: ignore[misc]
    def initialize(self, plugin_config: dict[str, Any]) -> None:
        offer_to_macros()
        root = project_folder()
        root = root if (root / "dbt_project.yml").exists() else Path.cwd()
        target = duckdb_target()
        self._lake: Lake | None = None
        self._warehouse: Path | None = None
        # A profile in ~/.dbt can also serve projects that do not use Grifo.
        if not any((root / name).exists() for name in (PROJECT_FILE, "macros/grifo.sql")):
            return
        with _told_by_dbt():
            if is_adopted(root):
                environment = environment_of_adopted_target(root, target, self.creds.path)
            else:
                environment = environment_of_own_target(root, target, self.creds.path)
                self._warehouse = root / environment.warehouse
            self._lake = Lake.of(root, environment)

    def update_connection_config(self, creds: Any, config: dict[str, Any]) -> None:
        if self._warehouse:
            # dbt names the database after the profile's path. The environment's own file is attached under that name.
            creds.path = ":memory:"
            config.update(OFFLINE, temp_directory=str(process_folder() / "dbt"))

    def configure_connection(self, conn: Connection) -> None:
        if self._warehouse:
            self._attach(conn, self._warehouse)
        if self._lake:
            conn.execute(_IN_UTC)
            self.configure_cursor(conn)
            with _told_by_dbt():
                self._views = LakeViews(conn, self._lake)

    def configure_cursor(self, cursor: Connection) -> None:
        if self._warehouse:
            cursor.execute(f"use {identifier(self.creds.database)}")
        # Set here, the key is in no SQL that dbt compiles or logs.
        if key := os.environ.get(HASH_KEY_VARIABLE):
            cursor.execute(f"set variable grifo_hash_key = {literal(key)}")

    def modify_cursor(self, cursor: Connection) -> "Connection | _Cursor":
        return _Cursor(cursor, self._views) if self._lake else cursor

    def _attach(self, conn: Connection, warehouse: Path) -> None:
        warehouse.parent.mkdir(parents=True, exist_ok=True)
        try:
            conn.execute(f"attach {literal(warehouse)} as {identifier(self.creds.database)}")
        except duckdb.IOException as error:
            raise DbtRuntimeError(
                f"The warehouse cannot be opened. If another program has it open, close that and run again. {error}"
            ) from None
        # Delta never changes a file, so its footer need be read only once.
        conn.execute("set global TimeZone = 'UTC'; set global parquet_metadata_cache = true")


class _Cursor:
    """dbt opens one for each node. Grifo's nodes work in UTC, and an adopted project's keep their own time zone."""

    def __init__(self, cursor: Connection, views: LakeViews) -> None:
        self._cursor = cursor
        self._views = views
        self._is_in_utc = False

    def execute(self, sql: str, *bindings: object) -> Connection:
        if not self._is_in_utc and _is_grifos(sql):
            self._cursor.execute(_IN_UTC)
            self._is_in_utc = True
        with _told_by_dbt(), self._views.serving(self._cursor, sql):
            return self._cursor.execute(sql, *bindings)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._cursor, name)


def _is_grifos(sql: str) -> bool:
    """The package's nodes, and Silver's models and tests, which read Bronze."""
    return '"lake_bronze".' in sql or running_node().split(".")[1:2] == ["grifo"]


@contextmanager
def _told_by_dbt() -> Iterator[None]:
    """dbt prints a traceback for any error that is not one of its own."""
    try:
        yield
    except GrifoError as error:
        raise DbtRuntimeError(str(error)) from None
