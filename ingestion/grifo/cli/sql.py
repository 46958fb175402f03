from collections.abc import Iterator
from itertools import islice

import click

from grifo.api.project import open_project
from grifo.cli.options import env_option, format_option
from grifo.cli.output import report, say
from grifo.core.engine import Connection

MAX_TABLE_ROWS = 1000


@click.command("sql")
@click.argument("query")
@env_option
@format_option
def command(query: str, env: str | None, output_format: str) -> None:
    """Run one DuckDB query on Bronze, control, catalog and the warehouse's silver, marts and gold.

    \b
    grifo sql "select count(*) from sales_shop.orders"
    grifo sql "show all tables"
    """
    with open_project(env=env).cursor(query) as result:
        names = _distinct([column[0] for column in result.description])
        rows = _rows(result, names)
        report(islice(rows, MAX_TABLE_ROWS) if output_format == "table" else rows, output_format, names)
        if next(rows, None):
            say(f"Only the first {MAX_TABLE_ROWS:,} rows are shown. --format csv or json gives them all.")


def _rows(result: Connection, names: list[str]) -> Iterator[dict[str, object]]:
    while chunk := result.fetchmany(MAX_TABLE_ROWS):
        yield from (dict(zip(names, row, strict=True)) for row in chunk)


def _distinct(names: list[str]) -> list[str]:
    """A query may give two columns one name, which a JSON object cannot."""
    return [f"{name}_{index + 1}" if name in names[:index] else name for index, name in enumerate(names)]
