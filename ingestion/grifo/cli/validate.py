import click

from grifo.api.project import open_project
from grifo.cli.options import env_option, format_option
from grifo.cli.output import report, say
from grifo.config.document import ConfigError

FAULT_COLUMNS = ("file", "line", "message")


@click.command("validate")
@env_option
@format_option
def command(env: str | None, output_format: str) -> None:
    """Check grifo.yml and entities/, and report every fault with its file and line."""
    try:
        project = open_project(env=env)
        count = len(project.folder_config().entities)
    except ConfigError as error:
        if output_format != "table":
            report(error.faults, output_format, FAULT_COLUMNS)
        raise
    if output_format != "table":
        report([], output_format, FAULT_COLUMNS)
    say(*project.warnings())
    say(f"The configuration is valid: {count} {'entity' if count == 1 else 'entities'}.")
