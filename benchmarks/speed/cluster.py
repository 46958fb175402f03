"""Loads on one Spark executor, on two, and on none. Each executor's Python is bound to a core of its own."""

import json
import os
import shutil
import sys
from unittest.mock import patch

from speed.orders import write_csv, write_project
from speed.timing import PROGRAMS, call, count_rows
from support.spark import spark_variables

SMALL = 40
# Entities, and the rows of each.
PROJECTS = {"warm-up": (2, 100), "small": (SMALL, 100), "large": (2, 1_000_000)}
# An executor's working directory is named after its number.
ON_ITS_OWN_CORE = """#!{python}
import os, sys
cores, name = sorted(os.sched_getaffinity(0)), os.path.basename(os.getcwd())
os.sched_setaffinity(0, {{cores[int(name) % len(cores)]}})
os.execv(sys.executable, [sys.executable, *sys.argv[1:]])
"""


def spark(bench):
    if sys.platform != "linux" or not shutil.which("java"):
        print("\nSpark: left out, since it needs Linux and Java.")
        return
    for name, (count, rows) in PROJECTS.items():
        files = [write_csv(bench.folder / name / f"data/{n}.csv", rows, n * rows) for n in range(count)]
        write_project(bench.folder / name, [{"name": f"Orders{file.stem}", "path": str(file)} for file in files])
    megabytes = sum(file.stat().st_size for file in bench.folder.glob("large/data/*")) / 1e6
    print(f"\nSpark: {SMALL} entities of 100 rows, and 2 of 1M rows, {megabytes:.0f} MB")
    local, one, two = (_measure(bench, executors) for executors in (0, 1, 2))
    overhead = (one["small"]["seconds"] - local["small"]["seconds"]) / SMALL
    print(f"  Two executors against one: {one['large']['seconds'] / two['large']['seconds']:.2f} times as fast")
    print(f"  One core of two loads {megabytes / 2 / two['large']['seconds']:.1f} MB a second")
    print(f"  An entity on one executor: {one['small']['seconds'] / SMALL:.3f} s, {overhead:.3f} s more than locally")
    print(f"  The driver's Python, for an entity: {one['small']['cpu'] / SMALL:.3f} CPU seconds", flush=True)


def _measure(bench, executors):
    (python := bench.folder / "python").write_text(ON_ITS_OWN_CORE.format(python=sys.executable))
    python.chmod(0o755)
    variables = spark_variables(bench.folder / f"spark{executors}") | {"PYSPARK_PYTHON": str(python)}
    variables["PYTHONPATH"] = os.pathsep.join(sys.path)
    executor = {"type": "spark" if executors else "local", "max_loads": executors or 1}
    for name in PROJECTS:
        (bench.folder / name / "grifo.yml").write_text(json.dumps({"environments": {"dev": {"executor": executor}}}))
    with patch.dict(os.environ, variables):
        program = [sys.executable, PROGRAMS / "in_session.py", str(executors), str(min(bench.rounds, 3))]
        figures = json.loads(call(bench.folder, *program, *PROJECTS))
    for name, (count, rows) in PROJECTS.items():
        if (landed := count_rows(bench.folder / name)) != count * rows:
            sys.exit(f"{name} landed {landed:,} rows of {count * rows:,}.")
    title = ("local", "one executor", "two executors")[executors]
    times = ", ".join(f"{name} {figures[name]['seconds']:.2f} s" for name in ("small", "large"))
    print(f"  {title:<16}start {figures['start']:.1f} s, {times}", flush=True)
    return figures
