"""What lies below an entity, as a real dbt graph gives it to explain, alerts, plan, Gold and the console."""

import pytest

from support.browser import chromium
from support.dbt import new_project
from support.examples import examples
from support.http import Reply, http_server
from support.lake import write_manifest

ENTITIES = """
    config: {source_type: file}
    entities:
      - {name: Orders, path: data/*.json, primary_key: [id], columns: [{name: id, type: integer, max: 5}]}
      - {name: Lines, parent: Orders, records: lines, columns: [{name: units, type: integer}]}
      - {name: Stores, path: stores.csv, columns: [{name: id, type: integer}]}
"""


@pytest.fixture
def hook(monkeypatch):
    with http_server(lambda request: Reply(status=202)) as server:
        monkeypatch.setenv("HOOK", server.url)
        yield server


def alert_to(project, kind):
    project.write("grifo.yml", f'environments: {{dev: {{alerts: [{{type: {kind}, url: "${{HOOK}}"}}]}}}}')


def test_explain_and_a_chat_alert_name_what_is_downstream(project, hook):
    alert_to(project, "slack")
    project.declare(columns=[{"name": "id", "type": "integer", "max": 5}])
    project.write("data/a.csv", "id\n9\n")
    write_manifest(project)
    project.ingest(expect=3)
    below = "Models downstream: sales_shop__orders, fct_revenue.\nExposures downstream: board_report.\n"
    assert below in hook.requests[0].json["blocks"][1]["text"]["text"]
    (finding,) = project.values("select finding_id from control.findings")
    assert examples("impact.md")["grifo explain FINDING"] in project.grifo("explain", finding).out
    (project.root / "target/manifest.json").unlink()
    assert "unknown until `dbt parse`" in project.grifo("explain", finding).out
    assert project.grifo("explain", finding, "--format", "json").rows[0]["models"] is None


@pytest.mark.slow
def test_a_real_graph_and_its_failed_tests_reach_every_place(tmp_path, hook):
    project = new_project(tmp_path / "project")
    alert_to(project, "webhook")
    project.yaml("Sales_Shop.yml", ENTITIES)
    project.write("data/a.json", '[{"id": 1, "lines": [{"units": 1}, {"units": 2}, {"units": 3}]}, {"id": 2}]')
    project.write("data/b.json", '[{"id": 9, "lines": []}]')
    project.write("stores.csv", "id\n1\n")
    revenue = "select o.id from {{ ref('sales_shop__orders') }} as o, {{ ref('sales_shop__stores') }} as s"
    project.write("models/marts/fct_revenue.sql", revenue)
    project.write("models/marts/_reports.yml", examples("impact.md")["models/marts/_reports.yml"])
    project.write("tests/no_revenue.sql", "{{ config(severity='warn') }} select id from {{ ref('fct_revenue') }}")
    project.write("tests/no_lines.sql", "select units from {{ ref('sales_shop__lines') }}")
    project.grifo("run", expect=1)

    models = ["sales_shop__orders", "fct_revenue", "sales_shop__lines"]
    (item,) = (item for item in hook.requests[0].json["items"] if item["type"] == "contract_violation")
    assert (item["models"], item["exposures"]) == (models, ["board_report"])
    in_gold = "select dependent_name from gold.fct_dependents where entity_key = 'sales_shop.orders'"
    assert project.values(f"{in_gold} order by step_count, 1") == [*models, "board_report"]
    failures = [
        ("no_lines", "sales_shop.lines", "failed", 3),
        ("no_revenue", "sales_shop.orders", "warned", 2),
        ("no_revenue", "sales_shop.stores", "warned", 2),
    ]
    asked = "select test_name, entity_key, status, row_count from gold.fct_test_failures where is_latest order by all"
    assert project.tuples(asked) == failures

    project.grifo("console", "--output", "console.html")
    with chromium() as console:
        console.open(project.root / "console.html", view="quality")
        assert sorted(row[:4] for row in console.rows("Failed dbt tests")) == [
            ["no_lines", "Sales_Shop.Lines", "Fails", "3"],
            ["no_revenue", "Sales_Shop.Orders", "Warns", "2"],
            ["no_revenue", "Sales_Shop.Stores", "Warns", "2"],
        ]
        console.open(project.root / "console.html", view="entity", id="Sales_Shop.Stores")
        assert console.rows("Downstream") == [
            ["sales_shop__stores", "Model"],
            ["fct_revenue", "Model"],
            ["board_report", "Exposure"],
        ]
        assert console.troubles == []

    project.yaml("Sales_Shop.yml", ENTITIES.rpartition("      - {name: Stores")[0])
    (removed,) = project.grifo("plan", "--format", "json", expect=3).rows
    assert (removed["models"], removed["exposures"]) == (["sales_shop__stores", "fct_revenue"], ["board_report"])
