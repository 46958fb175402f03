"""Runs the detector over a profiled feed: each clean load in turn, and its damaged copies against the same history."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import yaml
from msgspec.structs import replace
from profiles import WARM_UP, Profiled

from grifo import open_project
from grifo.audit.shifts import find_shifts
from grifo.config.entity import DistributionCheck
from grifo.journal.log import Journal
from grifo.journal.records import Finding, Observation
from grifo.lake.lakehouse import Lake


@dataclass
class Score:
    """`found` and `false_alarms` are by detector. A false alarm is a clean load with any finding."""

    clean_loads: int = 0
    false_alarms: Counter[str] = field(default_factory=Counter)
    faults: Counter[str] = field(default_factory=Counter)
    found: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    notes: list[str] = field(default_factory=list)


def replay(feed: Profiled) -> Score:
    """With the default settings. Nobody closes a finding or releases a batch."""
    score, history, check = Score(), list[Observation](), DistributionCheck()
    for number, load in enumerate(feed.loads):
        clean, day = load.clean, load.clean.snapshot_date
        alarms = find_shifts(clean, history, check, holidays=feed.holidays)
        if number >= WARM_UP:
            score.clean_loads += 1
            score.false_alarms.update(grifo=int(bool(alarms)), zscore=int(load.zscore_alarms))
            score.notes += [f"false alarm, {day}, {one.column or 'the batch'}: {one.message}" for one in alarms]
        for fault in load.damaged:
            damaged = replace(clean, rows=fault.rows, profiles=clean.profiles | fault.profiles)
            findings = find_shifts(damaged, history, check, holidays=feed.holidays)
            is_found = fault.column in {one.column for one in findings}
            score.faults[fault.kind] += 1
            score.found["grifo"][fault.kind] += is_found
            score.found["zscore"][fault.kind] += fault.zscore_finds
            score.notes += [] if is_found else [f"miss, {day}, {fault.column or 'the batch'}: {fault.kind}"]
        history.append(replace(clean, findings=tuple(alarms)))
    return score


def ingested(folder: Path, holidays: list[date]) -> list[list[Finding]]:
    """For each clean load after the first few, the findings other than of PII that `grifo ingest` itself gives."""
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        shutil.copytree(folder, root / "data")
        for file in (root / "data").iterdir():
            # A file that was just written is taken to be still arriving.
            os.utime(file, (file.stat().st_mtime - 3600,) * 2)
        declared = {"name": "Feed", "path": "data/*.csv", "snapshot_date_from": "%Y-%m-%d"}
        (root / "entities").mkdir()
        document = {"config": {"source_type": "file"}, "entities": [declared]}
        (root / "entities/Bench_Files.yml").write_text(yaml.safe_dump(document))
        (root / "entities/_scheduler.yml").write_text(yaml.safe_dump({"holidays": holidays}))
        ran = subprocess.run([sys.executable, "-m", "grifo", "ingest"], cwd=root, capture_output=True, text=True)
        project = open_project(root).folder_config()
        (entity,) = project.entities
        journal = Journal(Lake.of(root, project.environment).bronze, entity.bronze_schema, entity.bronze_table)
        batches = list(journal.state.batches.values())
        if ran.returncode not in (0, 3) or len(batches) != len(list(folder.glob("*.csv"))):
            sys.exit(f"{folder.name} did not load whole.\n{ran.stdout}{ran.stderr}")
        verdicts = map(journal.verdict, batches[WARM_UP:])
        return [[one for one in verdict.findings if one.type != "pii_detected"] for verdict in verdicts]
