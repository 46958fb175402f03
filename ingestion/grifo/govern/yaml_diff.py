"""The difference between two versions of a YAML file, key by key."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from grifo.config.scalars import REFERENCE
from grifo.config.yaml_text import YamlError, YamlText
from grifo.core.names import snake_case

# An old commit may hold what validation would refuse today.
_MAY_BE_SECRET = re.compile(r"^config\.connection\b|password|secret|token|api_?key|\.command$", re.IGNORECASE)
_LOCATIONS = (("path",), ("table",), ("query",), ("endpoint",), ("function",))


@dataclass(frozen=True)
class Key:
    """`path` starts at the entity, or at the file for a key outside any. An entity itself has the empty path."""

    entity: str | None = None
    path: tuple[str, ...] = ()

    @property
    def column(self) -> str | None:
        return snake_case(self.path[1]) if self.entity and len(self.path) > 1 and self.path[0] == "columns" else None


@dataclass(frozen=True)
class Change:
    key: Key
    change_type: str
    old: str | None = None
    new: str | None = None


Values = dict[Key, str]


def flatten(content: bytes) -> Values | None:
    """None for a file that is not YAML. Named list items are keyed by name, so that moving one changes nothing."""
    try:
        data = YamlText(content).data
    except YamlError:
        return None
    if not isinstance(data, dict):
        return None
    values = {}
    for path, value in _leaves(data, ()):
        if path[0] == "entities" and len(path) > 2:
            values[Key(path[1], () if path[2:] == ("name",) else path[2:])] = value
        else:
            values[Key(None, path)] = value
    return values


def _leaves(node: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(node, dict):
        for key, child in node.items():
            yield from _leaves(child, (*path, key))
    elif isinstance(node, list) and node and all(isinstance(item, dict) for item in node):
        for index, item in enumerate(node):
            name = item.get("name")
            yield from _leaves(item, (*path, name if isinstance(name, str) else str(index + 1)))
    elif node is not None:
        yield path, node if isinstance(node, str) else json.dumps(node, ensure_ascii=False)


def diff(old: Values, new: Values) -> Iterator[Change]:
    renames = _renamed_entities(old, new)
    for before, after in renames.items():
        yield Change(Key(after), "renamed", before, after)
    old = {replace(key, entity=renames.get(key.entity or "", key.entity)): value for key, value in old.items()}
    for key in {**old, **new}:
        if old.get(key) != new.get(key) and (key.path or key.entity not in renames.values()):
            yield _change(key, old.get(key), new.get(key))


def merge_decisions(base: Values, ours: Values, theirs: Values, merged: Values) -> Iterator[Change]:
    """What the merge itself decided. A change that simply came through belongs to the commit that made it."""
    for key in {**ours, **theirs, **merged}:
        was, one, other, result = (values.get(key) for values in (base, ours, theirs, merged))
        is_conflict = len({was, one, other}) == 3
        if is_conflict or result != (other if one == was else one):
            yield _change(key, other if one == result else one, result)


def _change(key: Key, old: str | None, new: str | None) -> Change:
    change_type = "created" if old is None else "deleted" if new is None else "modified"
    if _MAY_BE_SECRET.search(".".join(key.path)) and not key.column:
        old, new = (value if value is None or REFERENCE.fullmatch(value) else "(hidden)" for value in (old, new))
    return Change(key, change_type, old, new)


def _renamed_entities(old: Values, new: Values) -> dict[str, str]:
    """An entity that went and one that came are the same if they read the same place."""

    def by_location(values: Values, others: Values) -> dict[str, str]:
        located = ((key.entity, value) for key, value in values.items() if key.path in _LOCATIONS)
        return {value: entity for entity, value in located if entity and Key(entity) not in others}

    gone, came = by_location(old, new), by_location(new, old)
    return {gone[location]: came[location] for location in gone if location in came}
