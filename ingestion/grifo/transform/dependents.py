"""The models and exposures that are built on an entity, as dbt's manifest has them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from grifo.config.entity import Entity

MANIFEST = "target/manifest.json"
NO_MANIFEST = f"What lies downstream is unknown, since {MANIFEST} is missing or unreadable. `dbt parse` writes it."


@dataclass(frozen=True)
class Dependent:
    """`type` is `silver` for a generated model, else `model`, `snapshot` or `exposure`."""

    name: str
    type: str


class _Config(Struct):
    meta: dict[str, Any] = {}


class _Node(Struct):
    name: str
    resource_type: str
    source_name: str = ""
    config: _Config = msgspec.field(default_factory=_Config)


class Manifest(Struct):
    """Only these parts are decoded, so a manifest of many megabytes is read quickly."""

    nodes: dict[str, _Node]
    sources: dict[str, _Node]
    exposures: dict[str, _Node]
    child_map: dict[str, list[str]]

    def dependents(self, entity: Entity) -> list[Dependent]:
        """The nearest first. The rejects and the spans of a Silver model are followed, and not named."""
        table = (entity.bronze_schema, entity.bronze_table)
        reached = [key for key, source in self.sources.items() if (source.source_name, source.name) == table]
        seen = set(reached)
        for key in reached:
            children = sorted(set(self.child_map.get(key, ())) - seen)
            reached += children
            seen.update(children)
        nodes = [node for key in reached if (node := self.nodes.get(key) or self.exposures.get(key))]
        silver = {node.name for node in nodes if "grifo" in node.config.meta}
        unnamed = {f"{name}__{ending}" for name in silver for ending in ("rejects", "spans")}
        found = (
            Dependent(
                node.name, "silver" if node.config.meta.keys() & {"grifo", "grifo_history"} else node.resource_type
            )
            for node in nodes
            if node.resource_type in ("model", "snapshot", "exposure") and node.name not in unnamed
        )
        return list(dict.fromkeys(found))


def read_manifest(root: Path) -> Manifest | None:
    """None before dbt has written one, or while it is writing."""
    try:
        return msgspec.json.decode((root / MANIFEST).read_bytes(), type=Manifest)
    except (OSError, msgspec.DecodeError):
        return None


def model_names(dependents: list[Dependent]) -> list[str]:
    return [dependent.name for dependent in dependents if dependent.type != "exposure"]


def exposure_names(dependents: list[Dependent]) -> list[str]:
    return [dependent.name for dependent in dependents if dependent.type == "exposure"]
