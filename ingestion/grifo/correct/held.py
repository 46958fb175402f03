"""The batches that wait for a person."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime

from grifo.config.entity import Entity
from grifo.core import clock
from grifo.core.wording import span
from grifo.journal.family import as_stored
from grifo.journal.log import Journal
from grifo.lake.lakehouse import Lakehouse
from grifo.ledger.findings import shown_findings


@dataclass(frozen=True)
class HeldBatch:
    """`superseded_by` is a later batch that stands in its place, such as a newer version of the same file."""

    batch_id: str
    entity_id: str
    snapshot_date: date
    age: str
    row_count: int
    source: str
    finding_id: str
    reason: str
    status: str
    held_at: datetime
    finding_type: str
    column_name: str | None
    superseded_by: str | None


def held_batches(bronze: Lakehouse, entities: Sequence[Entity]) -> list[HeldBatch]:
    return sorted((batch for entity in entities for batch in _held(bronze, entity)), key=lambda batch: batch.held_at)


def _held(bronze: Lakehouse, entity: Entity) -> Iterator[HeldBatch]:
    journal = Journal.of(bronze, as_stored(bronze, entity))
    for batch in journal.state.with_status("held"):
        held_at, newest = batch.held_at or batch.manifest.at, journal.state.successor(batch)
        finding_id, cause = next(iter(shown_findings(journal.state, journal.verdict(batch)).items()))
        yield HeldBatch(
            batch_id=batch.id,
            entity_id=entity.id,
            snapshot_date=batch.manifest.snapshot_date,
            age=span(clock.now() - held_at),
            row_count=batch.landing.counts.rows,
            source=batch.place,
            finding_id=finding_id,
            reason=f"{cause.type}{f' in {cause.column}' if cause.column else ''}: {cause.message}",
            status=batch.status,
            held_at=held_at,
            finding_type=cause.type,
            column_name=cause.column,
            superseded_by=newest.id if newest else None,
        )
