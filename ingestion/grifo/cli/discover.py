import click

from grifo.api.project import open_project
from grifo.api.setup import draft_entities
from grifo.cli.options import env_option
from grifo.cli.output import say
from grifo.core.errors import UsageError
from grifo.core.observer import Observer


class _Progress(Observer):
    def step(self, text: str) -> None:
        say(text)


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
@click.option("--update", "file", metavar="FILE", help="Add a database's new tables and columns to this entity file.")
@env_option
def command(
    sources: tuple[str, ...], tables: tuple[str, ...], settings: tuple[str, ...], file: str | None, env: str | None
) -> None:
    """Read a source, and print an entity YAML for it. A large table is sampled.

    SOURCE is a file, a folder, a glob, a SQLite file, a postgresql:// or sqlite:/// URL, an ODBC connection string,
    or a reference to one of the last two, such as '${CRM_URL}'. A .yaml file is read as an ODCS v3 contract.

    \b
    grifo discover 'data/orders/*.csv' > entities/Sales_Shop.yml
    """
    if file:
        if settings or len(sources) > 1:
            raise UsageError("--update takes one database, and no --set.")
        update = open_project(env=env, observer=_Progress()).update_entities(sources[0], file, tables=tables)
        say(
            *update.omissions,
            *update.added,
            "Review it, and run `grifo generate`." if update.added else "Nothing is new.",
        )
        return
    draft = draft_entities(
        *sources, tables=tables, settings=settings, env=env, notify=lambda table: say(f"Reading {table}")
    )
    say(*draft.omissions)
    click.echo(draft.text(), nl=False)
