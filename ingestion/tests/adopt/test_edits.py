"""What `grifo init --existing` writes and refuses. Only test_comparison.py runs dbt's real parse."""

import shutil
from difflib import ndiff

import pytest
import yaml

import grifo
from support.existing import existing_project

PROFILE = "../home/.dbt/profiles.yml"
PLUGIN = {"module": "grifo.transform.lake_plugin"}
ONLY_GRIFO = {"nodes": {"model.grifo.dim_build": {"config": {"materialized": "table"}}}, "sources": {}}


@pytest.fixture
def team(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setattr("grifo.adopt.adoption.parse_manifest", lambda root, variables: ONLY_GRIFO)
    return existing_project(tmp_path)


def files(team):
    return {path: path.read_bytes() for path in team.root.parent.rglob("*") if path.is_file()}


def read(team, name):
    return yaml.safe_load((team.root / name).read_bytes())


def targets(team, text):
    team.write(PROFILE, f"jaffle:\n  target: dev\n  outputs:\n{text}\n")


@pytest.mark.parametrize("start, newline", [(b"", b"\n"), (b"\xef\xbb\xbf", b"\r\n")])
def test_every_line_stays_but_the_one_that_gains_the_flag(team, start, newline):
    names = ("dbt_project.yml", "packages.yml", PROFILE)
    before = {name: start + (team.root / name).read_bytes().replace(b"\n", newline) for name in names}
    for name, content in before.items():
        team.write(name, content)
    team.grifo("init", "--existing")
    lost = []
    for name, content in before.items():
        after = (team.root / name).read_bytes()
        assert after != content and after.count(b"\n") == after.count(newline)
        lost += [line for line in ndiff(content.decode().splitlines(), after.decode().splitlines()) if line[0] == "-"]
    assert lost == ["- flags: {send_anonymous_usage_stats: false}"]
    assert read(team, "dbt_project.yml")["vars"] == {"currency": "EUR", "grifo_existing_project": True}


def test_a_second_time_changes_nothing(team):
    team.grifo("init", "--existing")
    before = files(team)
    assert "Nothing was changed" in team.grifo("init", "--existing").err
    assert files(team) == before


def test_another_developer_gets_the_plugin_and_an_environment_for_their_target(team):
    team.grifo("init", "--existing")
    targets(team, "    laptop: {type: duckdb, path: mine.duckdb, plugins: [{module: excel}]}")
    changed = [path.name for path, _ in grifo.adopt_project(team.root).changes]
    assert changed == ["profiles.yml", "grifo.yml"]
    assert read(team, PROFILE)["jaffle"]["outputs"]["laptop"]["plugins"] == [{"module": "excel"}, PLUGIN]
    environments = read(team, "grifo.yml")["environments"]
    assert [keys["target"] for keys in environments.values()] == ["dev", "prod", "laptop"]
    assert len({keys["bronze"] for keys in environments.values()}) == 3


@pytest.mark.parametrize("folder, variable", [(".", None), ("ci", "ci")])
def test_the_profile_is_the_one_that_dbt_would_read(team, monkeypatch, folder, variable):
    at_home = (team.root / PROFILE).read_bytes()
    team.write(f"{folder}/profiles.yml", at_home + b"other: {outputs: {dev: {type: duckdb}}}\n")
    if variable:
        monkeypatch.setenv("DBT_PROFILES_DIR", variable)
    assert "outside the project" not in team.grifo("init", "--existing").err
    profiles = read(team, f"{folder}/profiles.yml")
    assert [target["plugins"] for target in profiles["jaffle"]["outputs"].values()] == [[PLUGIN], [PLUGIN]]
    assert profiles["other"] == {"outputs": {"dev": {"type": "duckdb"}}}
    assert (team.root / PROFILE).read_bytes() == at_home


@pytest.mark.parametrize(
    "name, text, listed_in",
    [
        ("dependencies.yml", "projects: [{name: core}]\npackages:\n- local: ../company\n", "dependencies.yml"),
        ("dependencies.yml", "projects: [{name: core}]\n", "packages.yml"),
        ("packages.yml", "# None yet.", "packages.yml"),
        ("packages.yml", "packages:\n", "packages.yml"),
        ("packages.yml", "packages: []\n", "packages.yml"),
    ],
)
def test_the_package_is_listed_where_dbt_looks(team, name, text, listed_in):
    (team.root / "packages.yml").unlink()
    team.write(name, text)
    team.grifo("init", "--existing")
    assert read(team, listed_in)["packages"][-1] == {"local": "vendor/grifo"}
    assert (team.root / "packages.yml").exists() == (listed_in == "packages.yml")


def test_a_lock_that_was_out_of_date_gets_grifo_and_stays_out_of_date(team):
    lock = team.write("package-lock.yml", "packages: [{local: ../company}]\nsha1_hash: abc\n")
    assert "was out of date" in team.grifo("init", "--existing").err
    assert "vendor/grifo" in lock.read_text() and "sha1_hash: abc" in lock.read_text()


def test_paths_can_come_from_the_environment(team):
    text = (team.root / "dbt_project.yml").read_text()
    team.write("dbt_project.yml", text.replace("path: libraries", """path: "{{ env_var('PACKAGES', 'deps') }}\""""))
    team.grifo("init", "--existing")
    assert (team.root / "deps/grifo/dbt_project.yml").exists()


@pytest.mark.parametrize(
    "outputs, said",
    [
        ("    dev: {type: duckdb}\n    prod: {type: snowflake, password: hunter2}", "'prod' is of type snowflake"),
        ("    dev: {type: duckdb, path: 'md:shop?motherduck_token=hunter2'}", "a remote DuckDB"),
        ("    dev: {type: duckdb, password: [hunter2}", "not valid YAML"),
        ("    dev:", "no profile 'jaffle'"),
        ("    dev: {<<: {type: duckdb, plugins: [{module: excel}]}}", "Add `- module: grifo.transform.lake_plugin`"),
    ],
)
def test_a_profile_that_does_not_suit_is_refused_and_nothing_changes(team, outputs, said):
    targets(team, outputs)
    before = files(team)
    error = team.grifo("init", "--existing", expect=2).err
    assert said in error and "profiles.yml" in error and "hunter2" not in error
    assert files(team) == before


@pytest.mark.parametrize(
    "name, said",
    [("entities/people.yml", "Rename it"), ("vendor/grifo/x", "Rename it"), ("macros/grifo.sql", "already")],
)
def test_what_is_in_the_way_is_never_overwritten(team, name, said):
    team.write(name, "mine: true")
    before = files(team)
    assert said in team.grifo("init", "--existing", expect=2).err
    assert files(team) == before


def test_plain_init_points_to_existing(team):
    assert "--existing" in team.grifo("init", ".", expect=2).err
    assert "--existing" in team.grifo("init", expect=2).err


def test_generate_keeps_the_committed_package_current_and_silver_in_the_model_path(team):
    team.write(".sqlfluff", "")
    team.grifo("init", "--existing")
    assert (team.root / ".sqlfluffignore").read_text() == "vendor/grifo/\ngrifo_silver/\n"
    team.declare(columns=[{"name": "id", "type": "integer"}])
    assert "transform/grifo_silver/sales_shop/sales_shop__orders.sql" in team.grifo("generate").err
    shutil.rmtree(team.root / "libraries/grifo")
    macro = team.root / "vendor/grifo/macros/text.sql"
    macro.write_bytes(macro.read_bytes().replace(b"\n", b"\r\n"))
    team.grifo("generate", "--check")
    macro.write_text("older")
    assert "vendor/grifo" in team.grifo("generate", "--check", expect=1).err

    # The link that `dbt deps` made, before the project's folder was moved.
    (team.root / "libraries/grifo").symlink_to(team.root / "gone")
    team.grifo("generate")
    team.grifo("generate", "--check")
    assert (team.root / "libraries/grifo/macros/text.sql").read_bytes() == macro.read_bytes() != b"older"
