"""The runs that build with dbt too."""

from collections.abc import Sequence

from grifo.api.runs import RunResult, alerted, catch_up, started
from grifo.config.project import Project
from grifo.core.observer import Observer
from grifo.operate.backlog import planned_steps
from grifo.operate.execute import execute
from grifo.operate.tick import due_steps
from grifo.run.run import Run
from grifo.warehouse.kinds import hash_key_of

_BUILT_ONLY = "The environment is read-only, so only dbt ran: no load, and no other task."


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
    return alerted(run, results)


def build_only(config: Project, observer: Observer, selectors: Sequence[str], *, resume: bool) -> RunResult:
    """`grifo run` in a read-only environment."""
    if not (steps := planned_steps(config, selectors, resume=resume)):
        return RunResult(run_id="", exit_status=0, remarks=[], outcomes=[])
    with Run(config, "run", observer, hash_key_of(config)) as run:
        results = execute(run, steps)
    status = int(any(result.status == "failed" for result in results))
    return RunResult(run.id, status, [*run.remarks, _BUILT_ONLY], [], results)
