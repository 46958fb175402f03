from dataclasses import asdict
from pathlib import Path

import click

from grifo.cli.options import env_option, format_option
from grifo.cli.output import report, say
from grifo.config.document import ConfigError
from grifo.config.project import load_project

FAULT_COLUMNS = ("file", "line", "message")


@click.command("validate")
@env_option
@format_option
def command(env: str | None, output_format: str) -> None:
    """Check grifo.yml and entities/, and report every fault with its file and line."""
    try:
        project = load_project(Path.cwd(), env)
    except ConfigError as error:
        if output_format != "table":
            report(map(asdict, error.faults), output_format, FAULT_COLUMNS)
        raise
    if output_format != "table":
        report([], output_format, FAULT_COLUMNS)
    count = len(project.entities)
    say(f"The configuration is valid: {count} {'entity' if count == 1 else 'entities'}.")
