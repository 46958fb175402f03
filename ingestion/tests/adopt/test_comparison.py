"""With dbt's own parse, a project that Grifo would harm, or be harmed by, is left exactly as it was."""

import pytest

from support.existing import existing_project

pytestmark = pytest.mark.slow


def everything(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*") if path.name != ".user.yml"}


def all_packages_as_views(team):
    text = (team.root / "dbt_project.yml").read_text()
    team.write("dbt_project.yml", text.replace("models:\n", "models:\n  +materialized: view\n"))


def a_source_named_as_grifos(team):
    team.write("transform/sources.yml", "sources: [{name: catalog, tables: [{name: entities}]}]")


def a_model_that_asks_for_packages(team):
    team.write("transform/odd.sql", "{{ config(alias='a' if var('grifo_existing_project', 0) else 'b') }} select 1")


def a_missing_package(team):
    (team.root / "libraries/company").unlink()


@pytest.mark.parametrize(
    "plant, said",
    [
        (all_packages_as_views, "Move it down, under `jaffle:`"),
        (a_source_named_as_grifos, "would read source.jaffle.catalog.entities"),
        (a_model_that_asks_for_packages, "would change the relation_name of model.jaffle.odd"),
        (a_missing_package, "dbt deps"),
    ],
)
def test_it_is_refused_and_taken_back(tmp_path, monkeypatch, plant, said):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    plant(team := existing_project(tmp_path))
    before = everything(tmp_path)
    assert said in team.grifo("init", "--existing", expect=2).err
    assert everything(tmp_path) == before
