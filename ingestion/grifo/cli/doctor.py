import sys
from pathlib import Path

import click

from grifo.cli.options import env_option, format_option
from grifo.cli.output import report, say
from grifo.cli.progress import progress
from grifo.config.project import load_project
from grifo.core.wording import counted
from grifo.operate.doctor import diagnose

_SHOWN = ("check", "status", "message")


@click.command("doctor")
@env_option
@format_option
def command(env: str | None, output_format: str) -> None:
    """Check secrets, storage and a small dbt build, and on Fabric sign-in, the SQL endpoints and each named item.

    It loads nothing and runs no task. It writes a few probes, and builds two small models.
    """
    project = load_project(Path.cwd(), env)
    with progress() as observer:
        found = diagnose(project, observer.step)
    report(map(vars, found), output_format, (*_SHOWN, "detail"), table_columns=_SHOWN)
    failed = [diagnosis for diagnosis in found if diagnosis.status == "failed"]
    for diagnosis in failed:
        if diagnosis.detail:
            say(f"{diagnosis.check}: {' '.join(diagnosis.detail.split())[:500]}")
    name = project.environment.name
    say(f"{counted(len(failed), 'check')} failed in '{name}'." if failed else f"'{name}' is ready.")
    sys.exit(1 if failed else 0)
