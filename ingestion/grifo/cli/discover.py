import click

from grifo.api.setup import draft_entities
from grifo.cli.options import env_option
from grifo.cli.output import say


@click.command("discover")
@click.argument("sources", metavar="SOURCE", nargs=-1, required=True)
@click.option("--table", "tables", multiple=True, metavar="NAME", help="Draft only this table. May be repeated.")
@click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="KEY=VALUE",
    help="How to read the files: `records`, or a key of `format`, as in format.encoding=cp1252. May be repeated.",
)
@env_option
def command(sources: tuple[str, ...], tables: tuple[str, ...], settings: tuple[str, ...], env: str | None) -> None:
    """Read every row of a source, and print an entity YAML for it.

    SOURCE is a file, a folder, a glob, a SQLite file, a postgresql:// or sqlite:/// URL, an ODBC connection string,
    or a reference to one of the last two, such as '${CRM_URL}'. A .yaml file is read as an ODCS v3 contract.

    \b
    grifo discover 'data/orders/*.csv' > entities/Sales_Shop.yml
    """
    draft = draft_entities(
        *sources, tables=tables, settings=settings, env=env, notify=lambda table: say(f"Reading {table}")
    )
    say(*draft.omissions)
    click.echo(draft.text(), nl=False)
