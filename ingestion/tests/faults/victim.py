"""Runs a Grifo command in a process that signals itself right after one durable step.

The product has no hook for this: the functions that write are wrapped from outside.
"""

import multiprocessing
import os
import signal
import sys
import threading
from functools import wraps

import deltalake
from deltalake.table import TableAlterer

import grifo.extract.ranges
import grifo.lake.control
from grifo.cli import main
from grifo.journal.log import Journal
from grifo.lake.lakehouse import Lakehouse

# Forking from a server that has done the imports saves a second for each process.
_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload([__name__, "grifo.cli.ingest", "grifo.cli.quarantine", "grifo.cli.replay"])

_OBJECTS = {
    ".hashes": "range",
    ".rows": "half a range",
    "/compared/ranges/": "plan of ranges",
    "/compared/hashes/": "hashes",
    "Files/raw/": "raw",
    "Tables/": "data file",
    "Files/locks/": "lock",
    "checkpoint": "checkpoint",
    "/values/": "values",
    "Files/erasures/": "register",
    "Files/batches/": "blank",
}


def _object(_, key, *__):
    return next((step for part, step in _OBJECTS.items() if part in key), None)


_STEPS = [
    (Lakehouse, "move_in", _object),
    (Lakehouse, "write", _object),
    (Lakehouse, "write_once", lambda _, key, *__: "lock" if "Files/locks/" in key else None),
    (Lakehouse, "delete", lambda _, key: None if "Files/locks/" in key else "deleted"),
    (Lakehouse, "copy", lambda *_: "copy"),
    (Journal, "append", lambda _, entry: type(entry).__name__.lower()),
    (deltalake.DeltaTable, "create", lambda *_: "create table"),
    (TableAlterer, "add_columns", lambda *_: "add columns"),
    (deltalake.DeltaTable, "create_write_transaction", lambda *_: "delta commit"),
    (grifo.lake.control.ControlLog, "_append", lambda _, table, *__: table),
]


class Victim:
    """`at` is a step's name, or its number among the steps. With none the command runs undisturbed.

    A command that ends without the named step fails the test.
    """

    def __init__(self, project, *arguments, at=None, by=signal.SIGKILL):
        self._trail = project.root / f"trail-{os.urandom(4).hex()}"
        self._trail.touch()
        self._at = at
        self.process = _processes.Process(target=_live, args=(project.root, arguments, at, by, self._trail))
        self.process.start()

    def end(self):
        self.process.join(120)
        if isinstance(self._at, str):
            assert self._at in self.steps, f"'{self._at}' was never reached: {self.steps}\n{self.output}"
        return self.process.exitcode

    def wake(self):
        os.kill(self.process.pid, signal.SIGCONT)
        return self.end()

    @property
    def steps(self):
        return self._trail.read_text().splitlines()

    @property
    def flushed(self):
        """The inode and the time of each file that reached the disk."""
        return set(self._trail.with_suffix(".flushed").read_text().splitlines())

    @property
    def output(self):
        return self._trail.with_suffix(".log").read_text()


def _signal_self(number):
    if number == signal.SIGSTOP:
        # Sent to the process, it goes to the main thread, and this one works on until that has woken.
        signal.raise_signal(number)
    else:
        os.kill(os.getpid(), number)


def _live(root, arguments, at, by, trail):
    # A shell starts a background job with Ctrl+C ignored, and its children inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.chdir(root)
    # So that a small table has several.
    grifo.extract.ranges.ROWS_IN_A_RANGE = 60
    sys.stdout = sys.stderr = trail.with_suffix(".log").open("w", buffering=1)
    steps, flushed, fsync = [], trail.with_suffix(".flushed").open("w", buffering=1), os.fsync

    def noting_fsync(handle):
        fsync(handle)
        print(os.fstat(handle).st_ino, os.fstat(handle).st_mtime_ns, file=flushed)

    os.fsync, noting = noting_fsync, threading.Lock()

    def watch(write, name_of):
        @wraps(write)
        def watched(*args, **options):
            result = write(*args, **options)
            if step := name_of(*args):
                # Ranges are read by several threads, and none may add a step after the one that ends the process.
                with noting:
                    steps.append(step)
                    trail.write_text("\n".join(steps))
                    if at == len(steps) or (at == step and steps.count(step) == 1):
                        _signal_self(by)
            return result

        return watched

    for owner, name, name_of in _STEPS:
        setattr(owner, name, watch(getattr(owner, name), name_of))
    main(list(arguments))
