"""From a project's Gold to a file."""

from datetime import datetime
from pathlib import Path

from grifo.config.environment import Environment
from grifo.console.gold import read_gold
from grifo.console.page import render_page
from grifo.warehouse.kinds import warehouse_of

CONSOLE_FILE = "console.html"


def write_console(
    root: Path, environment: Environment, target: Path, *, is_default_environment: bool = True
) -> datetime:
    """Returns when Gold was built. For any but the default environment, the page's commands carry `--env`."""
    warehouse = warehouse_of(root, environment)
    with warehouse.open_gold() as query:
        tables = read_gold(query, warehouse.schema("gold"))
    page = render_page(tables, environment.name, is_default_environment)
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(page.encode())
    built_at: datetime = tables["build"]["built_at"][0].as_py()
    return built_at
