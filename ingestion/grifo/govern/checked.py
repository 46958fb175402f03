"""Keeps the configuration that was last checked, since checking the same YAML again is a third of a quiet run."""

from collections.abc import Mapping
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import msgspec

import grifo
from grifo.config.entity import Entity
from grifo.config.environment import Environment
from grifo.config.project import Project, config_version, parse_project
from grifo.config.schedule import Schedule
from grifo.config.tasks import Task
from grifo.core.names import stable_id
from grifo.lake import disk


class _Checked(msgspec.Struct):
    entities: tuple[Entity, ...]
    schedule: Schedule
    tasks: tuple[Task, ...]


def checked_project(root: Path, environment: Environment, files: Mapping[str, bytes], *, keep: bool) -> Project:
    """As `parse_project`. What is kept is used only whole, and only for the same YAML, Grifo and DuckDB."""
    kept = root / environment.work_folder / "checked-config"
    version, checker = config_version(files), stable_id(_checker(), environment.builds_on_fabric)
    with suppress(OSError, msgspec.DecodeError):
        mark, _, content = kept.read_bytes().partition(b"\n")
        if mark == stable_id(version, checker, content).encode():
            found = msgspec.json.decode(content, type=_Checked)
            return Project(root, environment, found.entities, version, found.schedule, found.tasks)
    project = parse_project(root, environment, files)
    if not keep:
        return project
    content = msgspec.json.encode(checked := _Checked(project.entities, project.schedule, project.tasks))
    # A project's folder may be read-only. And a value that JSON would change must never be read back.
    with suppress(OSError, msgspec.DecodeError):
        if msgspec.json.decode(content, type=_Checked) == checked:
            disk.write(kept, stable_id(version, checker, content).encode() + b"\n" + content, durable=False)
    return project


def _checker() -> str:
    """Changes with the code that checks the YAML. DuckDB checks its rules and patterns."""
    package, duckdb = Path(grifo.__file__).parent, find_spec("duckdb")
    assert duckdb
    code = [*package.glob("config/*.py"), *package.glob("core/*.py"), Path(str(duckdb.origin))]
    statuses = ((str(file), file.stat()) for file in sorted(code))
    return stable_id(*((name, status.st_size, status.st_ctime_ns) for name, status in statuses))
