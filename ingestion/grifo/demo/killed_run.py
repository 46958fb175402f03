"""A load in a process of its own, which is killed while it holds its lock."""

import subprocess
import sys
from datetime import datetime
from pathlib import Path

from grifo.core import clock
from grifo.govern.deploy import open_project
from grifo.load.ingest import ingest
from grifo.load.run import Observer, Run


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
    project = open_project(Path.cwd(), environment)
    with clock.simulated(datetime.fromisoformat(moment)), Run(project, "ingest", _Stall()) as run:
        ingest(run, project.select([entity_id]))


if __name__ == "__main__":
    _load(*sys.argv[1:])
