"""The dbt files for Silver: the models of each entity, and their sources, contracts and tests."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import yaml
from msgspec import structs

from grifo.config.entity import CLASSIFICATION_TAG, Column, Entity
from grifo.core.names import stable_id
from grifo.transform.history_sql import history_name, history_sql, spans_name, spans_sql
from grifo.transform.jinja_text import MEANS_SOMETHING_TO_JINJA, jinja_literal
from grifo.transform.silver_sql import model_name, model_sql, rejects_sql, treatment

# In an adopted project, the name of the folder and of the custom schema. `silver` may be the project's own.
ADOPTED_SILVER = "grifo_silver"
GENERATED = "Written by `grifo generate`"
# `grifo run` leaves out the tests with this tag, because they read a whole table. `dbt build` runs them.
WHOLE_TABLE_TAG = "whole_table"

# Every run writes these files in memory to compare them, and libyaml is ten times as fast.
_Dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
_BRONZE_DATABASE = (
    "{{ env_var('GRIFO_FABRIC_BRONZE_LAKEHOUSE', 'bronze') if target.type == 'fabric' else 'lake_bronze' }}"
)


def silver_files(entities: Sequence[Entity], custom_schema: str | None = None) -> dict[str, str]:
    """By path from Silver's folder."""
    by_schema: dict[str, list[Entity]] = defaultdict(list)
    for entity in silver_entities(entities):
        by_schema[entity.bronze_schema].append(entity)
    files = {}
    for schema, members in by_schema.items():
        followed = _followed_parents(members)
        files[f"{schema}/_{schema}.yml"] = f"# {_notice(members[0])}\n{_properties(members, followed, custom_schema)}"
        for entity in members:
            models = _own_models(entity) | ({spans_name(entity): spans_sql(entity)} if entity.id in followed else {})
            for name, sql in models.items():
                files[f"{schema}/{name}.sql"] = f"-- {_notice(entity)}\n{sql}"
    return files


def silver_entities(entities: Sequence[Entity]) -> list[Entity]:
    """Those that declare columns, and their parents. A parent that declares none gets a model of its key alone."""
    needed = set()
    for entity in entities:
        ancestor = entity if entity.columns else None
        while ancestor:
            needed.add(ancestor.id)
            ancestor = ancestor.parent_entity
    return [
        entity if entity.columns else structs.replace(entity, columns=tuple(map(Column, entity.primary_key)))
        for entity in entities
        if entity.id in needed
    ]


def model_names(entity: Entity) -> tuple[str, str, str, str]:
    """The model, its rejects, its history and its spans. The table of a model that is gone may still stand."""
    return model_name(entity), f"{model_name(entity)}__rejects", history_name(entity), spans_name(entity)


def _own_models(entity: Entity) -> dict[str, str]:
    name, rejects, history, _ = model_names(entity)
    models = {name: model_sql(entity), rejects: rejects_sql(entity)}
    return models | ({history: history_sql(entity)} if entity.history else {})


def _followed_parents(entities: Sequence[Entity]) -> set[str]:
    """The ids of the ancestors of each entity that has a history."""
    followed = set()
    for entity in entities:
        ancestor = entity.parent_entity if entity.history else None
        while ancestor:
            followed.add(ancestor.id)
            ancestor = ancestor.parent_entity
    return followed


def model_version(entity: Entity) -> str:
    """Changes with its models' SQL or contract. A build logs it, so that a run can tell what is up to date."""
    return stable_id(*_own_models(entity).values(), _contract(entity))


def _notice(entity: Entity) -> str:
    return f"{GENERATED} from {entity.source.name}.yml. Change that file, not this one."


def _contract(entity: Entity) -> dict[str, object]:
    """What the materialization must know beside the SQL."""
    contract = {
        "entity": entity.id,
        "mode": entity.load.mode,
        "key": list(entity.primary_key),
        "cursor": entity.load.cursor and entity.bronze_name(entity.load.cursor),
        "deletes": entity.has_deletions and ("when" if entity.load.deletes and entity.load.deletes.when else "scan"),
        "parent": entity.parent_entity and model_name(entity.parent_entity),
        "columns": [_column_contract(entity, column) for column in entity.columns],
    }
    return {key: value for key, value in contract.items() if value}


def _column_contract(entity: Entity, column: Column) -> dict[str, object]:
    silver = treatment(entity, column)
    contract = {
        "name": column.name,
        "type": column.type,
        "silver": silver,
        "is_landed_hash": column.land == "hash" and silver != "drop",
        "classified": not silver and CLASSIFICATION_TAG in column.tags,
    }
    return {key: value for key, value in contract.items() if value}


def _properties(entities: list[Entity], followed: set[str], custom_schema: str | None) -> str:
    source = {
        "name": entities[0].bronze_schema,
        "description": f"The Bronze tables of {entities[0].source.name}.",
        "database": _BRONZE_DATABASE,
        "tables": [_source_table(entity) for entity in entities],
    }
    models = [model for entity in entities for model in _model_properties(entity)]
    models += [_history_properties(entity) for entity in entities if entity.history]
    models += [_spans_properties(entity) for entity in entities if entity.id in followed]
    if custom_schema:
        models = [model | {"config": model.get("config", {}) | {"schema": custom_schema}} for model in models]
    document = {"sources": [source], "models": models}
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1000, default_flow_style=None)


def _source_table(entity: Entity) -> dict[str, Any]:
    table: dict[str, Any] = {"name": entity.bronze_table, "description": f"Every published row of {entity.id}."}
    if entity.freshness:
        limit = {"count": max(1, round(entity.freshness.total_seconds() / 60)), "period": "minute"}
        table["config"] = {"loaded_at_field": "_load_date_utc", "freshness": {"warn_after": limit}}
    return table


def _model_properties(entity: Entity) -> list[dict[str, Any]]:
    # Outside the contract, so that removing the key rebuilds nothing.
    renamed = {"grifo_renamed_from": entity.former.id.lower()} if entity.former else {}
    name, rejects, *_ = model_names(entity)
    columns: list[dict[str, Any]] = [
        {"name": column.name} | ({"description": text} if (text := _column_description(column)) else {})
        for column in entity.columns
        if treatment(entity, column) != "drop"
    ]
    if entity.primary_key:
        unique = {"unique": {"config": {"tags": [WHOLE_TABLE_TAG]}}}
        columns.append({"name": "_key", "description": "A hash of the primary key.", "data_tests": [unique]})
    grain = f"One row per {', '.join(entity.primary_key)}" if entity.primary_key else "The valid rows"
    return [
        {
            "name": name,
            "description": _description(entity.description, f"{grain} of {entity.id}."),
            "config": {"meta": {"grifo": _contract(entity) | {"version": model_version(entity)}, **renamed}},
            "data_tests": [_reconciliation(name)],
            "columns": columns,
        },
        {
            "name": rejects,
            "description": f"The current rows of {entity.id} that break its contract. `_violations` names the rules.",
            "data_tests": [_reconciliation(rejects)],
        },
    ]


def _history_properties(entity: Entity) -> dict[str, Any]:
    return {
        "name": history_name(entity),
        "description": f"One row per version of each {', '.join(entity.primary_key)} of {entity.id}.",
        "config": {"meta": {"grifo_history": "versions"}},
        "data_tests": [_reconciliation(history_name(entity), "reconciles_with_silver")],
        "columns": [
            {"name": "_valid_from", "description": "When the version began."},
            {"name": "_valid_to", "description": "When the version ended (exclusive). Null for the current one."},
            {"name": "_is_current", "description": "Whether it is the row that Silver has now."},
        ],
    }


def _spans_properties(entity: Entity) -> dict[str, Any]:
    return {
        "name": spans_name(entity),
        "description": f"When each row of {entity.id} was current, for the history of its children.",
        "config": {"meta": {"grifo_history": "spans"}},
    }


def _reconciliation(model: str, test: str = "reconciles_with_bronze") -> dict[str, Any]:
    return {f"grifo.{test}": {"name": f"{model}__reconciles", "config": {"tags": [WHOLE_TABLE_TAG]}}}


def _column_description(column: Column) -> str:
    unit = column.unit and f"Unit: {column.unit}."
    return _description(column.description, unit, "A keyed hash." if "hash" in (column.silver, column.land) else None)


def _description(*sentences: str | None) -> str:
    """dbt renders a description as Jinja, so one with a brace becomes a string that renders as itself."""
    text = " ".join(filter(None, sentences))
    return f"{{{{ {jinja_literal(text)} }}}}" if MEANS_SOMETHING_TO_JINJA.search(text) else text
