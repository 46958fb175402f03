"""An erasure ends with a search, and each remedy that it names works."""

import re
import shlex

import pytest

from grifo.correct.erase import bronze_rows, carry_out
from load.test_erase import ANA, COLUMNS, HEADER, MARKER, erase, people, traces
from support.dbt import dbt, new_project, warehouse

ROWS = HEADER + f"1,{ANA},a\n2,bo@example.com,b\n"


def test_other_entities_are_named_whether_or_not_they_are_declared(project):
    people(project)
    project.declare("Sales_Mail", name="Sent", path="sent/*.csv")
    project.declare("Sales_Old", name="Leads", path="data/*.csv")
    project.write("data/1.csv", ROWS)
    project.write("sent/1.csv", f"id,to\n1,{ANA.upper()}\n2,jo.{ANA[1:]}\n")
    project.ingest()
    (project.root / "entities/Sales_Old.yml").unlink()
    assert "sales_mail.sent, column to, 1 row" in erase(project, "Orders", "--dry-run").err

    told = erase(project, expect=3).err
    assert "sales_old.leads, column email, 1 row" in told and "The raw files of sales_mail.sent" in told
    commands = [one for one in dict.fromkeys(re.findall("`grifo ([^`]+)`", told)) if "COLUMN" not in one]
    for command in commands:
        project.grifo(*shlex.split(command.replace("=…", f"={ANA}").replace("…", "Asked.")), expect=None)
    assert len(commands) == 2 and "Still there" not in erase(project).err and not traces(project)


@pytest.mark.parametrize(
    ("owner", "name", "where", "place"),
    [
        (bronze_rows.BronzeChange, "commit", f"email={ANA}", "sales_shop.orders, column email"),
        (bronze_rows.BronzeChange, "commit", "id=1", "sales_shop.orders, column id"),
        (carry_out, "_delete_old_versions", f"email={ANA}", "sales_shop.orders, column email"),
        (carry_out, "_replacements", f"email={ANA}", "The raw files of sales_shop.orders"),
    ],
)
def test_the_search_finds_what_a_faulty_erasure_leaves(project, monkeypatch, owner, name, where, place):
    people(project)
    project.write("data/1.csv", ROWS)
    project.ingest()
    monkeypatch.setattr(owner, name, lambda *_: () if name == "_replacements" else 0)
    assert place in erase(project, where=where, expect=3).err


@pytest.mark.slow
def test_marts_snapshots_and_another_environment_are_named(tmp_path):
    project = new_project(tmp_path)
    project.write("grifo.yml", "environments: {dev: {}, view: {read_only: true, warehouse: view.duckdb}}")
    project.declare(columns=COLUMNS, primary_key=["id"], history=True)
    project.write("data/1.csv", ROWS)
    select = "select id, email from {{ ref('sales_shop__orders') }}"
    project.write("models/marts/buyers.sql", f"{{{{ config(materialized='table') }}}} {select}")
    config = "{{ config(unique_key='id', strategy='check', check_cols='all', target_schema='snapshots') }}"
    project.write("snapshots/kept.sql", f"{{% snapshot kept %}} {config} {select} {{% endsnapshot %}}")
    project.ingest()
    project.grifo("generate")
    dbt(project, "build", "--select", "sales_shop__orders+", "--exclude-resource-type", "test")
    (project.root / "view.duckdb").write_bytes((project.root / "warehouse.duckdb").read_bytes())

    told = erase(project, expect=3).err
    assert "The environment 'view' reads this lake" in told and "silver.sales_shop__orders in view" in told
    own = [line for line in told.splitlines() if ", column " in line and " in view" not in line]
    assert len(own) == 2 and "--full-refresh --select buyers" in own[0] + own[1]
    with warehouse(project) as connection:
        connection.execute(re.search("`(delete from [^`]+)`", told)[1].replace("…", f"'{ANA}'"))
    dbt(project, "build", "--full-refresh", "--select", "buyers")
    (project.root / "view.duckdb").unlink()
    erase(project)
    assert MARKER.encode() not in (project.root / "warehouse.duckdb").read_bytes()
