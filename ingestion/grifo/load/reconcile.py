"""Reads a source now, and compares it by value with an entity's current rows."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.parquet as pq

from grifo.config.entity import Entity
from grifo.core.errors import GrifoError
from grifo.correct.resume import acting_on, resume_rows
from grifo.journal.entries import Compared
from grifo.journal.log import Journal
from grifo.load.ingest import extraction_of, ingest_entity, land_extracted
from grifo.run.differences import difference_finding, reasons_left
from grifo.run.run import Run


@dataclass(frozen=True)
class Reconciliation:
    """`missing` keys are only at the source, and `extra` ones only among the current rows.

    `keys`, if they were asked for, has a `_difference` and the key's columns for each key that differs.
    """

    entity_id: str
    status: Literal["equal", "differs", "repaired", "failed"]
    source_rows: int | None = None
    missing: int | None = None
    changed: int | None = None
    extra: int | None = None
    message: str | None = None
    keys: pa.Table | None = None


def why_not_comparable(entity: Entity) -> str | None:
    if entity.parent:
        return "It follows its parent, so reconcile that."
    if entity.topic:
        return "A topic cannot be read whole."
    return None if entity.primary_key else "It has no 'primary_key' to compare its rows by."


def reconcile(run: Run, entity: Entity, *, repair: bool, with_keys: bool) -> Reconciliation:
    """A failure is among the run's outcomes, and stops no other entity."""
    # In any other mode, and before the first load, only a whole delivery can land.
    lands_rows = repair and entity.load.mode in ("delta", "sync") and _has_loaded(run, entity)
    if repair and not lands_rows:
        ingest_entity(run, entity, None)
    try:
        with acting_on(run, entity) as session:
            session.check_table()
            for outcome in resume_rows(session) if lands_rows else ():
                session.report(outcome)
            keys = session.scratch / "differing-keys.parquet" if with_keys else None
            asked = replace(
                extraction_of(session, None), comparison="repair" if lands_rows else "report", keys_file=keys
            )
            for outcome in land_extracted(session, asked):
                if outcome.error and not outcome.batch:
                    raise outcome.error
                session.report(outcome)
            compared = session.journal.entry(session.state.position)
            assert isinstance(compared, Compared)
            session.notice("source_differs", difference_finding(entity.id, session.state.compared))
            return _reconciliation(entity, compared, keys)
    except GrifoError as error:
        return Reconciliation(entity.id, "failed", message=error.message)


def _has_loaded(run: Run, entity: Entity) -> bool:
    return bool(Journal.of(run.lake.bronze, entity).state.since_refresh())


def _reconciliation(entity: Entity, compared: Compared, keys: Path | None) -> Reconciliation:
    return Reconciliation(
        entity_id=entity.id,
        status=compared.status,
        source_rows=compared.source_rows,
        missing=compared.missing,
        changed=compared.changed,
        extra=compared.extra,
        message=" ".join(reasons_left(entity.id, compared.left).values()) or None,
        keys=pq.read_table(keys) if keys else None,
    )
