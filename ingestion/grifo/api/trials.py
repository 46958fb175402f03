"""Runs that leave the lake as it is. Nobody is told of them: no log, no alert, no event."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from msgspec import structs

from grifo.api.runs import RunResult, selected_to_load
from grifo.config.environment import ExecutorSettings
from grifo.config.project import Project
from grifo.core.observer import Observer
from grifo.correct.refresh import begin_refresh, check_refreshable
from grifo.lake.overlay import overlaid
from grifo.load import ingest as loading
from grifo.load.dispatch import Backfill
from grifo.run.outcome import exit_status
from grifo.run.run import Run
from grifo.warehouse.kinds import hash_key_of


def dry_run(
    config: Project,
    observer: Observer,
    selectors: Sequence[str],
    backfill: Backfill | None,
    *,
    full_refresh: bool,
) -> RunResult:
    """The very load that `ingest` makes, so a batch is judged after those before it, and a child after its parent."""
    entities = selected_to_load(config, selectors, backfill)
    if full_refresh:
        check_refreshable(entities)
    # The overlay is on this machine.
    config = replace(config, environment=structs.replace(config.environment, executor=ExecutorSettings()))
    with overlaid(config.root, config.environment) as lake:
        run = Run(config, "ingest --dry-run", _StepsOnly(observer), hash_key_of(config), lake=lake)
        with closing(run.custody.locks):
            if full_refresh:
                entities = [entity for entity in entities if begin_refresh(run, entity, "A dry run.")]
            loading.ingest(run, entities, backfill)
    return RunResult(run.id, exit_status(run.outcomes), run.remarks, run.outcomes, is_dry_run=True)


class _StepsOnly(Observer):
    """An attempt is a row of the activity log, and a dry run has none."""

    def __init__(self, observer: Observer) -> None:
        self._observer = observer

    def step(self, text: str) -> None:
        self._observer.step(text)
