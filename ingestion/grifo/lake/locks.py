"""Leases on numbered put-if-absent objects. The highest number of a key says who holds it.

Locks save work. They do not keep data right: the journal and the Bronze fence do.
"""

import os
import re
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path, PurePosixPath

import msgspec
from msgspec import Struct, structs

from grifo.core import clock
from grifo.core.actor import current_actor
from grifo.core.errors import GrifoError, SupersededError, UsageError, did_you_mean
from grifo.core.names import stable_id
from grifo.core.retry import wait_for
from grifo.lake.control import ControlLog, Row
from grifo.lake.lakehouse import Lake, Lakehouse

LOCKS = "Files/locks"
# The prefix of locks on chores, such as compaction. No entity id starts with it.
HOUSEKEEPING = "_"
LEASE_TIME = timedelta(minutes=2)
HEARTBEAT_SECONDS = 20
# The owner of a lease that cannot be read.
_UNKNOWN = "unknown"

# A process that calls Grifo as a library outlives its runs, and one of them may have failed to release a lease.
_open_runs: list[str] = []


class Lease(Struct, frozen=True):
    """`machine` tells apart containers that share a host name. `seen_alive` is real time, never simulated."""

    key: str
    number: int
    run_id: str
    host: str
    machine: str
    pid: int
    seen_alive: float
    actor: str
    acquired_at: datetime
    expires_at: datetime
    previous_run_id: str | None = None
    takeover_reason: str | None = None
    is_released: bool = False

    def why_dead(self) -> str | None:
        if self.run_id == _UNKNOWN:
            return "its lease is damaged"
        if self.machine == _this_machine() and not _is_running(self.pid, self.seen_alive):
            return "its owner's process has ended"
        if (self.machine, self.pid) == (_this_machine(), os.getpid()) and self.run_id not in _open_runs:
            return "its owner's run has ended"
        return "its owner's heartbeat stopped" if self.expires_at < clock.now() else None

    def row(self) -> Row:
        """The event that began the lease."""
        return {
            "record_id": stable_id(self.key, self.number, self.run_id),
            "lock_key": self.key,
            "lease_number": self.number,
            "run_id": self.run_id,
            "event": "takeover" if self.takeover_reason else "acquire",
            "reason": self.takeover_reason,
            "previous_run_id": self.previous_run_id,
            "host": self.host,
            "actor": self.actor,
            "event_at": self.acquired_at,
        }

    def release_row(self, reason: str) -> Row:
        release = {"event": "release", "reason": reason, "actor": current_actor(), "event_at": clock.now()}
        return self.row() | release | {"record_id": stable_id(self.key, self.number, self.run_id, "release")}


class LockedError(GrifoError):
    def __init__(self, holder: Lease) -> None:
        super().__init__(
            f"Run {holder.run_id} holds the lock (process {holder.pid} on {holder.host}, since "
            f"{holder.acquired_at:%Y-%m-%d %H:%M:%S} UTC). Wait for it, or see `grifo locks list`.",
            code="locked",
        )


def current_lease(bronze: Lakehouse, key: str) -> Lease | None:
    while keys := _lease_keys(bronze, key):
        # The object can be tidied away between the listing and the read.
        if (content := bronze.read(keys[-1])) is not None:
            try:
                return msgspec.json.decode(content, type=Lease)
            except (msgspec.DecodeError, UnicodeDecodeError):
                return _damaged_lease(key, number=int(PurePosixPath(keys[-1]).stem))
    return None


def _damaged_lease(key: str, number: int) -> Lease:
    owner = dict.fromkeys(("run_id", "host", "machine", "actor"), _UNKNOWN)
    fields = {"key": key, "number": number, "pid": 0, "seen_alive": 0.0, **owner}
    return msgspec.convert(fields | {"acquired_at": clock.now(), "expires_at": clock.now()}, Lease)


def open_leases(bronze: Lakehouse) -> Iterator[Lease]:
    for key in bronze.folders(LOCKS):
        if (lease := current_lease(bronze, key)) and not lease.is_released:
            yield lease


def standing_rows(bronze: Lakehouse) -> list[Row]:
    """The rows of the leases on entities that stand now. Their runs write them only at their end."""
    leases = (lease for lease in open_leases(bronze) if lease.run_id != _UNKNOWN)
    return [lease.row() for lease in leases if not lease.key.startswith(HOUSEKEEPING)]


def force_release(lake: Lake, key: str, reason: str) -> Lease:
    """Uses the next number, so that the owner's heartbeat cannot bring the lease back."""
    bronze, control = lake.bronze, ControlLog(lake.metadata)
    leases = {lease.key.lower(): lease for lease in open_leases(bronze)}
    if not (lease := leases.get(key.lower())):
        hint = did_you_mean(key, (lease.key for lease in leases.values())) or " `grifo locks list` shows them."
        raise UsageError(f"Nobody holds a lock called '{key}'.{hint}")
    released = structs.replace(lease, number=lease.number + 1, is_released=True)
    if not bronze.write_once(_object_key(released), msgspec.json.encode(released)):
        raise GrifoError(f"The lock on {lease.key} changed hands just now. See `grifo locks list`.")
    control.add("control.scheduler_locks", [lease.row()], maybe_written=True)
    control.add("control.scheduler_locks", [lease.release_row(reason)])
    control.flush()
    return lease


class Locks:
    """The leases of one run, kept alive by one thread."""

    def __init__(self, bronze: Lakehouse, control: ControlLog, run_id: str) -> None:
        self._bronze = bronze
        self._control = control
        self._run_id = run_id
        self._held: dict[str, Lease] = {}
        self._borrowed: dict[str, Lease] = {}
        self._guard = threading.Lock()
        self._closed = threading.Event()
        _open_runs.append(run_id)
        threading.Thread(target=self._beat, daemon=True).start()

    def acquire(self, key: str) -> Lease | None:
        """Returns the dead lease that was taken over, if any. Raises LockedError while a rival's live one stands."""
        while key not in self._held:
            before = current_lease(self._bronze, key)
            # A lease of this very run is left from an attempt at which storage failed.
            standing = before if before and not before.is_released and before.run_id != self._run_id else None
            if standing and not standing.why_dead():
                raise LockedError(standing)
            lease = self._new_lease(key, before.number + 1 if before else 1, standing)
            is_written = self._bronze.write_once(_object_key(lease), msgspec.json.encode(lease), durable=False)
            if is_written and self._tidy(lease):
                with self._guard:
                    self._held[key] = lease
                self._control.add("control.scheduler_locks", [lease.row()])
                if standing and standing.run_id == _UNKNOWN:
                    return None
                self._control.add("control.scheduler_locks", [standing.row()] if standing else [], maybe_written=True)
                return standing
        return None

    def borrow(self, lease: Lease) -> None:
        """Lets `check` watch a lease that another process of this run keeps alive and releases."""
        self._borrowed[lease.key] = lease

    def lease(self, key: str) -> Lease:
        return self._borrowed.get(key) or self._held[key]

    def check(self, key: str) -> None:
        """Raises SupersededError once a rival has the lock. A lease that was only lost is written again."""
        lease = self.lease(key)
        keys = _lease_keys(self._bronze, key)
        if keys and keys[-1] > _object_key(lease):
            raise SupersededError
        if _object_key(lease) not in keys:
            self._bronze.write_once(_object_key(lease), msgspec.json.encode(lease), durable=False)

    def log_release(self, key: str) -> None:
        """Apart from `release`, so that a run can write its control rows while it still holds the lock."""
        try:
            self.check(key)
        except SupersededError:
            self._control.look_before_writing()
        else:
            self._control.add("control.scheduler_locks", [self._held[key].release_row("done")])

    def log_others(self) -> None:
        """A run logs its locks when it ends, which is too late for a Gold that is built meanwhile."""
        rows = [row for row in standing_rows(self._bronze) if row["run_id"] != self._run_id]
        self._control.add("control.scheduler_locks", rows, maybe_written=True)

    def release(self, key: str) -> None:
        with self._guard:
            self._rewrite(structs.replace(self._held.pop(key), is_released=True))

    def held(self) -> list[str]:
        return list(self._held)

    def close(self) -> None:
        self._closed.set()
        try:
            for key in self.held():
                self.release(key)
        finally:
            _open_runs.remove(self._run_id)

    def _rewrite(self, lease: Lease) -> None:
        self._bronze.write(_object_key(lease), msgspec.json.encode(lease), durable=False)

    def _new_lease(self, key: str, number: int, dead: Lease | None) -> Lease:
        now = clock.now()
        return Lease(
            key=key,
            number=number,
            run_id=self._run_id,
            host=socket.gethostname(),
            machine=_this_machine(),
            pid=os.getpid(),
            seen_alive=time.time(),
            actor=current_actor(),
            acquired_at=now,
            expires_at=now + LEASE_TIME,
            previous_run_id=dead.run_id if dead else None,
            takeover_reason=dead.why_dead() if dead else None,
        )

    def _tidy(self, lease: Lease) -> bool:
        """Deletes older leases. False when a long pause made this run take a number that was already tidied away."""
        *older, newest = _lease_keys(self._bronze, lease.key)
        # Only the highest number counts, so one that cannot be deleted does no harm.
        with suppress(GrifoError, OSError):
            for key in older:
                self._bronze.delete(key)
        return newest == _object_key(lease)

    def _beat(self) -> None:
        while not self._closed.wait(HEARTBEAT_SECONDS):
            for key in self.held():
                # A missed beat is harmless: if all are missed the lease expires, and `check` says so.
                with self._guard, suppress(Exception):
                    self._rewrite(structs.replace(self._held[key], expires_at=clock.now() + LEASE_TIME))


@contextmanager
def housekeeping_lock(
    bronze: Lakehouse, key: str, run_id: str, *, wait_seconds: float = 0, waiting: Callable[[], None] = lambda: None
) -> Iterator[None]:
    """A lease on a chore that is no entity's, and so is not logged. Raises LockedError after `wait_seconds`."""
    locks = Locks(bronze, ControlLog(bronze), run_id)
    try:
        wait_for(lambda: locks.acquire(key), busy=LockedError, seconds=wait_seconds, waiting=waiting)
        yield
    finally:
        locks.close()


def rewrite_lock(bronze: Lakehouse, entity_id: str, run_id: str) -> AbstractContextManager[None]:
    """Keeps apart all that replaces a Bronze table's files, such as a replay and a compaction."""
    return housekeeping_lock(bronze, f"_rewrite.{entity_id}", run_id)


def _lease_keys(bronze: Lakehouse, key: str) -> list[str]:
    """A stray file, such as one that a file manager leaves, is no lease."""
    return [found for found in bronze.keys(f"{LOCKS}/{key.lower()}") if re.search(r"/\d{12}\.json$", found)]


def _object_key(lease: Lease) -> str:
    return f"{LOCKS}/{lease.key.lower()}/{lease.number:012d}.json"


@cache
def _this_machine() -> str:
    namespace, boot = Path("/proc/self/ns/pid"), Path("/proc/sys/kernel/random/boot_id")
    linux = (namespace.readlink(), boot.read_text()) if namespace.exists() and boot.exists() else ()
    return stable_id(socket.gethostname(), *linux)


def _is_running(pid: int, seen_alive: float) -> bool:
    import psutil

    try:
        process = psutil.Process(pid)
        # A process that began later has only been given the same number. Start times are good to about a second.
        return process.status() != psutil.STATUS_ZOMBIE and process.create_time() < seen_alive + 5
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied:
        return True
