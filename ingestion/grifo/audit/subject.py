"""What a batch check is given."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date

from grifo.audit.versions import Change
from grifo.config.entity import Entity
from grifo.core.engine import Connection
from grifo.journal.records import Finding, Observation
from grifo.journal.state import Batch, State
from grifo.stage.staging import Staged

STRICTNESS = {"warn": 0, "quarantine": 1, "fail": 2}


@dataclass(frozen=True)
class Subject:
    """`seen` is the batch's columns and profiles, and `history` those of the published batches before it, oldest first.

    `staged.sample` has some rows, and `staged.file` all of them. `findings` are those of the checks so far.
    `holidays` are the snapshot dates whose batches may hold the data of a holiday.
    `changes` tell how its files differ from their earlier versions. `before` is the last published batch with rows.
    """

    connection: Connection
    entity: Entity
    state: State
    batch: Batch
    staged: Staged
    seen: Observation
    history: Sequence[Observation]
    findings: tuple[Finding, ...] = ()
    holidays: Collection[date] = ()
    changes: Sequence[Change] = ()
    before: Observation | None = None
