"""`grifo init`, `grifo generate`, and the example in the repository's root."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from grifo.transform.package import PARTS
from support import REPOSITORY
from support.dbt import dbt, new_project, snapshot
from support.storage import azurite_server
from support.workspace import Workspace

pytestmark = pytest.mark.slow

COLUMNS = [{"name": "id", "type": "integer"}]
MODEL = "models/silver/sales_shop/sales_shop__orders.sql"
AFTER_SILVER = "{{ config(materialized='table') }} -- {{ ref('sales_shop__orders') }}"


def plain_dbt(root, *arguments, **variables):
    command = [Path(sys.executable).with_name("dbt"), *arguments]
    return subprocess.run(command, cwd=root, env=os.environ | variables, capture_output=True, text=True)


def test_init_makes_a_valid_project_whose_example_works_uncommented(project):
    project.grifo("init", ".")
    assert "0 entities" in project.grifo("validate").err
    example = (project.root / "entities/Sales_Shop.yml.example").read_text()
    kept = [line for line in example.splitlines() if not line.endswith(("optional.", "from it.", "#"))]
    project.write("entities/Sales_Shop.yml", "\n".join(kept).replace("\n    # ", "\n    "))
    assert MODEL in project.grifo("generate").err


def test_init_overwrites_nothing(project):
    project.write("profiles.yml", "mine")
    assert "profiles.yml" in project.grifo("init", ".", expect=2).err
    assert [path.name for path in project.root.rglob("*.*")] == ["profiles.yml"]
    assert (project.root / "profiles.yml").read_text() == "mine"


def test_init_adds_to_a_gitignore_so_that_git_gets_no_data(project):
    project.write(".gitignore", "notes.txt")
    project.grifo("init", ".")
    for name in ("notes.txt", "lake/bronze/x", "warehouse.duckdb", "warehouse.duckdb.lock", "data/x.csv"):
        project.write(name, "")
    project.git("init", "-q")
    assert project.git("ls-files", "--others", "--exclude-standard", "--", ":!vendor/grifo").split() == [
        ".github/workflows/pull-request.yml",
        ".gitignore",
        ".sqlfluff",
        ".sqlfluffignore",
        "dbt_project.yml",
        "entities.schema.json",
        "entities/Sales_Shop.yml.example",
        "entities/_scheduler.yml.example",
        "grifo.yml",
        "macros/grifo.sql",
        "packages.yml",
        "profiles.yml",
        "requirements.txt",
    ]


@pytest.fixture
def generated(tmp_path):
    project = new_project(tmp_path)
    project.declare(columns=COLUMNS)
    project.grifo("generate")
    return project


def test_check_fails_on_a_stale_model_and_writes_nothing(generated):
    model = generated.root / MODEL
    model.write_bytes(model.read_bytes().replace(b"\n", b"\r\n"))
    generated.grifo("generate", "--check")
    generated.declare(columns=[*COLUMNS, {"name": "added"}])
    assert MODEL in generated.grifo("generate", "--check", expect=1).err
    assert "added" not in model.read_text()
    generated.grifo("generate")
    generated.grifo("generate", "--check")


def test_generate_deletes_its_own_orphans_and_nobody_elses_files(generated):
    mine = generated.write("models/silver/mine.sql", "select 1")
    generated.declare()
    generated.grifo("generate", "--check", expect=1)
    generated.grifo("generate")
    assert list((generated.root / "models/silver").rglob("*")) == [mine]
    generated.write(MODEL, "select 1")
    generated.declare(columns=COLUMNS)
    assert MODEL in generated.grifo("generate", expect=2).err
    assert (generated.root / MODEL).read_text() == "select 1"


def test_generate_brings_an_older_package_up_to_date(generated):
    leftover = generated.write("dbt_packages/grifo/models/gold/dropped_since.sql", "select 1")
    assert "dbt_packages" in generated.grifo("generate", "--check", expect=1).err
    generated.grifo("generate")
    assert not leftover.exists()
    generated.grifo("generate", "--check")


def test_a_fresh_clone_needs_only_dbt_deps_and_raises_no_deprecation(generated, tmp_path_factory):
    generated.git("init", "-q")
    generated.git("add", ".")
    clone = Workspace(tmp_path_factory.mktemp("clone"))
    generated.git("checkout-index", "--all", f"--prefix={clone.root}/")
    clone.grifo("generate", "--check")
    assert "dbt deps" in plain_dbt(clone.root, "build").stdout
    assert plain_dbt(clone.root, "deps").returncode == 0
    built = plain_dbt(clone.root, "build", "--show-all-deprecations", "--warn-error")
    assert built.returncode == 0 and "deprecat" not in built.stdout.lower(), built.stdout
    clone.grifo("generate", "--check")

    clone.write("models/marts/old.sql", "select 1 as one")
    test = "{accepted_values: {column_name: one, values: [1]}}"
    clone.write("models/marts/old.yml", f"models: [{{name: old, tests: [{test}]}}]")
    assert "deprecat" in plain_dbt(clone.root, "parse", "--show-all-deprecations").stdout.lower()


def test_generate_lists_the_package_where_it_was_only_installed_and_keeps_the_lock_fitting(generated):
    shutil.rmtree(generated.root / "vendor")
    generated.write("tools/dbt_project.yml", "name: tools")
    generated.write("packages.yml", "packages:\n  - local: tools  # Ours.\n")
    assert plain_dbt(generated.root, "deps").returncode == 0
    assert "packages.yml" in generated.grifo("generate", "--check", expect=1).err

    mine = generated.write("vendor/grifo/notes.txt", "mine")
    assert "Rename it" in generated.grifo("generate", expect=2).err
    mine.unlink()
    generated.grifo("generate")
    assert "# Ours." in (generated.root / "packages.yml").read_text()
    assert plain_dbt(generated.root, "parse").returncode == 0
    assert "Updating lock file" not in plain_dbt(generated.root, "deps").stdout
    generated.grifo("generate", "--check")


def test_the_command_reads_the_dotenv_file_that_dbt_reads(generated):
    generated.write("grifo.yml", "environments: {dev: {}, test: {bronze: t/b, metadata: t/m, warehouse: t/w.duckdb}}")
    generated.write(".env", "GRIFO_ENV=test\n")
    generated.write("data/1.csv", "id\n1\n")
    subprocess.run([sys.executable, "-m", "grifo", "ingest"], cwd=generated.root, check=True)
    assert plain_dbt(generated.root, "run", "--select", "silver").returncode == 0
    assert [row["id"] for row in snapshot(generated, "silver", "test")["sales_shop__orders"]] == [1]


def test_generate_outside_a_dbt_project_says_so(project):
    assert "grifo init" in project.grifo("generate", expect=2).err


def test_duckdb_builds_from_a_remote_lake_without_copying_bronze(generated):
    with azurite_server() as azurite:
        azurite.host(generated)
        generated.write("data/1.csv", "id\n1\n2\n")
        generated.ingest()
        copies = "select count(*) as copies from duckdb_tables() where database_name = 'lake_bronze'"
        generated.write("models/marts/copies.sql", f"{AFTER_SILVER}\n{copies}")
        dbt(generated, "run", "--select", "silver marts +fct_loads")
    assert snapshot(generated, "marts") == {"copies": [{"copies": 0}]}
    assert [row["id"] for row in snapshot(generated, "silver")["sales_shop__orders"]] == [1, 2]
    assert [row["rows_landed"] for row in snapshot(generated, "gold")["fct_loads"]] == [2]


def test_the_wheel_ships_every_part_of_the_package():
    build = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    for name in (*PARTS, "profiles.yml", "grifo.yml"):
        assert build["targets"]["wheel"]["force-include"][name] == f"grifo/dbt_package/{name}"


def test_the_example_builds_with_plain_dbt_in_another_environment(tmp_path, monkeypatch):
    for name in ("models", "macros", "seeds", "tests", "entities", "data"):
        shutil.copytree(REPOSITORY / name, tmp_path / name)
    for name in ("dbt_project.yml", "profiles.yml"):
        shutil.copy(REPOSITORY / name, tmp_path)
    example = Workspace(tmp_path)
    example.write("grifo.yml", "environments: {dev: {}, test: {bronze: t/b, metadata: t/m, warehouse: t/test.duckdb}}")
    monkeypatch.setenv("GRIFO_ENV", "test")
    example.grifo("generate", "--check")
    assert plain_dbt(tmp_path, "source", "freshness", "--select", "source:control").returncode == 1
    example.ingest()

    for command in (["build"], ["source", "freshness"]):
        done = plain_dbt(tmp_path, *command)
        assert done.returncode == 0 and "WARN" not in done.stdout.replace("WARN=0", ""), done.stdout

    assert not (tmp_path / "warehouse.duckdb").exists()
    marts = snapshot(example, "marts")
    assert sum(row["won_amount"] for row in marts["fct_opportunities"]) == 40505.75
    accounts = [(row["company"], str(row["deleted_at"])[:10]) for row in marts["dim_accounts"]]
    assert accounts[2:4] == [("Cedro Alimentos", "None"), ("Dune Optics", "2026-01-06")]
