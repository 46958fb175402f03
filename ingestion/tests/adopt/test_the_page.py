"""docs/existing-project.md, followed once with a Grifo that was installed from its wheel."""

import base64
import gzip
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import duckdb
import pytest
import yaml

from support import REPOSITORY
from support.existing import existing_project

pytestmark = pytest.mark.slow

BLOCKS = re.findall(r"```sh\n(.*?)```", (REPOSITORY / "docs/existing-project.md").read_text(), re.DOTALL)


def tables(file):
    with duckdb.connect(file, read_only=True) as connection:
        listing = "select table_schema || '.' || table_name, table_type from information_schema.tables"
        found = connection.sql(listing).fetchall()
        return {name: (kind, connection.sql(f"from {name}").fetchall()) for name, kind in found}


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    folder = tmp_path_factory.mktemp("team")
    project, site = existing_project(folder), folder / "site"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation", "--no-index"]
    subprocess.run([*pip, "--target", site, REPOSITORY], check=True, capture_output=True)
    path = os.pathsep.join([str(site / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]])
    variables = os.environ | {"PYTHONPATH": str(site), "PATH": path, "HOME": str(folder / "home")}

    def shell(script, succeeds=True):
        done = subprocess.run(["bash", "-ec", script], cwd=project.root, env=variables, capture_output=True, text=True)
        assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
        return done.stdout + done.stderr

    assert str(site) in shell("python -c 'import grifo; print(grifo.__file__)'")
    shell("dbt deps; dbt build --target prod; mv marts.duckdb ../marts.duckdb; dbt build")
    team = SimpleNamespace(project=project, root=project.root, shell=shell)
    team.before = {"dev": tables(project.root / "dev.duckdb"), "prod": tables(folder / "marts.duckdb")}
    team.printed = [shell(BLOCKS[0]), shell(BLOCKS[1])]
    team.lock, team.dev = (project.root / "package-lock.yml").read_text(), tables(project.root / "dev.duckdb")
    team.printed += map(shell, BLOCKS[2:])
    return team


def test_every_model_is_built_where_and_as_it_was(team):
    prod = tables(team.root / "marts.duckdb")
    assert team.before["prod"].keys() == {
        "gold.dim_dates",
        "gold.customers",
        "analytics.customer_count",
        "analytics.scores",
    }
    assert str(team.before["prod"]["gold.dim_dates"][1][0][0]) == "2026-01-04", "the profile's time zone"
    assert {name: table for name, table in prod.items() if not name.startswith("grifo_")} == team.before["prod"]
    assert prod["grifo_silver.sales_shop__orders"][1] and len(prod["grifo_gold.dim_dates"][1]) > 1


def test_building_prod_leaves_dev_alone(team):
    assert tables(team.root / "dev.duckdb") == team.dev
    assert not (team.root / "warehouse.duckdb").exists()


def test_the_star_has_a_schema_of_its_own_where_the_macro_gives_none(team):
    own = {f"dbt_ana_grifo_{layer}" for layer in ("gold", "staging", "governance", "state")}
    assert {name.partition(".")[0] for name in team.dev} == {"dbt_ana", *own}


def test_the_commands_say_what_changed_and_find_the_tables(team):
    for name in ("dbt_project.yml", "packages.yml", "package-lock.yml", ".dbt/profiles.yml", "vendor/grifo"):
        assert name in team.printed[0]
    assert "14.75" in team.printed[1] and re.search(r"sales_shop\.orders\W+2\b", team.printed[1])
    packed = re.search(r"H4sI[\w+/=]+", (team.root / "console.html").read_text())[0]
    assert json.loads(gzip.decompress(base64.b64decode(packed)))["tables"]["entities"]["entity_key"]["texts"] == [
        "sales_shop.orders"
    ]


def test_dbt_deps_accepts_the_lock_as_it_is(team):
    assert [package["name"] for package in yaml.safe_load(team.lock)["packages"]] == ["company", "grifo"]
    assert (team.root / "package-lock.yml").read_text() == team.lock


def test_the_projects_own_table_keeps_its_name_in_sql(team):
    query = """select (select count(*) from gold.dim_dates), (select n from analytics.customer_count),
        (select count(*) > 1 from grifo_gold.dim_dates), (select count(*) from gold.dim_entities)"""
    assert "1,1,true,1" in team.shell(f"grifo sql --env prod --format csv '{query}'").lower()


def test_a_target_and_an_environment_that_disagree_build_nothing(team):
    assert "Set GRIFO_ENV to prod" in team.shell("GRIFO_ENV=dev dbt run --target prod -s customers", succeeds=False)


def test_the_zero_pii_tests_cover_the_stars_schema(team):
    leak = team.project.write("transform/leak.sql", "{{ config(schema='grifo_gold') }} from {{ ref('customers') }}")
    try:
        printed = team.shell("dbt test --target prod --select tag:zero_pii", succeeds=False)
    finally:
        leak.unlink()
    assert "grifo_gold.leak: Gold takes only models with" in printed and "gold.customers:" not in printed


def test_a_run_builds_only_what_is_below_silver_and_each_developer_has_their_own(team):
    team.project.write("transform/revenue.sql", "select sum(amount) as total from {{ ref('sales_shop__orders') }}")
    team.shell("DEVELOPER=bo grifo run")
    built = tables(team.root / "dev.duckdb")
    expected = {"dbt_bo.sales_shop__orders", "dbt_bo.sales_shop__orders__rejects", "dbt_bo.revenue"}
    assert {name for name in built if name.startswith("dbt_bo.")} == expected

    team.shell("grifo run")
    built = tables(team.root / "dev.duckdb")
    assert str(built["dbt_ana.revenue"][1][0][0]) == "14.75"
    assert built["dbt_ana_grifo_state.silver_builds"] == team.dev["dbt_ana_grifo_state.silver_builds"]
