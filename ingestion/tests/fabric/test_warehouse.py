"""The real dbt-fabric adapter builds the example twice: on the stand-in, or with `make test-fabric` on a tenant."""

import json
import re
import shutil
from datetime import UTC
from types import SimpleNamespace

import duckdb
import pytest
from sqlfluff.core import FluffConfig, Linter

from grifo.console.build import read_gold
from grifo.fabric.notebook import notebook_source
from grifo.fabric.publishing import await_published_gold
from grifo.fabric.star import read_star
from grifo.transform.runner import run_dbt
from grifo.warehouse.base import stored_tables
from grifo.warehouse.builds import built_in_turn
from grifo.warehouse.kinds import warehouse_of
from support import REPOSITORY
from support.browser import VIEWS, chromium
from support.dbt import new_project
from support.fabric import notebook_machine, run_notebook
from support.fabric.site import HASH_KEY, fabric_site, only_on_stand_in
from support.workspace import load_project

pytestmark = pytest.mark.slow

NO_TESTS = ["--exclude-resource-type", "test"]
VISITS = """
    config: {source_type: file}
    entities:
      - name: Visits
        path: ROOT/data/visits/*.csv
        primary_key: [visit_id, score]
        freshness: 1s
        columns:
          - {name: visit_id, type: integer}
          - {name: score, type: float}
          - {name: email, type: string, silver: hash, tags: {security.classification: PII}}
          - name: user
            type: string
            clean: {trim: true, case: upper, map: {"O'NEIL": ONEIL}}
            tags: {security.classification: PII}
            silver: keep
          - {name: is_new, type: boolean}
          - {name: seen_at, type: timestamp}
        post_ingestion_tasks:
          volume_check: {min_rows: 2}
      - name: Refunds
        path: ROOT/data/refunds/*.csv
        columns: [{name: refund_id, type: integer}]
"""
HEADER = "visit_id,score,email,user,is_new,seen_at\n"


def visits(*ids):
    return HEADER + "".join(f"{i},{i}.5,v{i}@example.com, o'neil,true,2026-01-0{i} 10:00:00\n" for i in ids)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("f")
    project = new_project(folder / "project")
    shutil.copytree(REPOSITORY / "models/marts", project.root / "models/marts")
    example = (REPOSITORY / "entities/Sales_Salesforce.yml").read_text()
    project.yaml("Sales_Salesforce.yml", example.replace("path: data/", f"path: {project.root}/data/"))
    project.yaml("Web_Site_MX.yml", VISITS.replace("ROOT", str(project.root)))
    warning = "{{ config(severity='warn') }} select visit_id from {{ ref('web_site_mx__visits') }}"
    project.write("tests/no_visits.sql", warning)

    def deliver(day, rows):
        for file in REPOSITORY.glob(f"data/*/*{day}.csv"):
            project.write(file.relative_to(REPOSITORY), file.read_bytes())
        project.write(f"data/visits/{day}.csv", rows)

    with fabric_site(project, semantic_model="Grifo") as site:
        project.grifo("generate")
        project.commit()
        project.git("add", "-A")
        project.commit("Add the project")
        deliver("2026-01-05", visits(1, 2))
        project.write("data/visits/short.csv", visits(5))
        (project.root / "data/refunds").mkdir()
        if site.tenant:
            project.grifo("deploy")
            (bundle,) = project.root.glob("lake/*/Files/notebook/prod.zip")
            with notebook_machine():
                assert run_notebook(notebook_source(), command="run", bundle=str(bundle)) == "held"
        else:
            project.grifo("run", expect=3)

        deliver("2026-01-06", visits(2, 3))
        project.write("data/visits/shorter.csv", visits(6))
        project.grifo("reconcile", "Visits", expect=3)
        project.write("data/refunds/wrong.csv", "refund_id\n9\n")
        (wrong,) = project.ingest("Refunds")
        project.grifo("retract", wrong["batch_id"], "--reason", "sent by mistake")
        project.write("data/refunds/a.csv", "refund_id\n1\n")
        (held,) = project.values("select batch_id from control.quarantine")
        project.grifo("quarantine", "release", held, "--reason", "a quiet day")
        project.yaml(
            "Sales_Salesforce.yml", (project.root / "entities/Sales_Salesforce.yml").read_text().replace("36h", "48h")
        )
        project.commit()
        project.ingest(expect=3)
        # Not a run, which would log its own last step after Gold was built.
        with built_in_turn(load_project(project.root), [], "second", print, reads_bronze=True) as second:
            assert second.succeeded, second.output
        passed = [node.name for node in second.nodes if node.status == "succeeded"]

        with site.open("gold") as query:
            (built_at,) = query("select built_at from gold.dim_build")["built_at"].to_pylist()
        # How dbt's tests ended is known only to the warehouse in which they ran.
        with site.open() as query, duckdb.connect(project.root / "warehouse.duckdb") as warehouse:
            warehouse.execute("create schema grifo_state")
            warehouse.from_arrow(query("select * from grifo_state.dbt_failures")).create("grifo_state.dbt_failures")
        variables = {"GRIFO_NOW": built_at.replace(tzinfo=UTC).isoformat(), "GRIFO_HASH_KEY": HASH_KEY}
        local = run_dbt(load_project(project.root, "local"), ["build", *NO_TESTS], print, variables)
        assert local.succeeded, local.output
        yield SimpleNamespace(project=project, site=site, passed=passed)


def statements(built):
    return [json.loads(line) for line in (built.site.tenant.folder / "statements.jsonl").read_text().splitlines()]


def tables(built, schema, env="prod"):
    """As text. `_key` and `_definition` hash each engine's own spellings, and mean nothing outside their table."""
    kept = "replace(columns(lambda name: name not in ('_key', '_definition'))::varchar, '+00', '')"
    warehouse = warehouse_of(built.project.root, load_project(built.project.root, env).environment)
    with warehouse.open_gold() if schema == "gold" else warehouse.open_silver() as query:
        found = {name: query(f"select * from {own}.{name}") for own, name in stored_tables(query) if own == schema}
    with duckdb.connect() as connection:
        connection.execute("set TimeZone = 'UTC'")
        return {
            name: connection.from_arrow(rows).select(kept).order("all").to_arrow_table().to_pylist()
            for name, rows in found.items()
        }


@pytest.mark.parametrize("schema", ["gold", "governance", "silver", "marts"])
def test_two_builds_in_t_sql_give_the_tables_of_one_build_on_duckdb(built, schema):
    on_fabric = tables(built, schema)
    assert on_fabric == tables(built, schema, "local")
    assert any(on_fabric.values())


def test_the_comparison_covers_a_hold_a_release_a_retraction_a_change_and_a_hash(built):
    gold, silver = tables(built, "gold"), tables(built, "silver")
    assert [name for name, rows in gold.items() if not rows] == []
    assert {row["status"] for row in gold["fct_quarantine"]} == {"held", "released"}
    failures = {(row["entity_key"], row["row_count"], row["is_latest"]) for row in gold["fct_test_failures"]}
    assert failures == {("web_site_mx.visits", "2", "false"), ("web_site_mx.visits", "4", "true")}
    visited = [(row["visit_id"], row["user"], len(row["email"])) for row in silver["web_site_mx__visits"]]
    assert visited == [(i, "ONEIL", 64) for i in "1235"]
    assert [row["refund_id"] for row in silver["web_site_mx__refunds"]] == ["1"]


def test_onelake_comes_to_show_every_gold_table(built):
    assert await_published_gold(load_project(built.project.root).environment) == len(read_star(built.project.root))


def test_the_lineage_is_followed_in_t_sql(built):
    lineage = tables(built, "governance")["column_lineage"]
    won = [row["source_column"] for row in lineage if row["column_name"] == "won_amount"]
    assert won == ["amount", "stage"] and {row["is_unknown"] for row in lineage} == {"false"}


@only_on_stand_in
def test_every_node_ran_and_every_incremental_model_took_both_branches(built):
    manifest = json.loads((built.project.root / "target/manifest.json").read_text())
    nodes = [node for node in manifest["nodes"].values() if node["resource_type"] != "operation"]
    assert set(built.passed) == {node["name"] for node in nodes} - {"no_visits"}
    assert "gold_holds_no_personal_text" in {node["name"] for node in nodes}
    merged = set(re.findall(r"insert into \[\w+\]\.\[\w+\]\.\[(\w+)\]", "\n".join(statements(built))))
    incremental = {node["name"] for node in nodes if node["config"]["materialized"] == "incremental"}
    assert incremental | {"sales_salesforce__opportunities", "web_site_mx__visits"} <= merged


@only_on_stand_in
def test_sqlfluff_accepts_the_statements_as_t_sql(built):
    rules = "aliasing.unique.table,aliasing.unique.column,ambiguous.set_columns,convention.is_null"
    linter = Linter(config=FluffConfig(overrides={"dialect": "tsql", "templater": "raw", "rules": rules}))
    # Parsing is slow, so statements that differ only in names and literals count as one.
    queries = (sql for sql in statements(built) if "select" in sql and not sql.endswith("where 0 = 1"))
    shapes = {re.sub(r"\[\w+\]|'[^']*'|\s+", "", sql): " ".join(sql.split()) for sql in queries}
    assert len(shapes) > 60
    assert [(sql, faults) for sql in shapes.values() if (faults := linter.lint_string(sql).get_violations())] == []
    assert linter.lint_string("select a from b limit 1").get_violations()


@only_on_stand_in
def test_a_run_refreshes_the_semantic_model_once_and_last(built):
    posts = [call.path.removesuffix("/refreshMetadata") for call in built.site.tenant.calls("^POST .*/refresh")]
    of_the_run = [re.split("[_/]", path)[-1] for path in posts[:-2]]
    assert of_the_run == ["metadata", "bronze", "metadata", "refreshes"]


def test_the_semantic_model_has_the_columns_and_types_that_were_built(built):
    kinds = {"string": "string", "bool": "boolean", "int32": "int64", "int64": "int64", "double": "double"}
    with built.site.open("gold") as query:
        stored = {
            (name, field.name, kinds.get(str(field.type).removeprefix("large_"), "dateTime"))
            for schema, name in stored_tables(query)
            if schema == "gold"
            for field in query(f"select * from gold.{name} where 0 = 1").schema
        }
    star = read_star(built.project.root)
    assert {(table.relation, column.name, column.data_type) for table in star for column in table.columns} == stored


def test_the_console_reads_the_same_from_either_warehouse(built):
    def read(gold):
        with gold as query:
            return {name: sorted(map(str, table.to_pylist())) for name, table in read_gold(query).items()}

    root = built.project.root
    on_fabric, on_duckdb = (warehouse_of(root, load_project(root, name).environment) for name in ("prod", "local"))
    assert read(on_fabric.open_gold()) == read(on_duckdb.open_gold())


def test_the_console_of_the_warehouse_works_in_a_browser(built):
    built.project.grifo("console", "--output", "console.html")
    file = built.project.root / "console.html"
    with chromium() as console:
        for address in [*({"view": view} for view in VIEWS), {"view": "entity", "id": "Web_Site_MX.Visits"}]:
            assert not {"undefined", "NaN", "null"} & set(console.open(file, **address).text().split())
        assert console.card("Needs attention").locator(".badge").first.inner_text() == "Held"
        assert console.figures()["Rows landed"] == 5
        assert console.troubles == []


def test_sql_does_not_take_another_environment_s_file_for_the_warehouse(built):
    built.project.grifo("sql", "from gold.dim_build", "--env", "local")
    built.project.grifo("sql", "from gold.dim_build", expect=2)
