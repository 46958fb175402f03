"""Turns one file of entities/ into entities."""

import re
from pathlib import PurePosixPath
from typing import Any

import msgspec

from grifo.config.children import child_faults, with_parent
from grifo.config.document import Document, build
from grifo.config.entity import Column, Entity, Source
from grifo.config.entity_rules import entity_faults
from grifo.config.pii import holders_of_tagged, personal_columns
from grifo.config.source_rules import connection_faults, source_faults
from grifo.config.source_types import SOURCE_TYPES
from grifo.core.names import snake_case_with_marks

_FILE_NAME = re.compile(r"[A-Za-z][A-Za-z0-9]*_[A-Za-z0-9]+(?:_([A-Za-z]{2,3}))?")
_COUNTRY_SLIPS = {"UK": "GB", "EL": "GR"}


class _Config(Source, frozen=True):
    tags: dict[str, str] = msgspec.field(default_factory=dict)


class EntityFile(msgspec.Struct):
    config: _Config
    entities: tuple[Entity, ...]


def read_entities(document: Document) -> list[Entity]:
    """Every fault goes to the document, so that one pass reports them all."""
    name = PurePosixPath(document.file).stem
    _check_file_name(document, name)
    config = document.data.get("config", {})
    source = build(Source, {**config, "name": name})
    if source and "source_type" in config:
        for path, message in connection_faults(source):
            document.report(("config", *path), message)
    typed_keys = ("body", "params") if source and SOURCE_TYPES[source.source_type].types_params else ("body",)
    read: dict[int, Entity] = {}
    written: dict[str, Any] = {}
    for index, declared in enumerate(document.data.get("entities", [])):
        tags = config.get("tags", {}) | (declared or {}).get("tags", {})
        typed = {key: document.typed(("entities", index, key)) for key in typed_keys if key in (declared or {})}
        if entity := build(Entity, {**(declared or {}), **typed, "source": source or Source(name), "tags": tags}):
            read[index], written[entity.name] = _with_bronze_names(entity, declared), declared
    unlinked = list(read.values())
    entities = [with_parent(entity, unlinked, written) if entity.parent else entity for entity in unlinked]
    entities = [msgspec.structs.replace(one, holds_pii=holders_of_tagged(one, entities)) for one in entities]
    tables: set[str] = set()
    for index, entity in zip(read, entities, strict=True):
        faults = [*entity_faults(entity), *(source_faults(entity) if source and "source_type" in config else ())]
        faults += child_faults(entity, entities) if entity.parent else ()
        for name in sorted(personal_columns(entity, entity.checks.distribution_check.segments or ())):
            message = f"'{name}' is PII, so Grifo keeps none of its values. Take it out of 'segments'."
            faults.append((("post_ingestion_tasks", "distribution_check", "segments"), message))
        if entity.bronze_table in tables:
            faults.append((("name",), f"Two entities give the table name '{entity.bronze_table}'. Rename one."))
        for path, message in faults:
            document.report(("entities", index, *path), message)
        tables.add(entity.bronze_table)
    return entities


def _with_bronze_names(entity: Entity, declared: dict[str, Any]) -> Entity:
    columns = tuple(_with_bronze_name(column) for column in entity.columns)
    entity = msgspec.structs.replace(entity, columns=columns)
    drift = entity.checks.distribution_check
    muted = (
        entity.bronze_name(one)
        if isinstance(one, str)
        else msgspec.structs.replace(one, column=entity.bronze_name(one.column))
        for one in drift.mute
    )
    segments = drift.segments and tuple(map(entity.bronze_name, drift.segments))
    drift = msgspec.structs.replace(drift, mute=tuple(muted), segments=segments)
    return msgspec.structs.replace(
        entity,
        primary_key=tuple(map(entity.bronze_name, declared.get("primary_key", ()))),
        checks=msgspec.structs.replace(entity.checks, distribution_check=drift),
    )


def _with_bronze_name(column: Column) -> Column:
    name = snake_case_with_marks(column.name)
    if name == column.name:
        return column
    return msgspec.structs.replace(column, name=name, source_names=(*column.source_names, column.name))


def _check_file_name(document: Document, name: str) -> None:
    parts = _FILE_NAME.fullmatch(name)
    if not parts:
        document.report(
            (),
            "The file name must be Domain_Source.yml or Domain_Source_CC.yml, in letters and digits, where CC is an "
            "ISO country code: Sales_Salesforce_MX.yml.",
        )
    elif code := parts[1]:
        import pycountry

        known = pycountry.countries.get(alpha_2=code) or pycountry.countries.get(alpha_3=code)
        meant = known.alpha_2 if known else _COUNTRY_SLIPS.get(code.upper())
        if meant != code:
            hint = f" Did you mean '{meant}'?" if meant else " Rename the file."
            document.report((), f"'{code}' in the file name is an unknown country: use an ISO 3166 alpha-2 code.{hint}")
