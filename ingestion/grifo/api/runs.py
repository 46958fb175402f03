"""Everything that changes the lake is a run. This is the one place that starts and ends them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, get_args

from grifo.config.entity import Entity
from grifo.config.project import Project
from grifo.core import clock
from grifo.core.errors import UsageError
from grifo.core.observer import Observer
from grifo.correct.refresh import begin_refresh, check_refreshable
from grifo.correct.removed import find_removed
from grifo.correct.resume import resume_removed
from grifo.govern.history import sync_history
from grifo.journal.records import ClosingOutcome
from grifo.lake.lakehouse import ReadOnlyError
from grifo.load import ingest as loading
from grifo.load.dispatch import Backfill
from grifo.run.outcome import Outcome, exit_status
from grifo.run.run import Run
from grifo.warehouse.kinds import hash_key_of

# A load with nothing new needs neither the readers nor dbt, so they are imported where they are used.
if TYPE_CHECKING:
    from grifo.govern.findings import ListedFinding
    from grifo.operate.execute import StepResult
    from grifo.operate.maintain import Upkeep


@dataclass(frozen=True)
class Result:
    """`exit_status` is the command's: 0 done, 1 something failed, 3 a batch was held. `remarks` are for a person."""

    run_id: str
    exit_status: int
    remarks: list[str]

    @property
    def ok(self) -> bool:
        return self.exit_status == 0


@dataclass(frozen=True)
class RunResult(Result):
    """`outcomes` has one for each batch, and for each entity that gave none. `steps` are those of the graph."""

    outcomes: list[Outcome]
    steps: Sequence[StepResult] = ()
    unsent_alerts: Sequence[str] = ()
    is_dry_run: bool = False


@dataclass(frozen=True)
class ReplayResult(Result):
    entity_id: str
    generation: int
    batches: int
    rows_landed: int
    rows_invalid: int


@dataclass(frozen=True)
class DropResult(Result):
    entity_id: str
    rows_dropped: int
    silver_tables: list[str]


@dataclass(frozen=True)
class CloseResult(Result):
    findings: list[ListedFinding]


@dataclass(frozen=True)
class MaintainResult(Result):
    tables: list[Upkeep]


def selected_to_load(config: Project, selectors: Sequence[str], backfill: Backfill | None) -> list[Entity]:
    entities = config.select(selectors)
    if backfill and (other := next((entity for entity in entities if entity.load.mode != "delta"), None)):
        raise UsageError(f"--from and --to need 'mode: delta', and {other.id} has none. Select only delta entities.")
    # A new version of a parent has no items in Silver until its children have read it.
    return config.with_descendants(entities)


def ingest(config: Project, observer: Observer, selectors: Sequence[str], backfill: Backfill | None) -> RunResult:
    entities = selected_to_load(config, selectors, backfill)
    with started(config, "ingest", observer) as run:
        _catch_up(run, is_whole_project=not selectors)
        loading.ingest(run, entities, backfill)
    return _alerted(run, ())


def full_refresh(config: Project, observer: Observer, selectors: Sequence[str], reason: str) -> RunResult:
    entities = selected_to_load(config, selectors, None)
    check_refreshable(entities)
    with started(config, "ingest --full-refresh", observer) as run:
        _catch_up(run, is_whole_project=False)
        loading.ingest(run, entities, prepare=lambda entity: begin_refresh(run, entity, reason))
    return _alerted(run, ())


def run_graph(config: Project, observer: Observer, selectors: Sequence[str], *, resume: bool) -> RunResult:
    from grifo.operate.backlog import planned_steps
    from grifo.operate.execute import execute

    if not (steps := planned_steps(config, selectors, resume=resume)):
        return RunResult(run_id="", exit_status=0, remarks=[], outcomes=[])
    with started(config, "run", observer) as run:
        _catch_up(run, is_whole_project=not selectors)
        results = execute(run, steps)
    return _alerted(run, results)


def tick(config: Project, observer: Observer) -> RunResult:
    from grifo.operate.execute import execute
    from grifo.operate.tick import due_steps

    results = []
    with started(config, "tick", observer) as run, due_steps(run) as steps:
        if steps:
            _catch_up(run, is_whole_project=True)
            results = execute(run, steps)
    return _alerted(run, results)


def release(config: Project, observer: Observer, batch_id: str, reason: str) -> RunResult:
    from grifo.correct import decisions

    return decide(config, "quarantine release", observer, lambda run: decisions.release(run, batch_id, reason))


def discard(config: Project, observer: Observer, batch_id: str, reason: str, *, refetch: bool) -> RunResult:
    from grifo.correct.decisions import discard

    return decide(config, "quarantine discard", observer, lambda run: discard(run, batch_id, reason, refetch=refetch))


def retract(config: Project, observer: Observer, batch_id: str, reason: str, *, refetch: bool) -> RunResult:
    from grifo.correct.decisions import retract

    return decide(config, "retract", observer, lambda run: retract(run, batch_id, reason, refetch=refetch))


def recheck(config: Project, observer: Observer, targets: Sequence[str]) -> RunResult:
    from grifo.correct import decisions

    return decide(config, "quarantine recheck", observer, lambda run: decisions.recheck(run, targets))


def close_findings(
    config: Project, observer: Observer, ids: Sequence[str], *, outcome: ClosingOutcome, reason: str
) -> CloseResult:
    from grifo.govern import findings

    if outcome not in get_args(ClosingOutcome) or not ids:
        raise UsageError(f"Name at least one finding, and one outcome of {', '.join(get_args(ClosingOutcome))}.")
    found = findings.find_findings(config, ids)
    with started(config, "findings close", observer) as run:
        findings.close_findings(run, found, outcome=outcome, reason=reason)
    closed = {evidence.id for evidence in found}
    listed = [one for one in findings.list_findings(config, with_closed=True) if one.finding_id in closed]
    return CloseResult(run_id=run.id, exit_status=0, remarks=run.remarks, findings=listed)


def replay(config: Project, observer: Observer, selector: str, reason: str) -> ReplayResult:
    from grifo.correct.replay import replay

    entity = config.entity(selector)
    with started(config, "replay", observer) as run:
        replayed = replay(run, entity, reason)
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


def drop(config: Project, observer: Observer, selector: str, reason: str) -> DropResult:
    from grifo.correct.removed import drop
    from grifo.warehouse.drop_silver import drop_silver

    with started(config, "drop", observer) as run:
        entity = find_removed(config, run.lake.bronze, selector)
        # Silver is dropped before the journal, since only the journal knows the entity's earlier names.
        tables = drop_silver(run, entity)
        rows = drop(run, entity, reason)
        run.log.pipeline(entity.source.name, "succeeded", run.started_at, clock.now(), 0)
    return DropResult(run.id, 0, run.remarks, entity.id, rows, tables)


def maintain(config: Project, observer: Observer, selectors: Sequence[str], *, verify: bool) -> MaintainResult:
    from grifo.operate.maintain import maintain

    with started(config, "maintain", observer) as run:
        tables = list(maintain(run, config.select(selectors), with_metadata=not selectors, verify=verify))
        status = "failed" if any(table.status == "failed" for table in tables) else "succeeded"
        run.log.activity(run.started_at, task_name="maintain", activity="task", layer="other", status=status)
    return MaintainResult(run.id, int(status == "failed"), run.remarks, tables)


def decide(config: Project, command: str, observer: Observer, decision: Callable[[Run], None]) -> RunResult:
    """A run for a person's decision, which sends no alert."""
    with started(config, command, observer) as run:
        decision(run)
        published = {outcome.entity_id for outcome in run.outcomes if outcome.status == "published"}
        children = [one for one in config.entities if one.parent_entity and one.parent_entity.id in published]
        if children:
            loading.ingest(run, config.with_descendants(children))
    return RunResult(run.id, exit_status(run.outcomes), run.remarks, run.outcomes)


@contextmanager
def started(config: Project, command: str, observer: Observer) -> Iterator[Run]:
    """With an environment that has a KQL database, each attempt goes there too. Lineage is sent at the end."""
    environment, unstreamed = config.environment, list[str]()
    if environment.read_only:
        raise ReadOnlyError
    with ExitStack() as stack:
        if environment.fabric and environment.fabric.kql_database:
            from grifo.fabric.eventhouse import streaming

            observer = stack.enter_context(streaming(environment, observer, unstreamed.append))
        yield (run := stack.enter_context(Run(config, command, observer, hash_key_of(config))))
    run.remarks += unstreamed
    if environment.lineage and run.outcomes:
        from grifo.standards.lineage import send_lineage

        run.remarks += send_lineage(run, environment.lineage)


def _catch_up(run: Run, *, is_whole_project: bool) -> None:
    """Tells the catalog what became of the YAML since the last run."""
    run.remarks += run.project.environment.warnings
    run.remarks += sync_history(run.project, run.lake, run.id)
    if is_whole_project:
        resume_removed(run)


def _alerted(run: Run, steps: Sequence[StepResult]) -> RunResult:
    tasks = {result.step.name: (result.status, result.message) for result in steps if not result.step.entity}
    status = 1 if any(result.status == "failed" for result in steps) else exit_status(run.outcomes)
    unsent: list[str] = []
    if run.project.environment.alerts:
        from grifo.operate.alerts import send_alerts

        unsent += send_alerts(run, tasks)
    return RunResult(run.id, status, run.remarks, run.outcomes, steps, unsent)
