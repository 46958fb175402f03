"""Reads all of a table by ranges of its key, several at once. A first load keeps those it has until it has all."""

import shutil
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from pathlib import Path

import msgspec
import pyarrow.parquet as pq

from grifo.config.source_types import LOADS_PER_SOURCE
from grifo.core.names import stable_id
from grifo.core.scratch import scratch_file
from grifo.core.wording import counted
from grifo.extract.databases import open_database
from grifo.extract.databases.database import Database
from grifo.extract.databases.hashing import EVERY_ROW, Hashing
from grifo.extract.extraction import Extraction
from grifo.read.batch import MAX_UNITED_PARQUET

ROWS_IN_A_RANGE = 500_000
# Where no index finds a range's rows, each range costs the database a scan.
_MOST_SCANS = 7


class Part(msgspec.Struct, frozen=True):
    """Some rows, and the position and hash of each. An earlier load read one that `is_resumed`."""

    rows: Path
    hashes: Path
    is_resumed: bool = False

    @property
    def row_count(self) -> int:
        return int(pq.read_metadata(self.hashes).num_rows)


@contextmanager
def connected(extraction: Extraction) -> Iterator[Database]:
    """Waits while this process has as many connections to the source as its `max_loads` allows."""
    entity, connection = extraction.entity, extraction.entity.source.connection
    with (
        _turns(connection.url or connection.odbc, connection.max_loads or LOADS_PER_SOURCE),
        open_database(extraction.root, connection, extraction.bronze.credential, entity.timezone) as database,
    ):
        yield database


@cache
def _turns(_address: str | None, limit: int) -> threading.Semaphore:
    return threading.Semaphore(limit)


def read_part(database: Database, extraction: Extraction, hashing: Hashing, where: str, as_text: set[str]) -> Part:
    part = Part(scratch_file(extraction.scratch), scratch_file(extraction.scratch))
    database.save_hashed(part.rows, part.hashes, hashing, where, as_text)
    return part


def read_ranges(extraction: Extraction, hashing: Hashing, as_text: set[str], *, resumes: bool) -> list[Part]:
    """Each range is read at its own moment, so together they may miss a change that was made meanwhile."""
    state = extraction.journal.state
    kept = _Kept(extraction, stable_id(hashing, sorted(as_text), len(state.batches), len(state.refreshes)))
    if not (conditions := resumes and kept.conditions()):
        conditions = _conditions(extraction, hashing)
        if resumes := resumes and len(conditions) > 1:
            kept.begin(conditions)

    def read(number: int, where: str) -> Part:
        if resumes and (part := kept.part(number)):
            return part
        with connected(extraction) as database:
            part = read_part(database, extraction, hashing, where, as_text)
        if resumes:
            kept.add(number, part)
        return part

    pool, rows = ThreadPoolExecutor(extraction.readers), 0
    try:
        reads = [pool.submit(read, number, where) for number, where in enumerate(conditions)]
        for done, ended in enumerate(as_completed(reads), 1):
            rows += ended.result().row_count
            extraction.step(f"read {done} of {counted(len(reads), 'range')}, {counted(rows, 'row')}")
    finally:
        pool.shutdown(cancel_futures=True)
    return [one.result() for one in reads]


def forget_ranges(extraction: Extraction) -> None:
    for key in extraction.bronze.keys(_folder(extraction)):
        extraction.bronze.delete(key)


def _folder(extraction: Extraction) -> str:
    return f"{extraction.journal.folder}/compared/ranges"


def _conditions(extraction: Extraction, hashing: Hashing) -> list[str]:
    """Together they are true once for every row, also for one that comes later. A query is not run more than once."""
    if not extraction.entity.table:
        return [EVERY_ROW]
    with connected(extraction) as database:
        rows, lowest, highest = database.extent(hashing)
    position, count = hashing.position, min(-(-rows // ROWS_IN_A_RANGE), MAX_UNITED_PARQUET)
    if count < 2:
        return [EVERY_ROW]
    if hashing.is_number and count <= highest - lowest <= 4 * rows:
        cuts = [lowest + (highest - lowest) * number // count for number in range(1, count)]
        inner = (f"{position} >= {low} and {position} < {high}" for low, high in pairwise(cuts))
        first, *others = f"{position} < {cuts[0]}", *inner, f"{position} >= {cuts[-1]}"
    else:
        count = min(count | 1, _MOST_SCANS)
        first, *others = (f"abs({hashing.range_of(position, count)}) = {number}" for number in range(count))
    return [f"{first} or {position} is null", *others]


class _Kept(msgspec.Struct, frozen=True):
    """The ranges that the lake has of one first load, which `tag` stands for."""

    extraction: Extraction
    tag: str

    def conditions(self) -> list[str] | None:
        return self.extraction.bronze.read_cached(self._key("conditions.json"), list[str])

    def begin(self, conditions: Sequence[str]) -> None:
        forget_ranges(self.extraction)
        self.extraction.bronze.write(self._key("conditions.json"), msgspec.json.encode(conditions))

    def part(self, number: int) -> Part | None:
        bronze, scratch = self.extraction.bronze, self.extraction.scratch
        try:
            files = [bronze.local_copy(self._key(f"{number}.{name}"), scratch) for name in ("rows", "hashes")]
            is_whole = len({pq.read_metadata(file).num_rows for file in files}) == 1
        except (FileNotFoundError, ValueError):
            return None
        return Part(self._twin(files[0]), self._twin(files[1]), is_resumed=True) if is_whole else None

    def add(self, number: int, part: Part) -> None:
        """The hashes come last, so a pair is never made of two readings."""
        self.extraction.bronze.delete(self._key(f"{number}.hashes"))
        for name, file in (("rows", part.rows), ("hashes", part.hashes)):
            self.extraction.bronze.move_in(self._key(f"{number}.{name}"), self._twin(file))

    def _twin(self, file: Path) -> Path:
        twin = scratch_file(self.extraction.scratch)
        try:
            twin.hardlink_to(file)
        except OSError:
            shutil.copyfile(file, twin)
        return twin

    def _key(self, name: str) -> str:
        return f"{_folder(self.extraction)}/{self.tag}/{name}"
