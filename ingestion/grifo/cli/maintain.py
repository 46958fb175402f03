import sys
from dataclasses import fields

import click

from grifo.cli.options import env_option, format_option
from grifo.cli.output import report, say
from grifo.cli.progress import watched
from grifo.operate.maintain import Upkeep


@click.command("maintain")
@click.argument("selectors", nargs=-1)
@click.option(
    "--verify", is_flag=True, help="Also check every raw file against its hash, Silver against Bronze, and Gold."
)
@env_option
@format_option
def command(selectors: tuple[str, ...], verify: bool, env: str | None, output_format: str) -> None:
    """Compact, checkpoint and vacuum the Delta tables. It is safe beside a running load.

    Raw files are deleted only if the environment has a raw_retention. With no selector the control tables are done too.
    """
    with watched(env) as project:
        result = project.maintain(*selectors, verify=verify)
    say(*result.remarks)
    report(result.tables, output_format, [field.name for field in fields(Upkeep)])
    sys.exit(result.exit_status)
