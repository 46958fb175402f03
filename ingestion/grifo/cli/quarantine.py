import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from grifo.cli.options import env_option, format_option, reason_option
from grifo.cli.output import report, say
from grifo.cli.progress import progress
from grifo.cli.summary import summarize
from grifo.core import clock
from grifo.core.errors import GrifoError
from grifo.core.wording import span
from grifo.govern.deploy import open_project
from grifo.lake.lakehouse import Lake
from grifo.ledger.findings import shown_findings
from grifo.load import quarantine
from grifo.load.outcome import exit_status
from grifo.load.run import Run

_SHOWN = ("batch_id", "entity_id", "snapshot_date", "age", "row_count", "source", "finding_id", "reason")
_COLUMNS = (*_SHOWN, "status", "held_at", "finding_type", "column_name", "superseded_by")


@click.group("quarantine")
def command() -> None:
    """List, release, discard or recheck held batches."""


@command.command("list")
@click.argument("selectors", nargs=-1)
@env_option
@format_option
def list_held(selectors: tuple[str, ...], env: str | None, output_format: str) -> None:
    """Show the batches that wait for a decision, oldest first."""
    project = open_project(Path.cwd(), env)
    bronze = Lake.of(project.root, project.environment).bronze
    rows = []
    for entity in project.select(selectors):
        journal = quarantine.journal_of(bronze, entity)
        latest = journal.state.latest_by_source()
        for batch in journal.state.with_status("held"):
            verdict, held_at = journal.verdict(batch), batch.held_at or batch.manifest.at
            finding_id, cause = next(iter(shown_findings(journal.state, verdict).items()))
            newest = latest[batch.known_as(batch.manifest.files[0])]
            values = (
                *(batch.id, entity.id, batch.manifest.snapshot_date, span(clock.now() - held_at)),
                *(batch.landing.counts.rows, batch.place, finding_id),
                f"{cause.type}{f' in {cause.column}' if cause.column else ''}: {cause.message}",
                *("held", held_at, cause.type, cause.column, newest.id if newest is not batch else None),
            )
            rows.append(dict(zip(_COLUMNS, values, strict=True)))
    if rows or output_format != "table":
        report(sorted(rows, key=lambda row: str(row["held_at"])), output_format, _COLUMNS, table_columns=_SHOWN)
    else:
        say("No batch is held.")


@command.command()
@click.argument("batch")
@reason_option
@env_option
@format_option
def release(batch: str, reason: str, env: str | None, output_format: str) -> None:
    """Publish a held batch as it is. Rows that break the contract are marked, and go to Silver's rejects."""
    with _reported_run("quarantine release", env, output_format) as run:
        quarantine.release(run, batch, reason)


@command.command()
@click.argument("batch")
@reason_option
@click.option("--refetch", is_flag=True, help="In delta mode, ask the source for the batch's rows again.")
@env_option
@format_option
def discard(batch: str, reason: str, refetch: bool, env: str | None, output_format: str) -> None:
    """Give up a held or failed batch. Its raw files stay."""
    with _reported_run("quarantine discard", env, output_format) as run:
        quarantine.discard(run, batch, reason, refetch=refetch)


@command.command()
@click.argument("targets", nargs=-1)
@env_option
@format_option
def recheck(targets: tuple[str, ...], env: str | None, output_format: str) -> None:
    """Judge held batches again under the YAML as it is now, and publish those that pass.

    A target is a batch or a selector. With none, every held batch is judged.
    """
    with _reported_run("quarantine recheck", env, output_format) as run:
        project, bronze = run.project, run.lake.bronze
        selectors = [target for target in targets if any(entity.matches(target) for entity in project.entities)]
        named = [quarantine.find_batch(bronze, project.entities, one) for one in targets if one not in selectors]
        for entity, _, batch in named:
            quarantine.recheck(run, entity, batch.id)
        for entity in project.select(selectors) if selectors or not targets else ():
            if quarantine.journal_of(bronze, entity).state.with_status("held"):
                try:
                    quarantine.recheck(run, entity)
                except GrifoError:
                    # It is among the outcomes, and one entity's failure stops no other.
                    continue


@contextmanager
def _reported_run(name: str, env: str | None, output_format: str) -> Iterator[Run]:
    project = open_project(Path.cwd(), env)
    with progress("text", project.environment) as observer, Run(project, name, observer) as run:
        yield run
    summarize(run.id, run.outcomes, output_format)
    sys.exit(exit_status(run.outcomes))
