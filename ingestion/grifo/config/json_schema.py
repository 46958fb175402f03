"""The entity YAML as a JSON Schema for editors, made from the schemas that validation uses."""

import json
from pathlib import Path
from typing import Any

from grifo.config.entity_file import EntityFile
from grifo.config.scalars import Block, Choice, Items, NameOrBlock, Pairs
from grifo.config.schema import schemas

SCHEMA_FILE = "entities.schema.json"
MODELINE = f"# yaml-language-server: $schema=../{SCHEMA_FILE}"


def write_json_schema(root: Path) -> None:
    (root / SCHEMA_FILE).write_bytes(json.dumps(json_schema(), indent=2).encode() + b"\n")


def json_schema() -> dict[str, Any]:
    definitions: dict[str, Any] = {}
    header = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "Grifo entities"}
    return header | _block("entity_file", definitions) | {"definitions": definitions}


def _block(name: str, definitions: dict[str, Any]) -> dict[str, Any]:
    keys = schemas(EntityFile)[name].dict
    return {
        "type": "object",
        "properties": {key: _value(validator, definitions) for key, validator in keys.items()},
        "required": [key for key, validator in keys.items() if validator.is_required],
        "additionalProperties": False,
    }


def _value(validator: Any, definitions: dict[str, Any]) -> dict[str, Any]:
    if isinstance(validator, Block):
        definitions[validator.include_name] = _block(validator.include_name, definitions)
        return {"$ref": f"#/definitions/{validator.include_name}"}
    if isinstance(validator, NameOrBlock):
        return {"anyOf": [_value(form, definitions) for form in validator.validators]}
    if isinstance(validator, Items):
        return {"type": "array", "items": _value(validator.validators[0], definitions)}
    if isinstance(validator, Pairs):
        return {"type": "object", "additionalProperties": _value(validator.validators[0], definitions)}
    if isinstance(validator, Choice):
        # An editor reads `1` as a number, where Grifo reads all as text.
        return {"enum": [int(choice) if choice.isdigit() else choice for choice in validator.args]}
    if validator.kwargs.get("empty"):
        return {"type": [*validator.json_schema["type"], "null"]}
    return dict(validator.json_schema)
