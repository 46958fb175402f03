"""One read-only SQL surface over Bronze, the control tables and the DuckDB warehouse."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TypeVar

import duckdb
import pyarrow as pa

from grifo.config.project import Project
from grifo.core.engine import Connection, open_database
from grifo.core.errors import GrifoError, UsageError
from grifo.core.sql import identifier, literal
from grifo.lake.delta import Columns, table_select
from grifo.lake.lakehouse import Lake, Lakehouse
from grifo.lake.tables import LINEAGE_COLUMNS, METADATA_TABLES
from grifo.warehouse.base import BUILD_LOG, Warehouse
from grifo.warehouse.kinds import warehouse_of

T = TypeVar("T")

_READING = (duckdb.StatementType.SELECT, duckdb.StatementType.EXPLAIN)
_NOT_BUILT = re.compile('schema "(grifo_)?(gold|silver|marts|governance)" does not exist', re.IGNORECASE)
_LISTS_TABLES = re.compile(r"\b(show|information_schema|duckdb_\w+)\b", re.IGNORECASE)


def run_query(project: Project, sql: str) -> AbstractContextManager[Connection]:
    """Gives the result, to be fetched within the block."""
    return _answered(project, sql, lambda connection: connection.execute(sql))


def query_relation(project: Project, sql: str) -> AbstractContextManager[duckdb.DuckDBPyRelation]:
    return _answered(project, sql, lambda connection: connection.sql(sql))


def query_table(project: Project, sql: str) -> pa.Table:
    with _answered(project, sql, lambda connection: connection.sql(sql).to_arrow_table()) as table:
        return table


@contextmanager
def _answered(project: Project, sql: str, ask: Callable[[Connection], T]) -> Iterator[T]:
    """Only the tables that the query can mean are opened, and the warehouse only if needed."""
    with open_database() as connection:
        try:
            statements = connection.extract_statements(sql)
            if len(statements) != 1 or statements[0].type not in _READING or _explains_by_running(sql):
                raise UsageError("`grifo sql` runs one query, and changes nothing. Give it a single select.")
            _add_lake_views(connection, project, sql)
            if _LISTS_TABLES.search(sql):
                _add_warehouse(connection, project)
            try:
                answer = ask(connection)
            except (duckdb.CatalogException, duckdb.BinderException):
                if _LISTS_TABLES.search(sql) or not _add_warehouse(connection, project):
                    raise
                answer = ask(connection)
            yield answer
        except duckdb.Error as error:
            is_misspelled = isinstance(error, duckdb.ProgrammingError)
            raise (UsageError if is_misspelled else GrifoError)(f"{error}{_hint(project, error)}") from None


def _hint(project: Project, error: duckdb.Error) -> str:
    if not _NOT_BUILT.search(str(error)):
        return ""
    if not warehouse_of(project.root, project.environment).file:
        return "\nThis environment's warehouse is on Fabric. Query it there, or with `dbt show`."
    return "\ndbt has not built that schema yet. Run `grifo run`, or `grifo generate` and `dbt build`."


def _explains_by_running(sql: str) -> bool:
    return bool(re.search(r"\banaly[sz]e\b", sql, re.IGNORECASE) and re.search(r"\bexplain\b", sql, re.IGNORECASE))


def _add_lake_views(connection: Connection, project: Project, sql: str) -> None:
    lake = Lake.of(project.root, project.environment)
    tables: dict[tuple[str, ...], tuple[Lakehouse, Columns]] = {
        tuple(name.split(".")): (lake.metadata, columns) for name, columns in METADATA_TABLES.items()
    }
    for schema in lake.bronze.folders("Tables"):
        tables |= {(schema, name): (lake.bronze, LINEAGE_COLUMNS) for name in lake.bronze.folders(f"Tables/{schema}")}
    for entity in project.entities:
        declared = {column.name: column.type or "string" for column in entity.columns}
        key = (entity.bronze_schema, entity.bronze_table)
        tables.setdefault(key, (lake.bronze, declared | LINEAGE_COLUMNS))
    words = set(re.findall(r"\w+", sql.lower()))
    for (schema, name), (lakehouse, columns) in tables.items():
        # If the query names a schema and none of its tables, all are opened, so that DuckDB can suggest the right name.
        is_lost = schema in words and not any(other[0] == schema and other[1] in words for other in tables)
        if {schema, name} <= words or is_lost or _LISTS_TABLES.search(sql):
            select = table_select(connection, lakehouse, schema, name, columns)
            connection.execute(f"create schema if not exists {identifier(schema)}")
            connection.execute(f"create view {identifier(schema)}.{identifier(name)} as {select}")


def _add_warehouse(connection: Connection, project: Project) -> bool:
    """Its tables appear under their own schemas. False when there is no DuckDB warehouse."""
    warehouse = warehouse_of(project.root, project.environment)
    path = warehouse.file
    if not path or not path.is_file():
        return False
    catalog = identifier(warehouse.database)
    try:
        connection.execute(f"attach {literal(path)} as {catalog} (read_only)")
    except (duckdb.IOException, duckdb.BinderException) as error:
        message = "The warehouse is in use, as it is while dbt builds. Try again when that has ended."
        raise GrifoError(message, code="warehouse_busy", place=str(path), detail=str(error)) from None
    listing = "select table_schema, table_name from information_schema.tables where table_catalog = ?"
    tables = connection.execute(listing, [warehouse.database]).fetchall()
    under_own_names = [(schema, schema, name) for schema, name in tables]
    for shown_as, schema, name in [*under_own_names, *_by_layer(connection, warehouse, tables)]:
        view, table = (f"{identifier(own_schema)}.{identifier(name)}" for own_schema in (shown_as, schema))
        connection.execute(f"create schema if not exists memory.{identifier(shown_as)}")
        try:
            connection.execute(f"create view if not exists memory.{view} as from {catalog}.{table}")
        except duckdb.Error:
            # A user's view that is broken outside dbt must not hide the other tables.
            continue
    return True


def _by_layer(connection: Connection, warehouse: Warehouse, tables: list[tuple[str, str]]) -> Iterator[tuple[str, ...]]:
    """Second names for the tables of an adopted project, whose schemas differ by developer and target."""
    if warehouse.schema("gold") == "gold":
        return
    layers = {warehouse.schema(layer): layer for layer in ("gold", "governance")}
    found = [(layers[schema], schema, name) for schema, name in tables if schema in layers]
    if (warehouse.schema("state"), BUILD_LOG) in tables:
        log = ".".join(map(identifier, (warehouse.database, warehouse.schema("state"), BUILD_LOG)))
        found += connection.execute(f"select distinct 'silver', schema_name, table_name from {log}").fetchall()
    for layer, schema, name in found:
        yield from ((layer, schema, name), (f"grifo_{layer}", schema, name))
