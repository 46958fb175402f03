"""When a load compares its source."""

from datetime import timedelta

from grifo.config.entity import Entity
from grifo.config.scalars import NEVER
from grifo.core.names import stable_id
from grifo.extract.extraction import Extraction
from grifo.journal.state import State

SMALL_TABLE_ROWS = 100_000


def is_due(extraction: Extraction) -> bool:
    entity, state = extraction.entity, extraction.journal.state
    if extraction.backfill or (every := interval(entity, state)) is None:
        return False
    if not (last := state.compared) or last.settings != settings_of(entity, state):
        return True
    # A daily load must not miss its daily comparison by starting a little earlier than yesterday.
    return not timedelta() <= extraction.started_at - last.started_at < every * 0.95


def interval(entity: Entity, state: State) -> timedelta | None:
    """None for an entity whose loads never compare."""
    load = entity.load
    if load.mode not in ("delta", "sync") or load.compare_every == NEVER:
        return None
    chosen = [load.compare_every, load.deletes and load.deletes.scan_every]
    if load.compare_every is None and load.mode == "sync":
        chosen.append(timedelta())
    elif load.compare_every is None and entity.source.source_type == "relational":
        chosen.append(timedelta(days=bool(state.compared and state.compared.source_rows > SMALL_TABLE_ROWS)))
    return min((every for every in chosen if isinstance(every, timedelta)), default=None)


def settings_of(entity: Entity, state: State | None = None) -> str:
    """Changes with what decides the rows that are read and their values. With `state`, also with a new column."""
    load = entity.load
    columns = [(c.name, c.type, c.source_names, c.path, c.formats, c.clean) for c in entity.columns]
    reading = (entity.table, entity.query, entity.primary_key, entity.timezone, entity.format, columns)
    return stable_id(*reading, load.mode, load.cursor, load.start, load.deletes, sorted(state.columns if state else ()))
