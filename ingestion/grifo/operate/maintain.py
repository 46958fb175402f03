"""Upkeep of the lakehouses. It takes no entity's lock, so loads go on beside it."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import msgspec
from deltalake.exceptions import CommitFailedError

from grifo.config.entity import Entity
from grifo.core import clock
from grifo.core.errors import GrifoError
from grifo.core.scratch import process_folder
from grifo.journal.log import Journal
from grifo.lake.lakehouse import Lakehouse
from grifo.lake.locks import LockedError
from grifo.lake.tables import METADATA_TABLES
from grifo.load.failure import as_grifo_error
from grifo.load.raw_rows import local_raw
from grifo.load.replay import rewrite_lock
from grifo.load.run import Run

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
    message: str | None = None


def maintain(run: Run, entities: Sequence[Entity], *, with_metadata: bool, verify: bool) -> Iterator[Upkeep]:
    for entity in entities:
        upkeep = Upkeep(f"{entity.bronze_schema}.{entity.bronze_table}")
        run.observer.step(f"Maintaining {upkeep.table}")
        try:
            with rewrite_lock(run, entity):
                _tidy(run.lake.bronze, upkeep)
                _tend_raw(run, entity, upkeep, verify)
        except Exception as error:
            _note(upkeep, error)
        yield upkeep
    for table in METADATA_TABLES if with_metadata else ():
        upkeep = Upkeep(table)
        try:
            _tidy(run.lake.metadata, upkeep)
        except Exception as error:
            _note(upkeep, error)
        yield upkeep


def _note(upkeep: Upkeep, error: Exception) -> None:
    if isinstance(error, CommitFailedError | LockedError):
        upkeep.status, upkeep.message = "skipped", "Another run is changing the table. The next upkeep does it."
    else:
        upkeep.status, upkeep.message = "failed", str(as_grifo_error(error))


def _tidy(lakehouse: Lakehouse, upkeep: Upkeep) -> None:
    if table := lakehouse.table(*upkeep.table.split(".")):
        upkeep.files_compacted = table.optimize.compact(max_concurrent_tasks=1)["numFilesRemoved"]
        # `full` also finds the file of a run that was killed before its commit.
        upkeep.files_vacuumed = len(
            table.vacuum(VACUUM_AFTER_HOURS, dry_run=False, enforce_retention_duration=False, full=True)
        )
        table.create_checkpoint()
        table.cleanup_metadata()


def _tend_raw(run: Run, entity: Entity, upkeep: Upkeep, verify: bool) -> None:
    bronze = run.lake.bronze
    journal = Journal(bronze, entity.bronze_schema, entity.bronze_table)
    expired_key = f"{journal.folder}/expired-raw.json"
    expired = msgspec.json.decode(bronze.read(expired_key) or b"[]", type=set[str])
    if retention := run.project.environment.raw_retention:
        due = _past_retention(journal, retention)
        if due - expired:
            # Recorded first, so that a file is never gone without a reason.
            bronze.write(expired_key, msgspec.json.encode(sorted(due | expired)))
        for key in due.intersection(bronze.keys(f"Files/raw/{entity.bronze_schema}/{entity.bronze_table}")):
            bronze.delete(key)
            upkeep.raw_expired += 1
        expired |= due
    files = {file.key: file for batch in journal.state.batches.values() for file in batch.manifest.files}
    faults = []
    for key in sorted(files.keys() - expired) if verify else ():
        try:
            with tempfile.TemporaryDirectory(dir=process_folder()) as folder:
                local_raw(bronze, files[key], Path(folder))
            upkeep.raw_verified += 1
        except GrifoError as fault:
            faults.append(str(fault))
    if faults:
        upkeep.status, upkeep.message = "failed", "\n".join(faults)


def _past_retention(journal: Journal, retention: timedelta) -> set[str]:
    """An undecided batch still needs its files, and a delta load compares its overlap with the newest batch."""
    batches, cutoff = list(journal.state.batches.values()), clock.now() - retention
    old = {
        batch.id for batch in batches[:-1] if batch.status in ("published", "discarded") and batch.manifest.at < cutoff
    }
    needed = {file.key for batch in batches if batch.id not in old for file in batch.manifest.files}
    return {file.key for batch in batches for file in batch.manifest.files} - needed
