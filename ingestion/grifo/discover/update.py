"""Adds a database's new tables and columns to an entity file. Every line that the file has stays as it is."""

from collections.abc import Sequence
from typing import Any

from grifo.config.entity import Entity
from grifo.config.yaml_edit import append_items
from grifo.config.yaml_text import KeyPath, YamlText
from grifo.discover.draft import Draft, flow


def with_additions(text: str, entities: Sequence[Entity], drafts: Sequence[Draft]) -> tuple[str, list[str]]:
    """The new text, and a line on each addition. A table that one of `entities` reads is drafted under its name."""
    places = {entity["name"]: index for index, entity in enumerate(YamlText(text.encode()).data["entities"])}
    by_name, added = {entity.name: entity for entity in entities}, []
    items: list[tuple[KeyPath, list[str]]] = []
    for draft in drafts:
        if not (entity := by_name.get(draft.name)):
            items.append((("entities",), ["", *(line[2:] for line in draft.lines())]))
            added.append(f"Added {draft.name}.")
            continue
        # An entity that declares no column has no contract to extend.
        for line in draft.columns if entity.columns else ():
            column: Any = line.value
            if not any(map(entity.column, map(entity.bronze_name, [column["name"], *column.get("source_names", ())]))):
                # The rows that landed before have no value for it, and a replay would reject them.
                optional = {key: value for key, value in column.items() if key != "required"}
                items.append((("entities", places[entity.name], "columns"), [f"- {flow(optional)}"]))
                added.append(f"Added the column {column['name']} to {entity.name}.")
    return append_items(text, items), added
