import sys
from pathlib import Path

import click

from grifo.cli.options import env_option, format_option, log_format_option
from grifo.cli.progress import progress, remark
from grifo.cli.summary import summarize
from grifo.core.errors import UsageError
from grifo.govern.deploy import open_project
from grifo.govern.history import sync_history
from grifo.load.ingest import ingest, retire_removed_entities
from grifo.load.outcome import exit_status
from grifo.load.run import Run
from grifo.operate.alerts import send_alerts

_NO_ENTITY = "No entity is declared yet. `grifo discover FILE` drafts a file for entities/."


@click.command("ingest")
@click.argument("selectors", nargs=-1)
@click.option("--from", "low", metavar="CURSOR", help="Backfill a delta entity from this cursor value, inclusive.")
@click.option("--to", "high", metavar="CURSOR", help="Backfill a delta entity up to this cursor value, exclusive.")
@env_option
@format_option
@log_format_option
def command(
    selectors: tuple[str, ...], low: str | None, high: str | None, env: str | None, output_format: str, log_format: str
) -> None:
    """Land what is new in the sources, auditing each batch before anyone can read it.

    A selector is an entity id, an entity name, a file or a domain, with * as a wildcard. With none, all are loaded.
    """
    project = open_project(Path.cwd(), env)
    entities = project.select(selectors)
    backfill = (low, high) if low or high else None
    if backfill and (other := next((entity for entity in entities if entity.load.mode != "delta"), None)):
        raise UsageError(f"--from and --to need 'mode: delta', and {other.id} has none. Select only delta entities.")
    with progress(log_format, project.environment) as observer, Run(project, "ingest", observer) as run:
        ingest(run, entities, backfill)
        run.remarks += sync_history(project, run.lake, run.id)
        if not selectors:
            retire_removed_entities(run)
    # The output ends with what went wrong, since that is where people look.
    for text in run.remarks if entities else [_NO_ENTITY]:
        remark(text, log_format)
    summarize(run.id, run.outcomes, output_format, explain=log_format == "text")
    for text in send_alerts(run, {}):
        remark(text, log_format)
    sys.exit(exit_status(run.outcomes))
