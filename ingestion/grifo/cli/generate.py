import sys

import click

from grifo.api.project import open_project
from grifo.cli.options import env_option
from grifo.cli.output import say
from grifo.core.wording import counted


@click.command("generate")
@env_option
@click.option("--check", is_flag=True, help="Write nothing, and fail if anything is out of date.")
def command(env: str | None, check: bool) -> None:
    """Write a Silver model for each entity that declares columns, and refresh the dbt package and editor schema."""
    generated = open_project(env=env).generate(check=check)
    if check:
        say(*(f"Stale: {path}" for path in generated.files))
        say("Run `grifo generate`, and commit the result." if generated.files else "Silver is up to date.")
        sys.exit(1 if generated.files else 0)
    if generated.installed_package:
        say("Installed Grifo's dbt package.")
    say(*(f"{'Wrote' if path.exists() else 'Deleted'} {path}" for path in generated.files))
    say(f"Silver is up to date, with {counted(generated.modelled, 'entity', 'entities')}. `dbt build` builds it.")
    if generated.unmodelled:
        say(f"Without 'columns' there is no Silver model: {counted(generated.unmodelled, 'entity', 'entities')}.")
