import sys

import click

from grifo.cli.options import env_option, format_option
from grifo.cli.output import report, say
from grifo.cli.progress import watched
from grifo.core.wording import counted

_SHOWN = ("check", "status", "message")


@click.command("doctor")
@env_option
@format_option
def command(env: str | None, output_format: str) -> None:
    """Check secrets, storage and a small dbt build, and on Fabric sign-in, the SQL endpoints and each named item.

    It loads nothing and runs no task. It writes a few probes, and builds a few small models.
    """
    with watched(env) as project:
        found = project.doctor()
    report(found, output_format, (*_SHOWN, "detail"), table_columns=_SHOWN)
    failed = [diagnosis for diagnosis in found if diagnosis.status == "failed"]
    for diagnosis in failed:
        if diagnosis.detail:
            say(f"{diagnosis.check}: {' '.join(diagnosis.detail.split())[:500]}")
    name = project.environment.name
    say(f"{counted(len(failed), 'check')} failed in '{name}'." if failed else f"'{name}' is ready.")
    sys.exit(1 if failed else 0)
