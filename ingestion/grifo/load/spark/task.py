"""What a Spark executor does: one entity's load, under the driver's run id and the driver's lease.

It writes no control table and no checkpoint. The driver derives those from the journal, and from the report.
"""

import io
import os
import tempfile
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

import grifo
from grifo.access.lending import Loan, borrowed
from grifo.config.project import Project
from grifo.core.names import HASH_KEY_VARIABLE, stable_id
from grifo.core.observer import Observer
from grifo.journal.log import Journal
from grifo.lake.control import Row
from grifo.lake.lakehouse import Lakehouse
from grifo.lake.locks import Lease
from grifo.load.dispatch import Backfill
from grifo.load.ingest import ingest_entity
from grifo.run.control_check import ControlCheck
from grifo.run.failure import as_grifo_error
from grifo.run.outcome import Outcome
from grifo.run.run import Run


@dataclass(frozen=True)
class Shipment:
    """What all of a run's tasks share. Spark puts it on disk, so it holds no secret. `code` is a zip."""

    project: Project
    code: bytes
    run_id: str
    started_at: datetime
    control_check: ControlCheck


@dataclass(frozen=True, repr=False)
class Task:
    """`lease` names the entity."""

    lease: Lease
    backfill: Backfill | None
    loan: Loan
    variables: dict[str, str]


@dataclass
class Report(Observer):
    """`position` is that of the last entry which the task knew, if it could read the journal."""

    outcomes: list[Outcome] = field(default_factory=list)
    activity: list[Row] = field(default_factory=list)
    position: int | None = None
    bronze_seal: str = ""

    def attempt(self, row: Row) -> None:
        self.activity.append(row)


def load(shipment: Shipment, task: Task) -> Report:
    report = Report()
    # Directly in the temporary folder, so that a file given from it keeps the name that it has in the project.
    with borrowed(task.loan, task.variables), tempfile.TemporaryDirectory(prefix="grifo-code-") as code:
        entity = next(entity for entity in shipment.project.entities if entity.id == task.lease.key)
        if entity.function:
            zipfile.ZipFile(io.BytesIO(shipment.code)).extractall(code)
        run = _TaskRun(replace(shipment, project=replace(shipment.project, code_root=Path(code))), task.lease, report)
        with closing(run.custody.locks):
            report.outcomes = ingest_entity(run, entity, task.backfill)
    if run.last_journal:
        report.position, report.bronze_seal = run.last_journal.state.position, run.last_journal.bronze_seal
    return report


class _TaskRun(Run):
    def __init__(self, shipment: Shipment, lease: Lease, observer: Observer) -> None:
        super().__init__(
            shipment.project, "", observer, lambda _: os.environ.get(HASH_KEY_VARIABLE, ""), run_id=shipment.run_id
        )
        self.started_at, self.control_check = shipment.started_at, shipment.control_check
        # Spark may run one task twice at once.
        self.scratch_name = f"{self.id}-{uuid.uuid4().hex[:8]}"
        self.custody.locks.borrow(lease)
        self.last_journal: Journal | None = None

    @contextmanager
    def journal(self, entity_id: str, schema: str, table: str) -> Iterator[Journal]:
        self.custody.locks.check(entity_id)
        self.last_journal = Journal(self.lake.bronze, schema, table)
        yield self.last_journal


@dataclass(frozen=True)
class ExecutorView:
    """What one executor could see. `lake_fault` is empty if it read the driver's probe."""

    release: str
    lake_fault: str
    missing_paths: list[str]


def look(project: Project, loan: Loan, probe_key: str, paths: list[str]) -> ExecutorView:
    with borrowed(loan, {}):
        try:
            settings = project.environment
            bronze = Lakehouse(project.root, settings.bronze, settings.credential, read_only=True)
            fault = "" if bronze.read(probe_key) else "What the driver wrote there is absent."
        except Exception as error:
            fault = as_grifo_error(error).message
    return ExecutorView(release(), fault, [path for path in paths if not Path(path).exists()])


def release() -> str:
    """Two builds can have one version number."""
    files = sorted(Path(grifo.__file__).parent.rglob("*.py"))
    return stable_id(*(file.read_text("utf-8") for file in files))
