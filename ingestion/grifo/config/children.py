"""Links each entity that has a `parent` to it, and checks that the two fit."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import structs

from grifo.config.credential import Faults
from grifo.config.entity import Column, Entity, Load, says_pii
from grifo.config.source_types import SOURCE_TYPES
from grifo.core.errors import did_you_mean

# The lineage column that only a child's Bronze has: the batch, raw file and row number of its parent's row.
PARENT_ROW = "_parent_row"
# `{id}` in a child's endpoint, but not the reference `${ID}`.
PLACEHOLDER = re.compile(r"(?<!\$)\{([^{}]+)\}")


def with_parent(
    child: Entity, entities: Sequence[Entity], written: Mapping[str, Any], descendants: tuple[str, ...] = ()
) -> Entity:
    """A child takes the tags and the time zone of the place where its rows stand, unless its own YAML gives them.

    `written` has each entity's YAML by its name. A child that declares columns also gets the parent's key among them.
    """
    found = next((entity for entity in entities if entity.name == child.parent), None)
    if not found or found.name in (*descendants, child.name):
        return child
    parent, own = with_parent(found, entities, written, (*descendants, child.name)), written[child.name]
    holder = "" if child.endpoint else parent.bronze_name((child.records or "").partition(".")[0])
    keys = [_key_column(parent, name) for name in parent.primary_key if not child.column(f"parent_{name}")]
    return structs.replace(
        child,
        parent_entity=parent,
        columns=(*child.columns, *keys) if child.columns else (),
        tags=parent.tags_of(holder) | own.get("tags", {}),
        timezone=own.get("timezone", parent.timezone),
        # Each batch of the parent adds one to the child, whatever its mode. Silver then follows the parent's rows.
        load=structs.replace(child.load, mode="append") if child.load.mode == parent.load.mode else child.load,
    )


def _key_column(parent: Entity, name: str) -> Column:
    own = parent.column(name) or Column(name)
    tags = parent.tags_of(name) if says_pii(parent.tags_of(name)) else own.tags
    if own.land:
        # It comes cleaned and hashed.
        return Column(f"parent_{name}", own.type, tags=tags, silver="drop" if own.silver == "drop" else "keep")
    return Column(f"parent_{name}", own.type, tags=tags, silver=own.silver, clean=own.clean)


def child_faults(child: Entity, entities: Sequence[Entity]) -> Faults:
    names = [entity.name for entity in entities]
    if child.parent not in names:
        yield ("parent",), f"This file has no entity '{child.parent}'.{did_you_mean(child.parent or '', names)}"
        return
    top = child
    while top.parent_entity:
        top = top.parent_entity
    if top.parent in names or not child.parent_entity:
        yield ("parent",), "These entities are each other's 'parent'. One of them must read the source itself."
    elif not child.parent_entity.primary_key:
        yield ("parent",), f"A child gets its parent's key. Give '{child.parent}' a 'primary_key'."
    if child.load != Load(on_duplicate_key=child.load.on_duplicate_key):
        yield ("load",), "A child follows its parent's loads. Remove 'load', or keep only 'on_duplicate_key' in it."
    if child.format.type or child.format.encoding:
        yield ("format",), "A child's rows are always JSON in UTF-8. Remove 'type' and 'encoding'."
    if child.endpoint and not PLACEHOLDER.search(child.endpoint):
        yield ("endpoint",), 'A child\'s endpoint names a column of its parent in braces: "/tickets/{id}/comments".'
    if not child.endpoint and not child.records:
        yield ("records",), "A child needs 'records', the list in each parent record, or a REST 'endpoint'."
    if not child.endpoint:
        for key in SOURCE_TYPES[child.source.source_type].all_keys:
            if getattr(child, key, None) not in (None, {}, "GET"):
                yield (key,), f"A child's rows come from its parent. Remove '{key}'."
