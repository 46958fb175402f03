"""Starts a real server on a free loopback port, and stops it afterwards."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def own_user(name):
    """Database servers refuse to run as root."""
    return name if os.geteuid() == 0 else None


@contextmanager
def server_folder(user=None):
    """Outside pytest's own folder, which another user may not enter."""
    with tempfile.TemporaryDirectory(prefix="grifo-server-") as folder:
        if user:
            shutil.chown(folder, user)
        yield Path(folder)


@contextmanager
def running(command, is_ready, folder, user=None):
    log = folder / "server.log"
    with log.open("w") as output:
        process = subprocess.Popen(list(map(str, command)), cwd=folder, stdout=output, stderr=output, user=user)
    try:
        deadline = time.monotonic() + 90
        while not is_ready():
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.05)
        yield
    finally:
        process.terminate()
        try:
            process.wait(10)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
