import json
import sys

import click

from grifo.api.project import open_project
from grifo.cli.options import env_option
from grifo.cli.output import say
from grifo.config.environment import load_environments
from grifo.core.wording import counted
from grifo.fabric.items import FOLDER
from grifo.fabric.notebook import run_multiple_graph
from grifo.warehouse.kinds import warehouse_of


@click.command("fabric")
@click.option("--check", is_flag=True, help="Write nothing, and fail if fabric/ is out of date.")
@click.option("--graph", is_flag=True, help="Write nothing, and print the graph for notebookutils' runMultiple.")
@env_option
def command(check: bool, graph: bool, env: str | None) -> None:
    """Write fabric/: a Direct Lake semantic model of Gold, a report on it, and a notebook that runs Grifo.

    Microsoft's fabric-cicd deploys that folder to any of the environments.
    """
    project = open_project(env=env)
    if graph:
        click.echo(json.dumps(run_multiple_graph(project.config()), indent=2))
        return
    changed = project.fabric_items(check=check)
    if check and changed:
        say(*(f"Stale: {name}" for name in changed), "Run `grifo fabric`, and commit the result.")
        sys.exit(1)
    say(f"Changed {counted(len(changed), 'file')} in {FOLDER}/." if changed else f"{FOLDER}/ is up to date.")
    environments = load_environments(project.root).values()
    if not check and all(warehouse_of(project.root, environment).file for environment in environments):
        say("No environment of grifo.yml has 'fabric' with a 'warehouse'. Add one, and run this again.")
