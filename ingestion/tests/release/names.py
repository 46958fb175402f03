"""Prints the public names of whichever Grifo is on the path, one to a line. It runs under each release too."""

import inspect
import re
from pathlib import Path

import click
import yaml

import grifo
from grifo.cli import main
from grifo.config import document, entity_file, environment, schedule, tasks
from grifo.lake.tables import LINEAGE_COLUMNS, METADATA_TABLES

ROOT = Path(grifo.__file__).parents[2]
# The first release reads its schemas from files. Later ones derive them from these types.
if hasattr(entity_file, "EntityFile"):
    FILES = entity_file.EntityFile, environment.ProjectFile, schedule.Schedule, tasks.TaskFile
    BLOCKS, ROOTS = document.schemas(*FILES), [document.block_name(file) for file in FILES]
else:
    BLOCKS, ROOTS = document.schemas(), ["entity_file", "project", "scheduler", "task_file"]


def commands(command, words):
    yield words
    for parameter in command.params:
        for flag in parameter.opts if isinstance(parameter, click.Option) else ():
            yield f"{words} {flag}"
            yield from (f"{words} {flag} {choice}" for choice in getattr(parameter.type, "choices", ()))
    context = click.Context(command)
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from commands(command.get_command(context, name), f"{words} {name}")


def yaml_keys(rule, path):
    yield path
    if rule.tag == "choice":
        yield from (f"{path}: {choice}" for choice in rule.args)
    if rule.tag == "include":
        yield from block_keys(rule.include_name, path)
    for inner in getattr(rule, "validators", ()):
        yield from yaml_keys(inner, path)


def block_keys(block, path):
    for key, rule in BLOCKS[block].dict.items():
        yield from yaml_keys(rule, f"{path}.{key}")


def names():
    yield from commands(main, "grifo")
    for file, block in zip(("entity_file", "project", "scheduler", "task_file"), ROOTS, strict=True):
        yield from block_keys(block, file)
    yield from (f"python {name}" for name in getattr(grifo, "__all__", ()))
    for name, method in inspect.getmembers(getattr(grifo, "Project", None), inspect.isfunction):
        if not name.startswith("_"):
            yield from (f"python Project.{name}({argument})" for argument in inspect.signature(method).parameters)
    for table, columns in {"Bronze": LINEAGE_COLUMNS, **METADATA_TABLES}.items():
        yield from (f"{table}.{column} {kind}" for column, kind in columns.items())
    for folder in ("gold", "governance"):
        yield from (f"{folder}.{model.stem}" for model in ROOT.glob(f"models/{folder}/*.sql"))
        for file in ROOT.glob(f"models/{folder}/*.yml"):
            for model in yaml.safe_load(file.read_text())["models"]:
                yield from (f"{folder}.{model['name']}.{column['name']}" for column in model.get("columns", ()))
    for file in (*ROOT.glob("macros/**/*.sql"), *ROOT.glob("tests/generic/*.sql")):
        yield from (f"grifo.{name}" for name in re.findall(r"{%-? (?:macro|test) (\w+)", file.read_text()))


if __name__ == "__main__":
    print("\n".join(names()))
