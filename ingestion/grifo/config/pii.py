"""Whether a column is PII. Nothing else decides that."""

from collections.abc import Collection, Iterable, Sequence

from grifo.config.entity import CLASSIFICATION_TAG, Entity, says_pii


def is_pii(inherited: dict[str, str], own: dict[str, str], *, is_known: bool) -> bool:
    """`is_known` if the column was ever tagged, or found to hold PII.

    Only the column's own tag lifts that: an inherited one was not written with this column in mind.
    """
    return says_pii(inherited | own) or (is_known and CLASSIFICATION_TAG not in own)


def personal_columns(entity: Entity, names: Iterable[str], known: Collection[str] = ()) -> set[str]:
    """By the YAML as it is now, which may be newer than the journal. `known` is the journal's `known_pii`."""
    own = {column.name: column.tags for column in entity.columns}
    return {
        name
        for name in names
        if is_pii(entity.tags, own.get(name, {}), is_known=name in known or name in entity.holds_pii)
    }


def outer_columns(entity: Entity, path: str | None) -> set[str]:
    """Those in which a path may start. A column's own name may have dots."""
    keys = path.split(".") if path else []
    return {entity.bronze_name(".".join(keys[: length + 1])) for length in range(len(keys))}


def holders_of_tagged(entity: Entity, others: Sequence[Entity]) -> tuple[str, ...]:
    """The columns that contain a tagged field: one with a `path`, or a column of a child that is read from a list."""
    tagged = (column for column in entity.columns if says_pii(column.tags))
    holders = {name for column in tagged for name in outer_columns(entity, column.path) - {column.name}}
    # Entities that are each other's parent are a fault, which is reported later.
    others = [other for other in others if other.id != entity.id]
    for child in others:
        if child.parent_entity and child.parent_entity.id == entity.id and not child.endpoint:
            inherited = {f"parent_{name}" for name in entity.primary_key}
            own = (one for one in child.columns if one.name not in inherited)
            if says_pii(child.tags) or any(says_pii(one.tags) for one in own) or holders_of_tagged(child, others):
                holders |= outer_columns(entity, child.records)
    return tuple(sorted(holders))
