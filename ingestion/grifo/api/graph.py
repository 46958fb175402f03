"""The runs that reach the warehouse too."""

from collections.abc import Sequence
from dataclasses import dataclass

from grifo.api.runs import Result, RunResult, alerted, catch_up, started
from grifo.config.project import Project
from grifo.core import clock
from grifo.core.observer import Observer
from grifo.correct import removed
from grifo.correct.removed import find_removed
from grifo.operate import maintain as upkeep
from grifo.operate.backlog import planned_steps
from grifo.operate.execute import execute
from grifo.operate.maintain import Upkeep
from grifo.operate.tick import due_steps
from grifo.run.run import Run
from grifo.warehouse.drop_silver import drop_silver
from grifo.warehouse.kinds import hash_key_of

_BUILT_ONLY = "The environment is read-only, so only dbt ran: no load, and no other task."


@dataclass(frozen=True)
class DropResult(Result):
    entity_id: str
    rows_dropped: int
    silver_tables: list[str]


@dataclass(frozen=True)
class MaintainResult(Result):
    tables: list[Upkeep]


def run_graph(config: Project, observer: Observer, selectors: Sequence[str], *, resume: bool) -> RunResult:
    if not (steps := planned_steps(config, selectors, resume=resume)):
        return RunResult(run_id="", exit_status=0, remarks=[], outcomes=[])
    with started(config, "run", observer) as run:
        catch_up(run, is_whole_project=not selectors)
        results = execute(run, steps)
    return alerted(run, results)


def tick(config: Project, observer: Observer) -> RunResult:
    results = []
    with started(config, "tick", observer) as run, due_steps(run) as steps:
        if steps:
            catch_up(run, is_whole_project=True)
            results = execute(run, steps)
    result = alerted(run, results)
    # Last, so that late entities are reported all the same.
    config.schedule.require_loads()
    return result


def build_only(config: Project, observer: Observer, selectors: Sequence[str], *, resume: bool) -> RunResult:
    """`grifo run` in a read-only environment."""
    if not (steps := planned_steps(config, selectors, resume=resume)):
        return RunResult(run_id="", exit_status=0, remarks=[], outcomes=[])
    with Run(config, "run", observer, hash_key_of(config)) as run:
        results = execute(run, steps)
    status = int(any(result.status == "failed" for result in results))
    return RunResult(run.id, status, [*run.remarks, _BUILT_ONLY], [], results)


def drop(config: Project, observer: Observer, selector: str, reason: str) -> DropResult:
    with started(config, "drop", observer) as run:
        entity = find_removed(config, run.lake.bronze, selector)
        # Silver is dropped before the journal, since only the journal knows the entity's earlier names.
        tables = drop_silver(run, entity)
        rows = removed.drop(run, entity, reason)
        run.log.pipeline(entity.source.name, "succeeded", run.started_at, clock.now(), 0)
    return DropResult(run.id, 0, run.remarks, entity.id, rows, tables)


def maintain(config: Project, observer: Observer, selectors: Sequence[str], *, verify: bool) -> MaintainResult:
    with started(config, "maintain", observer) as run:
        tables = list(upkeep.maintain(run, config.select(selectors), with_metadata=not selectors, verify=verify))
        status = "failed" if any(table.status == "failed" for table in tables) else "succeeded"
        run.log.activity(run.started_at, task_name="maintain", activity="task", layer="other", status=status)
    return MaintainResult(run.id, int(status == "failed"), run.remarks, tables)
