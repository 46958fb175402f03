"""Runs take turns at dbt.

A DuckDB file takes one process at a time, and two builds would share target/, or a Warehouse's temporary tables.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path

import duckdb
from filelock import FileLock, Timeout

from grifo.core.engine import OFFLINE
from grifo.core.errors import GrifoError
from grifo.core.retry import wait_for
from grifo.lake.lakehouse import Lakehouse
from grifo.lake.locks import housekeeping_lock

# Wait long for another Grifo run, which will finish. Give up soon on a SQL editor, which may stay open for days.
WAIT_FOR_A_RUN_SECONDS = 3600
WAIT_FOR_A_STRANGER_SECONDS = 60


@contextmanager
def warehouse_turn(warehouse: Path, notify: Callable[[str], None]) -> Iterator[None]:
    with file_turn(warehouse, notify):
        waiting = partial(notify, f"Waiting for another program to close {warehouse.name}")
        wait_for(
            partial(_check_is_closed, warehouse), busy=GrifoError, seconds=WAIT_FOR_A_STRANGER_SECONDS, waiting=waiting
        )
        notify("Starting dbt")
        yield


@contextmanager
def file_turn(path: Path, notify: Callable[[str], None]) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(f"{path}.lock")
    waiting = partial(notify, f"Waiting for another run to finish with {path.name}")
    try:
        wait_for(lambda: lock.acquire(timeout=0), busy=Timeout, seconds=WAIT_FOR_A_RUN_SECONDS, waiting=waiting)
    except Timeout:
        raise _busy(path, "Another Grifo run has been building it for an hour. Wait for it, or stop it") from None
    try:
        yield
    finally:
        lock.release()


def lease_turn(bronze: Lakehouse, run_id: str, notify: Callable[[str], None]) -> AbstractContextManager[None]:
    """Runs on different machines share nothing but the lake."""
    waiting = partial(notify, "Waiting for another run to finish with the Warehouse")
    return housekeeping_lock(bronze, "_warehouse", run_id, wait_seconds=WAIT_FOR_A_RUN_SECONDS, waiting=waiting)


def _check_is_closed(warehouse: Path) -> None:
    try:
        if warehouse.exists():
            duckdb.connect(warehouse, config={**OFFLINE}).close()
    except duckdb.Error as error:
        if "lock" in str(error).lower():
            raise _busy(warehouse, "Another program has it open, such as dbt or a SQL editor. Close that") from None


def _busy(warehouse: Path, cause: str) -> GrifoError:
    message = f"The warehouse is in use. {cause}, then run `grifo run --resume`."
    return GrifoError(message, code="warehouse_busy", place=str(warehouse))
