"""A warehouse that is a DuckDB file. dbt reaches it, and the lake, through transform/lake_plugin.py."""

import glob
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from pathlib import Path

import duckdb

from grifo.config.environment import PROJECT_FILE, Environment
from grifo.config.project import Project
from grifo.core.engine import Query, open_database
from grifo.core.errors import GrifoError, UsageError
from grifo.core.names import HASH_KEY_VARIABLE
from grifo.core.sql import identifier, literal
from grifo.transform.placement import Placement, placement_of
from grifo.transform.targets import check_adopted_warehouse
from grifo.warehouse.base import NOT_BUILT, Check, Notify
from grifo.warehouse.turns import warehouse_turn

_BUILD_IT = "Run `grifo run`, or `grifo generate` and `dbt build`."


class DuckDbWarehouse:
    hash_key_place = HASH_KEY_VARIABLE

    def __init__(self, root: Path, environment: Environment) -> None:
        self._root = root
        self._environment = environment

    @cached_property
    def _placement(self) -> Placement:
        return placement_of(self._root, self._environment)

    @property
    def file(self) -> Path:
        environment = self._environment
        if not (path := self._placement.path):
            raise UsageError(
                f"The dbt target '{environment.target}' is on Fabric, but the environment '{environment.name}' is "
                "not. Give it a 'fabric' block with a 'warehouse'.",
                place=PROJECT_FILE,
            )
        if path == ":memory:":
            message = f"The dbt target '{environment.target}' keeps nothing once dbt has ended. Give it a 'path'."
            raise UsageError(message, place="profiles.yml")
        check_adopted_warehouse(self._root, environment, path)
        return self._root / path

    @property
    def database(self) -> str:
        return self._placement.database

    def schema(self, layer: str) -> str:
        return self._placement.schema(layer)

    def hash_key(self) -> str:
        return os.environ.get(HASH_KEY_VARIABLE, "")

    def turn(self, run_id: str, notify: Notify) -> AbstractContextManager[None]:
        return warehouse_turn(self.file, notify)

    def prepare(self, project: Project, notify: Notify, *, reads_bronze: bool) -> dict[str, str]:
        return {}

    def rows_seen(self, tables: Iterable[str]) -> dict[str, int]:
        return {}

    @contextmanager
    def open_gold(self) -> Iterator[Query]:
        """Leave it quickly: dbt cannot build while the file is open."""
        place = str(self.file)
        if not self.file.is_file():
            raise GrifoError(f"Gold is not built yet. {_BUILD_IT}", code=NOT_BUILT, place=place)
        with open_database() as connection:
            try:
                connection.execute(f"attach {literal(place)} as warehouse (read_only, type duckdb); use warehouse")
            except duckdb.Error as error:
                if "lock" in str(error).replace(place, "").lower():
                    message = "The warehouse is in use, as it is while dbt builds. Try again when that has ended."
                    raise GrifoError(message, code="warehouse_busy", place=place) from None
                message = f"DuckDB cannot open the warehouse. Move it away, and build it again. {_BUILD_IT}"
                raise GrifoError(message, code=NOT_BUILT, place=place) from None
            try:
                yield lambda sql: connection.sql(sql).to_arrow_table()
            except (duckdb.CatalogException, duckdb.BinderException):
                message = f"Gold is not built, or an older Grifo built it. {_BUILD_IT}"
                raise GrifoError(message, code=NOT_BUILT, place=place) from None

    open_silver = open_gold

    def drop_tables(self, tables: Iterable[tuple[str, str]]) -> None:
        """The file is written anew, since its free blocks keep what was dropped or deleted, now or earlier."""
        copy = self.file.with_name(f"{self.file.name}.anew")
        for left in self.file.parent.glob(f"{glob.escape(copy.name)}*"):
            left.unlink()
        with open_database() as connection:
            connection.execute(f"attach {literal(self.file)} as warehouse (type duckdb)")
            for schema, name in tables:
                connection.execute(f"drop table warehouse.{identifier(schema)}.{identifier(name)}")
            connection.execute(f"attach {literal(copy)} as anew (type duckdb); copy from database warehouse to anew")
        shutil.copymode(self.file, copy)
        copy.replace(self.file)

    def checks(self, project: Project) -> Iterable[Check]:
        return ()
