"""Measures a feed's batches and damaged copies of them once, so that the detector can be run on them many times."""

import random
from collections.abc import Collection
from datetime import date
from pathlib import Path

import msgspec
import pyarrow as pa
from feeds import Feed
from msgspec import Struct

from faults import Fault, draw_faults, read_clean
from grifo.core.engine import Connection, connect
from grifo.core.names import snake_case
from grifo.journal.records import LandedColumn, Observation, Profile
from grifo.stage.sample import read_sample
from grifo.stage.segments import choose_segments, with_segments
from grifo.stage.shapes import measure_shapes

WARM_UP = 10
PROBED_BATCHES = 6
# A fault enters the history after this share of the clean loads, and lasts for one of these numbers of loads.
FAULT_CHANCE = 0.2
FAULT_LENGTHS = (1, 1, 1, 1, 2, 3, 6)


class Damaged(Struct):
    """`profiles` has only those that differ from the clean batch's."""

    kind: str
    column: str | None
    segment: tuple[str, str] | None
    rows: int
    profiles: dict[str, Profile]


class Load(Struct):
    """`delivered` came in place of the clean batch, and so enters the history. `probes` are only judged."""

    clean: Observation
    delivered: Damaged | None
    probes: list[Damaged]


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
    rng = random.Random(f"{folder.name} {seed}")
    starts = _fault_starts(len(files), rng)
    spared = [number for number in range(WARM_UP, len(files)) if number not in starts]
    probed = rng.sample(spared, min(PROBED_BATCHES, len(spared)))
    connection, loads, segmented = connect(), [], list[str]()
    connection.execute("set threads = 1")
    for number, file in enumerate(files):
        read_clean(connection, file)
        rows = _rows(connection, "from clean")
        profiles = _measure(connection, rows, {}, segmented)
        columns = {name: LandedColumn(name, "string") for name in profiles}
        clean = Observation(date.fromisoformat(file.stem), len(rows), columns, profiles)
        if starts.get(number) == number:
            lasting = rng.choice(list(draw_faults(connection, rng)))
        delivered = _damaged(connection, lasting, rows, clean, segmented) if number in starts else None
        drawn = list(draw_faults(connection, rng)) if number in probed else []
        probes = (_damaged(connection, fault, rows, clean, segmented) for fault in drawn)
        loads.append(Load(clean, delivered, list(filter(None, probes))))
        segmented = [name for name, profile in profiles.items() if profile.shape.segments]
    return loads


def _fault_starts(count: int, rng: random.Random) -> dict[int, int]:
    """For each load with a fault, the load at which that fault began. A clean load follows each fault."""
    starts, number = {}, WARM_UP + 1
    while number < count:
        length = rng.choice(FAULT_LENGTHS) if rng.random() < FAULT_CHANCE else 0
        starts |= dict.fromkeys(range(number, number + length), number)
        number += length + 1
    return starts


def _damaged(
    connection: Connection, fault: Fault, clean_rows: pa.Table, clean: Observation, segmented: Collection[str]
) -> Damaged | None:
    """None when the rows stay the same, as when zeros are multiplied or a constant keeps its lowest values."""
    rows, column = _rows(connection, fault.query), fault.column and snake_case(fault.column)
    if rows[column].sort().equals(clean_rows[column].sort()) if column else len(rows) == len(clean_rows):
        return None
    kept = {name: profile for name, profile in clean.profiles.items() if column and name != column}
    profiles = _measure(connection, rows, kept, segmented)
    changed = {name: profile for name, profile in profiles.items() if profile != clean.profiles[name]}
    segment = fault.segment and (snake_case(fault.segment[0]), fault.segment[1])
    return Damaged(fault.kind, column, segment, len(rows), changed)


def _rows(connection: Connection, query: str) -> pa.Table:
    rows = connection.sql(query).to_arrow_table()
    return rows.rename_columns(list(map(snake_case, rows.column_names)))


def _measure(
    connection: Connection, rows: pa.Table, kept: dict[str, Profile], segmented: Collection[str]
) -> dict[str, Profile]:
    """The columns in `kept` are not measured again, but their segments are."""
    connection.register("measured", rows)
    columns = [LandedColumn(name, "string") for name in rows.column_names if name not in kept]
    new = measure_shapes(read_sample(connection, "measured", columns))
    shapes = {
        name: new.get(name) or msgspec.structs.replace(kept[name].shape, segments={}) for name in rows.column_names
    }
    with_nulls = [name for name, shape in shapes.items() if shape.sampled < len(rows)]
    shapes = with_segments(connection, "measured", shapes, choose_segments(shapes, segmented), with_nulls=with_nulls)
    return {name: Profile(len(rows) - shape.sampled, shape.distinct, shape=shape) for name, shape in shapes.items()}
