"""Plans a run: which steps, and what each waits for."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from graphlib import TopologicalSorter

from grifo.config.entity import Entity
from grifo.config.project import Project
from grifo.config.references import read_first
from grifo.config.tasks import BUILT_IN_STEPS, GOLD, SILVER, Task


@dataclass(frozen=True)
class Step:
    """It is skipped when one of `needs` did not succeed. For those in `after` it only waits."""

    name: str
    type: str
    layer: str
    needs: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    entity: Entity | None = None
    task: Task | None = None


Plan = dict[str, Step]


def select_steps(project: Project, selectors: Sequence[str]) -> set[str]:
    """The steps that the selectors name. No selector names them all."""
    tasks = {*BUILT_IN_STEPS, *(task.name for task in project.tasks)}
    others = [selector for selector in selectors if selector not in tasks]
    entities = project.select(others) if others or not selectors else []
    return {entity.id for entity in entities} | (tasks.intersection(selectors) if selectors else tasks)


def plan(project: Project, chosen: Collection[str], *, with_neighbours: bool = True) -> Plan:
    """In an order in which it could run. Gold is always in it.

    The neighbours are all that comes after a chosen step, and the tasks that those need.
    """
    steps = _all_steps(project)
    names = {name for name in chosen if name in steps}
    if with_neighbours:
        names = _reach(names | {GOLD}, lambda name: [s.name for s in steps.values() if name in (*s.needs, *s.after)])
        names = _reach(names, lambda name: [need for need in steps[name].needs if steps[need].task])
    names.add(GOLD)
    past_gold = _reach({GOLD}, lambda name: [step.name for step in steps.values() if name in step.needs])
    steps[GOLD] = replace(steps[GOLD], after=tuple(name for name in steps if name not in past_gold))
    planned = {
        name: replace(
            step,
            needs=tuple(need for need in step.needs if need in names),
            after=tuple(earlier for earlier in (*step.after, *_referenced(step)) if earlier in names),
        )
        for name, step in steps.items()
        if name in names
    }
    return {name: planned[name] for name in sorter(planned).static_order()}


def sorter(steps: Plan) -> TopologicalSorter[str]:
    return TopologicalSorter({name: (*step.needs, *step.after) for name, step in steps.items()})


def _referenced(step: Step) -> list[str]:
    """These only order the steps that were chosen: loading Accounts is no reason to load all that references it."""
    return [name for name in read_first(step.entity) if name not in step.after] if step.entity else []


def _all_steps(project: Project) -> Plan:
    # A child takes whatever its parent has published, so it too only waits.
    loads = [
        Step(
            entity.id, "load", "bronze", after=(entity.parent_entity.id,) if entity.parent_entity else (), entity=entity
        )
        for entity in project.entities
    ]
    # Silver leaves out only the models below a failed load, so it waits for the loads without needing them.
    built_in = [Step(SILVER, "dbt", "silver", after=tuple(load.name for load in loads)), Step(GOLD, "dbt", "gold")]
    named = {*BUILT_IN_STEPS, *(task.name for task in project.tasks)}

    def meaning(name: str) -> list[str]:
        return [name] if name in named else [entity.id for entity in project.entities if entity.matches(name)]

    tasks = [
        Step(task.name, task.type, task.layer, tuple(n for name in task.depends_on for n in meaning(name)), task=task)
        for task in project.tasks
    ]
    return {step.name: step for step in (*loads, *built_in, *tasks)}


def _reach(names: set[str], neighbours: Callable[[str], Iterable[str]]) -> set[str]:
    reached, frontier = set(names), list(names)
    while frontier:
        new = set(neighbours(frontier.pop())) - reached
        reached |= new
        frontier += new
    return reached
