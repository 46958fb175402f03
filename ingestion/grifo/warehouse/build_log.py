"""Reads the warehouse's log of Silver builds, which macros/silver/build_log.sql writes."""

import hashlib
from collections.abc import Sequence

import msgspec

from grifo.config.entity import Entity
from grifo.core.sql import identifier
from grifo.lake.control import query_metadata
from grifo.lake.lakehouse import Lakehouse
from grifo.transform.history_sql import spans_name
from grifo.transform.package import macro_sql
from grifo.transform.silver_files import model_names, model_version
from grifo.transform.silver_sql import marks_answers, model_name
from grifo.warehouse.base import BUILD_LOG, Warehouse, stored_tables, unless_empty

_MACROS = "silver/currency.sql"
_LAST_BUILDS = macro_sql(_MACROS, "latest_builds('{log}', '1 = 1')")
_FINGERPRINTS = f"""
    select bronze_table,
        sum({macro_sql(_MACROS, "fingerprint({'is_rejects': false})")}) as of_all,
        coalesce(sum({macro_sql(_MACROS, "fingerprint({'is_rejects': true})")}), 0) as of_rejects
    from ({macro_sql(_MACROS, "latest_deliveries('records', 'true')")})
    group by bronze_table
"""
_CATALOG_VERSIONS = "select entity_id, max(version_number) as version from records group by entity_id"


class Build(msgspec.Struct, frozen=True):
    """What a Silver table was last built from."""

    schema_name: str
    table_name: str
    model_version: str
    definition_hash: str
    hash_key_mark: str
    parent_mark: str
    catalog_version: int
    publish_seq: int
    generation: int
    fingerprint: int
    row_count: int


def last_builds(warehouse: Warehouse) -> dict[str, Build]:
    """By model, for the tables that still exist."""
    with unless_empty(), warehouse.open_silver() as query:
        tables = stored_tables(query)
        log = (warehouse.schema("state"), BUILD_LOG)
        rows = query(_LAST_BUILDS.format(log=".".join(map(identifier, log)))).to_pylist() if log in tables else []
        builds = msgspec.convert(rows, list[Build])
        return {build.table_name: build for build in builds if (build.schema_name, build.table_name) in tables}
    return {}


def up_to_date_models(entities: Sequence[Entity], warehouse: Warehouse, metadata: Lakehouse) -> set[str]:
    """The generated models that a build would leave as they are."""
    if not (builds := last_builds(warehouse)):
        return set()
    hash_key = warehouse.hash_key() if any(map(is_hashed, entities)) else ""
    deliveries = query_metadata(metadata, "control.deliveries", _FINGERPRINTS)
    fingerprints = {row["bronze_table"]: (row["of_all"], row["of_rejects"]) for row in deliveries}
    catalog = query_metadata(metadata, "catalog.columns", _CATALOG_VERSIONS)
    versions = {row["entity_id"]: row["version"] for row in catalog}
    current: set[str] = set()
    for entity in sorted(entities, key=_depth):
        of_all, of_rejects = fingerprints.get(f"{entity.bronze_schema}.{entity.bronze_table}", (0, 0))
        of_rejects = of_all if of_rejects and marks_answers(entity) else of_rejects
        inputs = (_key_mark(hash_key) if is_hashed(entity) else "", versions.get(entity.id, 0))
        version, (silver, rejects, _, _) = model_version(entity), model_names(entity)
        for build in filter(None, map(builds.get, model_names(entity))):
            parent_mark = ""
            if entity.parent_entity:
                followed = (model_name if build.table_name in (silver, rejects) else spans_name)(entity.parent_entity)
                if followed not in current:
                    continue
                parent_mark = f"{builds[followed].definition_hash}{builds[followed].fingerprint}"
            wanted = (version, parent_mark, *inputs, of_rejects if build.table_name == rejects else of_all)
            if wanted == (
                build.model_version,
                build.parent_mark,
                build.hash_key_mark,
                build.catalog_version,
                build.fingerprint,
            ):
                current.add(build.table_name)
    return current


def _depth(entity: Entity) -> int:
    return 1 + _depth(entity.parent_entity) if entity.parent_entity else 0


def is_hashed(entity: Entity) -> bool:
    return any(column.silver == "hash" for column in entity.columns)


def _key_mark(key: str) -> str:
    """The start of the keyed hash of a fixed word, which tells keys apart and gives none away."""
    inner = hashlib.sha256(f"{key}grifo".encode()).hexdigest()
    return hashlib.sha256(f"{key}{inner}".encode()).hexdigest()[:16] if key else ""
