"""What became of a batch, or of an entity that gave none."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from grifo.core.errors import GrifoError
from grifo.journal.records import Finding
from grifo.journal.state import Batch

Status = Literal[
    "published", "quarantined", "failed", "skipped", "no_change", "discarded", "replayed", "retracted", "erased"
]

_WORST_FIRST: tuple[Status, ...] = (
    "failed",
    "quarantined",
    "published",
    "replayed",
    "retracted",
    "erased",
    "discarded",
    "skipped",
)


@dataclass(frozen=True)
class Outcome:
    """`findings` are by id, the gravest first."""

    entity_id: str
    status: Status
    batch: Batch | None = None
    findings: dict[str, Finding] = field(default_factory=dict)
    error: GrifoError | None = None

    @property
    def rows_landed(self) -> int:
        return self.batch.landing.counts.rows if self.batch and self.status == "published" else 0


def worst_status(outcomes: Iterable[Outcome]) -> Status:
    statuses = {outcome.status for outcome in outcomes}
    return next((status for status in _WORST_FIRST if status in statuses), "no_change")


def exit_status(outcomes: Iterable[Outcome]) -> int:
    return {"failed": 1, "quarantined": 3}.get(worst_status(outcomes), 0)
