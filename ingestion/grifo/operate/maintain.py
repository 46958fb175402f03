"""Upkeep of the lakehouses. Loads go on beside it, except while it deletes an entity's expired raw files."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from grifo.bronze.bronze_check import disagreement, measure
from grifo.bronze.raw_store import RawStore, local_raw
from grifo.config.entity import Entity
from grifo.core import clock
from grifo.core.errors import GrifoError
from grifo.core.scratch import process_folder
from grifo.correct.removed import removed_entities
from grifo.journal.log import Journal
from grifo.lake.damage import whole_table
from grifo.lake.delta import ConflictError
from grifo.lake.lakehouse import Lakehouse
from grifo.lake.locks import LockedError, housekeeping_lock, rewrite_lock
from grifo.lake.tables import METADATA_TABLES
from grifo.lake.upkeep import compact, trim_log, vacuum
from grifo.run.control_check import CONTROL_LOCK
from grifo.run.failure import as_grifo_error
from grifo.run.run import Run
from grifo.run.session import needs_replay
from grifo.transform.silver_files import WHOLE_TABLE_TAG, silver_entities
from grifo.warehouse.base import is_gold_built
from grifo.warehouse.builds import built_in_turn
from grifo.warehouse.kinds import warehouse_of
from grifo.warehouse.verify_silver import verify_silver

# A query or a Fabric endpoint may still be reading a file that the table has let go.
VACUUM_AFTER_HOURS = 7 * 24


@dataclass
class Upkeep:
    table: str
    status: str = "succeeded"
    files_compacted: int = 0
    files_vacuumed: int = 0
    raw_verified: int = 0
    raw_expired: int = 0
    silver_verified: int = 0
    message: str | None = None


def maintain(run: Run, entities: Sequence[Entity], *, with_metadata: bool, verify: bool) -> Iterator[Upkeep]:
    modelled = {entity.id: entity for entity in silver_entities(run.project.entities)} if verify else {}
    removed = removed_entities(run.project, run.lake.bronze) if with_metadata else ()
    for entity in (*entities, *(entity for entity, state in removed if state.batches)):
        upkeep = Upkeep(f"{entity.bronze_schema}.{entity.bronze_table}")
        run.observer.step(f"Maintaining {upkeep.table}")
        try:
            with rewrite_lock(run.lake.bronze, entity.id, run.id):
                _check_whole(run, entity)
                _tidy(run.lake.bronze, upkeep)
                _tend_raw(run, entity, upkeep, verify)
            if entity.id in modelled and upkeep.status == "succeeded":
                verified = verify_silver(run, modelled[entity.id])
                upkeep.silver_verified, upkeep.message = verified.rows, verified.note
        except Exception as error:
            _note(upkeep, error)
        yield upkeep
    for table in METADATA_TABLES if with_metadata else ():
        upkeep = Upkeep(table)
        try:
            with housekeeping_lock(run.lake.bronze, CONTROL_LOCK, run.id):
                _tidy(run.lake.metadata, upkeep)
        except Exception as error:
            _note(upkeep, error)
        yield upkeep
    if verify and with_metadata:
        yield from _verify_gold(run)


def _verify_gold(run: Run) -> Iterator[Upkeep]:
    """Runs the tests that scheduled runs leave out, if there is a Gold to test."""
    upkeep = Upkeep("gold")
    try:
        if not is_gold_built(warehouse_of(run.project.root, run.project.environment)):
            return
        selection = ["--select", f"gold,tag:{WHOLE_TABLE_TAG} governance,tag:{WHOLE_TABLE_TAG}"]
        with built_in_turn(run.project, selection, run.id, run.observer.step, reads_bronze=False) as ran:
            if not ran.succeeded:
                raise GrifoError(ran.message or "")
    except Exception as error:
        _note(upkeep, error)
    yield upkeep


def _note(upkeep: Upkeep, error: Exception) -> None:
    if isinstance(error, ConflictError | LockedError):
        upkeep.status, upkeep.message = "skipped", "Another run is changing the table. The next upkeep does it."
    else:
        upkeep.status, upkeep.message = "failed", str(as_grifo_error(error))


def _tidy(lakehouse: Lakehouse, upkeep: Upkeep) -> None:
    schema, name = upkeep.table.split(".")
    if found := whole_table(lakehouse, schema, name):
        upkeep.files_compacted = compact(lakehouse, schema, name, found)
        found.table.update_incremental()
        upkeep.files_vacuumed = vacuum(lakehouse, schema, name, found.table, after_hours=VACUUM_AFTER_HOURS)
        trim_log(lakehouse, schema, name, found.table)


def _check_whole(run: Run, entity: Entity) -> None:
    """The files that a damaged log has forgotten would be vacuumed, and may be the last copy of their rows."""
    state = Journal.of(run.lake.bronze, entity).state
    fence, rows = measure(run.lake.bronze, entity)
    # A later fence is that of a load that is under way.
    if fence <= state.fence and (fault := disagreement(state, fence, rows)):
        raise needs_replay(entity, fault, code="table_damaged")


def _tend_raw(run: Run, entity: Entity, upkeep: Upkeep, verify: bool) -> None:
    bronze = run.lake.bronze
    journal = Journal.of(bronze, entity)
    if retention := run.project.environment.raw_retention:
        keeps_newest = entity in run.project.entities or entity.load.mode in ("delta", "sync")
        is_due = _past_retention(journal, retention, keeps_newest=keeps_newest) - journal.state.expired
        if is_due or RawStore(bronze, journal).overdue():
            with run.journal(entity.id, entity.bronze_schema, entity.bronze_table) as journal:
                due = _past_retention(journal, retention, keeps_newest=keeps_newest)
                upkeep.raw_expired = RawStore(bronze, journal).expire(due, run.id)
            # This lets go of the entity.
            run.flush()
    files = {file.stored_key: file for batch in journal.state.batches.values() for file in batch.manifest.files}
    faults = []
    if verify:
        journal.entries(0, journal.state.position)
    for key in sorted(files.keys() - journal.state.expired) if verify else ():
        try:
            with tempfile.TemporaryDirectory(dir=process_folder()) as folder:
                local_raw(bronze, files[key], Path(folder))
            upkeep.raw_verified += 1
        except GrifoError as fault:
            faults.append(str(fault))
    if faults:
        upkeep.status, upkeep.message = "failed", "\n".join(faults)


def _past_retention(journal: Journal, retention: timedelta, *, keeps_newest: bool) -> set[str]:
    """An undecided batch still needs its files, and a delta load compares its overlap with the newest batch.

    A comparison would land the rows of a batch that was given up again, if the source has them and its files are gone.
    """
    batches, cutoff = list(journal.state.batches.values()), clock.now() - retention
    old = {
        batch.id
        for batch in (batches[:-1] if keeps_newest else batches)
        if batch.status in ("published", "discarded", "retracted") and batch.manifest.at < cutoff
    }
    if compared := journal.state.compared:
        given_up = (one for one in journal.state.since_refresh() if one.status != "published" and not one.refetch)
        old -= {batch.id for batch in given_up if batch.id not in compared.spent}
    needed = {file.stored_key for batch in batches if batch.id not in old for file in batch.manifest.files}
    return {file.stored_key for batch in batches for file in batch.manifest.files} - needed
