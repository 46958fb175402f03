"""The runs that carry out a person's decision."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import get_args

from grifo.api.runs import Result, RunResult, started
from grifo.config.project import Project
from grifo.core.errors import UsageError
from grifo.core.observer import Observer
from grifo.correct import decisions
from grifo.correct import replay as replaying
from grifo.govern import findings
from grifo.govern.findings import ListedFinding
from grifo.journal.records import ClosingOutcome
from grifo.load import ingest as loading
from grifo.run.outcome import exit_status
from grifo.run.run import Run


@dataclass(frozen=True)
class ReplayResult(Result):
    entity_id: str
    generation: int
    batches: int
    rows_landed: int
    rows_invalid: int


@dataclass(frozen=True)
class CloseResult(Result):
    findings: list[ListedFinding]


def release(config: Project, observer: Observer, batch_id: str, reason: str) -> RunResult:
    return _decide(config, "quarantine release", observer, lambda run: decisions.release(run, batch_id, reason))


def discard(config: Project, observer: Observer, batch_id: str, reason: str, *, refetch: bool) -> RunResult:
    return _decide(
        config, "quarantine discard", observer, lambda run: decisions.discard(run, batch_id, reason, refetch=refetch)
    )


def retract(config: Project, observer: Observer, batch_id: str, reason: str, *, refetch: bool) -> RunResult:
    return _decide(config, "retract", observer, lambda run: decisions.retract(run, batch_id, reason, refetch=refetch))


def recheck(config: Project, observer: Observer, targets: Sequence[str]) -> RunResult:
    return _decide(config, "quarantine recheck", observer, lambda run: decisions.recheck(run, targets))


def close_findings(
    config: Project, observer: Observer, ids: Sequence[str], *, outcome: ClosingOutcome, reason: str
) -> CloseResult:
    if outcome not in get_args(ClosingOutcome) or not ids:
        raise UsageError(f"Name at least one finding, and one outcome of {', '.join(get_args(ClosingOutcome))}.")
    found = findings.find_findings(config, ids)
    with started(config, "findings close", observer) as run:
        findings.close_findings(run, found, outcome=outcome, reason=reason)
    closed = {evidence.id for evidence in found}
    listed = [one for one in findings.list_findings(config, with_closed=True) if one.finding_id in closed]
    return CloseResult(run_id=run.id, exit_status=0, remarks=run.remarks, findings=listed)


def replay(config: Project, observer: Observer, selector: str, reason: str) -> ReplayResult:
    entity = config.entity(selector)
    with started(config, "replay", observer) as run:
        replayed = replaying.replay(run, entity, reason)
    counts = [landing.counts for landing in replayed.landings.values()]
    return ReplayResult(
        run_id=run.id,
        exit_status=0,
        remarks=run.remarks,
        entity_id=entity.id,
        generation=replayed.generation,
        batches=len(counts),
        rows_landed=sum(count.rows for count in counts),
        rows_invalid=sum(count.invalid for count in counts),
    )


def _decide(config: Project, command: str, observer: Observer, decision: Callable[[Run], None]) -> RunResult:
    """A run for a person's decision, which sends no alert."""
    with started(config, command, observer) as run:
        decision(run)
        published = {outcome.entity_id for outcome in run.outcomes if outcome.status == "published"}
        children = [one for one in config.entities if one.parent_entity and one.parent_entity.id in published]
        if children:
            loading.ingest(run, config.with_descendants(children))
    return RunResult(run.id, exit_status(run.outcomes), run.remarks, run.outcomes)
