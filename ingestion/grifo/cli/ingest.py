from dataclasses import replace

import click

from grifo.cli.options import env_option, format_option, log_format_option
from grifo.cli.progress import watched
from grifo.cli.summary import end_with_batches

_NO_ENTITY = "No entity is declared yet. `grifo discover FILE` drafts a file for entities/."


@click.command("ingest")
@click.argument("selectors", nargs=-1)
@click.option("--from", "low", metavar="CURSOR", help="Backfill a delta entity from this cursor value, inclusive.")
@click.option("--to", "high", metavar="CURSOR", help="Backfill a delta entity up to this cursor value, exclusive.")
@click.option("--full-refresh", is_flag=True, help="Read the sources anew, and supersede all that came before.")
@click.option("--reason", help="Why the full refresh is needed; it is recorded.")
@click.option("--dry-run", is_flag=True, help="Judge what is new as a load would, and store nothing.")
@env_option
@format_option
@log_format_option
def command(
    selectors: tuple[str, ...],
    low: str | None,
    high: str | None,
    full_refresh: bool,
    reason: str | None,
    dry_run: bool,
    env: str | None,
    output_format: str,
    log_format: str,
) -> None:
    """Land what is new in the sources, auditing each batch before anyone can read it.

    A selector is an entity id, an entity name, a file or a domain, with * as a wildcard. With none, all are loaded.
    """
    with watched(env, log_format) as project:
        result = project.ingest(
            *selectors, start=low, end=high, full_refresh=full_refresh, reason=reason, dry_run=dry_run
        )
    end_with_batches(result if result.outcomes else replace(result, remarks=[_NO_ENTITY]), output_format, log_format)
