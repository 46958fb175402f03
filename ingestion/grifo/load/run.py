"""One run of a command: its id, its locks, and the control rows that it owes."""

import threading
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Self

from grifo.config.entity import Entity
from grifo.config.project import Project
from grifo.core import clock
from grifo.core.errors import GrifoError
from grifo.core.names import stable_id
from grifo.journal.log import Journal
from grifo.lake.control import ControlLog, Row
from grifo.lake.lakehouse import Lake
from grifo.lake.locks import Locks
from grifo.lake.witness import witnessing
from grifo.ledger.rows import pipeline_row, timing, unwritten_rows
from grifo.load.control_check import check_control
from grifo.load.failure import as_grifo_error
from grifo.load.outcome import Outcome, worst_status


class Observer:
    """Is told what a run is doing, from any thread. This one ignores it."""

    def step(self, text: str) -> None:
        pass

    def attempt(self, row: Row) -> None:
        """`row` is a row of control.activity_log."""


@dataclass
class _FileRun:
    """A run's work on one YAML file. `awaited` are the ids of its entities that have yet to end."""

    started_at: datetime = field(default_factory=clock.now)
    ended_at: datetime = field(default_factory=clock.now)
    awaited: set[str] = field(default_factory=set)
    outcomes: list[Outcome] = field(default_factory=list)


class Run:
    """An entity that changed stays locked until its control rows are written, so no other run writes them too."""

    def __init__(self, project: Project, command: str, observer: Observer | None = None) -> None:
        self.id = stable_id(uuid.uuid4())
        self.project = project
        self.command = command
        self.observer = observer or Observer()
        self.started_at = clock.now()
        self.lake = Lake.of(project.root, project.environment)
        self.control = ControlLog(self.lake.metadata)
        self.locks = Locks(self.lake.bronze, self.control, self.id)
        self.outcomes: list[Outcome] = []
        self.remarks: list[str] = []
        self.ahead: dict[str, int] = {}
        self._unchecked: GrifoError | None = None
        # Set on Ctrl+C, which reaches only the main thread.
        self.is_stopping = False
        self._files: dict[str, _FileRun] = defaultdict(_FileRun)
        self._interrupted: dict[tuple[str, str], tuple[datetime, dict[str, int]]] = {}
        self._journals: dict[str, Journal] = {}
        self._to_unlock: set[str] = set()
        self._guard = threading.RLock()

    def __enter__(self) -> Self:
        try:
            check = check_control(self.project, self.lake, self.id)
        except Exception as error:
            # Loads need only the Bronze lakehouse, so they go on.
            self._unchecked = as_grifo_error(error)
        else:
            self.remarks += check.remarks
            self.ahead = check.ahead
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            for name, file in self._files.items():
                if file.awaited:
                    self.log_pipeline(name, "interrupted", file.started_at, clock.now(), _rows_landed(file))
            self.flush()
        finally:
            self.locks.close()
        if self._unchecked and not any(exception):
            message = f"The control tables could not be compared with the journal. {self._unchecked.message}"
            raise GrifoError(message, code=self._unchecked.code, place=self.lake.metadata.location)

    def expect(self, entities: Iterable[Entity]) -> None:
        for entity in entities:
            self._files[entity.source.name].awaited.add(entity.id)

    def finish(self, entity: Entity, outcomes: list[Outcome]) -> None:
        with self._guard:
            file = self._files[entity.source.name]
            if not self.is_stopping:
                file.awaited.discard(entity.id)
            file.outcomes += outcomes
            file.ended_at = clock.now()
            self.outcomes += outcomes

    @contextmanager
    def workers(self, count: int) -> Iterator[ThreadPoolExecutor]:
        """If the caller is interrupted, each load stops after the batch that it is at."""
        pool = ThreadPoolExecutor(count)
        try:
            yield pool
        except BaseException:
            self.is_stopping = True
            raise
        finally:
            pool.shutdown(cancel_futures=True)

    def take_lock(self, entity_id: str) -> None:
        with self._guard:
            self._to_unlock.discard(entity_id)
        if dead := self.locks.acquire(entity_id):
            with self._guard:
                self._interrupted.setdefault((dead.run_id, entity_id.partition(".")[0]), (dead.acquired_at, {}))

    def hand_back(self, entity_id: str, journal: Journal | None) -> None:
        """Takes over a journal that is no longer written to, and the lock that guards it."""
        with self._guard:
            if journal and journal.since_checkpoint():
                self._journals[entity_id] = journal
            elif journal:
                journal.save_checkpoint()
            if entity_id in self._journals:
                self._to_unlock.add(entity_id)
            else:
                self.locks.log_release(entity_id)
                self.locks.release(entity_id)

    def log_activity(self, started_at: datetime, ended_at: datetime | None = None, **columns: object) -> None:
        """For an attempt that leaves nothing in a journal."""
        ids = {"record_id": stable_id(uuid.uuid4()), "run_id": self.id, "attempt": 1}
        row = ids | timing(started_at, ended_at or clock.now()) | columns
        self.control.add("control.activity_log", [row])
        self.observer.attempt(row)

    def log_pipeline(
        self, file: str | None, status: str, started_at: datetime, ended_at: datetime, rows: int, message: str = ""
    ) -> None:
        row = pipeline_row(self.id, file, status, started_at, rows) | {
            "ended_at": ended_at,
            "message": message or None,
            "command": self.command,
            "environment": self.project.environment.name,
            "config_version": self.project.config_version,
            "commit_hash": self.project.commits.get(file or ""),
        }
        self.control.add("control.pipeline_log", [row])

    def flush(self) -> None:
        """Writes the control rows of all that has ended, then moves the checkpoints past them and unlocks."""
        with self._guard:
            journals = {key: self._journals.pop(key) for key in sorted(self._to_unlock)}
            self._to_unlock.clear()
            try:
                for key, journal in journals.items():
                    self._derive(key, journal)
                    self.locks.log_release(key)
                self._log_ended_files()
                with witnessing(self.lake.bronze) as appended:
                    appended |= self.control.flush()
                for key, journal in journals.items():
                    journal.save_checkpoint()
                    self.locks.release(key)
            except Exception as error:
                cause = as_grifo_error(error)
                message = f"The control tables were not written; the next run writes them. {cause.message}"
                raise GrifoError(message, code=cause.code, place=self.lake.metadata.location) from error

    def _derive(self, entity_id: str, journal: Journal) -> None:
        for entry, table, row in unwritten_rows(journal):
            self.control.add(table, [row], maybe_written=entry.run_id != self.id)
            if table == "control.activity_log":
                self.observer.attempt(row)
        for entry in journal.since_checkpoint():
            if entry.run_id != self.id:
                _, landed = self._interrupted.setdefault((entry.run_id, entity_id.partition(".")[0]), (entry.at, {}))
                if entity_id not in landed:
                    batches = [batch for batch in journal.state.batches.values() if batch.published_by == entry.run_id]
                    landed[entity_id] = sum(batch.landing.counts.rows for batch in batches)

    def _log_ended_files(self) -> None:
        for (run_id, name), (started_at, landed) in self._interrupted.items():
            row = pipeline_row(run_id, name, "interrupted", started_at, sum(landed.values()))
            self.control.add("control.pipeline_log", [row | {"ended_at": started_at}], maybe_written=True)
        self._interrupted.clear()
        for name in [name for name, file in self._files.items() if not file.awaited]:
            file = self._files.pop(name)
            worst = worst_status(file.outcomes)
            status = worst if worst in ("failed", "quarantined", "skipped") else "succeeded"
            errors = (outcome.error.message for outcome in file.outcomes if outcome.error and outcome.status == worst)
            self.log_pipeline(name, status, file.started_at, file.ended_at, _rows_landed(file), next(errors, ""))


def _rows_landed(file: _FileRun) -> int:
    return sum(outcome.rows_landed for outcome in file.outcomes)
