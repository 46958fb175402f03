"""entities/_tasks.yml: work beyond the loads."""

import re
import shlex
from collections.abc import Sequence
from datetime import timedelta
from graphlib import CycleError, TopologicalSorter
from typing import Literal

from msgspec import Struct

from grifo.config.document import Document, build
from grifo.config.entity import Entity
from grifo.config.schema import TextOrEmpty
from grifo.config.source_rules import Faults
from grifo.core.errors import did_you_mean

# Steps that every graph has, and that a task may depend on. The first also builds the project's own models.
SILVER, GOLD = "silver", "gold"
BUILT_IN_STEPS = (SILVER, GOLD)

_NEEDED_KEY = {"dbt": "select", "command": "command", "fabric_pipeline": "item_id", "fabric_notebook": "item_id"}


class Task(Struct, frozen=True):
    name: str
    type: Literal["dbt", "command", "fabric_pipeline", "fabric_notebook"]
    layer: Literal["bronze", "silver", "marts", "gold", "other"] = "other"
    depends_on: tuple[str, ...] = ()
    select: str | None = None
    command: str | None = None
    item_id: str | None = None
    parameters: dict[str, TextOrEmpty] = {}
    timeout: timedelta = timedelta(hours=12)
    on_error: Literal["fail", "warn"] = "fail"


class TaskFile(Struct):
    tasks: tuple[Task, ...] = ()


def read_tasks(document: Document, entities: Sequence[Entity]) -> tuple[Task, ...]:
    declared = document.data.get("tasks", [])
    names = [(task or {}).get("name", "") for task in declared]
    tasks = {index: task for index, block in enumerate(declared) if (task := build(Task, block))}
    for index, task in tasks.items():
        if task.name in (*names[:index], *BUILT_IN_STEPS):
            document.report(("tasks", index, "name"), f"The name '{task.name}' is taken. Choose another.")
        for path, message in _task_faults(task, [*names, *BUILT_IN_STEPS], entities):
            document.report(("tasks", index, *path), message)
    try:
        TopologicalSorter({task.name: task.depends_on for task in tasks.values()}).prepare()
    except CycleError as error:
        cycle = error.args[1]
        message = f"These tasks depend on each other in a cycle: {' -> '.join(cycle)}. Remove one dependency."
        document.report(("tasks", names.index(cycle[0]), "depends_on"), message)
    return tuple(tasks.values())


def _task_faults(task: Task, steps: list[str], entities: Sequence[Entity]) -> Faults:
    if not re.fullmatch("[A-Za-z][A-Za-z0-9_-]{0,99}", task.name):
        yield ("name",), "A task's name starts with a letter, and has only letters, digits, _ and -."
    for key in sorted(set(_NEEDED_KEY.values())):
        if key == _NEEDED_KEY[task.type] and not getattr(task, key):
            yield (key,), f"'type: {task.type}' needs '{key}'."
        elif key != _NEEDED_KEY[task.type] and getattr(task, key):
            yield (key,), f"'{key}' means nothing with 'type: {task.type}'. Remove it."
    if task.parameters and not task.type.startswith("fabric"):
        yield ("parameters",), f"'parameters' means nothing with 'type: {task.type}'. Remove it."
    try:
        shlex.split(task.command or "")
    except ValueError:
        yield ("command",), "'command' has a quote that is never closed."
    for index, name in enumerate(task.depends_on):
        if name not in steps and not any(entity.matches(name) for entity in entities):
            hint = did_you_mean(name, [*steps, *(entity.id for entity in entities)])
            yield ("depends_on", index), f"'{name}' is an unknown task or entity.{hint}"
