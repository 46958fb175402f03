"""`references` and `batch_rules`: the checks that need more than one row."""

import json
import shutil

import pytest
import yaml

from grifo.operate.graph import plan
from support.examples import examples
from support.table import OrdersTable
from support.workspace import load_project

ID = {"name": "id", "type": "integer"}
QUIET = {"post_ingestion_tasks": {"distribution_check": {"enabled": False}, "volume_check": {"enabled": False}}}


def declare(project, accounts=None, **column):
    """Orders come first in the file, so only the reference can make Accounts load before them."""
    reference = {"name": "account_id", "type": "integer", "references": "Accounts.id"} | column
    entities = [
        {"name": "Orders", "path": "orders/*.csv", "columns": [ID, reference]} | QUIET,
        {"name": "Accounts", "path": "accounts/*.csv", "primary_key": ["id"], "columns": [ID]}
        | QUIET
        | (accounts or {}),
    ]
    project.yaml("Sales_Shop.yml", yaml.safe_dump({"config": {"source_type": "file"}, "entities": entities}))


def accounts(project, name, *ids):
    project.write(f"accounts/{name}.csv", "".join(f"{key}\n" for key in ("id", *ids)))


def orders(project, number, *ids):
    rows = (f"{number}{place},{key}\n" for place, key in enumerate(ids))
    project.write(f"orders/{number}.csv", "id,account_id\n" + "".join(rows))


def statuses(batches):
    return [(batch["entity_id"].partition(".")[2], batch["status"]) for batch in batches]


def orphans(project, table="sales_shop.orders", column="account_id"):
    return project.values(f"select {column} from {table} where _violations like '%references%' order by 1")


def test_the_example_of_the_manual_holds_orphans_until_their_keys_come(project):
    for name, text in examples("contracts.md").items():
        project.write(name, text)
    project.write("data/accounts/1.csv", "id\nA1\n")
    project.write("data/entries/1.csv", "account_id,debit,credit\nA1,10,0\nA2,0,10\n")
    assert statuses(project.ingest(expect=3)) == [("Accounts", "published"), ("Entries", "quarantined")]
    [(finding, message)] = project.tuples("select finding_id, message from control.findings where action <> 'warn'")
    assert message.startswith("1 of 2 rows (50%) have a value that is not in Accounts.id")
    explained = project.grifo("explain", finding).out
    assert "'A2'" in explained and "load them first:\n  grifo ingest" in explained
    project.grifo("quarantine", "recheck", expect=3)

    project.write("data/accounts/2.csv", "id\nA2\n")
    project.ingest("Accounts")
    project.grifo("quarantine", "recheck")
    assert project.values("select _violations from finance_ledger.entries") == [None, None]

    project.write("data/entries/2.csv", "account_id,debit,credit\nA1,7,0\nA2,0,7.01\n")
    project.ingest(expect=3)
    results = "select status from control.check_results where check_type = 'batch_rule' order by audited_at"
    assert project.values(results) == ["passed", "passed", "passed", "failed"]
    [finding] = project.values("select finding_id from control.findings where check_name = 'balances'")
    assert "grifo propose" not in project.grifo("explain", finding).out
    assert "no tolerance" in project.grifo("propose", finding, expect=1).err


def test_tolerated_orphans_are_marked_and_a_replay_looks_at_then_and_now(project):
    declare(project, {"load": {"mode": "snapshot"}}, tolerance="40%")
    accounts(project, "a", 1, 2)
    orders(project, 1, 1, 2, 3, 4, "")
    project.ingest()
    assert orphans(project) == [3, 4]
    accounts(project, "a", 2, 3)
    project.ingest()
    project.grifo("replay", "Orders")
    assert orphans(project) == [4]
    orders(project, 2, 1, 2, 3)
    project.ingest()
    assert orphans(project) == [1, 4]
    project.grifo("replay", "Orders")
    assert orphans(project) == [1, 4]


def test_a_batch_that_was_retracted_and_released_again_still_counts_for_the_rows_of_its_time(project):
    declare(project, {"load": {"mode": "snapshot"}}, tolerance=1)
    accounts(project, "a", 1, 2)
    (first,) = project.ingest("Accounts")
    orders(project, 1, 1, 2)
    project.ingest("Orders")
    project.grifo("retract", first["batch_id"], "--reason", "It looked wrong.")
    project.grifo("quarantine", "release", first["batch_id"], "--reason", "It was right.")
    accounts(project, "a", 2, 3)
    project.ingest("Accounts")
    project.grifo("replay", "Orders")
    assert orphans(project) == []


def test_keys_that_are_corrected_away_retracted_rejected_or_held_do_not_count(project):
    declare(project, {"columns": [ID | {"max": 10, "tolerance": "50%"}], "load": {"on_change": "replace"}}, tolerance=1)
    for name, ids in {"a": (1, 2, 11), "b": (3,), "c": (4, 12, 13)}.items():
        accounts(project, name, *ids)
    _, second, _ = project.ingest("Accounts", expect=3)
    project.grifo("retract", second["batch_id"], "--reason", "Wrong file.")
    accounts(project, "a", 1, 11, 5)
    orders(project, 1, 1, 2, 3, 4, 5, 11)
    project.ingest()
    assert orphans(project) == [2, 3, 4, 11]


@pytest.mark.parametrize("deletes", [{"scan_every": "0s"}, {"when": "note = 'gone'"}])
def test_a_deleted_key_of_another_file_does_not_count(project, deletes):
    table = OrdersTable(project, deletes, file="Sales_Erp", columns=[ID, {"name": "changed"}, {"name": "note"}])
    table.put([1, 2, 3], changed=1)
    project.ingest()
    table.put([2], changed=2, note="gone") if "when" in deletes else table.delete([2])
    project.declare(columns=[{"name": "order_id", "references": "Sales_Erp.Orders.id", "tolerance": 1}])
    project.write("data/a.csv", "order_id\n1\n2\n03\n")
    project.ingest()
    assert orphans(project, column="order_id") == ["03", "2"]


def test_values_are_compared_as_silver_cleans_them_and_any_column_can_be_the_target(project):
    code = {"name": "code", "clean": {"case": "upper"}}
    target = {"columns": [ID, code], "load": {"on_duplicate_key": "keep_last"}}
    declare(project, target, type="string", references="Accounts.Code", clean={"trim": True}, tolerance=1)
    project.write("accounts/a.csv", "id,code\n1,old\n1,it's\n")
    orders(project, 1, " IT'S", "OLD", "it's")
    project.ingest()
    assert orphans(project) == ["OLD", "it's"]


def test_a_child_has_only_the_keys_that_its_parent_still_lists(project):
    project.yaml(
        "Sales_Shop.yml",
        """
        config: {source_type: file}
        entities:
          - {name: Returns, path: returns/*.csv, columns: [{name: line, references: Lines.sku, tolerance: 1}]}
          - {name: Orders, path: orders/*.json, primary_key: [id]}
          - {name: Lines, parent: Orders, records: lines, columns: [{name: sku}]}
        """,
    )
    for name, skus in {"1": "ab", "2": "ac"}.items():
        project.write(f"orders/{name}.json", json.dumps([{"id": 1, "lines": [{"sku": sku} for sku in skus]}]))
    project.write("returns/1.csv", "line\na\nb\nc\n")
    project.ingest()
    assert orphans(project, "sales_shop.returns", "line") == ["b"]


@pytest.mark.parametrize(("mode", "first", "replayed"), [("append", [4, 9], [9]), ("snapshot", [1, 4, 9], [1, 4, 9])])
def test_an_entity_can_reference_itself_and_be_replayed_without_its_table(project, mode, first, replayed):
    boss = {"name": "boss", "type": "integer", "references": "Orders.id", "tolerance": 1}
    project.declare(columns=[ID, boss], primary_key=["id"], load={"mode": mode}, **QUIET)
    project.write("data/a.csv", "id,boss\n2,1\n1,\n3,4\n")
    project.ingest()
    project.write("data/a.csv" if mode == "snapshot" else "data/b.csv", "id,boss\n4,1\n5,9\n")
    project.ingest()
    assert orphans(project, column="boss") == first
    shutil.rmtree(project.root / "lake/bronze/Tables/sales_shop/orders")
    project.grifo("replay", "Orders")
    assert orphans(project, column="boss") == replayed


def test_a_referenced_table_that_lost_rows_makes_no_orphans(project):
    declare(project, tolerance=1)
    accounts(project, "a", 1)
    project.ingest("Accounts")
    shutil.rmtree(project.root / "lake/bronze/Tables/sales_shop/accounts")
    orders(project, 1, 1)
    assert "grifo replay Sales_Shop.Accounts" in str(project.ingest("Orders", expect=1))
    project.grifo("replay", "Accounts")
    assert statuses(project.ingest("Orders")) == [("Orders", "published")]
    assert orphans(project) == []


def test_one_recheck_lets_in_the_keys_and_then_the_rows_that_need_them(project):
    declare(project, {"columns": [ID | {"max": 0}]})
    accounts(project, "a", 1)
    orders(project, 1, 1)
    held = project.ingest(expect=3)
    declare(project)
    project.grifo("quarantine", "recheck", *(batch["batch_id"] for batch in reversed(held)))
    assert project.values("select account_id from sales_shop.orders") == [1]


def test_a_plan_says_what_a_new_reference_would_hold(project):
    declare(project, references=None)
    accounts(project, "a", 1)
    orders(project, 1, 1)
    orders(project, 2, 2)
    project.ingest()
    declare(project)
    assert "`account_id.references` would hold 1 of 2" in project.grifo("plan", "--format", "markdown", expect=3).out


def test_a_reference_orders_a_run_and_adds_no_load_to_it(project):
    declare(project)
    config, both = load_project(project.root), ["Sales_Shop.Orders", "Sales_Shop.Accounts"]
    assert plan(config, both)["Sales_Shop.Orders"].after == ("Sales_Shop.Accounts",)
    for name in both:
        assert [step.name for step in plan(config, [name]).values() if step.entity] == [name]


@pytest.mark.parametrize(
    ("written", "back", "message"),
    [
        ("Accounts", None, "Write 'references' as Accounts.id"),
        ("Acounts.id", None, "unknown entity. Did you mean 'Accounts'?"),
        ("Accounts.idd", None, "Did you mean 'id'?"),
        ("Orders.account_id", None, "checks nothing"),
        ("Accounts.id", "Orders.id", "None of these can load first"),
    ],
)
def test_a_reference_that_cannot_work_is_refused_with_its_line(project, written, back, message):
    declare(project, {"columns": [ID | {"references": back}]}, references=written)
    result = project.grifo("validate", expect=2)
    lines = (project.root / "entities/Sales_Shop.yml").read_text().splitlines()
    assert f"Sales_Shop.yml:{lines.index(f'    references: {written}') + 1}:" in result.out + result.err
    assert message in result.out + result.err


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("id > 0", "all rows together"),
        ("true", "all rows together"),
        ("sum(id)", "all rows together"),
        ("sum(id) > id", "DuckDB cannot run this"),
        ("sum(idd) > 0", "Did you mean 'id'?"),
        ("count(*) > (select count(*) from read_csv('a.csv'))", "nothing but its own batch"),
        ("sum(id) over () > 0", "nothing but its own batch"),
        ("count(*) > 0 from other", "nothing but its own batch"),
        ("count(*) filter (random() > 0) > 0", "'random' is not a function"),
        ("max(id order by current_setting('threads')) > 0", "'current_setting' is not a function"),
        ("max(day) >= 'today'", "of extraction"),
    ],
)
def test_a_batch_rule_is_confined(project, expression, message):
    project.declare(
        columns=[ID, {"name": "day", "type": "date"}], batch_rules=[{"name": "r", "expression": expression}]
    )
    result = project.grifo("validate", expect=2)
    assert message in result.out + result.err


@pytest.mark.parametrize(
    ("expression", "content", "status"),
    [
        ("count(distinct id) = count(*) and max(day) <= current_date", "id,day\n1,2020-01-01\n2,\n", "published"),
        ("count(*) filter (id > 1) = 0", "id,day\n1,\n2,\n", "quarantined"),
        ("sum(id) = 1", "id,day\n", "published"),
        ("count(*) > 0", "id,day\n", "quarantined"),
        ("sum(id * 9223372036854775807) > 0", "id,day\n4711,\n", "quarantined"),
    ],
)
def test_a_batch_rule_passes_on_null_and_fails_on_an_error(project, expression, content, status):
    project.declare(
        columns=[ID, {"name": "day", "type": "date"}], batch_rules=[{"name": "r", "expression": expression}]
    )
    project.write("data/a.csv", content)
    assert statuses(project.ingest(expect=None)) == [("Orders", status)]
    assert "4711" not in str(project.values("select message from control.findings"))
