"""Runs contenders as whole processes, in interleaved rounds."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from deltalake import DeltaTable

PROGRAMS = Path(__file__).with_name("programs")
GRIFO, DBT = (Path(sys.executable).with_name(name) for name in ("grifo", "dbt"))
NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "RUNTIME__DLTHUB_TELEMETRY": "false",
    "SODA_CORE_TELEMETRY_ENABLED": "false",
}
# A child starts with its parent's peak memory, so a small process stands between this one and what is measured.
_MEASURE = (
    "import resource, subprocess, sys, time; start = time.perf_counter(); "
    "status = subprocess.call(sys.argv[1:], stdout=sys.stderr); "
    "used = resource.getrusage(resource.RUSAGE_CHILDREN); "
    "print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss); sys.exit(status)"
)


@dataclass
class Contender:
    """`prepare` runs untimed before each round, and returns how many rows the lake must then end with, if any.

    `check` runs untimed after it.
    """

    name: str
    folder: Path
    command: list
    prepare: Callable[[], int | None] = lambda: None
    check: Callable[[], None] = lambda: None
    times: list[float] = field(default_factory=list)
    cpu_times: list[float] = field(default_factory=list)
    megabytes: float = 0

    @property
    def seconds(self):
        return median(self.times)

    @property
    def cpu_seconds(self):
        return median(self.cpu_times)

    def run(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        rows = self.prepare()
        os.sync()
        seconds, cpu_seconds, peak = call(self.folder, sys.executable, "-c", _MEASURE, *self.command).split()
        self.times.append(float(seconds))
        self.cpu_times.append(float(cpu_seconds))
        self.megabytes = max(self.megabytes, int(peak) / (1e6 if sys.platform == "darwin" else 1e3))
        if rows is not None and (landed := count_rows(self.folder)) != rows:
            sys.exit(f"{self.name} landed {landed:,} rows of {rows:,}.")
        self.check()


def call(folder, *command):
    done = subprocess.run(command, cwd=folder, env=os.environ | NO_TELEMETRY, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def count_rows(folder):
    logs = folder.glob("lake/bronze/Tables/*/*/_delta_log")
    return sum(DeltaTable(log.parent).to_pyarrow_dataset().count_rows() for log in logs)


def emptied(folder, rows):
    def prepare():
        for name in ("lake", "pipelines", "target"):
            shutil.rmtree(folder / name, ignore_errors=True)
        return rows

    return prepare


def race(title, rounds, *contenders):
    started = time.monotonic()
    for _ in range(rounds):
        for contender in contenders:
            contender.run()
    print(f"\n{title} ({rounds} rounds in {time.monotonic() - started:.0f} s)")
    for one in contenders:
        spread = f"{min(one.times):.2f} to {max(one.times):.2f}"
        print(f"  {one.name:<22}{one.seconds:7.2f} s  ({spread}){one.cpu_seconds:8.2f} s of CPU{one.megabytes:8.0f} MB")


def judge(what, value, *, at_most=None, at_least=None):
    is_met = value <= at_most if at_least is None else value >= at_least
    target = f"at most {at_most}" if at_least is None else f"at least {at_least}"
    print(f"  {'met   ' if is_met else 'MISSED'} {what}: {value:.2f}, target {target}", flush=True)
