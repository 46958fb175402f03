import tempfile
from pathlib import Path

import click

from grifo.cli.options import env_option
from grifo.cli.output import say
from grifo.config.environment import PROJECT_FILE, load_environment
from grifo.core.errors import UsageError
from grifo.discover.databases import database_address, discover_database
from grifo.discover.files import discover_files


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
    or a reference to one of the last two, such as '${CRM_URL}'.

    \b
    grifo discover 'data/orders/*.csv' > entities/Sales_Shop.yml
    """
    root = Path.cwd()
    address = database_address(root, sources[0]) if len(sources) == 1 else None
    if settings if address else tables:
        raise UsageError("--table applies only to a database, and --set only to files.")
    with tempfile.TemporaryDirectory(prefix="grifo-") as scratch:
        if address:
            credential = load_environment(root, env).credential if env or (root / PROJECT_FILE).exists() else None
            draft = discover_database(
                root, address, tables, Path(scratch), credential, lambda table: say(f"Reading {table}")
            )
        else:
            draft = discover_files(root, sources, settings, Path(scratch))
    for omission in draft.omissions:
        say(omission)
    click.echo(draft.text(), nl=False)
