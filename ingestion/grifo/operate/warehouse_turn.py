"""A DuckDB file takes one process at a time, so runs take turns at it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb
from filelock import BaseFileLock, FileLock, Timeout

from grifo.core.engine import OFFLINE
from grifo.core.errors import GrifoError

# Another run will end. A person's SQL editor may stay open for days.
WAIT_FOR_A_RUN_SECONDS = 3600
WAIT_FOR_A_STRANGER_SECONDS = 60


@contextmanager
def warehouse_turn(warehouse: Path, notify: Callable[[str], None]) -> Iterator[None]:
    warehouse.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(f"{warehouse}.lock")
    if not _acquire(lock, 0):
        notify(f"Waiting for another run to finish with {warehouse.name}")
        if not _acquire(lock, WAIT_FOR_A_RUN_SECONDS):
            raise _busy(warehouse, "Another Grifo run has been building it for an hour. Wait for it, or stop it")
    try:
        deadline = time.monotonic() + WAIT_FOR_A_STRANGER_SECONDS
        while _is_open_elsewhere(warehouse):
            if time.monotonic() > deadline:
                raise _busy(warehouse, "Another program has it open, such as dbt or a SQL editor. Close that")
            notify(f"Waiting for another program to close {warehouse.name}")
            time.sleep(0.5)
        notify("Starting dbt")
        yield
    finally:
        lock.release()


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
