"""Rebuilds a Bronze table from raw under the current contract. Each batch keeps its decision and its place."""

from collections import defaultdict

from msgspec.structs import replace

from grifo.audit.pii.detection import examine
from grifo.audit.pii.masking import value_like_names
from grifo.audit.schema.evidence import weigh_names
from grifo.audit.schema.header import doubt_header, new_names
from grifo.bronze.publish import replace_all
from grifo.bronze.raw_rows import Reading, as_they_were, raw_rows
from grifo.config.entity import Entity
from grifo.config.references import references_of
from grifo.core import clock
from grifo.core.actor import current_actor
from grifo.core.errors import GrifoError
from grifo.core.types import common_type
from grifo.correct.erase.carry_out import finish_erasure
from grifo.correct.resume import acting_on
from grifo.correct.stored_rows import StoredRows
from grifo.journal.entries import Erasing, Replaying
from grifo.journal.records import LandedColumn
from grifo.journal.state import Batch, merge_columns
from grifo.lake.locks import rewrite_lock
from grifo.read.naming import names_only
from grifo.run.outcome import Outcome
from grifo.run.run import Run
from grifo.run.session import Session
from grifo.stage.references import Keys
from grifo.stage.staging import Lineage, Staged, stage


def replay(run: Run, entity: Entity, reason: str) -> Replaying:
    """All or nothing: the old table stands until one commit replaces it."""
    with rewrite_lock(run.lake.bronze, entity.id, run.id), acting_on(run, entity) as session:
        work = session.work("replay", clock.now())
        batches = session.state.with_status("published")
        generation = max(session.state.generation, run.control_check.ahead.get(entity.id, 0)) + 1
        # Rows whose raw has expired are taken from the table's own files.
        carried = {batch.id for batch in batches if session.state.has_expired(batch)}
        stored = StoredRows(session) if carried else None
        published = session.journal.published_columns()
        known = _widened_columns(session, [batch for batch in batches if batch.id not in carried], published)
        for name, column in session.state.columns.items() if carried else ():
            known[name] = replace(known[name], type=common_type({known[name].type, column.type}))
        columns: dict[str, LandedColumn] = {}
        staged, masked, unproven, pii = [], list[str](), list[str](), dict[str, str]()

        def reading(batch: Batch) -> Reading:
            named = as_they_were(known | columns, published[batch.id])
            if stored and batch.id in carried:
                return stored.of(batch, named)
            return raw_rows(session.bronze, entity, batch.manifest, named, session.scratch)

        # The table may be damaged, so an entity that references itself takes its keys from a first pass.
        is_own_target = any(reference.entity_id == entity.id for reference in references_of(entity))
        own = [
            _stage_again(session, batch, generation, reading(batch), None).file.rename(session.scratch / batch.id)
            for batch in (batches if is_own_target else ())
        ]
        for number, batch in enumerate(batches, 1):
            run.observer.step(f"{entity.id}: replaying batch {number} of {len(batches)}")
            keys = Keys(session.bronze, run.project.entities, also_at=batch.published_at, own_files=own)
            again = _stage_again(session, batch, generation, reading(batch), keys)
            masked += value_like_names(entity, again.landing.columns, list(columns))
            # Another `format` can make a header of a row, and no audit sees a replay.
            if doubt_header(entity, again, columns, hidden=set(masked)):
                masked += new_names(entity, again, columns | session.state.columns)
            unproven += weigh_names(entity, session.state, batch, again)[0]
            pii |= examine(entity, session.state, again)
            columns = merge_columns(columns, again.landing.columns, is_newest=True)
            staged.append((batch, again))
        intent = Replaying(
            run_id=run.id,
            work=work,
            generation=generation,
            reason=reason,
            actor=current_actor(),
            columns=tuple(columns.values()),
            landings={batch.id: replace(again.landing, columns=()) for batch, again in staged},
            value_like_names=tuple(masked),
            unproven_names=tuple(name for name in dict.fromkeys(unproven) if name not in masked),
            pii=pii,
        )
        if stored and session.fault and any(batch.rows_erased or batch.edits for batch in batches):
            # The table's files may come from a backup that is older than an erasure, or than `land`.
            why = "Bronze was restored, so its erasures were carried out again."
            session.journal.append(Erasing(run_id=run.id, marks=(), key_mark="", reason=why, actor="Grifo"))
        replace_all(session, intent, staged)
        if session.state.erasing:
            finish_erasure(session)
        session.notice("load_failed", None)
        session.report(Outcome(entity.id, "replayed"))
    return intent


def _widened_columns(
    session: Session, batches: list[Batch], published: dict[str, tuple[LandedColumn, ...]]
) -> dict[str, LandedColumn]:
    """The table's columns, each with a type that holds the values of every batch. A declared type overrules it."""
    bronze, entity = session.bronze, session.entity
    # With no type to cast to, a column's values need no look. Only a new column still has a convention to prove.
    declared = {column.name: column.type for column in entity.columns if column.name in session.state.columns}
    entity = replace(entity, columns=tuple(replace(c, type=None) if c.name in declared else c for c in entity.columns))
    seen: dict[str, list[LandedColumn]] = defaultdict(list)
    for batch in batches:
        names = names_only(as_they_were(session.state.columns, published[batch.id]))
        with raw_rows(bronze, entity, batch.manifest, names, session.scratch, verify=False) as (_, rows, _):
            for column in rows.columns:
                if column.is_present:
                    seen[column.name].append(column)
    known = dict(session.state.columns)
    for name, columns in seen.items():
        telling = [column for column in columns if column.source_type] or columns
        data_type = declared.get(name) or common_type({column.type for column in telling})
        known[name] = replace(known.get(name, columns[-1]), type=data_type)
    return known


def _stage_again(
    session: Session,
    batch: Batch,
    generation: int,
    reading: Reading,
    keys: Keys | None,
) -> Staged:
    assert batch.publish_seq and batch.published_by
    entity, manifest = session.entity, batch.manifest
    lineage = Lineage(batch.published_by, batch.publish_seq, generation)
    with reading as (connection, rows, folder):
        staged = stage(connection, entity, manifest, rows, lineage, folder, keys=keys)
        staged = replace(staged, file=staged.file.rename(session.scratch / f"{batch.id}.parquet"))
    if (lost := staged.landing.counts.rejected - batch.landing.counts.rejected) > 0:
        message = f"Under this 'format', {lost:,} more records cannot be parsed. Fix it; Bronze was not changed."
        raise GrifoError(message, code="replay_loses_rows", place=staged.rejects.place or batch.place)
    return staged
