"""Judges a batch's counts against the contract's tolerances."""

from collections.abc import Iterator, Sequence
from typing import Literal

from grifo.audit.subject import STRICTNESS, Subject
from grifo.config.entity import Column, Entity
from grifo.core.wording import counted, percent
from grifo.journal.records import CheckResult, Finding

_Status = Literal["passed", "tolerated", "failed"]


def judge_contract(subject: Subject) -> Iterator[CheckResult | Finding]:
    entity, tally, rows = subject.entity, subject.staged.tally, subject.seen.rows
    for check in subject.staged.checks:
        failed = tally.broken.get(check.name, 0)
        share = failed / max(rows, 1)
        status: _Status = "failed" if share > check.tolerance else "tolerated" if failed else "passed"
        yield CheckResult(check.name, check.type, status, check.column, failed, check.tolerance)
        if status == "failed":
            violation = Finding(
                "contract_violation",
                check.name,
                f"{failed:,} of {counted(rows, 'row')} ({percent(share)}) {check.complaint}; the contract tolerates "
                f"{percent(check.tolerance)}.",
                entity.checks.contract_check.action,
                check.column,
                affected_rows=failed,
                observed=share,
                expected_low=0.0,
                expected_high=check.tolerance,
            )
            if not _is_explained(violation, subject.findings):
                yield violation
    for column in entity.columns:
        if rows and (column.min_distinct is not None or column.max_distinct is not None):
            result, miscount = _judge_distinct(entity, column, tally.distinct[column.name])
            yield result
            if miscount and not _is_explained(miscount, subject.findings):
                yield miscount


def _is_explained(violation: Finding, drift: Sequence[Finding]) -> bool:
    """Whether a missing or retyped column caused the violation, and its finding is at least as strict."""
    return any(
        violation.column is not None
        and violation.column == (change.previous_column or change.column)
        and change.drift_class == "breaking"
        and (change.type != "type_changed" or violation.check.endswith(".type"))
        and STRICTNESS[change.action] >= STRICTNESS[violation.action]
        for change in drift
    )


def _judge_distinct(entity: Entity, column: Column, distinct: int) -> tuple[CheckResult, Finding | None]:
    name = f"{column.name}.distinct"
    low, high = column.min_distinct, column.max_distinct
    if low is not None and distinct < low:
        bound = f"at least {low:,}"
    elif high is not None and distinct > high:
        bound = f"at most {high:,}"
    else:
        return CheckResult(name, "distinct", "passed", column.name), None
    return CheckResult(name, "distinct", "failed", column.name), Finding(
        "contract_violation",
        name,
        f"The column has {counted(distinct, 'distinct value')}; the contract expects {bound}.",
        entity.checks.contract_check.action,
        column.name,
        observed=distinct,
        expected_low=low,
        expected_high=high,
    )
