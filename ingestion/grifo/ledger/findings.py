"""The part of a finding that may leave the journal."""

from msgspec import structs

from grifo.journal.entries import Notice, Verdict
from grifo.journal.open_findings import finding_id
from grifo.journal.records import Finding
from grifo.journal.state import State
from grifo.ledger.catalog import Row, public_name
from grifo.ledger.runbooks import finding_runbook


def shown_findings(state: State, verdict: Verdict) -> dict[str, Finding]:
    """By id, with the column names that may be printed."""
    return {finding_id(verdict, finding): _with_public_names(state, finding) for finding in verdict.findings}


def _with_public_names(state: State, finding: Finding) -> Finding:
    def spelling(column: str | None, source_name: str | None) -> str | None:
        shown = public_name(state, column)
        return shown if source_name and shown != column else source_name

    return structs.replace(
        finding,
        column=public_name(state, finding.column),
        segment_column=public_name(state, finding.segment_column),
        previous_column=public_name(state, finding.previous_column),
        source_name=spelling(finding.column, finding.source_name),
        previous_source_name=spelling(finding.previous_column or finding.column, finding.previous_source_name),
    )


def finding_row(state: State, entry: Verdict | Notice, finding: Finding) -> Row:
    shown = _with_public_names(state, finding)
    return {
        "finding_id": finding_id(entry, finding),
        "finding_type": finding.type,
        "check_name": finding.check,
        "column_name": shown.column,
        "segment_column": shown.segment_column,
        "source_name": shown.source_name,
        "previous_source_name": shown.previous_source_name,
        "severity": finding.severity,
        "drift_class": finding.drift_class,
        "action": finding.action,
        "message": finding.message,
        "runbook_ref": finding_runbook(finding),
        "found_at": entry.at,
        "affected_rows": finding.affected_rows,
        "observed": finding.observed,
        "expected_low": finding.expected_low,
        "expected_high": finding.expected_high,
        "confidence": finding.confidence,
    }
