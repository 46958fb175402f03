import sys

import click

from grifo.cli.options import env_option, format_option
from grifo.cli.output import report, say
from grifo.cli.progress import watched
from grifo.cli.summary import advise
from grifo.load.reconcile import Reconciliation

_COLUMNS = ["entity_id", "source_rows", "missing", "changed", "extra", "status"]


@click.command("reconcile")
@click.argument("selectors", nargs=-1)
@click.option(
    "--repair", is_flag=True, help="Land what differs, as an audited batch. Silver follows at the next build."
)
@click.option("--show-pii", is_flag=True, help="Also list the keys that differ.")
@env_option
@format_option
def command(selectors: tuple[str, ...], repair: bool, show_pii: bool, env: str | None, output_format: str) -> None:
    """Read each source now, and compare it by value with the current rows. Exit status 3 if they differ.

    A missing key is only at the source, and an extra one only among the current rows.
    """
    with watched(env) as project:
        result = project.reconcile(*selectors, repair=repair, show_pii=show_pii)
    rows = [vars(one) | {"keys": _keys(one)} for one in result.entities]
    report(rows, output_format, [*_COLUMNS, "message", *["keys"] * show_pii], table_columns=_COLUMNS)
    for row in rows if output_format == "table" else ():
        if row["keys"]:
            click.echo(f"\n{row['entity_id']}")
            report(row["keys"], output_format, list(row["keys"][0]))
    say(*(f"{one.entity_id}: {one.message.replace('ENTITY', one.entity_id)}" for one in result.entities if one.message))
    say(*result.remarks)
    advise([outcome for outcome in result.outcomes if outcome.batch])
    sys.exit(result.exit_status)


def _keys(found: Reconciliation) -> list[dict[str, object]]:
    return found.keys.to_pylist() if found.keys else []
