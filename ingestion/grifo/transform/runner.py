"""Runs dbt in a process of its own: dbt is not thread-safe, and changes the state of the process that it is in."""

import os
import re
import subprocess
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from grifo.config.environment import Environment
from grifo.config.project import Project
from grifo.core import clock
from grifo.transform.dbt_messages import ANSWER_MARK, Answer, GoldInputs, Request
from grifo.transform.package import install_package
from grifo.transform.results import DbtRun, dbt_run

# The platform's own nodes, and the models that a project keeps in models/gold.
GOLD_SELECTOR = "tag:grifo gold"
# An adopted project may have a gold folder of its own, full of business data.
ADOPTED_GOLD_SELECTOR = "tag:grifo"

_FINISHED_NODE = re.compile(r"\d\d:\d\d:\d\d +(\d+ of \d+ (?!START).*)")


class Dbt:
    """One dbt process for several commands in turn. It starts at once, and touches no file before the first."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self._process = self._start()
        self._was_asked = False

    def run(
        self,
        args: Sequence[str],
        notify: Callable[[str], None] = lambda line: None,
        variables: Mapping[str, str] | None = None,
        *,
        up_to_date: Collection[str] = (),
        gold_inputs: GoldInputs | None = None,
        parses_again: bool = True,
    ) -> DbtRun:
        """Run `dbt ARGS`, such as `build --exclude …`. `notify` gets a line for each node that ends."""
        if self._process.poll() is not None:
            self.close()
            self._process = self._start()
        assert self._process.stdin and self._process.stdout
        install_package(self.project.root.resolve())
        started_at = clock.now()
        clock_offset = started_at - datetime.now(UTC)
        variables = {"GRIFO_NOW": started_at.isoformat(), **(variables or {})}
        request = Request(tuple(args), variables, frozenset(up_to_date), gold_inputs, parses_again)
        self._was_asked = True
        # If the process has died, the loop below reads its last output.
        with suppress(BrokenPipeError):
            print(msgspec.json.encode(request).decode(), file=self._process.stdin, flush=True)
        answer, lines = Answer(succeeded=False), []
        for line in self._process.stdout:
            text, mark, encoded = line.partition(ANSWER_MARK)
            lines.append(text)
            if mark:
                answer = msgspec.json.decode(encoded, type=Answer)
                break
            if finished := _FINISHED_NODE.match(line):
                notify(finished[1])
        return dbt_run(answer, "".join(lines), started_at, clock_offset)

    def close(self) -> None:
        if not self._was_asked:
            self._process.kill()
        with suppress(BrokenPipeError, ValueError):
            self._process.communicate()

    def _start(self) -> "subprocess.Popen[str]":
        return subprocess.Popen(
            [sys.executable, "-m", "grifo.transform.dbt_process"],
            cwd=self.project.root,
            env=process_variables(self.project.root, self.project.environment),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )


def run_dbt(
    project: Project,
    args: Sequence[str],
    notify: Callable[[str], None] = lambda line: None,
    variables: Mapping[str, str] | None = None,
) -> DbtRun:
    """One command, in a process for it alone."""
    with closing(Dbt(project)) as dbt:
        return dbt.run(args, notify, variables)


def process_variables(root: Path, environment: Environment | None = None) -> dict[str, str]:
    """With no environment, the profile's default target applies."""
    variables = {
        **os.environ,
        "DBT_PROJECT_DIR": str(root.resolve()),
        "DBT_TARGET_PATH": "target",
        "DBT_WRITE_JSON": "true",
        "DBT_LOG_FORMAT": "text",
        "DBT_USE_COLORS": "false",
        "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
        "PYTHONIOENCODING": "utf-8",
    }
    if environment:
        variables["GRIFO_ENV"] = environment.name
    if environment and environment.target:
        variables["DBT_TARGET"] = environment.target
    return variables
