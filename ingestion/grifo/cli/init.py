import shlex
from pathlib import Path

import click

from grifo.cli.output import say
from grifo.transform.scaffold import create_project


@click.command("init")
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def command(folder: Path) -> None:
    """Make an empty project in DIR, with Grifo's dbt package installed. Nothing is overwritten."""
    create_project(folder)
    say(f"Made a project in {folder}. Next:\n\n  cd {shlex.quote(str(folder))}")
    say("  cp entities/Sales_Shop.yml.example entities/Sales_Shop.yml    # then point it at your files")
    say("  grifo ingest\n  dbt build")
