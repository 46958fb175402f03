import json
import sys
from pathlib import Path

import click

from grifo.cli.options import env_option
from grifo.cli.output import say
from grifo.config.environment import load_environment, load_environments
from grifo.core.wording import counted
from grifo.fabric.items import FOLDER, changes, write
from grifo.fabric.notebook import run_multiple_graph
from grifo.govern.deploy import open_project


@click.command("fabric")
@click.option("--check", is_flag=True, help="Write nothing, and fail if fabric/ is out of date.")
@click.option("--graph", is_flag=True, help="Write nothing, and print the graph for notebookutils' runMultiple.")
@env_option
def command(check: bool, graph: bool, env: str | None) -> None:
    """Write fabric/: a Direct Lake semantic model of Gold, a report on it, and a notebook that runs Grifo.

    Microsoft's fabric-cicd deploys that folder to any of the environments.
    """
    root = Path.cwd()
    if graph:
        click.echo(json.dumps(run_multiple_graph(open_project(root, env)), indent=2))
        return
    load_environment(root, env)
    environments = load_environments(root)
    changed = changes(root, environments)
    if check and changed:
        say("".join(f"Stale: {name}\n" for name in changed) + "Run `grifo fabric`, and commit the result.")
        sys.exit(1)
    write(root, changed)
    say(f"Changed {counted(len(changed), 'file')} in {FOLDER}/." if changed else f"{FOLDER}/ is up to date.")
    if not check and not any(environment.builds_on_fabric for environment in environments.values()):
        say("No environment of grifo.yml has 'fabric' with a 'warehouse'. Add one, and run this again.")
