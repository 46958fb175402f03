from pathlib import Path

import click

from grifo.cli.options import env_option, format_option
from grifo.cli.output import printable, report
from grifo.core.errors import GrifoError
from grifo.govern.deploy import open_project
from grifo.govern.trace import COLUMNS, trace_id, trace_key


@click.command("trace")
@click.argument("target")
@click.argument("key", nargs=-1)
@env_option
@format_option
def command(target: str, key: tuple[str, ...], env: str | None, output_format: str) -> None:
    """Follow a finding, a batch or a Silver key to its run, its YAML commit and its raw file, whose hash is checked.

    \b
    grifo trace FINDING
    grifo trace BATCH
    grifo trace ENTITY KEY...    (a value for each column of the primary key)
    """
    project = open_project(Path.cwd(), env)
    rows = trace_key(project, target, key) if key else trace_id(project, target)
    if output_format == "table":
        lines = ([f"{name:<20} {row[name]}" for name in COLUMNS if row.get(name) is not None] for row in rows)
        click.echo(printable("\n\n".join(map("\n".join, lines))))
    else:
        report(rows, output_format, COLUMNS)
    for row in rows:
        if row.get("hash_check", "verified") != "verified":
            message = f"The raw file could not be verified ({row['hash_check']}). Restore it from a backup."
            raise GrifoError(message, place=row["raw_file"])
