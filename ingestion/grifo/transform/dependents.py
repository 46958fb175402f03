"""The models and exposures that are built on an entity, as dbt's manifest has them."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from grifo.config.entity import Entity

MANIFEST = "target/manifest.json"
LINEAGE = "target/grifo/lineage.json"
# In a model's lineage, it stands for a `select *`, which also takes a column that the table lacked at that build.
EVERY_COLUMN = "*"
NO_MANIFEST = f"What lies downstream is unknown, since {MANIFEST} is missing or unreadable. `dbt parse` writes it."


@dataclass(frozen=True)
class Dependent:
    """`type` is `silver` for a generated model, else `model`, `snapshot` or `exposure`."""

    name: str
    type: str


class Reads(Struct):
    """The Bronze tables and columns that a model depended on, when its file had this checksum."""

    checksum: str
    columns: set[tuple[str, str]]


class _Config(Struct):
    meta: dict[str, Any] = {}


class _Node(Struct):
    name: str
    resource_type: str
    source_name: str = ""
    checksum: dict[str, str] = {}
    config: _Config = msgspec.field(default_factory=_Config)

    @property
    def type(self) -> str:
        is_generated = self.config.meta.keys() & {"grifo", "grifo_history"} or self.name.endswith("__rejects")
        return "silver" if is_generated and self.resource_type == "model" else self.resource_type


class Manifest(Struct):
    """Only these parts are decoded, so a manifest of many megabytes is read quickly. `reads` has a file of its own."""

    nodes: dict[str, _Node]
    sources: dict[str, _Node]
    exposures: dict[str, _Node]
    child_map: dict[str, list[str]]
    reads: dict[str, Reads] = {}

    def dependents(self, entity: Entity, columns: Collection[str] | None = None) -> list[Dependent]:
        """The nearest first. With `columns`, it leaves out those that are known to depend on none of them."""
        table = (entity.bronze_schema, entity.bronze_table)
        bronze = [key for key, source in self.sources.items() if (source.source_name, source.name) == table]
        reached = [key for key in self._below(bronze) if key in self.nodes or key in self.exposures]
        if columns is not None:
            wanted = {(".".join(table), column) for column in columns}
            models = [key for key in reached if self._node(key).type in ("model", "snapshot")]
            kept = {key for key in self._children(bronze) if self._node(key).type == "silver"}
            kept.update(self._below([key for key in models if not self._is_followed(key)]))
            kept.update(key for key in models if key in self.reads and self.reads[key].columns & wanted)
            kept.update(self._children(kept) & self.exposures.keys())
            reached = [key for key in reached if key in kept]
        nodes = (node for node in map(self._node, reached) if node.type in ("silver", "model", "snapshot", "exposure"))
        named = (node for node in nodes if not (node.type == "silver" and node.name.endswith(("__rejects", "__spans"))))
        return list(dict.fromkeys(Dependent(node.name, node.type) for node in named))

    def _node(self, key: str) -> _Node:
        return self.nodes.get(key) or self.exposures.get(key) or _Node(key, "other")

    def _is_followed(self, key: str) -> bool:
        return key in self.reads and self.reads[key].checksum == self.nodes[key].checksum.get("checksum")

    def _children(self, keys: Collection[str]) -> set[str]:
        return {child for key in keys for child in self.child_map.get(key, ())}

    def _below(self, keys: list[str]) -> list[str]:
        reached, seen = list(keys), set(keys)
        for key in reached:
            children = sorted(self._children([key]) - seen)
            reached += children
            seen.update(children)
        return reached


def read_manifest(root: Path) -> Manifest | None:
    """None before dbt has written one, or while it is writing."""
    manifest = None
    with suppress(OSError, msgspec.DecodeError):
        manifest = msgspec.json.decode((root / MANIFEST).read_bytes(), type=Manifest)
        manifest.reads = msgspec.json.decode((root / LINEAGE).read_bytes(), type=dict[str, Reads])
    return manifest


def columns_at_fault(
    entity: Entity, findings: Iterable[tuple[str, str | None]], entities: Iterable[Entity]
) -> set[str] | None:
    """Of findings by type and column. None if one concerns whole rows, or a column that others are made from."""
    load, children = entity.load, (one for one in entities if one.parent_entity and one.parent_entity.id == entity.id)
    texts = [*entity.primary_key, load.cursor, load.deletes and load.deletes.when]
    texts += [column.path for column in entity.columns] + [one.endpoint or one.records for one in children]
    words = (word for text in texts if isinstance(text, str) for word in [text, *re.findall(r"\w+", text)])
    shaping, columns = set(map(entity.bronze_name, words)), set()
    for finding_type, column in findings:
        if not column or column in shaping or column.startswith("_") or finding_type == "column_renamed":
            return None
        columns.add(column)
    return columns


def model_names(dependents: list[Dependent]) -> list[str]:
    return [dependent.name for dependent in dependents if dependent.type != "exposure"]


def exposure_names(dependents: list[Dependent]) -> list[str]:
    return [dependent.name for dependent in dependents if dependent.type == "exposure"]
