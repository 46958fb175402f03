"""What the company's teams do about their data, through Grifo's Python API."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from grifo.api.project import open_project
from grifo.core.errors import GrifoError
from grifo.core.sql import literal
from grifo.correct.held import HeldBatch
from grifo.demo.repository import commit
from grifo.journal.records import ClosingOutcome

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
        self._project = open_project(root, ENVIRONMENT)
        self._name = name

    def edit(self, file: str, old: str, new: str) -> None:
        path = self._project.root / "entities" / file
        path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")

    def commit(self, message: str) -> None:
        self._project.generate()
        commit(self._project.root, self._name, message)

    def ship(self, message: str) -> None:
        self.commit(message)
        with acting_as(self._name):
            self._project.deploy()

    def release(self, entity_id: str, reason: str) -> None:
        with acting_as(self._name):
            self._project.release(self._smallest_held(entity_id).batch_id, reason=reason)

    def discard(self, entity_id: str, reason: str) -> None:
        with acting_as(self._name):
            self._project.discard(self._smallest_held(entity_id).batch_id, reason=reason)

    def retract(self, entity_id: str, check: str, reason: str) -> None:
        """Takes back each batch in which that check found something."""
        is_wanted = f"entity_id = {literal(entity_id)} and check_name = {literal(check)}"
        found = self._project.sql(f"select distinct batch_id from control.findings where {is_wanted}")
        with acting_as(self._name):
            for batch_id in found["batch_id"].to_pylist():
                self._project.retract(str(batch_id), reason=reason)

    def close(self, entity_id: str, outcome: ClosingOutcome, reason: str) -> None:
        if still_open := [one.finding_id for one in self._project.findings() if one.entity_id == entity_id]:
            with acting_as(self._name):
                self._project.close_findings(*still_open, outcome=outcome, reason=reason)

    def accept_proposal(self, entity_id: str) -> None:
        """`grifo propose --apply`, a commit, `grifo deploy` and `grifo quarantine recheck`."""
        self.ship(self._project.propose(self._smallest_held(entity_id).finding_id, apply=True).commit_message)
        with acting_as(self._name):
            self._project.recheck(entity_id)

    def _smallest_held(self, entity_id: str) -> HeldBatch:
        if not (held := self._project.held(entity_id)):
            raise GrifoError(f"The demo expected a held batch of {entity_id}. `grifo status` there says what happened.")
        return min(held, key=lambda batch: batch.row_count)
