"""Where dbt builds Grifo's tables.

In an adopted project the profile and the project's own macros decide, so only dbt can say. Its answer is kept in
target/ for as long as all that it depends on stays the same.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from grifo.config.environment import PROJECT_FILE, Environment
from grifo.core.errors import UsageError
from grifo.core.names import stable_id
from grifo.transform.dbt_project import DBT_PROJECT_FILE, DbtProject, is_adopted, read_dbt_project
from grifo.transform.package import install_package
from grifo.transform.runner import process_variables

_ENV_VAR = re.compile(rb"""env_var\s*\(\s*['"]+(\w+)""")
_DBT_LOG_PREFIX = re.compile(r"(?m)^\d\d:\d\d:\d\d +")


class ParseError(UsageError):
    """dbt's own text is for the terminal, and stays out of the control tables."""

    def __init__(self, output: str) -> None:
        message = "`dbt parse` fails. Fix what it reports, and run this again."
        super().__init__(message, code="dbt_failed", detail=output)

    def __str__(self) -> str:
        return f"{self.detail}\n\n{self.message}"


class Placement(msgspec.Struct, frozen=True):
    """The target's `database` and DuckDB `path`, and the star's schema."""

    database: str
    path: str | None
    gold: str = "gold"

    def schema(self, layer: str) -> str:
        """Of gold, governance or state, as macros/placement.sql names them."""
        if self.gold == "gold":
            return "grifo_state" if layer == "state" else layer
        return re.sub("(?i)grifo_gold", f"grifo_{layer}", self.gold)


def placement_of(root: Path, environment: Environment) -> Placement:
    if not is_adopted(root):
        return Placement(database="warehouse", path=environment.warehouse)
    if not environment.target:
        message = f"The environment '{environment.name}' names no dbt target. Give it a 'target'."
        raise UsageError(message, place=PROJECT_FILE)
    kept = root / "target" / "grifo" / f"{_inputs_hash(read_dbt_project(root), environment.target)}.json"
    try:
        return msgspec.json.decode(kept.read_bytes(), type=Placement)
    except (FileNotFoundError, msgspec.DecodeError):
        install_package(root)
    node = parse_manifest(root, process_variables(root, environment))["nodes"]["model.grifo.dim_build"]
    target = node["config"]["meta"]
    placement = Placement(database=target["database"], path=target["path"], gold=node["schema"])
    kept.parent.mkdir(parents=True, exist_ok=True)
    kept.write_bytes(msgspec.json.encode(placement))
    return placement


def parse_manifest(root: Path, variables: Mapping[str, str]) -> dict[str, Any]:
    """Opens no warehouse, and leaves the project's own target/ and logs/ as they are."""
    with tempfile.TemporaryDirectory(prefix="grifo-") as folder:
        command = [sys.executable, "-c", "from grifo.transform.dbt_python import cli; cli()", "parse", "--quiet"]
        options = ["--target-path", folder, "--log-path", folder]
        done = subprocess.run([*command, *options], cwd=root, env=variables, capture_output=True, encoding="utf-8")
        if done.returncode:
            raise ParseError(_DBT_LOG_PREFIX.sub("", done.stdout + done.stderr).strip())
        manifest: dict[str, Any] = json.loads(Path(folder, "manifest.json").read_bytes())
    return manifest


def _inputs_hash(project: DbtProject, target: str) -> str:
    macros = sorted(file for folder in project.macro_folders for file in folder.rglob("*.sql"))
    files = [project.root / DBT_PROJECT_FILE, project.profiles_file, *macros]
    contents = [file.read_bytes() for file in files if file.is_file()]
    names = sorted({name.decode() for content in contents for name in _ENV_VAR.findall(content)})
    return stable_id(project.profile_name, target, *contents, *(os.environ.get(name) for name in names))
