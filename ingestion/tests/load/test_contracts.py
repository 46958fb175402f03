from datetime import date, timedelta

import pytest

TODAY = date.today()  # noqa: DTZ011
ORDERS = "sales_shop.orders"
CHECKS = {
    "type": ({"type": "integer"}, "7", "2.75"),
    "required": ({"required": True}, "a", ""),
    "min": ({"type": "decimal(9,2)", "min": 0}, "0.00", "-0.01"),
    "max": ({"type": "date", "max": "2024-12-31"}, "2024-12-31", "2025-01-01"),
    "allowed_values": ({"allowed_values": ["010", "it's"]}, "it's", "10"),
    "pattern": ({"pattern": "[A-Z]{2}"}, "MX", "MXN"),
    "min_length": ({"min_length": 2}, "ñu", "ñ"),
    "max_length": ({"max_length": 2}, "ñu", "ñus"),
    "max_age": ({"type": "date", "max_age": "90d"}, TODAY - timedelta(88), TODAY - timedelta(92)),
}


def test_each_check_passes_a_good_value_and_marks_a_bad_one(project):
    project.declare(columns=[{"name": kind, **contract} for kind, (contract, _, _) in CHECKS.items()])
    good = {kind: str(value) for kind, (_, value, _) in CHECKS.items()}
    bad = [good | {kind: str(value)} for kind, (_, _, value) in CHECKS.items()]
    project.write("data/a.csv", "\n".join(map(",".join, [CHECKS, good.values(), *(row.values() for row in bad)])))
    (held,) = project.ingest(expect=3)
    assert project.findings() == sorted(("contract_violation", kind) for kind in CHECKS)
    failed = "select check_name from control.check_results where status = 'failed' and rows_failed = 1"
    assert sorted(project.values(failed)) == sorted(f"{kind}.{kind}" for kind in CHECKS)

    project.grifo("quarantine", "release", held["batch_id"], "--reason", "To see the marks.")
    marks = project.tuples(f"select _violations, _rescued from {ORDERS} order by _row_number")
    assert [mark for mark, _ in marks] == [None, *(f"{kind}.{kind}" for kind in CHECKS)]
    assert [rescued for _, rescued in marks if rescued] == ['{"type":"2.75"}']


@pytest.mark.parametrize(("blank", "exit_status", "result"), [(1, 0, "tolerated"), (2, 3, "failed")])
def test_a_tolerance_lets_marked_rows_through(project, blank, exit_status, result):
    project.declare(columns=[{"name": "code", "required": True, "tolerance": "1%"}])
    project.write("data/a.csv", "n,code\n" + "".join(f"{n},{'' if n < blank else n}\n" for n in range(100)))
    project.ingest(expect=exit_status)
    assert project.values("select status from control.check_results") == [result]
    assert project.values(f"select count(_violations) from {ORDERS}") == [0 if exit_status else blank]
    assert project.values("select invalid_count from control.column_profiles where column_name = 'code'") == [blank]


def test_unique_marks_every_row_that_shares_a_value(project):
    project.declare(columns=[{"name": "code", "unique": True, "tolerance": 0.5}])
    project.write("data/a.csv", "n,code\n1,a\n2,b\n3,a\n4,\n5,\n")
    project.ingest()
    assert project.values(f"select n from {ORDERS} where _violations = 'code.unique' order by n") == ["1", "3"]


def test_a_key_twice_is_published_and_counted(project):
    project.declare(primary_key=["a", "b"])
    project.write("data/a.csv", "a,b\n1,1\n1,2\n1,1\n")
    project.ingest()
    assert project.tuples("select rows_landed, rows_duplicate_key from control.activity_log") == [(3, 1)]


@pytest.mark.parametrize(
    ("bounds", "status"), [({"min_distinct": 3}, 3), ({"max_distinct": 1}, 3), ({"max_distinct": 2}, 0)]
)
def test_distinct_counts_are_bounded(project, bounds, status):
    project.declare(columns=[{"name": "code", **bounds}])
    project.write("data/a.csv", "code\na\nb\na\n")
    project.ingest(expect=status)
    assert project.values("select status from control.check_results") == ["failed" if status else "passed"]


def test_a_rule_spans_columns_and_null_passes(project):
    rule = {"name": "won_has_amount", "expression": "stage <> 'won' or amount > 0 -- a comment", "tolerance": 0.5}
    project.declare(columns=[{"name": "stage"}, {"name": "amount", "type": "integer"}], rules=[rule])
    project.write("data/a.csv", "stage,amount\nwon,5\nwon,0\nwon,\nlost,0\n")
    project.ingest()
    marks = project.values(f"select _violations from {ORDERS} order by _row_number")
    assert marks == [None, "won_has_amount", None, None]


@pytest.mark.parametrize(
    ("action", "status"), [("warn", "published"), ("quarantine", "quarantined"), ("fail", "failed")]
)
def test_the_action_of_a_contract_can_be_changed(project, action, status):
    checks = {"contract_check": {"action": action}}
    project.declare(columns=[{"name": "n", "type": "integer", "min": 0}], post_ingestion_tasks=checks)
    project.write("data/a.csv", "n\n-1\n")
    assert project.ingest(expect=None)[0]["status"] == status
    assert project.values(f"select count(*) from {ORDERS}") == [status == "published"]
