import shlex
from pathlib import Path

import click

from grifo.cli.output import say
from grifo.transform.scaffold import create_project

_FIRST_SOURCE = "  cp entities/Sales_Shop.yml.example entities/Sales_Shop.yml    # then point it at your files"


@click.command("init")
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(file_okay=False, path_type=Path))
@click.option("--existing", is_flag=True, help="Add Grifo to the dbt project in DIR, or in this folder.")
def command(folder: Path | None, existing: bool) -> None:
    """Make an empty project in DIR, with Grifo's dbt package installed. Nothing is overwritten.

    With --existing, every model of the project still builds where and as it did.
    """
    if existing:
        _adopt(folder or Path())
        return
    if not folder:
        raise click.UsageError("Give the new project's DIR, or --existing for the dbt project in this folder.")
    create_project(folder)
    say(f"Made a project in {folder}. Next:\n\n  cd {shlex.quote(str(folder))}")
    say(_FIRST_SOURCE, "  grifo run    # loads them, and builds Silver and Gold")


def _adopt(folder: Path) -> None:
    from grifo.adopt.adoption import adopt_project

    adoption, root = adopt_project(folder, notify=say), folder.resolve()
    if not adoption.changes:
        say("The project has Grifo already. Nothing was changed.", *adoption.remarks)
        return
    say("Added Grifo. What changed:")
    for path, what in adoption.changes:
        say(f"  {path.relative_to(root) if path.is_relative_to(root) else path}: {what}.")
    say(*adoption.remarks, "Next:", _FIRST_SOURCE, "  grifo run")
