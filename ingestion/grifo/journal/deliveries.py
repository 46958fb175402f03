"""Which of an entity's published files count, and in what order. Silver only joins and sorts on the answer."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, time
from typing import Literal

from msgspec import Struct

from grifo.journal.records import RawFile
from grifo.journal.state import Batch, State

Status = Literal["current", "fallback", "superseded", "replaced", "retracted", "deletions"]

_BATCHES_IN_A_DAY = 10**9


class PublishedFile(Struct, frozen=True):
    """Of two rows, the later by `batch_order`, `file_number` and row number is the newer, unless a cursor decides.

    A `fallback` is an earlier snapshot that may hold the last valid row of a key which the current one rejects.
    A full refresh leaves the files before it `replaced`. A file of `deletions` has keys that the source has lost.
    """

    batch: Batch
    file: RawFile
    batch_order: int
    file_number: int
    rows: int
    status: Status
    replaced_at: datetime | None = None


def published_files(state: State) -> list[PublishedFile]:
    orders = batch_orders(state)
    batches = sorted(state.with_status("published"), key=lambda batch: orders[batch.id])
    mode = state.description.load_mode if state.description else "append"
    scans = (batch for batch in batches if batch.manifest.deletes_keys)
    statuses: dict[tuple[str, str], Status] = {(b.id, b.manifest.files[0].source_key): "deletions" for b in scans}
    refreshed = [*_replaced_files(state), *_hashed_otherwise(state)]
    statuses |= {file: "replaced" for file, _ in refreshed}
    remaining = [b for b in batches if any((b.id, file.source_key) not in statuses for file in b.manifest.files)]
    if mode == "snapshot":
        statuses |= _snapshot_statuses(remaining)
        successors = [(file, batch) for file, batch in refreshed if statuses[file] == "replaced"]
    else:
        statuses |= _contained(state) if state.adds_changed_files else _corrections(state)
        changed = (pair for pair in _next_versions(state) if statuses.get(pair[0]) == "superseded")
        successors = [*refreshed, *changed]
    # Of two successors, the earlier is written last.
    ends = {file: _time_of(by, orders[by.id]) for file, by in sorted(successors, key=lambda pair: -orders[pair[1].id])}
    return [
        PublishedFile(batch, file, orders[batch.id], number, rows, statuses.get(key, "current"), ends.get(key))
        for batch in batches
        for number, (file, rows) in enumerate(zip(batch.manifest.files, batch.landing.file_rows, strict=True), 1)
        for key in [(batch.id, file.source_key)]
    ]


def retracted_files(state: State) -> list[PublishedFile]:
    """They have no rows in Bronze, even if their batch has been released again and is on its way."""
    orders = batch_orders(state)
    return [
        PublishedFile(batch, file, orders[batch.id], number, rows=0, status="retracted")
        for batch in state.batches.values()
        if batch.retractions and batch.status != "published"
        for number, file in enumerate(batch.manifest.files, 1)
    ]


def cursor_kind(batch: Batch) -> Literal["number", "time"] | None:
    """How the extraction read a cursor that Bronze holds as text."""
    read = batch.manifest.cursor
    if not read or not (example := read.high or read.spelling):
        return None
    return "number" if re.fullmatch(r"-?\d+(\.\d+)?", example) else "time"


def batch_orders(state: State) -> dict[str, int]:
    """A date counts only where the file's name states it. The day of the load does not: a clock can be wrong."""
    manifests = [batch.manifest for batch in state.batches.values()]
    is_dated = bool(manifests and manifests[-1].is_dated)
    return {
        manifest.batch_id: manifest.batch_seq + is_dated * manifest.snapshot_date.toordinal() * _BATCHES_IN_A_DAY
        for manifest in manifests
    }


def _time_of(batch: Batch, order: int) -> datetime:
    """As the macro `delivered_at` has it."""
    is_dated = order >= _BATCHES_IN_A_DAY
    return datetime.combine(batch.manifest.snapshot_date, time(), UTC) if is_dated else batch.manifest.at


def _next_versions(state: State) -> Iterator[tuple[tuple[str, str], Batch]]:
    """Each published file, with the next batch that has a file of its name."""
    later: dict[str, Batch] = {}
    for batch in reversed(state.with_status("published")):
        names = [batch.known_as(file) for file in batch.manifest.files]
        for file, name in zip(batch.manifest.files, names, strict=True):
            if name in later:
                yield (batch.id, file.source_key), later[name]
        later |= dict.fromkeys(names, batch)


def _replaced_files(state: State) -> Iterator[tuple[tuple[str, str], Batch]]:
    """Each with the last batch of the full refresh that replaced it.

    A full refresh counts once it has read everything and published something.

    A file whose new version is not published, as when it is held, keeps its rows.
    """
    for refresh in state.refreshes:
        own = [state.batches[batch_id] for batch_id in refresh.batch_ids]
        published = [batch for batch in own if batch.status == "published"]
        if refresh.is_open or not published:
            continue
        waiting = {
            batch.known_as(file) for batch in own if batch.status != "published" for file in batch.manifest.files
        }
        for batch in state.with_status("published"):
            for file in batch.manifest.files:
                if batch.seq <= refresh.after and batch.known_as(file) not in waiting:
                    yield (batch.id, file.source_key), published[-1]


def _hashed_otherwise(state: State) -> Iterator[tuple[tuple[str, str], Batch]]:
    """A full refresh that is held or retracted in part must not bring back rows whose keys no longer match."""
    published = state.with_status("published")
    if not published or published[-1].seq <= state.refreshed_after:
        return
    now = published[-1].hashed
    for batch in published:
        pairs = ((batch.hashed.get(name), now.get(name)) for name in (*batch.hashed, *now))
        if batch.seq <= state.refreshed_after and any(old != new and "" not in (old, new) for old, new in pairs):
            yield from (((batch.id, file.source_key), published[-1]) for file in batch.manifest.files)


def _snapshot_statuses(oldest_first: list[Batch]) -> Iterator[tuple[tuple[str, str], Status]]:
    status: Status = "current"
    for batch in reversed(oldest_first):
        for file in batch.manifest.files:
            yield (batch.id, file.source_key), status
        status = "fallback" if status != "superseded" and batch.landing.counts.invalid else "superseded"


def _contained(state: State) -> Iterator[tuple[tuple[str, str], Status]]:
    """Where a changed file adds its rows, an earlier version goes only if they would otherwise count twice.

    That is so if a later version was seen to have its rows, or if a full refresh has read the file again.
    """
    contained, refreshed = set[tuple[str | None, str]](), set[str]()
    for batch in reversed(state.batches.values()):
        for file in batch.manifest.files:
            name = batch.known_as(file)
            is_contained = (batch.id, name) in contained or (batch.seq <= state.refreshed_after and name in refreshed)
            if is_contained or batch.status == "published":
                contained.add((batch.contains.get(file.source_key), name))
            if batch.status == "published" and batch.seq > state.refreshed_after:
                refreshed.add(name)
            if is_contained:
                yield (batch.id, file.source_key), "superseded"


def _corrections(state: State) -> Iterator[tuple[tuple[str, str], Status]]:
    """A file is superseded by a later one of its name. What a database or an API answers has a new name each time."""
    return ((file, "superseded") for file, _ in _next_versions(state))
