"""One run's hold on one entity."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Literal

from msgspec import structs

from grifo.bronze.bronze_check import disagreement, journal_behind, measure_after_a_crash
from grifo.config.entity import Entity
from grifo.config.project import Project
from grifo.core.errors import GrifoError
from grifo.core.observer import Observer
from grifo.correct.removed import purge
from grifo.correct.rename import check_name_is_own, take_over
from grifo.journal.entries import Committed, Described, Notice, Work
from grifo.journal.log import Journal
from grifo.journal.open_findings import finding_id
from grifo.journal.records import Finding
from grifo.journal.state import State
from grifo.lake.damage import seal
from grifo.lake.lakehouse import DamagedTableError, Lakehouse, table_key
from grifo.lake.locks import Locks
from grifo.ledger.catalog import describe
from grifo.run.control_check import ControlCheck
from grifo.run.outcome import Outcome
from grifo.run.run import Run
from grifo.run.run_log import RunLog

Activity = Literal["load", "release", "recheck", "replay"]


@dataclass(frozen=True)
class Session:
    """All that a stage may use while it works on the entity."""

    run_id: str
    project: Project
    bronze: Lakehouse
    observer: Observer
    log: RunLog
    locks: Locks
    entity: Entity
    journal: Journal
    scratch: Path
    attempt: int = 1
    # How the Bronze table disagrees with the journal or the control tables, if it does.
    fault: str | None = None

    @property
    def table(self) -> tuple[str, str]:
        return self.entity.bronze_schema, self.entity.bronze_table

    @property
    def state(self) -> State:
        return self.journal.state

    @property
    def commit_hash(self) -> str | None:
        return self.project.commits.get(self.entity.source.name)

    def work(self, activity: Activity, started_at: datetime) -> Work:
        return Work(activity, started_at, self.attempt, self.entity.config_hash, self.commit_hash)

    def notice(self, topic: Literal["load_failed", "freshness_breach"], finding: Finding | None) -> dict[str, Finding]:
        """Raises a finding about the entity once for as long as it stands, or ends it. Returns it by its id."""
        if finding and any(column.land for column in self.entity.columns):
            # A source's error can quote a row that was not screened yet.
            finding = structs.replace(finding, detail="")
        standing = self.journal.entry(self.state.notices[topic]) if topic in self.state.notices else None
        entry = standing if isinstance(standing, Notice) else Notice(run_id=self.run_id, topic=topic)
        if (entry.finding and entry.finding.check) != (finding and finding.check):
            entry = Notice(run_id=self.run_id, topic=topic, finding=finding)
            self.journal.append(entry)
        return {finding_id(entry, finding): finding} if finding else {}

    def report(self, outcome: Outcome) -> None:
        self.log.finish(self.entity, [outcome])

    def check_lock(self) -> None:
        self.locks.check(self.entity.id)

    def check_table(self) -> None:
        """Raises unless a batch can be added to the Bronze table as it is."""
        if self.fault:
            raise needs_replay(self.entity, self.fault, code="table_damaged")
        for column in self.entity.columns:
            stored = self.state.columns.get(column.name)
            if stored and column.type and stored.type != column.type:
                cause = f"'{column.name}' is declared as {column.type}, and Bronze holds it as {stored.type}."
                raise needs_replay(self.entity, cause)


def needs_replay(entity: Entity, cause: str, code: str = "needs_replay") -> GrifoError:
    return GrifoError(f"{cause} Run `grifo replay {entity.id}` to rebuild the table from raw.", code=code)


@contextmanager
def open_session(run: Run, entity: Entity, attempt: int = 1) -> Iterator[Session]:
    """Raises LockedError while another run has the entity."""
    take_over(run, entity)
    with run.journal(entity.id, entity.bronze_schema, entity.bronze_table) as journal:
        check_name_is_own(run.project, entity, journal.state)
        if journal.state.ending:
            purge(run.lake.bronze, journal, run.id)
        scratch = run.lake.bronze.scratch(f"{entity.bronze_schema}.{entity.bronze_table}.{run.scratch_name}")
        for other in scratch.parent.glob("*"):
            # With the lock held, another folder of this entity was left by a killed run, or is a twin task's.
            if other.stem == scratch.stem and not other.suffix.startswith(f".{run.id}-"):
                shutil.rmtree(other, ignore_errors=True)
        scratch.mkdir(parents=True, exist_ok=True)
        try:
            session = Session(
                run_id=run.id,
                project=run.project,
                bronze=run.lake.bronze,
                observer=run.observer,
                log=run.log,
                locks=run.custody.locks,
                entity=entity,
                journal=journal,
                scratch=scratch,
                attempt=attempt,
            )
            session = replace(session, fault=_settle_and_compare(session, run.control_check))
            if (description := describe(entity, run.project.environment)) != journal.state.description:
                journal.append(Described(run_id=run.id, description=description, commit_hash=session.commit_hash))
            yield session
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _settle_and_compare(session: Session, control: ControlCheck) -> str | None:
    """Records the commit of a run that was killed before it could, and returns what is wrong with the table."""
    journal, state = session.journal, session.state
    files = seal(listed := session.bronze.listing(table_key(*session.table)))
    if state.intents or journal.cache.bronze_seal != f"{state.fence} {files}":
        try:
            fence, rows = measure_after_a_crash(session.bronze, session.entity, state, session.scratch, listed)
        except DamagedTableError as damage:
            return f"The Bronze table is damaged. {damage.cause}."
        if fence != state.fence:
            session.check_lock()
        if fence in state.intents:
            journal.append(Committed(run_id=session.run_id, intent=fence))
        if fence > state.fence:
            raise journal_behind(journal)
        if fault := disagreement(state, fence, rows):
            return fault
        journal.cache.bronze_seal = f"{state.fence} {files}"
    if control.ahead.get(session.entity.id, -1) >= state.generation:
        return (
            "The control tables name batches that the Bronze lakehouse lacks, as after a restore from an older backup. "
            "Restore a newer one, or give those batches up."
        )
    return None
