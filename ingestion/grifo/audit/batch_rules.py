"""Judges the rules that are aggregates over a whole batch."""

from collections.abc import Iterator

import duckdb

from grifo.audit.subject import Subject
from grifo.config.row_rules import compile_rule
from grifo.core.sql import parquet
from grifo.journal.records import CheckResult, Finding
from grifo.lake.tables import IS_DELETED


def judge_batch_rules(subject: Subject) -> Iterator[CheckResult | Finding]:
    entity = subject.entity
    for rule in entity.batch_rules:
        complaint = _complaint(subject, rule.expression)
        yield CheckResult(rule.name, "batch_rule", "failed" if complaint else "passed")
        if complaint:
            message = f"The batch rule {rule.name} {complaint}."
            yield Finding("contract_violation", rule.name, message, entity.checks.contract_check.action)


def _complaint(subject: Subject, expression: str) -> str | None:
    """A null passes, as in CHECK. An error does not, and its text is left out, since it can quote a row."""
    rule = compile_rule(expression, subject.batch.manifest.at, "batch")
    is_live = f"not {IS_DELETED}" if subject.entity.has_deletions else "true"
    sql = f"select {rule.sql} from {parquet(subject.staged.file)} where {is_live}"
    try:
        [(holds,)] = subject.connection.execute(sql).fetchall()
    except (duckdb.DataError, duckdb.ProgrammingError) as error:
        return f"cannot be worked out for these rows ({type(error).__name__})"
    return "is false for these rows" if holds is False else None
