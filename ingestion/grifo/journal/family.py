"""Ties each batch of a child entity to the batch of its parent that it was made from."""

from msgspec import structs

from grifo.config.entity import Entity
from grifo.core.names import stable_id
from grifo.journal.entries import Retracting
from grifo.journal.log import Journal
from grifo.journal.state import Batch
from grifo.lake.lakehouse import Lakehouse


def child_source_key(parent_batch: Batch) -> str:
    """It is in the child's manifest, which so records that the parent's batch was read.

    A batch that is released after a retraction has another key, so it is read again.
    """
    return _key(parent_batch, len(parent_batch.retractions))


def parent_retractions(bronze: Lakehouse, child: Entity) -> dict[str, Retracting]:
    """By the source key of the child's batch that must go with each."""
    if not (parent := child.parent_entity):
        return {}
    journal = Journal.of(bronze, parent)
    return {
        _key(batch, earlier): entry
        for batch in journal.state.batches.values()
        for earlier, entry in enumerate(map(journal.entry, batch.retractions))
        if isinstance(entry, Retracting)
    }


def as_stored(bronze: Lakehouse, entity: Entity) -> Entity:
    """Under its former name, for as long as no load has carried out its `renamed_from`."""
    if (
        (former := entity.former)
        and not Journal.of(bronze, entity).state.batches
        and Journal.of(bronze, former).state.batches
    ):
        return structs.replace(entity, name=former.name, source=structs.replace(entity.source, name=former.source.name))
    return entity


def _key(parent_batch: Batch, retractions: int) -> str:
    return stable_id("parent", parent_batch.id, *([retractions] if retractions else []))
