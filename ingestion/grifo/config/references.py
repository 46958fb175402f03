"""What a column's `references` names, and the order of loads that follows from it."""

from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter

from msgspec import Struct

from grifo.config.entity import Column, Entity
from grifo.config.yaml_text import KeyPath
from grifo.core.errors import did_you_mean


class Reference(Struct, frozen=True):
    """`column` must hold values of the column that the entity `entity_id` spells `key`."""

    column: Column
    entity_id: str
    key: str

    @property
    def check(self) -> str:
        return f"{self.column.name}.references"

    @property
    def link(self) -> str:
        return f"{self.column.name} -> {self.entity_id}.{self.key}"


def references_of(entity: Entity) -> Iterator[Reference]:
    for column in entity.columns:
        if column.references:
            target, _, key = column.references.rpartition(".")
            yield Reference(column, target if "." in target else f"{entity.source.name}.{target}", key)


def read_first(entity: Entity) -> list[str]:
    """The ids of the other entities whose Bronze a load of this one reads."""
    parent = [entity.parent_entity.id] if entity.parent_entity else []
    referenced = (reference.entity_id for reference in references_of(entity) if reference.entity_id != entity.id)
    return list(dict.fromkeys([*parent, *referenced]))


def load_waves(entities: Sequence[Entity]) -> Iterator[list[Entity]]:
    """Each wave reads only from the waves before it, and keeps the order of `entities`."""
    graph = _graph(entities)
    graph.prepare()
    while ready := set(graph.get_ready()):
        yield [entity for entity in entities if entity.id in ready]
        graph.done(*ready)


def reference_faults(entities: Sequence[Entity]) -> Iterator[tuple[Entity, KeyPath, str]]:
    by_id = {entity.id: entity for entity in entities}
    try:
        _graph(entities).prepare()
        cycle = []
    except CycleError as error:
        cycle = error.args[1][::-1]
    for entity in entities:
        for reference in references_of(entity):
            message = _target_fault(entity, reference, by_id)
            if entity.id in cycle and cycle[cycle.index(entity.id) + 1] == reference.entity_id:
                message = f"None of these can load first: {' -> '.join(cycle)}. Remove one 'references'."
            if message:
                yield entity, ("columns", entity.columns.index(reference.column), "references"), message


def _graph(entities: Sequence[Entity]) -> TopologicalSorter[str]:
    ids = {entity.id for entity in entities}
    return TopologicalSorter({entity.id: [name for name in read_first(entity) if name in ids] for entity in entities})


def _target_fault(entity: Entity, reference: Reference, by_id: dict[str, Entity]) -> str | None:
    written = reference.column.references or ""
    if written.count(".") not in (1, 2):
        return "Write 'references' as Accounts.id or, for an entity of another file, Sales_Crm.Accounts.id."
    if not (target := by_id.get(reference.entity_id)):
        name = written.rpartition(".")[0]
        known = [other.name if other.source.name == entity.source.name else other.id for other in by_id.values()]
        namesakes = [other.id for other in by_id.values() if other.name == name]
        hint = f" Did you mean '{namesakes[0]}'?" if namesakes else did_you_mean(name, known)
        return f"'references' names '{name}', which is an unknown entity.{hint}"
    names = [*target.primary_key, *(column.name for column in target.columns)]
    if (key := target.bronze_name(reference.key)) not in names:
        hint = did_you_mean(key, names) or " Declare it there."
        return f"'{reference.key}' is not among the columns of {target.id}.{hint}"
    if (target.id, key) == (entity.id, reference.column.name):
        return "A column that references itself checks nothing. Name the column that it points to."
    lands = {reference.column.land, (target.column(key) or Column(key)).land}
    if lands not in ({None}, {"hash"}):
        return "'references' compares stored values. Give both columns 'land: hash', or neither a 'land'."
    return None
