import sys
from pathlib import Path

import click

from grifo.cli.options import env_option
from grifo.cli.output import say
from grifo.config.json_schema import write_json_schema
from grifo.config.project import Project, load_project
from grifo.core.wording import counted
from grifo.transform.package import install_package, is_current, package_folder
from grifo.transform.silver import stale_silver, write_silver


@click.command("generate")
@env_option
@click.option("--check", is_flag=True, help="Write nothing, and fail if anything is out of date.")
def command(env: str | None, check: bool) -> None:
    """Write a Silver model for each entity that declares columns, and refresh the dbt package and editor schema."""
    project = load_project(Path.cwd(), env)
    if check:
        _check(project)
        return
    write_json_schema(project.root)
    if install_package(project.root):
        say("Installed Grifo's dbt package.")
    for path in write_silver(project):
        say(f"{'Wrote' if path.exists() else 'Deleted'} {path}")
    modelled = sum(bool(entity.columns) for entity in project.entities)
    say(f"Silver is up to date, with {counted(modelled, 'entity', 'entities')}. `dbt build` builds it.")
    if others := len(project.entities) - modelled:
        say(f"Without 'columns' there is no Silver model: {counted(others, 'entity', 'entities')}.")


def _check(project: Project) -> None:
    stale = stale_silver(project)
    # Git does not hold the package, so its absence from a fresh clone is no fault.
    package = package_folder(project.root)
    if package and package.exists() and not is_current(package):
        stale.append(package)
    for path in stale:
        say(f"Stale: {path}")
    if stale:
        say("Run `grifo generate`, and commit the result.")
        sys.exit(1)
    say("Silver is up to date.")
