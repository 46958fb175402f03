import os
import signal
import time

import psutil
import pytest

from support.workspace import Workspace

os.environ.update(DO_NOT_TRACK="1", DBT_SEND_ANONYMOUS_USAGE_STATS="false")
os.environ.pop("GRIFO_ENV", None)


@pytest.fixture
def project(tmp_path):
    return Workspace(tmp_path / "project")


@pytest.fixture
def pause():
    """Starts a command, and returns once it has stopped itself after a step."""
    from faults.victim import Victim

    started = []

    def start(project, *command, at):
        started.append(victim := Victim(project, *command, at=at, by=signal.SIGSTOP))
        while psutil.Process(victim.process.pid).status() != psutil.STATUS_STOPPED:
            assert victim.process.is_alive(), f"'{at}' was never reached: {victim.steps}"
            time.sleep(0.01)
        return victim

    yield start
    for victim in started:
        victim.process.kill()


def pytest_make_parametrize_id(val, argname):
    """Packed bytes hold the time at which they were made, and each worker must give a test the same name."""
    return argname if isinstance(val, bytes) else None
