"""The text of the dbt files for Silver. A model states its contract; the logic is in macros/silver."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import msgspec
import yaml

from grifo.config.entity import CLASSIFICATION_TAG, Column, Entity, says_pii

SILVER_FOLDER = "models/silver"
GENERATED = "Written by `grifo generate`"

_BRONZE_DATABASE = (
    "{{ env_var('GRIFO_FABRIC_BRONZE_LAKEHOUSE', 'bronze') if target.type == 'fabric' else 'lake_bronze' }}"
)
_MEANS_SOMETHING_TO_JINJA = re.compile(r"[{}]")


def silver_files(entities: Iterable[Entity]) -> dict[str, str]:
    """By path from the project's root. Only an entity that declares columns gets a model."""
    by_schema: dict[str, list[Entity]] = defaultdict(list)
    for entity in entities:
        if entity.columns:
            by_schema[entity.bronze_schema].append(entity)
    files = {}
    for schema, members in by_schema.items():
        folder = f"{SILVER_FOLDER}/{schema}"
        files[f"{folder}/_{schema}.yml"] = f"# {_notice(members[0])}\n{_properties(members)}"
        for entity in members:
            files[f"{folder}/{model_name(entity)}.sql"] = _model(entity)
            files[f"{folder}/{model_name(entity)}__rejects.sql"] = _rejects_model(entity)
    return files


def model_name(entity: Entity) -> str:
    return f"{entity.bronze_schema}__{entity.bronze_table}"


def _treatment(entity: Entity, column: Column) -> str | None:
    """None leaves it to the build, which drops a column if the audit has found PII in it."""
    return column.silver or ("drop" if says_pii(entity.tags_of(column.name)) else None)


def _notice(entity: Entity) -> str:
    return f"{GENERATED} from {entity.source.name}.yml. Change that file, not this one."


def _source(entity: Entity) -> str:
    return f"source('{entity.bronze_schema}', '{entity.bronze_table}')"


def _model(entity: Entity) -> str:
    contract: dict[str, object] = {"entity": entity.id, "mode": entity.load.mode}
    if entity.primary_key:
        contract["key"] = entity.primary_key
    if entity.load.cursor:
        contract["cursor"] = entity.bronze_name(entity.load.cursor)
    strategy = "'delete+insert',\n    unique_key='_key'" if entity.primary_key else "'append'"
    lines = [
        f"-- {_notice(entity)}",
        "{{ config(",
        "    materialized='incremental',",
        f"    incremental_strategy={strategy},",
        "    meta={'grifo': {",
        *(f"        '{name}': {_jinja(value)}," for name, value in contract.items()),
        "        'columns': [",
        *(f"            {_jinja(_column_contract(entity, column))}," for column in entity.columns),
        "        ],",
        "    }},",
        ") }}",
        "",
        f"{{{{ grifo.silver_model({_source(entity)}) }}}}",
    ]
    return "\n".join(lines) + "\n"


def _column_contract(entity: Entity, column: Column) -> dict[str, object]:
    treatment = _treatment(entity, column)
    contract = {
        "name": column.name,
        "type": column.type,
        "silver": treatment,
        "classified": not treatment and CLASSIFICATION_TAG in column.tags,
        "clean": msgspec.to_builtins(column.clean),
    }
    return {key: value for key, value in contract.items() if value}


def _rejects_model(entity: Entity) -> str:
    call = f"{{{{ grifo.silver_rejects({_source(entity)}) }}}}"
    return f"-- {_notice(entity)}\n{{{{ config(materialized='table') }}}}\n\n{call}\n"


def _properties(entities: list[Entity]) -> str:
    source = {
        "name": entities[0].bronze_schema,
        "description": f"The Bronze tables of {entities[0].source.name}.",
        "database": _BRONZE_DATABASE,
        "tables": [_source_table(entity) for entity in entities],
    }
    models = [model for entity in entities for model in _model_properties(entity)]
    return yaml.safe_dump({"sources": [source], "models": models}, sort_keys=False, allow_unicode=True, width=1000)


def _source_table(entity: Entity) -> dict[str, Any]:
    table: dict[str, Any] = {"name": entity.bronze_table, "description": f"Every published row of {entity.id}."}
    if entity.freshness:
        limit = {"count": max(1, round(entity.freshness.total_seconds() / 60)), "period": "minute"}
        table["config"] = {"loaded_at_field": "_load_date_utc", "freshness": {"warn_after": limit}}
    return table


def _model_properties(entity: Entity) -> list[dict[str, Any]]:
    name = model_name(entity)
    columns: list[dict[str, Any]] = [
        {"name": column.name} | ({"description": text} if (text := _column_description(column)) else {})
        for column in entity.columns
        if _treatment(entity, column) != "drop"
    ]
    if entity.primary_key:
        columns.append({"name": "_key", "description": "A hash of the primary key.", "data_tests": ["unique"]})
    grain = f"One row per {', '.join(entity.primary_key)}" if entity.primary_key else "The valid rows"
    return [
        {
            "name": name,
            "description": _description(entity.description, f"{grain} of {entity.id}."),
            "data_tests": [_reconciliation(name, bronze=_source(entity))],
            "columns": columns,
        },
        {
            "name": f"{name}__rejects",
            "description": f"The current rows of {entity.id} that break its contract. `_violations` names the rules.",
            "data_tests": [_reconciliation(f"{name}__rejects", bronze=_source(entity), rejects=True)],
        },
    ]


def _reconciliation(model: str, **arguments: object) -> dict[str, Any]:
    return {"grifo.reconciles_with_bronze": {"name": f"{model}__reconciles", "arguments": arguments}}


def _column_description(column: Column) -> str:
    unit = column.unit and f"Unit: {column.unit}."
    return _description(column.description, unit, "A keyed hash." if column.silver == "hash" else None)


def _description(*sentences: str | None) -> str:
    """dbt renders a description as Jinja, so one with a brace becomes a string that renders as itself."""
    text = " ".join(filter(None, sentences))
    return f"{{{{ {_jinja(text)} }}}}" if _MEANS_SOMETHING_TO_JINJA.search(text) else text


def _jinja(value: object) -> str:
    """A Jinja literal. Braces in text are escaped as well, because dbt and sqlfluff look for tags inside strings."""
    if isinstance(value, str):
        return _MEANS_SOMETHING_TO_JINJA.sub(lambda brace: f"\\x{ord(brace[0]):02x}", repr(value))
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_jinja(key)}: {_jinja(item)}" for key, item in value.items()) + "}"
    if isinstance(value, tuple):
        return f"[{', '.join(map(_jinja, value))}]"
    return json.dumps(value)
