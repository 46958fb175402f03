"""Tells what became of each batch, and what to do about those that did not land."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NoReturn

import click

from grifo.api.runs import RunResult
from grifo.cli.output import report, say
from grifo.cli.progress import remark
from grifo.core.wording import counted
from grifo.journal.records import Counts, Finding
from grifo.ledger.rows import row_counts
from grifo.ledger.runbooks import finding_runbook
from grifo.run.outcome import Outcome, worst_status

_COUNTS = ("rows_read", "rows_landed", "rows_held", "rows_rejected", "rows_skipped")
BATCH_COLUMNS = (
    "run_id",
    "entity_id",
    "batch_id",
    "status",
    "snapshot_date",
    *_COUNTS,
    "findings",
    "source",
    "message",
)
_WOULD = {"published": "would be published", "quarantined": "would be held", "failed": "would fail"}
_DRY_RUN = "This was a dry run: it shows what a load would do, and stored nothing."
MAX_WARNINGS = 12
MAX_UNCHANGED = 20


def end_with_batches(result: RunResult, output_format: str, log_format: str = "text") -> NoReturn:
    """The table has a line for each entity; JSON and CSV have one for each batch.

    The output ends with what went wrong, since that is where people look.
    """
    remark(log_format, *result.remarks)
    outcomes = sorted(result.outcomes, key=lambda outcome: outcome.entity_id)
    if output_format == "table":
        _print_entities(list(_entity_rows(outcomes)))
    else:
        report((batch_row(outcome) | {"run_id": result.run_id} for outcome in outcomes), output_format, BATCH_COLUMNS)
    if log_format == "text":
        (_foretell if result.is_dry_run else advise)(outcomes)
    remark(log_format, *result.unsent_alerts, *([_DRY_RUN] if result.is_dry_run else []))
    sys.exit(result.exit_status)


def advise(outcomes: Sequence[Outcome]) -> None:
    warnings = [
        f"{outcome.entity_id}: {_finding_line(finding_id, finding)}"
        for outcome in outcomes
        for finding_id, finding in outcome.findings.items()
        if finding.action == "warn" and not finding.is_noted and outcome.status != "quarantined"
    ]
    if warnings:
        say("\n".join(["", *warnings[-MAX_WARNINGS:]]))
    if len(warnings) > MAX_WARNINGS:
        say(f'{counted(len(warnings) - MAX_WARNINGS, "more finding")}: grifo sql "from control.findings"')
    for outcome in outcomes:
        if lines := list(_trouble(outcome)):
            say("\n" + "\n  ".join(lines))


def _foretell(outcomes: Sequence[Outcome]) -> None:
    """With no id and no next command, since neither the batch nor its findings were stored."""
    for outcome in outcomes:
        lines = [_finding_text(finding) for finding in outcome.findings.values() if finding.type != "load_failed"]
        if outcome.error:
            lines.insert(0, str(outcome.error))
        if lines:
            subject = f"{outcome.entity_id} ({outcome.batch.place})" if outcome.batch else outcome.entity_id
            say("\n  ".join([f"\n{subject} {_WOULD.get(outcome.status, 'would land nothing')}:", *lines]))


def batch_row(outcome: Outcome) -> dict[str, object]:
    batch, cause = outcome.batch, next(iter(outcome.findings.values()), None)
    is_held = cause and outcome.status == "quarantined"
    counts = batch.landing.counts if batch and outcome.status != "retracted" else Counts()
    return row_counts(counts, is_published=outcome.status == "published") | {
        "entity_id": outcome.entity_id,
        "batch_id": batch and batch.id,
        "status": outcome.status,
        "snapshot_date": batch and batch.manifest.snapshot_date,
        "findings": len(outcome.findings),
        "source": batch and batch.place,
        "message": str(outcome.error) if outcome.error else cause.message if cause and is_held else None,
    }


def _print_entities(rows: list[dict[str, object]]) -> None:
    """Many entities with nothing to tell are only counted, so that they do not bury the others."""
    telling = [row for row in rows if row["status"] != "no_change" or row["findings"]]
    unchanged, columns = len(rows) - len(telling), ("entity_id", "status", "batches", *_COUNTS, "findings")
    if unchanged <= MAX_UNCHANGED:
        report(rows, "table", columns)
        return
    report(telling, "table", columns, or_else="")
    click.echo(f"{unchanged:,} entities had nothing new.")


def _entity_rows(outcomes: Sequence[Outcome]) -> Iterator[dict[str, object]]:
    by_entity = defaultdict(list)
    for outcome in outcomes:
        by_entity[outcome.entity_id].append(outcome)
    for entity_id, own in by_entity.items():
        rows = list(map(batch_row, own))
        totals = {name: sum(int(str(row[name])) for row in rows) for name in (*_COUNTS, "findings")}
        batches = sum(outcome.batch is not None for outcome in own)
        yield {"entity_id": entity_id, "status": worst_status(own), "batches": batches, **totals}


def _trouble(outcome: Outcome) -> Iterator[str]:
    # A warning can hold the remedy for a held batch, as the one about an ambiguous date does.
    is_held = outcome.status == "quarantined"
    grave = {key: finding for key, finding in outcome.findings.items() if is_held or finding.action != "warn"}
    if is_held and outcome.batch:
        yield f"{outcome.entity_id}: batch {outcome.batch.id} ({outcome.batch.place}) is held."
    elif outcome.status == "retracted" and outcome.batch:
        batch, rows = outcome.batch, counted(outcome.batch.landing.counts.rows, "row")
        yield f"{outcome.entity_id}: batch {batch.id} ({batch.place}, {rows}) left Bronze."
        yield "Silver follows at the next build: grifo run"
    elif outcome.error:
        yield f"{outcome.entity_id} {'failed' if outcome.status == 'failed' else 'was skipped'}: {outcome.error}"
    for finding_id, finding in grave.items():
        if finding.type != "load_failed":
            yield _finding_line(finding_id, finding)
    if grave:
        finding_id, finding = next(iter(grave.items()))
        yield f"Next: grifo explain {finding_id} (runbook {finding_runbook(finding)})"


def _finding_line(finding_id: str, finding: Finding) -> str:
    return f"{_finding_text(finding)} [{finding_id}]"


def _finding_text(finding: Finding) -> str:
    subject = f"{finding.type} in {finding.column}" if finding.column else finding.type
    return f"{subject}{f' at {finding.place}' if finding.place else ''}: {finding.message}"
