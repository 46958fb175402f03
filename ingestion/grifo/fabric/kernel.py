"""Runs in a Fabric notebook's kernel, straight from the bundle, so it imports only the standard library.

The kernel has its own DuckDB, Arrow and delta-rs, some already imported. So Grifo gets a virtual environment and a
process, and asks the kernel for each token. On Spark it must be the driver, so there it runs in the kernel.
"""

import fcntl
import hashlib
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import chdir, contextmanager, suppress
from functools import partial
from multiprocessing.connection import Client, Listener
from pathlib import Path
from typing import Any

_RESULTS = {0: "done", 3: "held"}
# Fabric turns a schedule off after about ten failed jobs in a row, which would end all loads and alerts.
_FAILED_JOBS_IN_A_ROW = 4
_ONLY_THESE_FILES = ("--isolated", "--no-index", "--no-deps", "--no-compile", "--disable-pip-version-check", "--quiet")


def main(notebookutils: Any, archive: str, parameters: Mapping[str, Any]) -> str:
    """Returns the notebook's exit value, or raises so that its job shows as failed."""
    return _sparing_schedule(notebookutils, parameters, partial(_in_own_process, notebookutils, archive, parameters))


def main_on_spark(notebookutils: Any, archive: str, parameters: Mapping[str, Any], grifo: Callable[..., None]) -> str:
    """`grifo` is the session's own command, which the executors have too. Only the project comes from the bundle."""
    return _sparing_schedule(notebookutils, parameters, partial(_in_kernel, notebookutils, archive, parameters, grifo))


def _sparing_schedule(notebookutils: Any, parameters: Mapping[str, Any], run: Callable[[], str]) -> str:
    """After a few ticks that failed their jobs, one ends with the exit value `failed` instead."""
    if shlex.split(parameters["command"])[:1] != ["tick"]:
        return run()
    files, counter = notebookutils.fs, _beside_bundle(parameters, "failed-ticks")
    before = int(files.head(counter)) if files.exists(counter) else 0
    try:
        result = run()
    except Exception as error:
        if before < _FAILED_JOBS_IN_A_ROW:
            files.put(counter, str(before + 1), True)
            raise
        print(error)
        result = "failed"
    if before:
        files.put(counter, "0", True)
    return result


def _beside_bundle(parameters: Mapping[str, Any], name: str) -> str:
    return f"{parameters['bundle'].removesuffix('.zip')}-{name}"


def _in_own_process(notebookutils: Any, archive: str, parameters: Mapping[str, Any]) -> str:
    home = _unpack(notebookutils, Path(archive), parameters)
    arguments = shlex.split(parameters["command"])
    if arguments == ["fan-out"]:
        graph = json.loads(_checked(notebookutils, home, ["fabric", "--graph"], parameters)[1])
        for activity in graph["activities"]:
            activity["args"]["bundle"] = parameters["bundle"]
        return str(notebookutils.notebook.runMultiple(graph)["build"]["exitVal"])
    if parameters.get("reports_failures"):
        rows = _grifo(notebookutils, home, [*arguments, "--format", "json"])[1]
        # With no report, the command itself failed, and all that it selected is still to do.
        failed = {row["entity_id"] for row in json.loads(rows) if row["status"] == "failed"} if rows else arguments[1:]
        return shlex.join(sorted(failed))
    for name in parameters:
        arguments += shlex.split(parameters[name]) if name.startswith("failed_") else []
    return _RESULTS[_checked(notebookutils, home, arguments, parameters)[0]]


def _in_kernel(notebookutils: Any, archive: str, parameters: Mapping[str, Any], grifo: Callable[..., None]) -> str:
    arguments, before = shlex.split(parameters["command"]), dict(os.environ)
    with (
        tempfile.TemporaryDirectory() as folder,
        zipfile.ZipFile(archive) as bundle,
        # For dbt, which is a process of its own.
        _token_socket(notebookutils.credentials.getToken) as socket,
    ):
        _extract(bundle, home := Path(folder))
        os.environ.update(GRIFO_NOTEBOOK_SOCKET=socket, GRIFO_ENV="")
        try:
            with chdir(home / "project"):
                grifo(arguments, prog_name="grifo")
        except SystemExit as ended:
            status = int(ended.code or 0)
        finally:
            del os.environ["GRIFO_NOTEBOOK_SOCKET"], os.environ["GRIFO_ENV"]
            os.environ.update(before)
        _check(notebookutils, home, arguments, parameters, status)
    return _RESULTS[status]


def _checked(notebookutils: Any, home: Path, arguments: list[str], parameters: Mapping[str, Any]) -> tuple[int, str]:
    status, output = _grifo(notebookutils, home, arguments)
    _check(notebookutils, home, arguments, parameters, status)
    return status, output


def _check(notebookutils: Any, home: Path, arguments: list[str], parameters: Mapping[str, Any], status: int) -> None:
    if status in _RESULTS:
        return
    kept = ""
    if (logs := home / "project" / "logs").is_dir():
        # The session's disk ends with it. A log can quote a row, so it goes beside the bundle, in Bronze.
        stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        target = _beside_bundle(parameters, f"logs/{stamp}.zip")
        notebookutils.fs.cp(f"file:{shutil.make_archive(str(home / stamp), 'zip', logs)}", target)
        kept = f" The logs are in {target}."
    raise RuntimeError(f"`grifo {shlex.join(arguments)}` ended with status {status}.{kept}")


def _unpack(notebookutils: Any, archive: Path, parameters: Mapping[str, Any]) -> Path:
    """Once for each bundle and machine, however many notebooks start together."""
    home = Path(tempfile.gettempdir()) / f"grifo-{hashlib.sha256(archive.read_bytes()).hexdigest()[:16]}"
    home.mkdir(mode=0o700, exist_ok=True)
    with (home / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (home / "ready").exists():
            with zipfile.ZipFile(archive) as bundle:
                _extract(bundle, home)
            stored = _beside_bundle(parameters, f"wheels/{(home / 'wheels.txt').read_text()}")
            notebookutils.fs.cp(stored, f"file:{home / 'wheels.zip'}")
            shutil.unpack_archive(home / "wheels.zip", home / "wheels")
            wheels = sorted(map(str, (home / "wheels").glob("*.whl")))
            _install([sys.executable, "-m", "venv", "--clear", "venv"], home)
            _install([str(home / "venv/bin/python"), "-m", "pip", "install", *_ONLY_THESE_FILES, *wheels], home)
            (home / "ready").touch()
    return home


def _extract(bundle: zipfile.ZipFile, home: Path) -> None:
    for member in bundle.infolist():
        Path(bundle.extract(member, home)).chmod(member.external_attr >> 16 & 0o777)


def _install(command: list[str], home: Path) -> None:
    done = subprocess.run(command, cwd=home, env=os.environ | {"PYTHONPATH": ""}, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"Grifo could not be installed. Run `grifo fabric`, publish it, and deploy.\n{done.stderr}")


def _grifo(notebookutils: Any, home: Path, arguments: list[str]) -> tuple[int, str]:
    """A notebook shows only what its kernel prints."""
    with _token_socket(notebookutils.credentials.getToken) as socket, tempfile.TemporaryFile("w+") as output:
        variables = {
            "GRIFO_NOTEBOOK_SOCKET": socket,
            "GRIFO_ENV": "",
            "PYTHONPATH": str(home / "site"),
            "PATH": f"{home / 'venv/bin'}{os.pathsep}{os.environ['PATH']}",
        }
        with subprocess.Popen(
            [home / "venv/bin/python", "-m", "grifo", *arguments],
            cwd=home / "project",
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            for line in process.stderr or ():
                print(line, end="")
        output.seek(0)
        print(report := output.read(), end="")
    return process.returncode, report


@contextmanager
def _token_socket(get_token: Callable[[str], str]) -> Iterator[str]:
    """In a folder that only this user can enter. A refusal closes the connection, which Grifo reports."""

    def serve() -> None:
        while not ended.is_set():
            with listener.accept() as connection, suppress(Exception):
                connection.send_bytes(get_token(connection.recv_bytes().decode()).encode())

    ended = threading.Event()
    with tempfile.TemporaryDirectory() as folder, Listener(f"{folder}/tokens") as listener:
        server = threading.Thread(target=serve, daemon=True)
        server.start()
        try:
            yield str(listener.address)
        finally:
            ended.set()
            Client(listener.address).close()
            server.join()
