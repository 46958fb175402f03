"""Judges a batch's counts against the contract's tolerances."""

from collections.abc import Iterator, Sequence
from typing import Literal

from grifo.audit.contract import Check
from grifo.audit.counts import Tally
from grifo.config.entity import Column, Entity
from grifo.core.wording import counted, percent
from grifo.journal.records import CheckResult, Finding

Judged = Iterator[tuple[CheckResult, Finding | None]]


def judge_contract(entity: Entity, checks: Sequence[Check], tally: Tally, rows: int) -> Judged:
    action = entity.checks.contract_check.action
    for check in checks:
        failed = tally.broken.get(check.name, 0)
        share = failed / max(rows, 1)
        if share <= check.tolerance:
            status: Literal["tolerated", "passed"] = "tolerated" if failed else "passed"
            yield CheckResult(check.name, check.type, status, check.column, failed, check.tolerance), None
            continue
        yield (
            CheckResult(check.name, check.type, "failed", check.column, failed, check.tolerance),
            Finding(
                "contract_violation",
                check.name,
                f"{failed:,} of {counted(rows, 'row')} ({percent(share)}) {check.complaint}; the contract tolerates "
                f"{percent(check.tolerance)}.",
                action,
                check.column,
                affected_rows=failed,
                observed=share,
                expected_low=0.0,
                expected_high=check.tolerance,
            ),
        )
    for column in entity.columns:
        if rows and (column.min_distinct is not None or column.max_distinct is not None):
            yield _judge_distinct(entity, column, tally.distinct[column.name])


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
