"""Reports go to standard output as a table, JSON or CSV; everything else goes to standard error."""

import csv
import io
import json
import re
import shlex
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from itertools import islice

import click
import msgspec

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
# In backticks, or at the end of a line, where a remark in brackets may follow it.
_COMMAND = re.compile(
    r"(?<=`)grifo (?!generate|init|demo)[^`\n]+(?=`)|(?:(?<=  )|(?<=: ))grifo (?!generate|init|demo).+?(?= \(|$)",
    re.MULTILINE,
)
_FORMULA = re.compile(r"[=+\-@\t\r]")
_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")
_LINES_AT_ONCE = 1000
_JSON = msgspec.json.Encoder(enc_hook=str, decimal_format="number")


def say(*lines: str) -> None:
    for line in filter(None, lines):
        click.echo(printable(with_env(line)), err=True)


def with_env(text: str) -> str:
    """Gives each command in the text the `--env` that this one was given, or it would act on another environment."""
    context = click.get_current_context(silent=True)
    if not (env := context and context.meta.get("env")):
        return text
    option = f" --env {shlex.quote(env)}"
    return _COMMAND.sub(lambda found: found[0] + option * ("--env" not in found[0]), text)


def printable(text: str) -> str:
    """Text from a source must not steer the terminal."""
    return _CONTROL_CHARACTERS.sub("\N{REPLACEMENT CHARACTER}", text)


def report(
    records: Iterable[object],
    output_format: str,
    columns: Sequence[str],
    *,
    table_columns: Sequence[str] = (),
    or_else: str | None = None,
) -> None:
    """A record is a mapping or a dataclass. `or_else` is said in place of an empty table.

    `table_columns` narrows the table to what fits a terminal; JSON and CSV always have all the `columns`.
    """
    rows = (record if isinstance(record, Mapping) else vars(record) for record in records)
    if output_format == "json":
        objects = (_JSON.encode({name: row.get(name) for name in columns}).decode() for row in rows)
        write_lines(objects, output_format, columns)
    elif output_format == "csv":
        write_lines((_csv_line(map(row.get, columns)) for row in rows), output_format, columns)
    elif (listed := list(rows)) or or_else is None:
        _print_table(listed, table_columns or columns)
    else:
        say(or_else)


def write_lines(lines: Iterator[str], output_format: str, columns: Sequence[str]) -> None:
    """Each line is a row that is already spelled as CSV or JSON. Nothing is written before the first has come."""
    start, joint, end = ("[", ",\n", "\n]\n") if output_format == "json" else (_csv_line(columns), "\n", "\n")
    sys.stdout.write("\n".join([start, *islice(lines, 1)]))
    while some := list(islice(lines, _LINES_AT_ONCE)):
        sys.stdout.write(joint + joint.join(some))
    sys.stdout.write(end)


def _csv_line(values: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(_spreadsheet_cell, values))
    return line.getvalue().removesuffix("\r\n")


def _spreadsheet_cell(value: object) -> object:
    if isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value):
        return f"'{value}"
    if isinstance(value, list | dict):
        return json.dumps(value, default=str, ensure_ascii=False)
    return value.isoformat() if isinstance(value, date) else value


def _print_table(rows: Sequence[Mapping[str, object]], columns: Sequence[str]) -> None:
    from grifo.cli.table import print_table

    print_table(
        [printable(name) for name in columns],
        [[printable(_table_cell(row.get(name))) for name in columns] for row in rows],
        are_numbers=[any(type(row.get(name)) in (int, float, Decimal) for row in rows) for name in columns],
    )


def _table_cell(value: object) -> str:
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds")
    if isinstance(value, list):
        return ", ".join(map(_table_cell, value))
    return "" if value is None else str(value)
