"""Runs a task's command. No shell reads it, and what it prints goes to a file, since that can hold anything."""

import os
import shlex
import subprocess
from contextlib import suppress

import psutil

from grifo.config.tasks import Task
from grifo.core.errors import GrifoError
from grifo.core.wording import span
from grifo.run.run import Run

# EX_TEMPFAIL of sysexits.h: how a command says that its failure can pass.
TRY_AGAIN = 75


def task_log(run: Run, name: str) -> str:
    """The path, from the project's root, of the file that keeps what a task may not say in the control tables."""
    (run.project.root / "logs/tasks").mkdir(parents=True, exist_ok=True)
    return f"logs/tasks/{name}.log"


def run_command(run: Run, task: Task) -> None:
    project, log = run.project, task_log(run, task.name)
    variables = os.environ | {"GRIFO_RUN_ID": run.id, "GRIFO_ENV": project.environment.name}
    with (project.root / log).open("wb") as output:
        try:
            process = subprocess.Popen(
                shlex.split(task.command or ""),
                cwd=project.root,
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
            )
        except OSError as error:
            message = f"The command could not start ({error.strerror}). Correct 'command' in entities/_tasks.yml."
            raise GrifoError(message, code="command_not_started") from None
    try:
        status = process.wait(task.timeout.total_seconds())
    except subprocess.TimeoutExpired:
        parent = psutil.Process(process.pid)
        for member in [*parent.children(recursive=True), parent]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        process.wait()
        message = f"The command was stopped after {span(task.timeout)}. Read {log}, or raise its 'timeout'."
        raise GrifoError(message, code="timeout") from None
    if status:
        message = f"The command ended with status {status}. Its output is in {log}."
        raise GrifoError(message, code="command_failed", transient=status == TRY_AGAIN)
