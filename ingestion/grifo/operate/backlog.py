"""The steps that runs planned and did not complete, which is what `--resume` continues."""

from collections.abc import Collection, Sequence

import msgspec

from grifo.config.project import Project
from grifo.config.tasks import BUILT_IN_STEPS, GOLD, SILVER
from grifo.core.errors import UsageError
from grifo.lake.lakehouse import Lake, Lakehouse
from grifo.operate.graph import Plan, plan, select_steps

_BACKLOG = "Files/backlog"


class Backlog:
    """One object for each unfinished run, so that runs beside each other lose none of each other's steps."""

    def __init__(self, project: Project) -> None:
        root, environment = project.root, project.environment
        # A read-only environment keeps its unfinished steps in the project's folder, and not in the shared lake.
        own = Lakehouse(root, environment.work_folder)
        self._metadata = own if environment.read_only else Lake.of(root, environment).metadata
        self._keys = self._metadata.keys(_BACKLOG)
        self._tasks = {*BUILT_IN_STEPS, *(task.name for task in project.tasks)}

    def steps(self) -> set[str]:
        return {name for key in self._keys for name in self._read(key)}

    def removed_tasks(self) -> list[str]:
        """Those that the YAML no longer has. An entity's id has a dot, and a task's name cannot."""
        return [name for name in sorted(self.steps() - self._tasks) if "." not in name]

    def add(self, run_id: str, steps: Collection[str]) -> None:
        self._keys.append(f"{_BACKLOG}/{run_id}.json")
        self._metadata.write(self._keys[-1], msgspec.json.encode(sorted(steps)))

    def strike(self, done: Collection[str]) -> None:
        for key in self._keys:
            if left := sorted(self._read(key).difference(done)):
                self._metadata.write(key, msgspec.json.encode(left))
            else:
                self._metadata.delete(key)

    def _read(self, key: str) -> set[str]:
        try:
            return msgspec.json.decode(self._metadata.read(key) or b"[]", type=set[str])
        except msgspec.DecodeError:
            return {SILVER, GOLD}


def planned_steps(project: Project, selectors: Sequence[str], *, resume: bool) -> Plan:
    """Empty when there is nothing to resume."""
    steps = plan(project, select_steps(project, selectors))
    if project.environment.read_only:
        # Only dbt steps run, since a command or a Fabric job could write to the lake.
        steps = plan(project, [name for name, step in steps.items() if step.type == "dbt"], with_neighbours=False)
    if not resume:
        return steps
    if selectors:
        raise UsageError("--resume chooses the steps itself. Leave out the selectors.")
    backlog = Backlog(project)
    unfinished = backlog.steps() & steps.keys()
    # Gold lists a task that failed and was then removed, until a run has logged the removal.
    return plan(project, unfinished, with_neighbours=False) if unfinished or backlog.removed_tasks() else {}
