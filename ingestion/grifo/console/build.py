"""From a project's Gold to a file."""

import os
from datetime import datetime
from pathlib import Path

from grifo.config.environment import load_environment
from grifo.console.gold import duckdb_gold, read_gold
from grifo.console.page import render_page
from grifo.fabric.warehouse import open_gold

CONSOLE_FILE = "console.html"


def write_console(root: Path, environment_name: str | None, target: Path) -> datetime:
    """Returns when Gold was built. The entity YAML is not read, so a fault in it does not take the console away."""
    environment = load_environment(root, environment_name)
    with open_gold(environment) if environment.builds_on_fabric else duckdb_gold(root / environment.warehouse) as query:
        tables = read_gold(query)
    is_default = not (environment_name or os.environ.get("GRIFO_ENV"))
    page = render_page(tables, environment.name, is_default)
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(page.encode())
    built_at: datetime = tables["build"]["built_at"][0].as_py()
    return built_at
