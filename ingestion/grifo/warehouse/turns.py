"""Runs take turns at dbt.

A DuckDB file takes one process at a time, and two builds would share target/, or a Warehouse's temporary tables.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import duckdb
from filelock import BaseFileLock, FileLock, Timeout

from grifo.core.engine import OFFLINE
from grifo.core.errors import GrifoError
from grifo.lake.lakehouse import Lakehouse
from grifo.lake.locks import LockedError, housekeeping_lock

# Wait long for another Grifo run, which will finish. Give up soon on a SQL editor, which may stay open for days.
WAIT_FOR_A_RUN_SECONDS = 3600
WAIT_FOR_A_STRANGER_SECONDS = 60


@contextmanager
def warehouse_turn(warehouse: Path, notify: Callable[[str], None]) -> Iterator[None]:
    with file_turn(warehouse, notify):
        deadline = time.monotonic() + WAIT_FOR_A_STRANGER_SECONDS
        while _is_open_elsewhere(warehouse):
            if time.monotonic() > deadline:
                raise _busy(warehouse, "Another program has it open, such as dbt or a SQL editor. Close that")
            notify(f"Waiting for another program to close {warehouse.name}")
            time.sleep(0.5)
        notify("Starting dbt")
        yield


@contextmanager
def file_turn(path: Path, notify: Callable[[str], None]) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(f"{path}.lock")
    if not _acquire(lock, 0):
        notify(f"Waiting for another run to finish with {path.name}")
        if not _acquire(lock, WAIT_FOR_A_RUN_SECONDS):
            raise _busy(path, "Another Grifo run has been building it for an hour. Wait for it, or stop it")
    try:
        yield
    finally:
        lock.release()


@contextmanager
def lease_turn(bronze: Lakehouse, run_id: str, notify: Callable[[str], None]) -> Iterator[None]:
    """Runs on different machines share nothing but the lake."""
    deadline = time.monotonic() + WAIT_FOR_A_RUN_SECONDS
    with ExitStack() as turn:
        while True:
            try:
                turn.enter_context(housekeeping_lock(bronze, "_warehouse", run_id))
                break
            except LockedError:
                if time.monotonic() > deadline:
                    raise
                notify("Waiting for another run to finish with the Warehouse")
                time.sleep(2)
        yield


def _acquire(lock: BaseFileLock, seconds: float) -> bool:
    with suppress(Timeout):
        lock.acquire(timeout=seconds)
    return lock.is_locked


def _is_open_elsewhere(warehouse: Path) -> bool:
    try:
        if warehouse.exists():
            duckdb.connect(warehouse, config={**OFFLINE}).close()
    except duckdb.Error as error:
        return "lock" in str(error).lower()
    return False


def _busy(warehouse: Path, cause: str) -> GrifoError:
    message = f"The warehouse is in use. {cause}, then run `grifo run --resume`."
    return GrifoError(message, code="warehouse_busy", place=str(warehouse))
