"""A load in a process of its own, which is killed while it holds its lock."""

import subprocess
import sys
from datetime import datetime
from pathlib import Path

from grifo.api.project import open_project
from grifo.core import clock
from grifo.core.observer import Observer


def kill_a_load(root: Path, environment: str, entity_id: str) -> None:
    command = [sys.executable, "-m", __name__, environment, entity_id, clock.now().isoformat()]
    with subprocess.Popen(command, cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout
        process.stdout.readline()
        process.kill()


class _Stall(Observer):
    """Lets the load copy its file to raw, then says so and waits."""

    def step(self, text: str) -> None:
        if "auditing" in text:
            print(text, flush=True)
            sys.stdin.read()


def _load(environment: str, entity_id: str, moment: str) -> None:
    with clock.simulated(datetime.fromisoformat(moment)):
        open_project(env=environment, observer=_Stall()).ingest(entity_id)


if __name__ == "__main__":
    _load(*sys.argv[1:])
