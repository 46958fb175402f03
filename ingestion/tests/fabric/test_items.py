"""The semantic model and the report."""

import functools
import json
import re

import pytest
import yaml
from jsonschema import Draft7Validator
from referencing import Registry, Resource

from grifo.fabric.report import SCHEMAS
from support import REPOSITORY, shared
from support.dbt import new_project
from support.fabric import WORKSPACE
from support.workspace import Workspace

FOLDER = REPOSITORY / "fabric"
DEFINITION = "Grifo.SemanticModel/definition"
ADDED = """
models:
  - name: fct_costs
    description: "One row\\nper day."
    data_tests:
      - grifo.relationships_hold: {arguments: {dimensions: {date_key: dim_dates}}}
    columns:
      - {name: date_key, data_type: integer}
      - {name: "owner's share", data_type: "decimal(9,6)"}
"""


@pytest.fixture(scope="module")
def model():
    """By table, read back from the TMDL: the type of each column, and the DAX of each measure."""
    texts = {file.stem: file.read_text() for file in (FOLDER / DEFINITION / "tables").iterdir()}
    return {
        name: {
            "Column": dict(re.findall(r"^\tcolumn (\w+)\n\t\tdataType: (\w+)$", text, re.M)),
            "Measure": dict(re.findall(r"^\tmeasure '(.+)' =\n((?:\t\t\t.*\n)+)", text, re.M)),
            "text": text,
        }
        for name, text in texts.items()
    }


def test_the_committed_folder_is_current():
    Workspace(REPOSITORY).grifo("fabric", "--check")


def test_every_gold_model_is_a_described_direct_lake_table(model):
    assert {"Findings", "QualityMetrics", "Countries", "Dates", "Entities"} <= model.keys()
    entities = {
        re.search(r"mode: directLake\n\t\tsource\n\t\t\tentityName: (\w+)", t["text"])[1] for t in model.values()
    }
    assert entities == {file.stem for file in (REPOSITORY / "models/gold").glob("*.sql")}
    assert set(re.findall(r"ref table (\w+)", (FOLDER / DEFINITION / "model.tmdl").read_text())) == model.keys()
    for table in model.values():
        assert table["text"].count("/// ") == 1 + len(table["Column"]) + len(table["Measure"])


def filtering(table):
    """The tables whose filters reach this one, once for each path."""
    text = (FOLDER / DEFINITION / "relationships.tmdl").read_text()
    parents = re.findall(rf"fromColumn: {table}\.\w+\n\ttoColumn: (\w+)\.", text)
    return [*parents, *(above for parent in parents for above in filtering(parent))]


def test_the_country_slicer_reaches_all_that_the_report_counts_or_lists():
    visuals = "".join(file.read_text() for file in FOLDER.glob("Grifo.Report/**/visual.json"))
    shown = set(re.findall(r'"Entity": "(\w+)"', visuals))
    unreached = {table for table in shown if "Countries" not in filtering(table)}
    assert unreached == {"Countries", "Dates", "DataDates", "Entities", "Runbooks", "Build"}


def test_relationships_make_a_star_on_keys_of_one_type(model):
    text = (FOLDER / DEFINITION / "relationships.tmdl").read_text()
    links = re.findall(r"fromColumn: (\w+)\.(\w+)\n\ttoColumn: (\w+)\.(\w+)", text)
    assert all(model[many]["Column"][key] == model[one]["Column"][other] for many, key, one, other in links)
    for table in model:
        assert len(filters := filtering(table)) == len(set(filters)), f"Two paths lead to {table}."
    facts = {name for name, table in model.items() if "entityName: fct_" in table["text"]}
    assert facts <= {link[0] for link in links}


def test_one_calendar_means_the_run_s_day_and_the_other_the_data_s(model):
    text = (FOLDER / DEFINITION / "relationships.tmdl").read_text()
    links = set(re.findall(r"fromColumn: (\w+)\.(\w+)\n\ttoColumn: (\w*Dates)\.", text))
    for fact in ("Findings", "QualityMetrics"):
        assert {(fact, "date_key", "DataDates"), (fact, "run_date_key", "Dates")} <= links
    for fact in ("Loads", "Quarantine", "FindingStatus"):
        assert {(fact, "date_key", "Dates"), (fact, "data_date_key", "DataDates")} <= links
    assert "run_day" in model["Dates"]["Column"] and "data_day" in model["DataDates"]["Column"]


def test_the_report_shows_what_needs_attention_and_what_clears_it():
    shown = {file.read_text() for file in FOLDER.glob("Grifo.Report/**/visual.json")}
    assert any("Attention.clears_when" in text and "Attention.next_command" in text for text in shown)


def test_measures_name_only_what_exists(model):
    measures = {name: dax for table in model.values() for name, dax in table["Measure"].items()}
    assert len(measures) == sum(len(table["Measure"]) for table in model.values())
    written = [name for name in measures if not name.endswith(" or 0")]
    assert len(written) == (REPOSITORY / "ingestion/grifo/fabric/measures.yml").read_text().count("dax:")
    for dax in measures.values():
        assert dax.count("(") == dax.count(")")
        for table, column in re.findall(r"'(\w+)'(?:\[(\w+)\])?", dax):
            assert table in model and (not column or column in model[table]["Column"])
        assert set(re.findall(r"(?<!')\[(.+?)\]", dax)) <= measures.keys()


def test_the_codes_in_measures_are_those_that_the_models_describe(model):
    for table in model.values():
        for column, codes in re.findall(r'\[(\w+)\] (?:=|<>|IN) (\{.+\}|".+")', "".join(table["Measure"].values())):
            described = re.search(rf"/// (.*)\n\tcolumn {column}\n", table["text"])[1]
            if column == "finding_type":
                described = (REPOSITORY / "ingestion/grifo/run/freshness.py").read_text()
            assert all(code in described for code in re.findall(r'"(\w+)"', codes)), (column, codes)


def test_every_field_of_the_report_is_in_the_model(model):
    visuals = [json.loads(file.read_text())["visual"] for file in FOLDER.glob("Grifo.Report/**/visual.json")]
    roles = [role for visual in visuals for role in visual["query"]["queryState"].values()]
    fields = [item for role in roles for projection in role["projections"] for item in projection["field"].items()]
    assert len(fields) > 50
    for kind, field in fields:
        assert field["Property"] in model[field["Expression"]["SourceRef"]["Entity"]][kind]


def test_only_a_card_shows_zero_for_a_count_of_nothing(model):
    shown = set()
    for file in FOLDER.glob("Grifo.Report/**/visual.json"):
        kind = json.loads(text := file.read_text())["visual"]["visualType"]
        shown |= {(kind, name) for name in re.findall(r'"Property": "(.+)"', text)}
    assert {("card", "Failed loads or 0"), ("card", "Success rate"), ("tableEx", "Failed loads")} <= shown
    assert {kind for kind, name in shown if name.endswith(" or 0")} == {"card"}
    assert model["Loads"]["Measure"]["Failed loads or 0"].strip() == "COALESCE([Failed loads], 0)"


def test_every_json_file_is_valid_against_microsoft_s_schemas():
    schemas = shared("schemas/fabric")

    def retrieve(address):
        return Resource.from_contents(json.loads((schemas / address.removeprefix(f"{SCHEMAS}/")).read_bytes()))

    def faults(document):
        validator = Draft7Validator({"$ref": document["$schema"]}, registry=registry)
        return [error.message for error in validator.iter_errors(document)]

    registry = Registry(retrieve=functools.cache(retrieve))
    files = [
        file
        for file in FOLDER.rglob("*")
        if file.name.endswith((".json", ".pbir", ".pbism", ".platform", ".schedules"))
    ]
    documents = {str(file): json.loads(file.read_text()) for file in files}
    assert {name: found for name, document in documents.items() if (found := faults(document))} == {}
    card = next(document for name, document in documents.items() if "cards_1" in name)
    del card["visual"]["query"]["queryState"]["Values"]["projections"][0]["field"]["Measure"]["Property"]
    assert faults(card)


def test_a_project_s_own_gold_and_environments_are_followed(tmp_path):
    project = new_project(tmp_path)
    lake = f"abfss://{WORKSPACE}@onelake.dfs.fabric.microsoft.com/b"
    prod = {"bronze": lake, "fabric": {"workspace_id": WORKSPACE, "warehouse": "main", "gold_warehouse": "star"}}
    project.write("grifo.yml", yaml.safe_dump({"environments": {"dev": {"metadata": "dev"}, "prod": prod}}))
    added = project.write("models/gold/_own.yml", ADDED)
    project.grifo("fabric")
    table = tmp_path / "fabric" / DEFINITION / "tables/Costs.tmdl"
    assert "/// One row per day.\ntable Costs" in table.read_text()
    assert "column 'owner''s share'\n\t\tdataType: double" in table.read_text()
    assert "fromColumn: Costs.date_key" in (table.parents[1] / "relationships.tmdl").read_text()
    rules = yaml.safe_load((tmp_path / "fabric/parameter.yml").read_text())["find_replace"]
    assert [rule["replace_value"] for rule in rules[1:]] == [
        {"prod": "$items.Warehouse.star.$id"},
        {"prod": f"{lake}/Files/notebook/prod.zip"},
    ]
    for rule in rules:
        files = (tmp_path / f"fabric/Grifo.{rule['item_type']}").rglob("*.*")
        assert sum(file.read_text().count(rule["find_value"]) for file in files) == 1

    added.unlink()
    assert (
        "Stale: fabric/Grifo.SemanticModel/definition/tables/Costs" in project.grifo("fabric", "--check", expect=1).err
    )
    assert table.exists()
    project.grifo("fabric")
    assert not table.exists()


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("models/gold/_own.yml", ADDED.replace("decimal(9,6)", "blob"), "Direct Lake cannot read"),
        ("models/gold/_own.yml", ADDED.replace("fct_costs", "dim_loads"), "would both be 'Loads'"),
        ("models/gold/_own.yml", ADDED.replace("dim_dates", "dim_days"), "related to dim_days"),
        ("models/gold/_own.yml", "models: [{name: a}]", "_own.yml: Each Gold model needs"),
        ("fabric/parameter.yml", "find_replace: []", "will not replace it"),
    ],
)
def test_what_cannot_be_generated_is_refused(project, name, content, words):
    project.write("dbt_project.yml", "name: own")
    project.write(name, content)
    assert words in project.grifo("fabric", expect=2).err
    assert not (project.root / "fabric/Grifo.Report").exists()
