"""Gold as it would be if it were built now. The commands that tell a status or a remedy read it."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

import pyarrow as pa

from grifo.config.project import Project
from grifo.core import clock
from grifo.core.engine import Connection, fetch_rows, open_database
from grifo.core.sql import identifier, literal
from grifo.lake.control import Row
from grifo.lake.lakehouse import Lake
from grifo.lake.locks import standing_rows
from grifo.transform.lake_views import LOCK_EVENTS, metadata_select
from grifo.transform.package_sql import PackageSql, node_files
from grifo.warehouse.base import stored_tables, unless_empty
from grifo.warehouse.kinds import warehouse_of

_FAILURE_LOG = "dbt_failures"
# By far the largest table. Scores need it, and no status or remedy does.
_PROFILES = "control.column_profiles"


class LiveGold:
    """A model is run when a query first names it, and only those that it needs are."""

    def __init__(
        self, connection: Connection, project: Project, commits: Iterable[Row], empty: Collection[str]
    ) -> None:
        self._connection, self._project, self._commits, self._empty = connection, project, commits, empty
        self._lake = Lake.of(project.root, project.environment)
        self._made: set[str] = set()
        now = f"timestamp '{clock.now():%Y-%m-%d %H:%M:%S.%f}'"
        self._package = PackageSql(
            self._ref,
            self._source,
            now=lambda: now,
            run_variable=lambda name: project.environment.name if name == "GRIFO_ENV" else "",
            failure_log=self._failure_log,
        )

    def rows(self, query: str, *parameters: object) -> list[Row]:
        """The query names its tables as a model does, by `ref` and `source`."""
        rows = fetch_rows(self._connection, self._package.render(query), *parameters)
        return [{name: _in_utc(value) for name, value in row.items()} for row in rows]

    def _ref(self, name: str) -> str:
        if name not in self._made:
            file = node_files()[name]
            is_seed = file.suffix == ".csv"
            sql = f"from read_csv({literal(file)})" if is_seed else self._package.render(file.read_text("utf-8"))
            self._make("table", name, sql)
        return name

    def _source(self, schema: str, table: str) -> str:
        if (name := f"{schema}_{table}") not in self._made:
            table = f"{schema}.{table}"
            rows = metadata_select(self._connection, self._lake, table, self._unlogged(table))
            self._make("view", name, f"{rows} where {table not in self._empty}")
        return name

    def _unlogged(self, table: str) -> Iterable[Row]:
        if table == LOCK_EVENTS:
            return standing_rows(self._lake.bronze)
        return self._commits if table == "catalog.yaml_changes" else ()

    def _failure_log(self) -> str:
        """What dbt's hook has logged is in the warehouse alone."""
        if _FAILURE_LOG not in self._made:
            columns = (f"null::{kind} as {name}" for name, kind in self._package.failure_log_columns().items())
            self._make("table", _FAILURE_LOG, f"select {', '.join(columns)} where false")
            if failures := self._standing_failures():
                self._connection.from_arrow(failures).insert_into(_FAILURE_LOG)
        return _FAILURE_LOG

    def _standing_failures(self) -> pa.Table | None:
        warehouse = warehouse_of(self._project.root, self._project.environment)
        with unless_empty(), warehouse.open_silver() as query:
            if (log := (warehouse.schema("state"), _FAILURE_LOG)) in stored_tables(query):
                return query(f"select * from {'.'.join(map(identifier, log))} where is_latest = 1")
        return None

    def _make(self, kind: str, name: str, sql: str) -> None:
        self._connection.execute(f"create {kind} {name} as {sql}")
        self._made.add(name)


@contextmanager
def live_gold(
    project: Project, commits: Iterable[Row] = (), *, empty: Collection[str] = (_PROFILES,)
) -> Iterator[LiveGold]:
    """`commits` are rows of catalog.yaml_changes that no run may have written yet. `empty` tables are not read."""
    with open_database() as connection:
        yield LiveGold(connection, project, commits, empty)


def _in_utc(value: object) -> object:
    return value.replace(tzinfo=UTC) if isinstance(value, datetime) else value
