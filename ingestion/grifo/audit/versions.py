"""Compares a file with its earlier version, and a result with the one before, so that no row is lost or doubled."""

import re
from collections.abc import Iterator

from msgspec import Struct

from grifo.config.entity import Column, Entity
from grifo.core.engine import Connection, fetch_rows
from grifo.core.sql import identifier, literal, parquet
from grifo.journal.log import Journal
from grifo.journal.records import RawFile
from grifo.journal.state import Batch, State
from grifo.lake.delta import table_select
from grifo.lake.lakehouse import Lakehouse
from grifo.lake.tables import LINEAGE_COLUMNS
from grifo.read.cleaning import cleaned
from grifo.stage.staging import Staged

FEW = 0.1
_YEAR, _PART = r"(?:19|20)\d\d", r"(?:[0-2]\d|3[01])"
_DATE = re.compile(rf"(?<!\d)(?:{_YEAR}([-_./]?){_PART}\1{_PART}|{_PART}([-_.]){_PART}\2{_YEAR})")

_COMPARISON = """
    with versions as (
        select *, row_number() over (partition by _is_old, content order by _row_number) as copy
        from (select _is_old, _row_number, hash({compared}) as content from ({old} union all by name {new}))
        qualify copy = 1 or not {is_keyed}
    ),
    old as (from versions where _is_old),
    new as (from versions where not _is_old),
    lost as (from old anti join new using (content, copy)),
    gained as (from new anti join old using (content, copy))
    select
        (select count(*) from old) as earlier,
        (select count(*) from lost) as lost,
        (select count(*) from gained) as gained,
        (select count(*) from lost semi join gained using (_row_number) where not {is_keyed}) as changed_in_place,
        (select count(*) from versions where copy > 1) as repeats_within
"""


class Change(Struct, frozen=True):
    """Counts of keys or, with no key, of rows. `repeats_within` are the rows that repeat one of their own version."""

    file: RawFile
    earlier_batch: Batch
    earlier: int
    lost: int
    gained: int
    changed_in_place: int
    repeats_within: int

    @property
    def shared(self) -> int:
        return self.earlier - self.lost

    @property
    def loses_nothing(self) -> bool:
        return self.lost == self.changed_in_place and self.lost <= min(max(1, FEW * self.earlier), self.shared)

    @property
    def is_correction(self) -> bool:
        """Most rows stay, and the others were edited or taken out."""
        return self.shared >= self.lost and (not self.gained or self.changed_in_place == self.lost)

    @property
    def overlaps(self) -> bool:
        """Where rows repeat within a version, some also repeat between two by chance."""
        by_chance = max(2 * self.repeats_within, FEW * (self.shared + min(self.lost, self.gained)))
        return self.shared > by_chance or (self.shared > 0 and not self.lost)


def compare_versions(
    connection: Connection, bronze: Lakehouse, journal: Journal, entity: Entity, batch: Batch, staged: Staged
) -> list[Change]:
    """Only the valid rows of the earlier version count, since Silver never had the others."""
    if not (pairs := list(_earlier_versions(journal.state, entity, batch))):
        return []
    key = [entity.column(name) or Column(name) for name in entity.primary_key]
    types = {column.name: column.type for column in staged.landing.columns}
    table = table_select(connection, bronze, entity.bronze_schema, entity.bronze_table, types | LINEAGE_COLUMNS)
    present = {column.name for column in staged.landing.columns if column.is_present}
    present -= {column.name for column in entity.columns if column.land == "drop"}
    changes = []
    for file, earlier, earlier_file in pairs:
        had = [column.name for column in journal.verdict(earlier).landing.columns if column.is_present]
        columns = key or [Column(name) for name in had if name in present]
        values = [cleaned(column, identifier(column.name)) for column in columns]
        is_earlier = f"_batch_seq = {earlier.seq} and _source_key = {literal(earlier_file.source_key)}"
        is_own = f"_source_key = {literal(file.source_key)}"
        sql = _COMPARISON.format(
            compared=", ".join(values) if values and present else "_is_old, _row_number",
            old=f"select *, true as _is_old from ({table}) where {is_earlier} and _violations is null",
            new=f"select *, false as _is_old from {parquet(staged.file)} where {is_own}",
            is_keyed=bool(key),
        )
        changes.append(Change(file, earlier, **fetch_rows(connection, sql)[0]))
    return changes


def is_dated_by_name(entity: Entity, file: RawFile) -> bool:
    """A date that `path` itself spells out is the same for every delivery, and so is not the file's own."""
    dates = (found[0] for found in _DATE.finditer(file.origin))
    return bool(entity.snapshot_date_from) or bool(entity.path and any(date not in entity.path for date in dates))


def _earlier_versions(state: State, entity: Entity, batch: Batch) -> Iterator[tuple[RawFile, Batch, RawFile]]:
    """Each file whose comparison can matter, with its last published version."""
    load, first = entity.load, batch.manifest.files[0]
    if load.mode != "append" or entity.parent or batch.manifest.offsets or batch.status == "published":
        return
    earlier = [other for other in state.since_refresh() if other.seq < batch.seq and other.status == "published"]
    if not first.is_known_by_name:
        if earlier and not entity.primary_key and not load.on_change:
            yield first, earlier[-1], earlier[-1].manifest.files[0]
    elif not load.on_change or (load.on_change == "add" and not entity.primary_key):
        latest = {other.known_as(file): (other, file) for other in earlier for file in other.manifest.files}
        for file in batch.manifest.files:
            if found := latest.get(batch.known_as(file)):
                yield file, *found
