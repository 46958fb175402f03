"""Reads Gold, and nothing else, from either warehouse."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pyarrow as pa

from grifo.console.queries import BUILD, queries
from grifo.core.engine import open_database
from grifo.core.errors import GrifoError
from grifo.core.sql import literal
from grifo.fabric.warehouse import Query

_BUILD_IT = "Run `grifo run`, or `grifo generate` and `dbt build`."


def read_gold(query: Query) -> dict[str, pa.Table]:
    build = query(BUILD)
    return {"build": build} | {name: query(sql) for name, sql in queries(build["built_at"][0].as_py()).items()}


@contextmanager
def duckdb_gold(warehouse: Path) -> Iterator[Query]:
    """Leave it quickly: dbt cannot build while the file is open."""
    if not warehouse.is_file():
        raise GrifoError(f"Gold is not built yet. {_BUILD_IT}", code="no_gold", place=str(warehouse))
    with open_database() as connection:
        try:
            connection.execute(f"attach {literal(warehouse)} as warehouse (read_only, type duckdb); use warehouse")
        except duckdb.Error as error:
            if "lock" in str(error).replace(str(warehouse), "").lower():
                message = "The warehouse is in use, as it is while dbt builds. Try again when that has ended."
                raise GrifoError(message, code="warehouse_busy", place=str(warehouse)) from None
            message = f"DuckDB cannot open the warehouse. Move it away, and build it again. {_BUILD_IT}"
            raise GrifoError(message, code="no_gold", place=str(warehouse)) from None
        try:
            yield lambda sql: connection.sql(sql).to_arrow_table()
        except (duckdb.CatalogException, duckdb.BinderException):
            message = f"Gold is not built, or an older Grifo built it. {_BUILD_IT}"
            raise GrifoError(message, code="no_gold", place=str(warehouse)) from None
