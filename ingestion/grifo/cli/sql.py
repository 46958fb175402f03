from collections.abc import Iterator
from itertools import islice

import click
from duckdb import DuckDBPyRelation

from grifo.api.project import open_project
from grifo.cli.lines import line_sql
from grifo.cli.options import env_option, format_option
from grifo.cli.output import report, say, write_lines
from grifo.core.engine import Connection, connect
from grifo.core.streams import next_batch

MAX_TABLE_ROWS = 1000
EXPORTED_ROWS = 50_000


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
    project = open_project(env=env)
    if output_format != "table":
        with project.relation(query) as relation:
            names = _distinct(relation.columns)
            if line := line_sql(names, relation.types, output_format):
                write_lines(_lines(relation, line), output_format, names)
                return
    with project.cursor(query) as result:
        names = _distinct([column[0] for column in result.description])
        rows = _rows(result, names)
        report(islice(rows, MAX_TABLE_ROWS) if output_format == "table" else rows, output_format, names)
        if next(rows, None):
            say(f"Only the first {MAX_TABLE_ROWS:,} rows are shown. --format csv or json gives them all.")


def _lines(relation: DuckDBPyRelation, line: str) -> Iterator[str]:
    """The query runs as it was written. Wrapped in another, its errors would name the wrong lines."""
    batches = relation.to_arrow_reader(EXPORTED_ROWS)
    with connect() as writer:
        while (batch := next_batch(batches)) is not None:
            writer.register("batch", batch.rename_columns(list(map(str, range(batch.num_columns)))))
            yield from writer.sql(f"select {line} from batch").to_arrow_table()[0].to_pylist()


def _rows(result: Connection, names: list[str]) -> Iterator[dict[str, object]]:
    while chunk := result.fetchmany(MAX_TABLE_ROWS):
        yield from (dict(zip(names, row, strict=True)) for row in chunk)


def _distinct(names: list[str]) -> list[str]:
    """A query may give two columns one name, which a JSON object cannot."""
    return [f"{name}_{index + 1}" if name in names[:index] else name for index, name in enumerate(names)]
