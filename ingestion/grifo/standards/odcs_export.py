"""Writes entities as one ODCS v3.1 contract.

Keys are taken out of each entity's YAML as they find a place in the standard. Those that remain go into a custom check
or property, so a new key of the YAML survives a round trip with no change here.
"""

import re
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import Any

import msgspec

from grifo.config.entity import CLASSIFICATION_TAG, OWNER_TAG, SENSITIVITY_TAG, Entity
from grifo.config.references import references_of
from grifo.config.schema import is_key
from grifo.core.names import snake_case
from grifo.core.types import is_number, is_time
from grifo.standards.odcs_document import ENGINE, block_yaml
from grifo.standards.odcs_draft import SOURCE_KEYS, duration_text

Keys = dict[str, Any]

_LOGICAL_TYPES = {"float": "number", "decimal": "number", "json": "object"}
_PHYSICAL_TYPES = {"integer": "bigint", "float": "double"}
_CHECKS = (
    *("pattern", "min_length", "max_length", "max_age", "min_distinct", "max_distinct", "references", "tolerance"),
    *("rules", "batch_rules", "post_ingestion_tasks"),
)
_SHORTHAND = re.compile(r"[A-Za-z_]\w*\.[A-Za-z_]\w*", re.ASCII)


@dataclass(frozen=True)
class ExportedContract:
    """`omissions` name what is left out, and what only Grifo can read."""

    contract: Keys
    omissions: list[str]

    def text(self) -> str:
        return block_yaml(self.contract)


def export_contract(entities: Sequence[Entity]) -> ExportedContract:
    export = _Export(entities)
    files = sorted({entity.source.name for entity in entities})
    owners, domains = ({entity.tags.get(OWNER_TAG) for entity in entities}, {one.source.domain for one in entities})
    contract = {
        "apiVersion": "v3.1.0",
        "kind": "DataContract",
        "id": str(uuid.uuid5(uuid.NAMESPACE_URL, f"grifo:{','.join(sorted(export.names))}")),
        "name": entities[0].id if len(entities) == 1 else ", ".join(files),
        "version": "1.0.0",
        "status": "active",
        "domain": domains.pop() if len(domains) == 1 else None,
        "team": len(owners) == 1 and None not in owners and {"name": owners.pop()},
        "schema": [export.schema_object(entity) for entity in entities],
        "slaProperties": [
            _latency(export.names[entity.id], entity.freshness) for entity in entities if entity.freshness
        ],
        "customProperties": _custom_properties({"source_type": "relational"} if export.is_database else {}),
    }
    return ExportedContract(_filled(contract), list(export.omissions()))


class _Export:
    def __init__(self, entities: Sequence[Entity]) -> None:
        namesakes = Counter(entity.bronze_table for entity in entities)
        self.names = {
            entity.id: entity.name if namesakes[entity.bronze_table] == 1 else f"{entity.source.name}_{entity.name}"
            for entity in entities
        }
        self._entities = {entity.id: entity for entity in entities}
        sources = {entity.source.name for entity in entities}
        self.is_database = len(sources) == 1 and all(entity.table or entity.parent for entity in entities)
        self._left_out: dict[str, list[str]] = defaultdict(list)
        self._custom: dict[str, list[str]] = defaultdict(list)
        for entity in entities:
            if entity.source.connection != type(entity.source.connection)():
                self._left_out["connection"].append(entity.source.name)

    def omissions(self) -> Iterator[str]:
        for key, places in self._left_out.items():
            yield f"Left out '{key}' of {', '.join(dict.fromkeys(places))}."
        for key, places in self._custom.items():
            yield f"ODCS has no field for '{key}' of {', '.join(places)}. It is kept where only Grifo reads it."

    def schema_object(self, entity: Entity) -> Keys:
        keys, name = _yaml_keys(entity), self.names[entity.id]
        for key in ("name", "freshness", "columns", *(["primary_key"] if entity.columns else [])):
            keys.pop(key, None)
        if entity.parent_entity and not entity.endpoint and entity.parent_entity.id in self.names:
            keys["parent"] = self.names[entity.parent_entity.id]
        elif keys.pop("parent", None):
            self._left_out["parent"].append(name)
        for key in sorted(keys.keys() & {*SOURCE_KEYS, "renamed_from"}):
            del keys[key]
            self._left_out[key].append(name)
        standard = {
            "name": name,
            "logicalType": "object",
            "physicalName": keys.pop("table", None),
            "description": keys.pop("description", None),
            "tags": _tags(keys.pop("tags", {})),
            "properties": list(self._properties(entity)),
        }
        return self._with_the_rest(standard, list(_row_counts(keys)), keys, place=name)

    def _properties(self, entity: Entity) -> Iterator[Keys]:
        targets = {reference.column.name: reference for reference in references_of(entity)}
        for column in entity.columns:
            keys, is_key_part = _yaml_keys(column), column.name in entity.primary_key
            data_type, tags = keys.pop("type", ""), keys.pop("tags", {})
            is_pii = (entity.tags | tags).get(CLASSIFICATION_TAG, "").upper() == "PII"
            standard = {
                "name": keys.pop("name"),
                "logicalType": _LOGICAL_TYPES.get(data_type.partition("(")[0], data_type),
                "physicalType": _PHYSICAL_TYPES.get(data_type, data_type),
                "logicalTypeOptions": _options(data_type, keys),
                "description": keys.pop("description", None),
                "primaryKey": is_key_part,
                "primaryKeyPosition": is_key_part and entity.primary_key.index(column.name) + 1,
                "required": keys.pop("required", None),
                "unique": keys.pop("unique", None),
                "classification": "PII" if is_pii else tags.pop(SENSITIVITY_TAG, None),
                "tags": _tags(tags),
            }
            if reference := targets.get(column.name):
                keys["references"] = f"{reference.entity_id}.{reference.key}"
                if target := self._entities.get(reference.entity_id):
                    key = target.bronze_name(reference.key)
                    keys["references"] = f"{self.names[target.id]}.{key}"
                    if target.column(key) and _SHORTHAND.fullmatch(keys["references"]):
                        standard["relationships"] = [{"type": "foreignKey", "to": keys.pop("references")}]
            values = [_value(data_type, text) for text in keys.pop("allowed_values", ())]
            valid = {"type": "library", "metric": "invalidValues", "arguments": {"validValues": values}, "mustBe": 0}
            place = f"{self.names[entity.id]}.{column.name}"
            yield self._with_the_rest(standard, [valid] if values else [], keys, place=place)

    def _with_the_rest(self, standard: Keys, quality: list[Keys], keys: Keys, *, place: str) -> Keys:
        for key in keys:
            self._custom[key].append(place)
        if checks := {key: keys.pop(key) for key in _CHECKS if key in keys}:
            quality.append({"type": "custom", "engine": ENGINE, "implementation": checks})
        return _filled(standard | {"quality": quality, "customProperties": _custom_properties(keys)})


def _yaml_keys(struct: msgspec.Struct) -> Keys:
    """The keys that differ from their defaults, as the YAML would have them."""
    keys = _plain(msgspec.to_builtins(struct, builtin_types=[timedelta]))
    return {key: value for key, value in keys.items() if is_key(type(struct), key)}


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return duration_text(value) if isinstance(value, timedelta) else value


def _options(data_type: str, keys: Keys) -> Keys:
    options: Keys = {"format": {"integer": "i64", "float": "f64"}.get(data_type)}
    if is_number(data_type) or is_time(data_type):
        options |= {name: _value(data_type, keys.pop(name[:3])) for name in ("minimum", "maximum") if name[:3] in keys}
    if data_type == "string":
        # A pattern of Grifo's must match the whole value.
        pattern = f"^(?:{keys.pop('pattern')})$" if "pattern" in keys else None
        options |= {"minLength": keys.pop("min_length", None), "maxLength": keys.pop("max_length", None)}
        options["pattern"] = pattern
    return {name: value for name, value in options.items() if value is not None}


def _value(data_type: str, text: str) -> object:
    if data_type == "boolean":
        return text.lower() == "true"
    return Decimal(text) if is_number(data_type) else text


def _row_counts(keys: Keys) -> Iterator[Keys]:
    tasks = keys.get("post_ingestion_tasks", {})
    volume = tasks.get("volume_check", {})
    for key, operator in (("min_rows", "mustBeGreaterOrEqualTo"), ("max_rows", "mustBeLessOrEqualTo")):
        if key in volume and volume.get("enabled", True):
            yield {"type": "library", "metric": "rowCount", operator: volume.pop(key)}
    keys["post_ingestion_tasks"] = _filled(tasks)
    if not keys["post_ingestion_tasks"]:
        del keys["post_ingestion_tasks"]


def _latency(name: str, freshness: timedelta) -> Keys:
    text = duration_text(freshness)
    return {"property": "latency", "value": Decimal(text[:-1]), "unit": text[-1], "element": name}


def _tags(tags: dict[str, str]) -> list[str]:
    return [key if value == "true" and snake_case(key) != "pii" else f"{key}={value}" for key, value in tags.items()]


def _custom_properties(keys: Keys) -> list[Keys]:
    return [{"property": ENGINE, "value": keys}] if keys else []


def _filled(keys: Keys) -> Keys:
    return {key: value for key, value in keys.items() if value}
