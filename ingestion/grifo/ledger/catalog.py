"""What the catalog says about an entity and its columns at one point of its journal."""

import json
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import structs

from grifo.config.connection import SourceConnection
from grifo.config.entity import CLASSIFICATION_TAG, OWNER_TAG, SENSITIVITY_TAG, Entity, Source, says_pii
from grifo.config.environment import Environment
from grifo.config.pii import is_pii
from grifo.core.names import snake_case, stable_id
from grifo.journal.entries import Declaration, Description
from grifo.journal.state import State

Row = dict[str, Any]

UNCLASSIFIED = "unclassified"


def describe(entity: Entity, environment: Environment) -> Description:
    return Description(
        entity.id,
        entity.config_hash,
        entity.source.source_type,
        entity.load.mode,
        entity.primary_key,
        entity.description,
        int(entity.freshness.total_seconds()) if entity.freshness else None,
        entity.tags,
        {c.name: Declaration(c.type, c.description, c.unit, c.required, c.tags) for c in entity.columns},
        hides_undeclared_names=environment.column_names == "declared",
        contract=msgspec.json.encode(_without_access(entity), order="deterministic").decode(),
        on_change=entity.load.on_change,
        items=stable_id(entity.records, entity.endpoint) if entity.parent else "",
        holds_pii=entity.holds_pii,
    )


def _without_access(entity: Entity) -> Entity:
    """How a source is reached has no part in judging its rows, and is the one part that could hold a secret."""
    source = structs.replace(entity.source, connection=SourceConnection())
    parent = entity.parent_entity and _without_access(entity.parent_entity)
    # Whether a child has an endpoint of its own decides how its rows are read.
    endpoint = entity.endpoint and "/"
    return structs.replace(
        entity, source=source, query=None, endpoint=endpoint, params={}, body=None, parent_entity=parent
    )


def public_name(state: State, name: str | None) -> str | None:
    """A column's name outside Bronze. Declaring a column shows that its name is no value."""
    described = state.description
    if name is None or not described or name in described.columns or name in described.primary_key:
        return name
    if described.hides_undeclared_names:
        return state.masked_names.get(name, "_masked")
    return name if name in state.cleared_names else state.masked_names.get(name, name)


def classification(state: State, name: str) -> str:
    assert state.description
    declared = state.description.columns.get(name)
    own = declared.tags if declared else {}
    tags = state.description.tags | own
    if is_pii(state.description.tags, own, is_known=name in state.known_pii):
        return "PII"
    return tags.get(CLASSIFICATION_TAG) or ("none" if declared and SENSITIVITY_TAG in tags else UNCLASSIFIED)


def entity_row(description: Description) -> Row:
    file, _, name = description.entity_id.partition(".")
    source = Source(file)
    return {
        "entity_id": description.entity_id,
        "config_file": file,
        "domain": source.domain,
        "source": source.system,
        "country": source.country,
        "entity_name": name,
        "bronze_schema": file.lower(),
        "bronze_table": snake_case(name),
        "source_type": description.source_type,
        "load_mode": description.load_mode,
        "primary_key": ",".join(description.primary_key) or None,
        "description": description.description,
        "data_owner": description.tags.get(OWNER_TAG),
        "sensitivity": description.tags.get(SENSITIVITY_TAG),
        "tags": json.dumps(description.tags, sort_keys=True),
        "config_hash": description.config_hash,
        "freshness_seconds": description.freshness_seconds,
        "has_contract": bool(description.columns),
        "is_active": description.is_active,
    }


def column_rows(state: State) -> dict[tuple[str, str], Row]:
    return {(row["entity_id"], row["column_name"]): row for row in _column_rows(state)}


def _column_rows(state: State) -> Iterator[Row]:
    if not (description := state.description):
        return
    for position, name in enumerate({**state.columns, **description.columns, **state.pii}, 1):
        landed, declared = state.columns.get(name), description.columns.get(name)
        own = declared or Declaration()
        tags = description.tags | own.tags
        shown, label = public_name(state, name), classification(state, name)
        is_suspected = label == "PII" and not says_pii(tags)
        is_present = bool(landed and landed.is_present)
        yield {
            "entity_id": description.entity_id,
            "column_name": shown,
            "source_name": shown if shown != name else landed and landed.source_name,
            "masked_name": state.masked_names.get(name) if shown == name else None,
            "data_type": landed.type if landed else own.type,
            "source_type": landed and landed.source_type,
            "pii_classification": label,
            "pii_kind": (state.known_pii if is_suspected else state.pii).get(name) if label == "PII" else None,
            "sensitivity": tags.get(SENSITIVITY_TAG),
            "data_owner": tags.get(OWNER_TAG),
            "description": own.description,
            "unit": own.unit,
            "ordinal_position": position if is_present else None,
            "is_present": is_present,
            "is_declared": declared is not None,
            "is_key": name in description.primary_key,
            "is_required": own.required,
            "is_classified": declared is not None and label != UNCLASSIFIED and not is_suspected,
        }
