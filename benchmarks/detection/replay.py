"""Loads a feed through the real engine, then judges damaged copies of its files against the history before each."""

import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import yaml
import zscore

import faults
from grifo.audit.staging import Lineage, stage
from grifo.audit.verdict import audit
from grifo.config.entity import Entity
from grifo.config.project import load_project
from grifo.core.engine import Connection, connect
from grifo.core.names import snake_case
from grifo.journal.entries import Verdict
from grifo.journal.log import Journal
from grifo.journal.state import Batch
from grifo.lake.lakehouse import Lake
from grifo.read.batch import read_batch
from grifo.read.rows import LocalFile

WARM_UP = 10
_TYPES = {"BIGINT": "integer", "DOUBLE": "float", "BOOLEAN": "boolean"}


@dataclass
class Score:
    """`found` and `false_alarms` are by detector. A false alarm is a clean load with any finding but one of PII."""

    clean_loads: int = 0
    false_alarms: Counter[str] = field(default_factory=Counter)
    faults: Counter[str] = field(default_factory=Counter)
    found: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    notes: list[str] = field(default_factory=list)


def replay(feed: Path, work: Path, *, every: int, seed: int, date_format: str, typed: bool) -> Score:
    entity, journal = _ingest(feed, work, date_format, typed)
    score, history = Score(), list[zscore.Measures]()
    connection = connect()
    for number, batch in enumerate(journal.state.batches.values()):
        name = Path(batch.manifest.files[0].origin).name
        faults.read_clean(connection, feed / name)
        clean = zscore.measure(connection, "from clean")
        if number >= WARM_UP:
            alarms = [one for one in journal.verdict(batch).findings if one.type != "pii_detected"]
            score.clean_loads += 1
            score.false_alarms.update(grifo=int(bool(alarms)), zscore=int(bool(zscore.odd_columns(clean, history))))
            score.notes += [f"false alarm, {name}, {one.column or 'the batch'}: {one.message}" for one in alarms]
        if number >= WARM_UP and number % every == 0:
            for fault in faults.draw_faults(connection, random.Random(f"{name} {seed}")):
                if not faults.changes_anything(connection, fault):
                    continue
                verdict = _judge(connection, fault.query, entity, journal, batch)
                blamed = {one.column for one in verdict.findings if one.type != "pii_detected"}
                is_found = (fault.column and snake_case(fault.column)) in blamed
                odd = zscore.odd_columns(zscore.measure(connection, fault.query), history)
                score.faults[fault.kind] += 1
                score.found["grifo"][fault.kind] += is_found
                score.found["zscore"][fault.kind] += fault.column in odd
                score.notes += [] if is_found else [f"miss, {name}, {fault.column or 'the batch'}: {fault.kind}"]
        history.append(clean)
    return score


def _ingest(feed: Path, root: Path, date_format: str, typed: bool) -> tuple[Entity, Journal]:
    # The copies keep their times, so that none looks as if it were still being written.
    shutil.copytree(feed, root / "data")
    declared = {"name": "Feed", "path": "data/*.csv", "snapshot_date_from": date_format}
    document = {"config": {"source_type": "file"}, "entities": [declared | (_typed_columns(feed) if typed else {})]}
    (root / "entities").mkdir()
    (root / "entities/Bench_Files.yml").write_text(yaml.safe_dump(document))
    ran = subprocess.run([sys.executable, "-m", "grifo", "ingest"], cwd=root, capture_output=True, text=True)
    project = load_project(root)
    (entity,) = project.entities
    journal = Journal(Lake.of(root, project.environment).bronze, entity.bronze_schema, entity.bronze_table)
    if ran.returncode not in (0, 3) or len(journal.state.batches) != len(list(feed.glob("*.csv"))):
        sys.exit(f"{feed} did not load whole.\n{ran.stdout}{ran.stderr}")
    return entity, journal


def _typed_columns(feed: Path) -> dict[str, object]:
    described = connect().execute(
        "describe from read_csv(?, sample_size = -1, union_by_name = true)", [f"{feed}/*.csv"]
    )
    return {"columns": [{"name": name, "type": _TYPES.get(kind, "string")} for name, kind, *_ in described.fetchall()]}


def _judge(source: Connection, rows: str, entity: Entity, journal: Journal, batch: Batch) -> Verdict:
    """The verdict that these rows would have had in the batch's place. Nothing is landed."""
    with tempfile.TemporaryDirectory() as folder, connect() as connection:
        scratch = Path(folder)
        file = LocalFile(scratch / "damaged.csv", batch.manifest.files[0].origin)
        source.sql(rows).write_csv(str(file.path))
        read = read_batch(connection, entity, [file], journal.state.columns, scratch)
        staged = stage(connection, entity, batch.manifest, read, Lineage("benchmark", 0, 0), scratch, keys=None)
        return audit(connection, entity, journal, batch, staged, journal.verdict(batch).work)
