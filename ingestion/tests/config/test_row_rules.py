from datetime import UTC, datetime

import pytest

from grifo.config.row_rules import RuleError, check_rule, compile_rule
from grifo.core.engine import connect

COLUMNS = (("d", "date"), ("status", "string"))


@pytest.mark.parametrize(
    "rule",
    [
        "age(d) < interval 30 day",
        "age(d::timestamptz) < interval 30 day",
        "age(now(), d) < interval 30 day",
        "d > current_date - 30 and status <> 'now'",
    ],
)
def test_a_rule_counts_from_the_moment_of_extraction(rule):
    check_rule(rule, COLUMNS)
    sql = compile_rule(rule, datetime(2020, 3, 1, 12, tzinfo=UTC)).sql
    rows = "(values (date '2020-02-20', 'a'), (date '2020-01-01', 'a')) as source(d, status)"
    assert connect().execute(f"select {sql} from {rows}").fetchall() == [(True,), (False,)]


@pytest.mark.parametrize(
    "rule",
    [
        "d < 'now'::timestamp",
        "d <= 'Today'",
        "d < try_cast('tomorrow' as date)",
        "d is null or d.age() < interval 30 day",
    ],
)
def test_another_way_to_the_clock_is_refused(rule):
    with pytest.raises(RuleError, match="of extraction"):
        check_rule(rule, COLUMNS)
