"""Runs dbt in a process of its own: dbt is not thread-safe, and keeps DuckDB open for as long as it lives."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from grifo.config.project import Project
from grifo.core import clock
from grifo.core.wording import counted
from grifo.transform.package import install_package

# The platform's own nodes, and the models that a project keeps in models/gold.
GOLD_SELECTOR = "tag:grifo gold"

Status = Literal["succeeded", "failed", "warned", "skipped"]

_STATUSES: dict[str, Status] = {
    "success": "succeeded",
    "pass": "succeeded",
    "warn": "warned",
    "skipped": "skipped",
    "no-op": "skipped",
}
_FINISHED_NODE = re.compile(r"\d\d:\d\d:\d\d +(\d+ of \d+ (?!START).*)")
_KIND_OF_ERROR = re.compile(r"\b(Binder|Catalog|Compilation|Constraint|Conversion|Database|IO|Parser|Parsing) Error\b")
_SEE_LOG = "The details are in logs/dbt.log."


@dataclass(frozen=True)
class DbtNode:
    """`resource_type` is model, test or seed. `layer` is the schema, and for a test that of what it tests."""

    name: str
    resource_type: str
    layer: str
    status: Status
    started_at: datetime
    ended_at: datetime
    rows_affected: int | None
    message: str | None


@dataclass(frozen=True)
class DbtRun:
    """`message` says why it failed and, like a node's, quotes no row. `output` is dbt's own text, which may."""

    succeeded: bool
    nodes: tuple[DbtNode, ...]
    message: str | None = None
    output: str = ""


def run_dbt(
    project: Project,
    args: Sequence[str],
    notify: Callable[[str], None] = lambda line: None,
    variables: Mapping[str, str] | None = None,
) -> DbtRun:
    """Run `dbt ARGS`, such as `build --select …`. `notify` gets a line for each node that ends."""
    root = project.root.resolve()
    install_package(root)
    results = root / "target" / "run_results.json"
    results.unlink(missing_ok=True)
    started_at = clock.now()
    clock_offset = started_at - datetime.now(UTC)
    lines = []
    with subprocess.Popen(
        [sys.executable, "-c", "from dbt.cli.main import cli; cli(prog_name='dbt')", *args],
        cwd=root,
        env=_variables(project, started_at) | dict(variables or {}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as process:
        for line in process.stdout or ():
            lines.append(line)
            if finished := _FINISHED_NODE.match(line):
                notify(finished[1])
    nodes: tuple[DbtNode, ...] = ()
    if results.exists():
        graph = json.loads(results.with_name("manifest.json").read_bytes())
        known = graph["nodes"] | graph["unit_tests"]
        nodes = tuple(
            _node(result, known, started_at, clock_offset)
            for result in json.loads(results.read_bytes())["results"]
            # A hook is worth a row only when it fails.
            if not result["unique_id"].startswith("operation.") or result["status"] == "error"
        )
    output = "".join(lines)
    return DbtRun(process.returncode == 0, nodes, _failure(nodes, output) if process.returncode else None, output)


def _variables(project: Project, now: datetime) -> dict[str, str]:
    root = project.root.resolve()
    variables = {
        **os.environ,
        "GRIFO_ENV": project.environment.name,
        "GRIFO_NOW": now.isoformat(),
        "DBT_PROJECT_DIR": str(root),
        "DBT_TARGET_PATH": "target",
        "DBT_WRITE_JSON": "true",
        "DBT_LOG_FORMAT": "text",
        "DBT_USE_COLORS": "false",
        "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
        "PYTHONIOENCODING": "utf-8",
    }
    if project.environment.target:
        variables["DBT_TARGET"] = project.environment.target
    return variables


def _node(result: dict[str, Any], known: dict[str, Any], started_at: datetime, clock_offset: timedelta) -> DbtNode:
    node = known[result["unique_id"]]
    is_test = node["resource_type"] in ("test", "unit_test", "operation")
    status = _STATUSES.get(result["status"], "failed")
    steps = (step[edge] for step in result["timing"] for edge in ("started_at", "completed_at"))
    times = [datetime.fromisoformat(moment) + clock_offset for moment in steps if moment] or [started_at]
    rows = result["adapter_response"].get("rows_affected")
    return DbtNode(
        name=node["name"],
        resource_type="test" if is_test else "seed" if node["resource_type"] == "seed" else "model",
        layer=_tested_layer(node, known) if is_test else node["schema"],
        status=status,
        started_at=min(times),
        ended_at=max(times),
        rows_affected=rows if not is_test and rows is not None and rows >= 0 else None,
        message=_node_message(result, status),
    )


def _tested_layer(test: dict[str, Any], known: dict[str, Any]) -> str:
    parents = [test.get("attached_node"), *test["depends_on"]["nodes"]]
    return next((str(known[parent]["schema"]) for parent in parents if parent in known), "gold")


def _node_message(result: dict[str, Any], status: Status) -> str | None:
    if status == "succeeded":
        return None
    if status == "skipped":
        return "Something that it depends on failed."
    if result["status"] in ("fail", "warn"):
        return f"The test found {counted(result['failures'] or 1, 'fault')}. {_SEE_LOG}"
    return _error_message(result["message"] or "")


def _error_message(text: str) -> str:
    """Only the kind of error is taken from dbt's text, since an engine quotes the value that it stumbled on."""
    if "Could not set lock" in text:
        return "Another program has the warehouse open. Close it, and run again."
    kind = _KIND_OF_ERROR.search(text)
    return f"dbt reported {f'this: {kind[0]}' if kind else 'an error'}. {_SEE_LOG}"


def _failure(nodes: Sequence[DbtNode], output: str) -> str:
    failed = [node.name for node in nodes if node.status == "failed"]
    if not failed:
        return _error_message(output)
    return f"{counted(len(failed), 'dbt node')} failed, first {failed[0]}. {_SEE_LOG}"
