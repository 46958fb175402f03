import click

from grifo.api.project import open_project
from grifo.cli.options import env_option
from grifo.cli.output import say


@click.group("export")
def command() -> None:
    """Write entities in an open standard."""


@command.command("odcs")
@click.argument("selectors", metavar="SELECTOR", nargs=-1, required=True)
@env_option
def odcs(selectors: tuple[str, ...], env: str | None) -> None:
    """Print one ODCS v3.1 contract for the selected entities, and list what the standard has no field for.

    \b
    grifo export odcs Sales_Shop > shop.odcs.yaml
    """
    exported = open_project(env=env).export_odcs(*selectors)
    say(*exported.omissions)
    click.echo(exported.text(), nl=False)
