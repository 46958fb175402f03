"""Each guard on Gold meets a planted fault, in models that a project adds."""

import re

import pytest
import yaml

from grifo.lake.tables import METADATA_TABLES
from support.dbt import dbt, failed, new_project, snapshot, warehouse

PERSONAL = {
    "email": "write to ada@example.com",
    "international_phone": "+44 20 7946 0958",
    "national_phone": "(202) 555-0143",
    "card": "4111 1111 1111 1111",
    "bare_card": "4111111111111111",
    "iban": "GB82 WEST 1234 5698 7654 32",
    "bare_iban": "NL91ABNA0417164300",
    "ip_address": "192.0.2.17",
    "street": "221b Baker Street",
}
HARMLESS = {
    "batch": "a123456789012345",
    "commit_id": "1234567890123456789012345678901234567abc",
    "entity": "Sales_Shop_MX.Orders 2024",
    "runbook": "CFG-SCHEMA-01",
    "dated": "2024-01-31",
    "shouted": "FY24 TOTAL REVENUE USD",
    "numbered": "Indicator 1.2.3.4",
}


def add_gold_model(project, name, sql, columns, *, enforced=True):
    """`columns` gives each column's type and kind."""
    declared = [
        {"name": column, "data_type": data_type, "config": {"meta": {"kind": kind} if kind else {}}}
        for column, (data_type, kind) in columns.items()
    ]
    config = {"materialized": "table", "contract": {"enforced": enforced}}
    project.write(f"models/gold/{name}.sql", sql)
    project.write(
        f"models/gold/{name}.yml", yaml.safe_dump({"models": [{"name": name, "config": config, "columns": declared}]})
    )


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    """Marker values in rows, a broken row, a file name, a header and the git history. A sound model is added too."""
    project = new_project(tmp_path_factory.mktemp("pii"))
    columns = [
        {"name": "id", "type": "integer", "tolerance": 1},
        {"name": "status", "allowed_values": ["open"], "tolerance": 1, "clean": {"map": {"zebra": "zebra herd"}}},
    ]
    project.yaml("Sales_Shop.yml", "entities: [{name: zebra@example.com, zebra@example.com: 1}]")
    project.commit()
    project.declare(columns=columns)
    project.declare("Sales_Leads", name="Leads", path="leads/*.csv")
    project.commit(GIT_AUTHOR_NAME="Zebra Keeper")
    project.write("data/zebra.smith.csv", "id,status\n1,zebra\nzebra,open\n")
    project.write("data/zebra.broken.csv", "id,status\n2,open,zebra\n3,open\n")
    project.write("leads/zebra.csv", "zebra@example.com,Zebra Smith,+1 202 555 0143\nb@example.com,Bo,1\n")
    project.ingest(expect=3)
    project.grifo("generate")
    sql = "select entity_key, count(*) as loads from {{ ref('fct_loads') }} group by entity_key"
    add_gold_model(project, "sound", sql, {"entity_key": ("varchar", "key"), "loads": ("bigint", "count")})
    dbt(project, "build")
    return project


@pytest.fixture
def planting(loaded):
    before = set(loaded.root.glob("models/**/*.*"))
    yield loaded
    for path in set(loaded.root.glob("models/**/*.*")) - before:
        path.unlink()


def test_no_marker_reaches_gold_or_the_metadata_lakehouse(loaded):
    gold = snapshot(loaded, "gold")
    assert gold["sound"] and gold["fct_findings"] and gold["fct_config_changes"]
    assert not re.search("zebra|0143", str(gold), re.IGNORECASE)
    # The history of the YAML is the one table that is meant to have authors and configured values.
    for table in METADATA_TABLES.keys() - {"catalog.yaml_changes"}:
        assert "zebra" not in str(loaded.sql(f"from {table}")).lower(), table
    assert "zebra" in str(loaded.sql("from sales_shop.orders"))


def test_undeclared_columns_and_descent_from_rows_fail_the_build(planting):
    count = {"n": ("bigint", "count")}
    planting.write("models/gold/bare.sql", "select 1 as n")
    planting.write("models/marts/elsewhere.sql", "{{ config(schema='gold') }} select 1 as n")
    planting.write("models/staging/between.sql", "select * from {{ ref('sales_shop__orders') }}")
    add_gold_model(planting, "no_kind", "select 1::bigint as n", {"n": ("bigint", None)})
    add_gold_model(planting, "odd_kind", "select 'x' as n", {"n": ("varchar", "comment")})
    add_gold_model(planting, "text_as_count", "select 'x' as n", {"n": ("varchar", "count")})
    add_gold_model(planting, "bronze_child", "select count(*) as n from {{ source('sales_shop', 'orders') }}", count)
    add_gold_model(planting, "silver_grandchild", "select count(*) as n from {{ ref('between') }}", count)
    add_gold_model(planting, "no_ref", "select count(*) as n from silver.sales_shop__orders", count)

    run = dbt(planting, "build", "--select", "tag:zero_pii", succeeds=False)

    assert failed(run) == {"gold_columns_have_a_kind", "gold_descends_from_metadata_only"}
    assert set(re.findall(r"gold\.(\w+): ", run.output)) == {
        *("bare", "elsewhere", "no_kind", "odd_kind", "text_as_count"),
        *("bronze_child", "silver_grandchild", "no_ref"),
    }


def test_personal_text_in_an_added_model_fails_the_build_and_is_not_printed(planting):
    values = PERSONAL | HARMLESS
    with warehouse(planting) as connection:
        cells = ", ".join(f"'{value}' as {name}" for name, value in values.items())
        connection.execute(f"create table staging.lookup as select {cells}")
    add_gold_model(planting, "leak", "select * from staging.lookup", dict.fromkeys(values, ("varchar", "code")))

    run = dbt(planting, "build", "--select", "leak", succeeds=False)

    assert set(re.findall(r"gold\.leak\.(\w+)", run.output)) == set(PERSONAL)
    printed = run.output + (planting.root / "logs/dbt.log").read_text()
    assert not [value for value in PERSONAL.values() if value in printed]
