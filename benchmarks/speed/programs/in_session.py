"""Times first loads of each project, once Spark is up and warm. With no executor it loads here, on one core."""

import json
import os
import shutil
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import grifo
from support.spark import master


def timed(folder):
    shutil.rmtree(folder / "lake", ignore_errors=True)
    project, started, cpu = grifo.open_project(folder), time.perf_counter(), time.process_time()
    if not project.ingest().ok:
        sys.exit(f"The load of {folder} failed.")
    return time.perf_counter() - started, time.process_time() - cpu


executors, rounds, (warm_up, *folders) = int(sys.argv[1]), int(sys.argv[2]), map(Path, sys.argv[3:])
with ExitStack() as stack:
    began = time.perf_counter()
    if executors:
        from pyspark import SparkContext

        context = stack.enter_context(SparkContext(master(executors), "bench"))
        while len(context._jsc.statusTracker().getExecutorInfos()) <= executors:
            time.sleep(0.1)
    else:
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    timed(warm_up)
    figures = {"start": time.perf_counter() - began}
    for folder in folders:
        seconds, cpu = zip(*(timed(folder) for _ in range(rounds)), strict=True)
        figures[folder.name] = {"seconds": median(seconds), "cpu": median(cpu)}
print(json.dumps(figures))
