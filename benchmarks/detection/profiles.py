"""Measures a feed's batches and damaged copies of them once, so that the detector can be run on them many times."""

import random
from datetime import date
from pathlib import Path

import msgspec
import zscore
from feeds import Feed
from msgspec import Struct

import faults
from grifo.core.engine import Connection, connect
from grifo.core.names import snake_case
from grifo.core.sql import identifier
from grifo.journal.records import LandedColumn, Observation, Profile
from grifo.stage.sample import read_sample
from grifo.stage.shapes import measure_shapes

WARM_UP = 10
DAMAGED_BATCHES = 12


class Damaged(Struct):
    """`profiles` has the damaged column, or every column after a fault of volume."""

    kind: str
    column: str | None
    rows: int
    profiles: dict[str, Profile]
    zscore_finds: bool


class Load(Struct):
    clean: Observation
    zscore_alarms: bool
    damaged: list[Damaged]


class Profiled(Struct):
    holidays: list[date]
    loads: list[Load]


def profiled(feed: Feed, *, data: Path, cache: Path, seed: int) -> Profiled:
    """The feed's files are left in the cache, in a folder of its name."""
    stored, folder = cache / f"{feed.name}-{seed}.json", cache / feed.name
    if not stored.exists():
        folder.mkdir(parents=True, exist_ok=True)
        holidays = feed.write(data, folder)
        stored.write_bytes(msgspec.json.encode(Profiled(holidays, _loads(folder, seed))))
    return msgspec.json.decode(stored.read_bytes(), type=Profiled)


def _loads(folder: Path, seed: int) -> list[Load]:
    files = sorted(folder.glob("*.csv"))
    if len(files) <= WARM_UP:
        raise SystemExit(f"{folder.name} needs more than {WARM_UP} files named YYYY-MM-DD.csv, and has {len(files)}.")
    rng, judged = random.Random(f"{folder.name} {seed}"), files[WARM_UP:]
    chosen = rng.sample(judged, min(DAMAGED_BATCHES, len(judged)))
    connection, loads, history = connect(), [], list[zscore.Measures]()
    for file in files:
        faults.read_clean(connection, file)
        rows, profiles = _measure(connection, "clean")
        columns = {name: LandedColumn(name, "string") for name in profiles}
        measures = zscore.measure(connection, "clean")
        drawn = list(faults.draw_faults(connection, rng)) if file in chosen else []
        damaged = [_damaged(connection, one, history) for one in drawn if faults.changes_anything(connection, one)]
        clean = Observation(date.fromisoformat(file.stem), rows, columns, profiles)
        loads.append(Load(clean, bool(zscore.odd_columns(measures, history)), damaged))
        history.append(measures)
    return loads


def _damaged(connection: Connection, fault: faults.Fault, history: list[zscore.Measures]) -> Damaged:
    selected = f"{identifier(fault.column)}::varchar as {identifier(fault.column)}" if fault.column else "*"
    connection.execute(f"create or replace temp table damaged as select {selected} from ({fault.query})")
    rows, profiles = _measure(connection, "damaged")
    is_odd = fault.column in zscore.odd_columns(zscore.measure(connection, "damaged"), history)
    return Damaged(fault.kind, fault.column and snake_case(fault.column), rows, profiles, is_odd)


def _measure(connection: Connection, table: str) -> tuple[int, dict[str, Profile]]:
    relation = connection.table(table)
    rows = len(relation)
    shapes = measure_shapes(read_sample(connection, table, [LandedColumn(name, "string") for name in relation.columns]))
    return rows, {
        snake_case(name): Profile(rows - shape.sampled, shape.distinct, shape=shape) for name, shape in shapes.items()
    }
