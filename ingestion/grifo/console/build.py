"""From a project's Gold to a file."""

from datetime import datetime
from pathlib import Path

import pyarrow as pa

from grifo.config.environment import Environment
from grifo.console.page import render_page
from grifo.console.queries import BUILD, queries
from grifo.core.engine import Query
from grifo.core.sql import identifier
from grifo.warehouse.kinds import warehouse_of

CONSOLE_FILE = "console.html"


def write_console(root: Path, environment: Environment, target: Path) -> datetime:
    """Returns when Gold was built."""
    warehouse = warehouse_of(root, environment)
    with warehouse.open_gold() as query:
        tables = read_gold(query, warehouse.schema("gold"))
    page = render_page(tables, environment.name)
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(page.encode())
    built_at: datetime = tables["build"]["built_at"][0].as_py()
    return built_at


def read_gold(query: Query, schema: str = "gold") -> dict[str, pa.Table]:
    def ask(sql: str) -> pa.Table:
        return query(sql.replace(" gold.", f" {identifier(schema)}."))

    build = ask(BUILD)
    return {"build": build} | {name: ask(sql) for name, sql in queries(build["built_at"][0].as_py()).items()}
