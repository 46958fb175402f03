"""One run of a command: its id, its threads, and the order in which it ends."""

import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from typing import Self

from grifo.config.entity import Entity
from grifo.config.project import Project
from grifo.core import clock
from grifo.core.errors import GrifoError
from grifo.core.names import stable_id
from grifo.core.observer import Observer
from grifo.journal.erasures import Register
from grifo.journal.log import Journal, journaled_tables
from grifo.lake.control import ControlLog
from grifo.lake.lakehouse import Lake, Lakehouse
from grifo.lake.witness import witnessing
from grifo.run.control_check import ControlCheck, check_control
from grifo.run.custody import Custody
from grifo.run.failure import as_grifo_error
from grifo.run.outcome import Outcome
from grifo.run.run_log import RunLog

# The secret of an entity's `land: hash`, or '' where it needs none. The warehouse keeps it, so a run is handed this.
HashKey = Callable[[Entity], str]


def undeclared_tables(project: Project, bronze: Lakehouse) -> list[tuple[str, str]]:
    """The schema and table of each journal whose entity the YAML does not have."""
    declared = {(entity.bronze_schema, entity.bronze_table) for entity in project.entities}
    return sorted(set(journaled_tables(bronze)) - declared)


class Run:
    def __init__(
        self,
        project: Project,
        command: str,
        observer: Observer,
        hash_key: HashKey,
        *,
        lake: Lake | None = None,
        run_id: str | None = None,
    ) -> None:
        self.id = self.scratch_name = run_id or stable_id(uuid.uuid4())
        self.project = project
        self.observer, self.hash_key = observer, hash_key
        self.started_at = clock.now()
        self.lake = lake or Lake.of(project.root, project.environment)
        self._control = ControlLog(self.lake.metadata)
        self.log = RunLog(self.id, command, project, self._control, self.observer)
        self.custody = Custody(self.id, self.lake.bronze, self._control, self.log)
        self.erasures = Register(self.lake)
        self.control_check = ControlCheck()
        self.remarks: list[str] = []
        # Set on Ctrl+C, which reaches only the main thread.
        self.is_stopping = False

    @property
    def outcomes(self) -> list[Outcome]:
        return self.log.outcomes

    @cached_property
    def undeclared_tables(self) -> list[tuple[str, str]]:
        """Listed once, since every new entity asks."""
        return undeclared_tables(self.project, self.lake.bronze)

    def __enter__(self) -> Self:
        if self.lake.metadata.read_only:
            return self
        try:
            self.lake.bronze.check_write_once()
            self.lake.metadata.check_write_once()
        except BaseException:
            self.custody.locks.close()
            raise
        try:
            self.control_check = check_control(self.project, self.lake, self.id)
        except Exception as error:
            # Loads need only the Bronze lakehouse, so they go on, and the run fails at its end.
            self.control_check = ControlCheck(failure=as_grifo_error(error))
        self.remarks += self.control_check.remarks
        for remark in self.control_check.remarks:
            about = {"task_name": "mend_control_tables", "activity": "task", "layer": "other", "status": "warned"}
            self.log.activity(self.started_at, None, **about, message=remark, runbook_ref="OPS-DAMAGE-01")
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            self.log.interrupt_unfinished()
            self.flush()
        finally:
            self.custody.locks.close()
        if self.control_check.failure and not any(exception):
            raise self._about_control("could not be compared with the journal", self.control_check.failure)

    def journal(self, entity_id: str, schema: str, table: str) -> AbstractContextManager[Journal]:
        """For a session to write to."""
        return self.custody.journal(entity_id, schema, table)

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

    def flush(self) -> None:
        """Writes the control rows of all that has ended. A run on a read-only lake is not logged."""
        if self.lake.metadata.read_only:
            return
        try:
            with self.custody.letting_go(), witnessing(self.lake.bronze) as appended:
                self.log.close_finished()
                appended |= self._control.flush()
        except Exception as error:
            raise self._about_control("were not written; the next run writes them", as_grifo_error(error)) from error

    def _about_control(self, what: str, cause: GrifoError) -> GrifoError:
        message = f"The control tables {what}. {cause.message}"
        return GrifoError(message, code=cause.code, place=self.lake.metadata.location)
