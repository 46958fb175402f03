"""Sums up all that each of Grifo's own models is made from, so that a run can leave out the unchanged."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from grifo.core.names import stable_id

_CALLED_MACRO = re.compile(r"\bgrifo\.(\w+)")
# These read the clock, the run or a log in the warehouse.
_MOVES_BY_ITSELF = re.compile(r"\b(run_variable|run_started_at|run_query|state_schema)\b")
# It gives the day, which is an input of every model.
_TODAY = "today"


def input_marks(manifest: Any, sources: Mapping[str, str], day: str) -> dict[str, str]:
    """By node. `sources` has a mark for each control and catalog table. A node that must always be built has none."""
    files = sorted((name, file.checksum.checksum) for name, file in manifest.files.items())
    graph = sorted((node_id, sorted(node.depends_on_nodes)) for node_id, node in manifest.nodes.items())
    project = stable_id(day, files, graph, manifest.state_check)

    @cache
    def macro_moves(name: str) -> bool:
        macro = manifest.macros.get(f"macro.grifo.{name}")
        return bool(macro) and name != _TODAY and moves(macro.macro_sql, name)

    def moves(code: str, own_name: str = "") -> bool:
        called = set(_CALLED_MACRO.findall(code)) - {own_name}
        return bool(_MOVES_BY_ITSELF.search(code)) or any(map(macro_moves, called))

    @cache
    def mark(node_id: str) -> str | None:
        if source := manifest.sources.get(node_id):
            return sources.get(f"{source.source_name}.{source.name}")
        node = manifest.nodes[node_id]
        if node.package_name != "grifo" or "grifo" not in node.tags or moves(node.raw_code):
            return None
        parents = [mark(parent) for parent in sorted(node.depends_on_nodes)]
        return stable_id(project, node.relation_name, *parents) if all(parents) else None

    built = (node_id for node_id in manifest.nodes if node_id.startswith(("model.grifo.", "seed.grifo.")))
    return {node_id: found for node_id in built if (found := mark(node_id))}
