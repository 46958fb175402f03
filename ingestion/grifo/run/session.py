"""One run's hold on one entity."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from msgspec import structs

from grifo.config.entity import Entity
from grifo.core.errors import GrifoError
from grifo.journal.entries import Notice, Topic, Work
from grifo.journal.log import Journal
from grifo.journal.migrations import landed_without_marks
from grifo.journal.open_findings import finding_id
from grifo.journal.records import Finding
from grifo.journal.state import State
from grifo.lake.lakehouse import Lakehouse
from grifo.run.freshness import freshness_breach
from grifo.run.outcome import Outcome
from grifo.run.run import Run

if TYPE_CHECKING:
    from deltalake import DeltaTable

Activity = Literal["load", "release", "recheck", "replay"]


@dataclass(frozen=True)
class Session:
    """All that a stage may use while it works on the entity."""

    run: Run
    entity: Entity
    journal: Journal
    scratch: Path
    attempt: int = 1
    # How the Bronze table disagrees with the journal or the control tables, if it does.
    fault: str | None = None
    # The Bronze table as the latest batch left it, by the fence and the sign-in that it is good for.
    open_table: dict[tuple[int, str], "DeltaTable"] = field(default_factory=dict, init=False, repr=False)

    @property
    def bronze(self) -> Lakehouse:
        return self.run.lake.bronze

    @property
    def table(self) -> tuple[str, str]:
        return self.entity.bronze_schema, self.entity.bronze_table

    @property
    def state(self) -> State:
        return self.journal.state

    @property
    def commit_hash(self) -> str | None:
        return self.run.project.commits.get(self.entity.source.name)

    def work(self, activity: Activity, started_at: datetime) -> Work:
        return Work(activity, started_at, self.attempt, self.entity.config_hash, self.commit_hash)

    def notice(self, topic: Topic, finding: Finding | None) -> dict[str, Finding]:
        """Raises a finding about the entity once for as long as it stands, or ends it. Returns it by its id."""
        if finding and any(column.land for column in self.entity.columns):
            # A source's error can quote a row that was not screened yet.
            finding = structs.replace(finding, detail="")
        standing = self.journal.entry(self.state.notices[topic]) if topic in self.state.notices else None
        entry = standing if isinstance(standing, Notice) else Notice(run_id=self.run.id, topic=topic)
        if (entry.finding and entry.finding.check) != (finding and finding.check):
            entry = Notice(run_id=self.run.id, topic=topic, finding=finding)
            self.journal.append(entry)
        return {finding_id(entry, finding): finding} if finding else {}

    def notice_lateness(self) -> dict[str, Finding]:
        return self.notice("freshness_breach", freshness_breach(self.entity, self.state))

    def report(self, outcome: Outcome) -> None:
        self.run.log.finish(self.entity, [outcome])

    def check_lock(self) -> None:
        self.run.custody.locks.check(self.entity.id)

    def check_table(self) -> None:
        """Raises unless a batch can be added to the Bronze table as it is."""
        if self.fault:
            raise needs_replay(self.entity, self.fault, code="table_damaged")
        for name, landed in landed_without_marks(self.entity, self.state).items():
            message = f"Bronze has '{name}' as '{landed}'. Declare it as {{name: {landed}, source_names: [{name}]}}."
            raise GrifoError(message, code="landed_name")
        for column in self.entity.columns:
            stored = self.state.columns.get(column.name)
            if stored and column.type and stored.type != column.type:
                cause = f"'{column.name}' is declared as {column.type}, and Bronze holds it as {stored.type}."
                raise needs_replay(self.entity, cause)


def needs_replay(entity: Entity, cause: str, code: str = "needs_replay") -> GrifoError:
    return GrifoError(f"{cause} Run `grifo replay {entity.id}` to rebuild the table from raw.", code=code)


@contextmanager
def open_session(run: Run, entity: Entity, attempt: int = 1) -> Iterator[Session]:
    """Only the lock, the journal and a folder. Commands come through `correct.resume`."""
    with run.journal(entity.id, entity.bronze_schema, entity.bronze_table) as journal:
        scratch = run.lake.bronze.scratch(f"{entity.bronze_schema}.{entity.bronze_table}.{run.scratch_name}")
        for other in scratch.parent.glob("*"):
            # With the lock held, another folder of this entity was left by a killed run, or is a twin task's.
            if other.stem == scratch.stem and not other.suffix.startswith(f".{run.id}-"):
                shutil.rmtree(other, ignore_errors=True)
        scratch.mkdir(parents=True, exist_ok=True)
        try:
            yield Session(run, entity, journal, scratch, attempt)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
