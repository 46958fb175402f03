"""A run's own rows in the activity log and the pipeline log."""

import threading
import uuid
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct, field

from grifo.config.entity import Entity
from grifo.config.project import Project
from grifo.core import clock
from grifo.core.names import stable_id
from grifo.core.observer import Observer
from grifo.lake.control import ControlLog, Row
from grifo.ledger.rows import pipeline_row, timing
from grifo.run.outcome import Outcome, worst_status


class _FileRun(Struct):
    """A run's work on one YAML file. `awaited` are the ids of its entities that have yet to end."""

    started_at: datetime = field(default_factory=clock.now)
    ended_at: datetime = field(default_factory=clock.now)
    awaited: set[str] = set()
    outcomes: list[Outcome] = []

    @property
    def rows_landed(self) -> int:
        return sum(outcome.rows_landed for outcome in self.outcomes)


class RunLog:
    def __init__(self, run_id: str, command: str, project: Project, control: ControlLog, observer: Observer) -> None:
        self._run_id, self._command, self._project = run_id, command, project
        self._control, self._observer = control, observer
        self.outcomes: list[Outcome] = []
        self._files: dict[str, _FileRun] = defaultdict(_FileRun)
        self._killed: dict[tuple[str, str], tuple[datetime, dict[str, int]]] = {}
        self._guard = threading.Lock()

    def expect(self, entities: Iterable[Entity]) -> None:
        for entity in entities:
            self._files[entity.source.name].awaited.add(entity.id)

    def finish(self, entity: Entity, outcomes: list[Outcome], *, is_cut_short: bool = False) -> None:
        with self._guard:
            file = self._files[entity.source.name]
            if not is_cut_short:
                file.awaited.discard(entity.id)
            file.outcomes += outcomes
            file.ended_at = clock.now()
            self.outcomes += outcomes

    def activity(self, started_at: datetime, ended_at: datetime | None = None, **columns: object) -> None:
        """For an attempt that leaves nothing in a journal."""
        ids = {"record_id": stable_id(uuid.uuid4()), "run_id": self._run_id, "attempt": 1}
        self.derived("control.activity_log", ids | timing(started_at, ended_at or clock.now()) | columns)

    def derived(self, table: str, row: Row, *, maybe_written: bool = False) -> None:
        self._control.add(table, [row], maybe_written=maybe_written)
        if table == "control.activity_log":
            self._observer.attempt(row)

    def pipeline(
        self, file: str | None, status: str, started_at: datetime, ended_at: datetime, rows: int, message: str = ""
    ) -> None:
        row = pipeline_row(self._run_id, file, status, started_at, rows) | {
            "ended_at": ended_at,
            "message": message or None,
            "command": self._command,
            "environment": self._project.environment.name,
            "config_version": self._project.config_version,
            "commit_hash": self._project.commits.get(file or ""),
        }
        self._control.add("control.pipeline_log", [row])

    def interrupted(self, run_id: str, entity_id: str, started_at: datetime, *, rows: int) -> None:
        """Another run was killed after it had landed that many rows of the entity."""
        with self._guard:
            _, landed = self._killed.setdefault((run_id, entity_id.partition(".")[0]), (started_at, {}))
            landed[entity_id] = rows

    def interrupt_unfinished(self) -> None:
        for name, file in self._files.items():
            if file.awaited:
                self.pipeline(name, "interrupted", file.started_at, clock.now(), file.rows_landed)

    def close_finished(self) -> None:
        """Adds the row of each YAML file whose entities have all ended, and of each run that was found killed."""
        with self._guard:
            killed, self._killed = self._killed, {}
            ended = {name: self._files.pop(name) for name, file in list(self._files.items()) if not file.awaited}
        for (run_id, name), (started_at, landed) in killed.items():
            row = pipeline_row(run_id, name, "interrupted", started_at, sum(landed.values()))
            self._control.add("control.pipeline_log", [row | {"ended_at": started_at}], maybe_written=True)
        for name, file in ended.items():
            worst = worst_status(file.outcomes)
            status = worst if worst in ("failed", "quarantined", "skipped") else "succeeded"
            errors = (outcome.error.message for outcome in file.outcomes if outcome.error and outcome.status == worst)
            self.pipeline(name, status, file.started_at, file.ended_at, file.rows_landed, next(errors, ""))
