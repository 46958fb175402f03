"""Microsoft's TMDL parser loads the semantic model that `grifo fabric` writes. It does not parse DAX."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from support import REPOSITORY
from support.dbt import new_project

OWN_MODEL = """
models:
  - name: fct_own_sales
    description: "Año's \\"sales\\":\\n\\ttable Other"
    data_tests:
      - grifo.relationships_hold: {arguments: {dimensions: {date_key: dim_dates}}}
    columns:
      - {name: date_key, data_type: integer}
      - {name: "O'Neil = año.total", data_type: "decimal(18, 2)"}
      - {name: measure, data_type: date}
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = new_project(tmp_path_factory.mktemp("tmdl"))
    project.write("models/gold/own.yml", OWN_MODEL)
    project.grifo("fabric")
    return project


@pytest.fixture(scope="module")
def folder(project):
    return project.root / "fabric/Grifo.SemanticModel/definition"


@pytest.fixture(scope="module")
def parse(python, dotnet_root):
    variables = {
        "DOTNET_ROOT": str(dotnet_root),
        "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
        "DOTNET_EnableDiagnostics": "0",
        "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
    }
    command = [python, Path(__file__).with_name("tmdl_reader.py")]
    return lambda folder: subprocess.run([*command, folder], env=os.environ | variables, capture_output=True, text=True)


@pytest.fixture(scope="module")
def model(parse, folder):
    parsed = parse(folder)
    assert parsed.returncode == 0, parsed.stderr
    return json.loads(parsed.stdout)["model"]


@pytest.fixture(scope="module")
def contracts():
    documents = [OWN_MODEL, *(file.read_text() for file in REPOSITORY.glob("models/gold/**/*.yml"))]
    return {model["name"]: model for document in documents for model in yaml.safe_load(document)["models"]}


def entity(table):
    (partition,) = table["partitions"]
    assert (partition["mode"], partition["source"]["schemaName"]) == ("directLake", "gold")
    return partition["source"]["entityName"]


def test_it_finds_the_tables_and_columns_of_the_contracts(model, contracts):
    found = {entity(table): [column["sourceColumn"] for column in table["columns"]] for table in model["tables"]}
    assert found == {name: [column["name"] for column in declared["columns"]] for name, declared in contracts.items()}


def test_it_finds_the_relationships_that_dbt_tests(model, contracts):
    entities = {table["name"]: entity(table) for table in model["tables"]}
    found = {
        (entities[link["fromTable"]], link["fromColumn"], entities[link["toTable"]], link["toColumn"])
        for link in model["relationships"]
    }
    assert found == {
        (name, key, *(target.split(".") if "." in target else (target, key)))
        for name, declared in contracts.items()
        for test in declared.get("data_tests", [])
        if "grifo.relationships_hold" in test
        for key, target in test["grifo.relationships_hold"]["arguments"]["dimensions"].items()
    }


def test_each_measure_keeps_its_whole_expression(model):
    declared = yaml.safe_load((REPOSITORY / "ingestion/grifo/fabric/measures.yml").read_text())
    found = {
        (table["name"], measure["name"]): measure["expression"].splitlines()
        for table in model["tables"]
        for measure in table.get("measures", [])
        if not measure.get("isHidden")
    }
    assert found == {
        (table, name): measure["dax"].splitlines() for table in declared for name, measure in declared[table].items()
    }


def test_a_project_s_own_text_stays_text(model):
    (table,) = (table for table in model["tables"] if table["name"] == "OwnSales")
    assert table["description"] == 'Año\'s "sales": table Other'
    columns = [(column["name"], column["dataType"]) for column in table["columns"]]
    assert columns == [("date_key", "int64"), ("O'Neil = año.total", "double"), ("measure", "dateTime")]


@pytest.mark.parametrize(
    ("file", "sound", "planted", "words"),
    [
        ("tables/Dates.tmdl", "summarizeBy:", "summariseBy:", "summariseBy"),
        ("tables/Dates.tmdl", "dataType: int64", "dataType: bigint", "bigint"),
        ("tables/Dates.tmdl", "\t\tmode:", "mode:", "TmdlFormatException"),
        ("relationships.tmdl", "toColumn: Dates.date_key", "toColumn: Dates.no_key", "cannot be found"),
    ],
)
def test_a_planted_fault_is_refused(parse, folder, tmp_path, file, sound, planted, words):
    path = shutil.copytree(folder, tmp_path / "definition") / file
    path.write_text(path.read_text().replace(sound, planted, 1))
    parsed = parse(tmp_path / "definition")
    assert parsed.returncode and words in parsed.stderr, parsed.stderr
