from dataclasses import fields
from typing import get_args

import click

from grifo.api.project import open_project
from grifo.cli.options import env_option, format_option, reason_option
from grifo.cli.output import report, say
from grifo.core.wording import counted
from grifo.govern.findings import ListedFinding
from grifo.journal.records import ClosingOutcome

_COLUMNS = [field.name for field in fields(ListedFinding)]
_NAMING = ("finding_id", "incident_id", "entity_id", "finding_type", "column_name")


@click.group("findings")
def command() -> None:
    """List or close findings."""


@command.command("list")
@click.option("--all", "with_closed", is_flag=True, help="Show the closed findings too.")
@env_option
@format_option
def list_findings(with_closed: bool, env: str | None, output_format: str) -> None:
    """Show the open findings, the oldest incident first."""
    findings = open_project(env=env).findings(with_closed=with_closed)
    segment = ["segment_column"] if any(finding.segment_column for finding in findings) else []
    shown = (*_NAMING, *segment, "found_at", *(("status", "outcome", "closed_by") if with_closed else ("message",)))
    nothing = "There is no finding." if with_closed else "No finding is open."
    report(findings, output_format, _COLUMNS, table_columns=shown, or_else=nothing)
    if still_open := [finding for finding in findings if finding.status == "open"]:
        incidents = counted(len({finding.incident_id for finding in still_open}), "incident")
        say(
            f"{counted(len(still_open), 'open finding')} in {incidents}. Next: grifo explain {still_open[0].finding_id}"
        )


@command.command()
@click.argument("ids", nargs=-1, required=True)
@click.option(
    "--as",
    "outcome",
    required=True,
    type=click.Choice(get_args(ClosingOutcome)),
    help="expected: the new level is normal. fixed: the fault is mended. false-alarm: widen that check.",
)
@reason_option
@env_option
@format_option
def close(ids: tuple[str, ...], outcome: ClosingOutcome, reason: str, env: str | None, output_format: str) -> None:
    """Close findings. An incident's id closes all its open findings. No outcome turns a check off."""
    result = open_project(env=env).close_findings(*ids, outcome=outcome, reason=reason)
    report(result.findings, output_format, _COLUMNS, table_columns=(*_NAMING, "outcome"))
    say(*result.remarks)
