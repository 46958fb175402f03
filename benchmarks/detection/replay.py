"""Runs the detector over a profiled feed: each clean load in turn, and its damaged copies against the same history."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import yaml
from msgspec.structs import replace
from profiles import WARM_UP, Damaged, Profiled

from grifo import open_project
from grifo.audit.shifts import find_shifts
from grifo.config.entity import DistributionCheck
from grifo.journal.log import Journal
from grifo.journal.records import Finding, Observation
from grifo.lake.lakehouse import Lake


@dataclass
class Score:
    """`clean` counts loads by their gravest finding. The others count faults by kind, at that level or above."""

    clean: Counter[str] = field(default_factory=Counter)
    faults: Counter[str] = field(default_factory=Counter)
    noted: Counter[str] = field(default_factory=Counter)
    warned: Counter[str] = field(default_factory=Counter)
    held: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)


def gravest(findings: Iterable[Finding]) -> str:
    severities = {finding.severity for finding in findings}
    return next((one for one in ("error", "warning", "info") if one in severities), "none")


def replay(feed: Profiled, *, with_faulty_history: bool) -> Score:
    """Nobody closes a finding. A clean batch that is held is released, and a fault is not."""
    score, history = Score(), list[Observation]()

    def judged(batch: Observation, fault: Damaged | None) -> Observation:
        if fault:
            batch = replace(batch, rows=fault.rows, profiles=batch.profiles | fault.profiles)
        return replace(batch, findings=tuple(find_shifts(batch, history, DistributionCheck(), feed.holidays)))

    for number, load in enumerate(feed.loads):
        for probe in load.probes:
            _count_fault(score, probe, judged(load.clean, probe))
        fault = load.delivered if with_faulty_history else None
        batch = judged(load.clean, fault)
        severity = gravest(batch.findings)
        if number >= WARM_UP and not fault:
            score.clean[severity] += 1
            alarms = (one for one in batch.findings if one.severity != "info")
            score.notes += [f"{one.severity}, {batch.snapshot_date}, {one.column}: {one.message}" for one in alarms]
        if severity != "error" or not fault:
            history.append(replace(batch, was_released=severity == "error"))
    return score


def _count_fault(score: Score, fault: Damaged, batch: Observation) -> None:
    severity = gravest(finding for finding in batch.findings if _names(finding, fault))
    score.faults[fault.kind] += 1
    score.noted[fault.kind] += severity != "none"
    score.warned[fault.kind] += severity in ("warning", "error")
    score.held[fault.kind] += severity == "error"
    if severity in ("none", "info"):
        told = [(one.column, one.check, one.segment_column) for one in batch.findings]
        score.notes.append(f"miss, {batch.snapshot_date}, {fault.column}: {fault.kind} {fault.segment or ''} {told}")


def _names(finding: Finding, fault: Damaged) -> bool:
    if fault.segment is None:
        return finding.column == fault.column
    by, label = fault.segment
    return f"{by} = {label!r}" in finding.detail and finding.column in (fault.column, fault.column or by)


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
