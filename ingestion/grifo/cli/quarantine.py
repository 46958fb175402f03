from dataclasses import fields

import click

from grifo.api.project import open_project
from grifo.cli.options import env_option, format_option, reason_option
from grifo.cli.output import report, say
from grifo.cli.progress import watched
from grifo.cli.summary import end_with_batches
from grifo.correct.held import HeldBatch
from grifo.govern.findings import remedies

_SHOWN = ("batch_id", "entity_id", "snapshot_date", "age", "row_count", "source", "finding_id", "reason")


@click.group("quarantine")
def command() -> None:
    """List, release, discard or recheck held batches."""


@command.command("list")
@click.argument("selectors", nargs=-1)
@env_option
@format_option
def list_held(selectors: tuple[str, ...], env: str | None, output_format: str) -> None:
    """Show the batches that wait for a decision, oldest first."""
    project, columns = open_project(env=env), [field.name for field in fields(HeldBatch)]
    held = project.held(*selectors)
    report(held, output_format, columns, table_columns=_SHOWN, or_else="No batch is held.")
    if held and output_format == "table":
        offered = remedies(project.config(), [batch.finding_id for batch in held])
        for batch in held:
            # After a killed run, the control tables may not have the finding yet.
            for first in offered[batch.finding_id][:1]:
                say(f"\n{batch.batch_id}: {first['purpose']}:", f"  {first['command']}")
                say(f"For the evidence and the other choices: grifo explain {batch.finding_id}")


@command.command()
@click.argument("batch")
@reason_option
@env_option
@format_option
def release(batch: str, reason: str, env: str | None, output_format: str) -> None:
    """Publish a held or retracted batch as it is. Rows that break the contract go to Silver's rejects."""
    with watched(env) as project:
        result = project.release(batch, reason=reason)
    end_with_batches(result, output_format)


@command.command()
@click.argument("batch")
@reason_option
@click.option("--refetch", is_flag=True, help="In delta mode, ask the source for the batch's rows again.")
@env_option
@format_option
def discard(batch: str, reason: str, refetch: bool, env: str | None, output_format: str) -> None:
    """Give up a held or failed batch. Its raw files stay."""
    with watched(env) as project:
        result = project.discard(batch, reason=reason, refetch=refetch)
    end_with_batches(result, output_format)


@command.command()
@click.argument("targets", nargs=-1)
@env_option
@format_option
def recheck(targets: tuple[str, ...], env: str | None, output_format: str) -> None:
    """Judge held batches again under the YAML as it is now, and publish those that pass.

    A target is a batch or a selector. With none, every held batch is judged.
    """
    with watched(env) as project:
        result = project.recheck(*targets)
    end_with_batches(result, output_format)
