"""Everything that changes the lake is a run. This is the one place that starts and ends them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from grifo.config.entity import Entity
from grifo.config.project import Project
from grifo.core.errors import UsageError
from grifo.core.observer import Observer
from grifo.correct.refresh import begin_refresh, check_refreshable
from grifo.correct.resume import resume_removed
from grifo.govern.history import sync_history
from grifo.lake.lakehouse import ReadOnlyError
from grifo.load import ingest as loading
from grifo.load.dispatch import Backfill
from grifo.run.outcome import Outcome, exit_status
from grifo.run.run import Run
from grifo.warehouse.kinds import hash_key_of

if TYPE_CHECKING:
    from grifo.operate.execute import StepResult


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


def selected_to_load(config: Project, selectors: Sequence[str], backfill: Backfill | None) -> list[Entity]:
    entities = config.select(selectors)
    if backfill and (other := next((entity for entity in entities if not entity.load.cursor), None)):
        raise UsageError(f"--from and --to need a 'cursor', and {other.id} has none. Select only entities with one.")
    # A new version of a parent has no items in Silver until its children have read it.
    return config.with_descendants(entities)


def ingest(config: Project, observer: Observer, selectors: Sequence[str], backfill: Backfill | None) -> RunResult:
    entities = selected_to_load(config, selectors, backfill)
    with started(config, "ingest", observer) as run:
        catch_up(run, is_whole_project=not selectors)
        loading.ingest(run, entities, backfill)
    return alerted(run, ())


def full_refresh(config: Project, observer: Observer, selectors: Sequence[str], reason: str) -> RunResult:
    entities = selected_to_load(config, selectors, None)
    check_refreshable(entities)
    with started(config, "ingest --full-refresh", observer) as run:
        catch_up(run, is_whole_project=False)
        loading.ingest(run, entities, prepare=lambda entity: begin_refresh(run, entity, reason))
    return alerted(run, ())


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


def catch_up(run: Run, *, is_whole_project: bool) -> None:
    """Tells the catalog what became of the YAML since the last run."""
    run.remarks += run.project.environment.warnings
    run.remarks += sync_history(run.project, run.lake, run.id)
    if is_whole_project:
        resume_removed(run)


def alerted(run: Run, steps: Sequence[StepResult]) -> RunResult:
    tasks = {result.step.name: (result.status, result.message) for result in steps if not result.step.entity}
    status = 1 if any(result.status == "failed" for result in steps) else exit_status(run.outcomes)
    unsent: list[str] = []
    if run.project.environment.alerts:
        from grifo.operate.alerts import send_alerts

        unsent += send_alerts(run, tasks)
    return RunResult(run.id, status, run.remarks, run.outcomes, steps, unsent)
