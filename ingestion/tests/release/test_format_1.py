"""A project that was written and built in format 1 goes on after `grifo generate`, with nothing done by hand."""

import time

import pytest

from release.released import ReleasedWorkspace
from release.upgrading import change_crm, findings, held_batches, silver, upgraded

pytestmark = pytest.mark.slow

SHOP = """
    config: {source_type: file}
    entities:
      - name: Orders
        path: data/orders/*.csv
        primary_key: [id]
        columns:
          - {name: id, type: integer, required: true}
          - {name: total, type: "decimal(9,2)", max: 100}
          - {name: Margin %, type: integer}
          - {name: contact, type: string}
      - name: Stock
        path: data/stock/*.csv
        snapshot_date_from: "%Y-%m-%d"
        load: {mode: snapshot}
        primary_key: [sku]
        columns: [{name: sku, type: string}, {name: units, type: integer}]
"""
CRM = """
    config: {source_type: relational, connection: {url: "sqlite:///crm.db"}}
    entities:
      - name: Deals
        table: deals
        primary_key: [id]
        load: {mode: delta, cursor: version}
        columns: [{name: id, type: integer}, {name: stage, type: string}, {name: version, type: integer}]
"""
ORDERS = "id,total,Margin %,contact,Tax $\n"


@pytest.fixture
def old(tmp_path, released):
    old = ReleasedWorkspace(tmp_path / "platform", released(1))
    old.grifo("init", ".")
    old.write("grifo.yml", "environments: {dev: {raw_retention: 1s}}")
    old.yaml("Sales_Shop.yml", SHOP)
    old.yaml("Sales_Crm.yml", CRM)
    old.write("data/orders/a.csv", ORDERS + "1,10,5,a@example.com,1\n2,20,6,b@example.com,2\n")
    old.write("data/orders/b.csv", ORDERS + "3,30,7,c@example.com,3\n")
    old.write("data/stock/2024-01-01.csv", "sku,units\nx,1\ny,2\n")
    change_crm(old, "create table deals (id int, stage text, version int)")
    change_crm(old, "insert into deals values (1, 'open', 8), (2, 'open', 9)")
    old.ingest()
    old.write("data/orders/a.csv", ORDERS + "1,11,5,a@example.com,1\n")
    old.write("data/orders/c.csv", ORDERS + "4,40,8,d@example.com,4\n5,5000,9,e@example.com,5\n")
    old.write("data/stock/2024-01-02.csv", "sku,units\ny,3\nz,4\n")
    change_crm(old, "update deals set stage = 'won', version = 10 where id = 2")
    old.grifo("generate")
    old.grifo("run", expect=3)
    time.sleep(1)
    assert [row["raw_expired"] for row in old.grifo("maintain", "Stock", "Deals", "--format", "json").rows] == [1, 1]
    return old


def test_a_released_project_upgrades_and_goes_on(old):
    built = silver(old)
    assert {"pii_detected", "contract_violation"} <= {row["finding_type"] for row in findings(old)}
    assert [len(built[name]) for name in ("sales_shop__orders", "sales_shop__stock", "sales_crm__deals")] == [2, 2, 2]

    new = upgraded(old)
    (waiting,) = held_batches(new)
    new.grifo("explain", waiting["finding_id"])
    new.grifo("quarantine", "release", waiting["batch_id"], "--reason", "The large order is real.")
    new.write("data/orders/d.csv", ORDERS + "3,33,7,c@example.com,6\n")
    new.write("data/stock/2024-01-03.csv", "sku,units\nz,5\nw,6\n")
    change_crm(new, "insert into deals values (3, 'open', 11)")
    assert [outcome["rows_landed"] for outcome in new.ingest()] == [1, 1, 2]
    new.write("data/orders/b_again.csv", ORDERS + '"3",30.0,7,c@example.com,3\r\n')
    assert "same 1 row" in new.ingest("Orders", expect=3)[0]["message"]
    new.grifo("replay", "Orders")
    new.grifo("run")
    assert new.tuples("select id, total, margin from silver.sales_shop__orders order by 1") == [
        (1, 11, 5),
        (3, 33, 7),
        (4, 40, 8),
    ]
    assert new.values("select id from silver.sales_shop__orders__rejects") == [5]
    assert "contact" not in new.sql("from silver.sales_shop__orders")[0]
    assert new.tuples("select sku, units from silver.sales_shop__stock order by 1") == [("w", 6), ("z", 5)]
    assert new.tuples("select id, stage from silver.sales_crm__deals order by 1") == [
        (1, "open"),
        (2, "won"),
        (3, "open"),
    ]
    assert new.values("select tax from sales_shop.orders order by 1") == ["1", "1", "2", "3", "4", "5", "6"]
    new.grifo("maintain", "--verify")

    assert "newer Grifo" in old.ingest("Orders", expect=1)[0]["message"]
