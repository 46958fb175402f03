"""What the company's teams do about their data, through the functions behind Grifo's commands."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from grifo.config.project import Project
from grifo.core.errors import GrifoError
from grifo.demo.repository import commit
from grifo.govern.deploy import committed_config, deploy, open_project
from grifo.govern.evidence import find_evidence
from grifo.govern.propose import propose
from grifo.journal.log import Journal
from grifo.journal.state import Batch
from grifo.lake.lakehouse import Lake
from grifo.ledger.findings import shown_findings
from grifo.load import quarantine
from grifo.load.run import Run
from grifo.transform.silver import write_silver

ENVIRONMENT = "dev"


@contextmanager
def acting_as(actor: str) -> Iterator[None]:
    before = os.environ.get("GRIFO_ACTOR")
    os.environ["GRIFO_ACTOR"] = actor
    try:
        yield
    finally:
        del os.environ["GRIFO_ACTOR"]
        os.environ.update({"GRIFO_ACTOR": before} if before else {})


class Team:
    def __init__(self, root: Path, name: str) -> None:
        self._root = root
        self._name = name

    def edit(self, file: str, old: str, new: str) -> None:
        path = self._root / "entities" / file
        path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")

    def commit(self, message: str) -> None:
        write_silver(self._project())
        commit(self._root, self._name, message)

    def ship(self, message: str) -> None:
        self.commit(message)
        environment = self._project().environment
        with acting_as(self._name):
            deploy(Lake.of(self._root, environment).metadata, environment, *committed_config(self._root, None))

    def release(self, entity_id: str, reason: str) -> None:
        _, batch = self._smallest_held(entity_id)
        with acting_as(self._name), Run(self._project(), "quarantine release") as run:
            quarantine.release(run, batch.id, reason)

    def accept_proposal(self, entity_id: str) -> None:
        """`grifo propose --apply`, a commit, `grifo deploy` and `grifo quarantine recheck`."""
        project = self._project()
        journal, batch = self._smallest_held(entity_id)
        cause = next(iter(shown_findings(journal.state, journal.verdict(batch))))
        proposal = propose(project, find_evidence(project, cause))
        (self._root / proposal.file).write_bytes(proposal.after.encode())
        self.ship(proposal.commit_message)
        with acting_as(self._name), Run(self._project(), "quarantine recheck") as run:
            quarantine.recheck(run, run.project.select([entity_id])[0])

    def _smallest_held(self, entity_id: str) -> tuple[Journal, Batch]:
        project = self._project()
        (entity,) = project.select([entity_id])
        journal = quarantine.journal_of(Lake.of(self._root, project.environment).bronze, entity)
        if not (held := journal.state.with_status("held")):
            raise GrifoError(f"The demo expected a held batch of {entity_id}. `grifo status` there says what happened.")
        return journal, min(held, key=lambda batch: batch.landing.counts.rows)

    def _project(self) -> Project:
        return open_project(self._root, ENVIRONMENT)
