import json

import pytest
import yaml
from jsonschema import Draft7Validator

from grifo.config.json_schema import MODELINE, SCHEMA_FILE, json_schema
from support import REPOSITORY

EXAMPLE = (REPOSITORY / "entities/Sales_Salesforce.yml").read_text()


def complaints(text):
    return list(Draft7Validator(json_schema()).iter_errors(yaml.safe_load(text)))


def test_the_example_points_at_a_current_schema_and_passes_it():
    Draft7Validator.check_schema(json_schema())
    assert EXAMPLE.startswith(MODELINE)
    assert json.loads((REPOSITORY / SCHEMA_FILE).read_text()) == json_schema()
    assert complaints(EXAMPLE) == []


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("primary_key:", "primary_kye:"),
        ("mode: snapshot", "mode: full"),
        ("type: date", "type: datetime"),
        ("min_rows: 3", "min_rows: -3"),
        ("  source_type: file\n", ""),
    ],
)
def test_the_editor_and_validation_refuse_the_same_faults(project, right, wrong):
    faulty = EXAMPLE.replace(right, wrong)
    project.write("entities/Sales_Salesforce.yml", faulty)
    assert complaints(faulty)
    project.grifo("validate", expect=2)
