"""Which environment a dbt target gets, and when the two disagree."""

import subprocess
import sys
from pathlib import Path

import pytest

from grifo import UsageError
from grifo.transform.targets import environment_of_adopted_target, environment_of_own_target
from support.dbt import new_project

ENVIRONMENTS = """
environments:
  dev: {target: dev}
  prod: {target: prod, warehouse: prod.duckdb, read_only: true}
  east: {target: regional, read_only: true}
  west: {target: regional, read_only: true}
  loose: {warehouse: loose.duckdb, read_only: true}
"""


@pytest.fixture
def choose(project, monkeypatch):
    project.write("grifo.yml", ENVIRONMENTS)

    def choose(rule, env, target, path):
        monkeypatch.setenv("GRIFO_ENV", env)
        return rule(project.root, target, path).name

    return choose


@pytest.mark.parametrize(
    "rule, env, target, path, chosen",
    [
        (environment_of_adopted_target, "", "dev", "anywhere.duckdb", "dev"),
        (environment_of_adopted_target, "", "prod", "./prod.duckdb", "prod"),
        (environment_of_adopted_target, "west", "regional", "x.duckdb", "west"),
        (environment_of_own_target, "loose", "duckdb", "warehouse.duckdb", "loose"),
        (environment_of_own_target, "prod", "prod", "ignored.duckdb", "prod"),
    ],
)
def test_they_agree(choose, rule, env, target, path, chosen):
    assert choose(rule, env, target, path) == chosen


@pytest.mark.parametrize(
    "rule, env, target, path, said",
    [
        (environment_of_adopted_target, "dev", "prod", "prod.duckdb", "Set GRIFO_ENV to prod"),
        (environment_of_adopted_target, "loose", "prod", "prod.duckdb", "names no target"),
        (environment_of_adopted_target, "", "regional", "x.duckdb", "east or west"),
        (environment_of_adopted_target, "", "ci", "x.duckdb", "Add an environment with `target: ci`"),
        (environment_of_adopted_target, "", "prod", "other.duckdb", "has the warehouse prod.duckdb"),
        (environment_of_own_target, "prod", "duckdb", "warehouse.duckdb", "--target prod"),
        (environment_of_own_target, "loose", "live", "live.duckdb", "has the warehouse loose.duckdb"),
    ],
)
def test_they_disagree(choose, rule, env, target, path, said):
    with pytest.raises(UsageError, match=said):
        choose(rule, env, target, path)


def plain_dbt(root, *arguments):
    return subprocess.run([Path(sys.executable).with_name("dbt"), *arguments], cwd=root, capture_output=True, text=True)


@pytest.mark.slow
def test_a_prod_target_in_a_project_from_init_never_builds_in_the_dev_warehouse(tmp_path):
    project = new_project(tmp_path)
    prod = "    prod: {type: duckdb, path: prod.duckdb, plugins: [{module: grifo.transform.lake_plugin}]}\n"
    project.write("profiles.yml", (tmp_path / "profiles.yml").read_text() + prod)
    done = plain_dbt(tmp_path, "seed", "--target", "prod")
    assert "builds in prod.duckdb" in done.stdout and "Traceback" not in done.stdout + done.stderr
    assert done.returncode and not list(tmp_path.glob("*.duckdb"))


@pytest.mark.slow
def test_the_plugin_does_nothing_in_a_project_without_grifo(tmp_path):
    target = "{type: duckdb, path: own.duckdb, plugins: [{module: grifo.transform.lake_plugin}]}"
    (tmp_path / "profiles.yml").write_text(f"shared: {{target: dev, outputs: {{dev: {target}}}}}")
    (tmp_path / "dbt_project.yml").write_text("{name: other, version: '1.0.0', profile: shared}")
    done = plain_dbt(tmp_path, "show", "--inline", "select 6 * 7 as answer")
    assert done.returncode == 0 and " 42 " in done.stdout, done.stdout
    assert [file.name for file in tmp_path.glob("*.duckdb")] == ["own.duckdb"]


@pytest.mark.slow
def test_dbt_debug_connects_with_a_profile_alone(tmp_path):
    new_project(tmp_path)
    assert "OK connection ok" in plain_dbt(tmp_path, "debug", "--connection").stdout
