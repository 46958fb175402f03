import io

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ORDERS = "sales_shop.orders"
AMOUNTS = "".join(f"{n},{n * 7 % 90}.50\n" for n in range(40))
CURRENT = "from catalog.columns qualify version_number = max(version_number) over (partition by column_name)"


def deliver(project, *contents, ending="csv"):
    for number, content in enumerate(contents):
        project.write(f"data/{number}.{ending}", content)
    return [row["status"] for row in project.ingest(expect=None)]


def parquet(**columns):
    pq.write_table(pa.table(columns), content := io.BytesIO())
    return content.getvalue()


def test_undeclared_columns_may_come_and_go(project):
    project.declare()
    assert deliver(project, "a,b\n1,x\n", "a,b,c\n2,x,9\n", "a,c\n3,9\n", "c,a\n9,4\n") == ["published"] * 4
    classes = "select finding_type, column_name, drift_class from control.findings order by found_at"
    assert project.tuples(classes) == [
        ("column_added", "c", "additive"),
        ("column_removed", "b", "breaking"),
        ("format_changed", None, "additive"),
    ]
    assert project.tuples(f"select a, b, c from {ORDERS} order by a")[1:] == [
        ("2", "x", "9"),
        ("3", None, "9"),
        ("4", None, "9"),
    ]
    present = project.tuples(f"select column_name, is_present {CURRENT} order by 1")
    assert present == [("a", True), ("b", False), ("c", True)]


@pytest.mark.parametrize(
    ("capture", "second", "status"),
    [
        ({}, "a\n2\n", "quarantined"),
        ({"breaking": "warn"}, "a\n2\n", "published"),
        ({"breaking": "fail"}, "a\n2\n", "failed"),
        ({"additive": "quarantine"}, "a,b,c\n2,x,y\n", "quarantined"),
    ],
)
def test_each_class_of_drift_has_its_action(project, capture, second, status):
    project.declare(columns=[{"name": "a"}, {"name": "b"}], post_ingestion_tasks={"schema_capture": capture})
    assert deliver(project, "a,b\n1,x\n", second) == ["published", status]


def test_a_rename_is_one_finding_and_source_names_absorbs_it(project):
    amount = {"name": "amount", "type": "decimal(9,2)", "required": True}
    project.declare(columns=[{"name": "id"}, amount])
    assert deliver(project, f"id,amount\n{AMOUNTS}", f"id,Importe\n{AMOUNTS}99,1.00\n") == ["published", "quarantined"]
    assert project.tuples("select finding_type, previous_source_name, source_name from control.findings") == [
        ("column_renamed", "amount", "Importe")
    ]
    project.declare(columns=[{"name": "id"}, amount | {"source_names": ["Importe"]}])
    project.grifo("quarantine", "recheck")
    assert project.values(f"select count(amount) from {ORDERS}") == [81]
    assert len(project.findings()) == 1


def test_a_retyped_value_is_kept_and_never_cast(project):
    project.declare(path="data/*.parquet")
    deliver(project, parquet(v=[10]), parquet(v=["007"]), parquet(v=[2.75]), ending="parquet")
    assert project.findings() == [("type_changed", "v")] * 2
    kept = f"select coalesce(v::varchar, _rescued ->> 'v') from {ORDERS} order by _batch_seq"
    assert project.values(kept) == ["10", "007", "2.75"]
    project.grifo("replay", "Orders")
    assert project.tuples(f"select v, _rescued from {ORDERS} order by _batch_seq") == [
        ("10", None),
        ("007", None),
        ("2.75", None),
    ]


def test_a_column_of_nulls_has_no_type_to_change(project):
    project.declare(path="data/*.json")
    assert deliver(project, '{"id":1,"note":null}', '{"id":2,"note":"hi"}', ending="json") == ["published"] * 2
    assert project.findings() == []


def test_the_catalog_follows_the_yaml_with_no_new_data(project):
    project.declare()
    deliver(project, "a\n1\n")
    project.declare(columns=[{"name": "a", "unit": "kg", "tags": {"security.classification": "PII"}}])
    project.ingest()
    assert project.tuples(f"select pii_classification, unit, is_classified {CURRENT}") == [("PII", "kg", True)]
    (project.root / "entities/Sales_Shop.yml").unlink()
    project.ingest()
    assert project.values("select is_active from catalog.entities order by version_number") == [True, True, False]


def test_a_header_of_values_is_masked_outside_bronze(project):
    project.declare()
    project.write("data/0.csv", "id,city\n1,Lima\n")
    project.write("data/1.csv", "ana@example.com,Quito\nluis@example.com,Cusco\n")
    ran = project.grifo("ingest", expect=3)
    project.grifo("quarantine", "release", *project.values("select batch_id from control.quarantine"), "--reason", "x")
    names = project.values("select column_name from catalog.columns union select column_name from control.findings")
    assert sorted(filter(None, names)) == ["_masked_1", "_masked_2", "city", "id"]
    assert "example" not in ran.err + ran.out
    assert project.values(f"select max(quito) from {ORDERS}") == ["Cusco"]
