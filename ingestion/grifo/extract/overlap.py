"""Drops the rows that an earlier batch took, and finds how far the cursor got.

A raw file holds all that the source answered, overlap included. So the last batch alone tells what was taken, however
many came before it, and a row that changed and changed back differs from it.
"""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import duckdb
from msgspec import structs

from grifo.config.entity import Column
from grifo.core.cursors import Cursor, parse_cursor
from grifo.core.engine import Connection, connect
from grifo.core.errors import GrifoError, did_you_mean
from grifo.core.names import stable_id
from grifo.core.sql import identifier, literal, parquet
from grifo.core.types import is_number
from grifo.extract.extraction import Extraction
from grifo.extract.window import Window
from grifo.journal.cursor import CursorRange
from grifo.journal.records import LandedColumn
from grifo.journal.state import Batch
from grifo.read.batch import explain_failure, read_batch
from grifo.read.casts import cast
from grifo.read.dates import in_zone
from grifo.read.rows import LocalFile, Rows

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_TAKEN = "identity, content, position"
_EARLIEST = (datetime(1, 1, 2, tzinfo=UTC) - _EPOCH) // _MICROSECOND


@dataclass(frozen=True)
class NewRows:
    cursor: CursorRange
    kept_rows: str | None
    skipped: int


def new_rows(extraction: Extraction, window: Window, files: Sequence[LocalFile]) -> tuple[NewRows | None, bool]:
    """None when `files` hold nothing new; and whether the rows with the highest cursor so far have left the source."""
    with connect() as connection:
        try:
            overlap = _Overlap(connection, extraction, window, files)
            return overlap.new_rows(), overlap.went_back
        except duckdb.Error as error:
            raise explain_failure(error, extraction.entity, files) or error from None


class _Overlap:
    """In SQL a cursor is a whole number, its `position`: for a time, the microseconds since 1970."""

    def __init__(
        self, connection: Connection, extraction: Extraction, window: Window, files: Sequence[LocalFile]
    ) -> None:
        self._connection, self._extraction, self._window = connection, extraction, window
        # The contract's types are left out, so that editing them does not make old rows look new.
        names = {window.column: Column(window.column)}
        names |= {c.name: Column(c.name, source_names=c.source_names, path=c.path) for c in extraction.entity.columns}
        self._entity = structs.replace(extraction.entity, columns=tuple(names.values()))
        landed = extraction.journal.state.columns
        own = {name: column for name, column in landed.items() if column.type == column.source_type}
        self._rows = self._read(files, own)
        self._columns = own | {c.name: c for c in self._rows.columns if c.is_present or c.name == window.column}
        self._check_columns()
        data_type = self._columns[window.column].type
        self._position, self._is_time = cursor_position(connection, window, self._rows.sql, data_type)
        self.went_back = False

    def new_rows(self) -> NewRows | None:
        window, run = self._window, self._connection.execute
        window.check_kind(is_time=self._is_time)
        earlier = self._earlier_batches()
        marks = self._marks(self._rows, with_hashes=bool(earlier))
        run(f"create temp table fetched as {marks}")
        [(count, lowest)] = run("select count(*), min(position) from fetched").fetchall()
        if not count:
            return None
        conditions, to_cache = self._asked_for(), None
        if earlier:
            high = None if window.high is None else position_of(window.high)
            to_cache = self._find_taken(earlier, min((one for one in (lowest, high) if one is not None), default=None))
            self.went_back = high is not None and self._has_left(high)
            conditions.append("content not in (select content from taken)")
        run(f"create temp view kept as from fetched where {' and '.join(conditions) or 'true'}")
        [(kept, spelling)] = run("select count(*), arg_max(spelling, position) from kept").fetchall()
        if not kept:
            if to_cache:
                self._cache_taken(to_cache)
            return None
        cursor = CursorRange(
            low=None if window.low is None else str(window.low),
            high=highest_cursor(
                self._connection, "kept", "position", self._extraction.started_at, is_time=self._is_time
            )[1],
            column=window.column,
            spelling=spelling,
            refetched=() if window.is_backfill else tuple(batch.id for batch in window.refetched),
            is_backfill=window.is_backfill,
        )
        numbers = "(select _file_index, _row_number from kept order by all)"
        kept_rows = self._extraction.raw.store_kept_rows(self._written(numbers)) if kept < count else None
        return NewRows(cursor, kept_rows, count - kept)

    def _has_left(self, high: int) -> bool:
        """A row that changed is still at or above its cursor, so these were deleted or a backup was restored."""
        [(has_left,)] = self._connection.execute(f"""
            select not exists (from fetched where position >= {high}) or coalesce(not bool_or(is_there), false)
            from (select identity in (select identity from fetched) as is_there from taken where position = {high})
        """).fetchall()
        return bool(has_left)

    def _read(self, files: Sequence[LocalFile], known: Mapping[str, LandedColumn]) -> Rows:
        scratch = Path(tempfile.mkdtemp(dir=self._extraction.scratch))
        return read_batch(self._connection, self._entity, files, known, scratch, is_read_once=False)

    def _check_columns(self) -> None:
        present = [column.name for column in self._rows.columns if column.is_present]
        needed = dict.fromkeys(self._entity.primary_key, "primary_key")
        # JSON may leave out a null, so a cursor that has come before need not come in every answer.
        if self._window.spelling is None:
            needed[self._window.column] = "cursor"
        for name, role in needed.items():
            if name not in present:
                message = f"The source has no column '{name}'. Correct '{role}'."
                raise GrifoError(message, code="missing_key", detail=did_you_mean(name, present).strip())

    def _marks(self, rows: Rows, *, with_hashes: bool = True) -> str:
        name = self._window.column
        spelling = identifier(name) if self._columns[name].type == "string" else "null::varchar"
        items = f"_file_index, _row_number, {self._position} as position, {spelling} as spelling"
        if with_hashes:
            everything = [*sorted(column.name for column in rows.columns), "_rescued"]
            items += f", {_hash(self._entity.primary_key)} as identity, {_hash(everything)} as content"
        return f"select {items} from ({rows.sql})"

    def _asked_for(self) -> list[str]:
        """Drops rows outside the bounds that the user set. The cursor drops none, since the API may know better."""
        window = self._window
        if window.is_backfill:
            return [f"position {operator} {position_of(bound)}" for operator, bound in window.bounds]
        if not self._entity.load.start or window.low is None:
            return []
        start = parse_cursor(self._entity.load.start, self._entity.timezone) or 0
        return [f"coalesce(position >= {min(position_of(start), position_of(window.low))}, true)"]

    def _earlier_batches(self) -> list[Batch]:
        """Newest first. There are several only for a backfill, a refetch or a longer lookback than before."""
        batches = []
        for batch in reversed(self._extraction.journal.state.since_refresh()):
            if batch.manifest.cursor and not batch.refetch:
                batches.append(batch)
                if self._window.is_within(batch):
                    break
        return batches

    def _find_taken(self, batches: list[Batch], lowest: int | None) -> str | None:
        """Makes `taken`: the last version of each row. Returns the key under which it would be worth keeping.

        A source that stays as it is would otherwise have its last batch, perhaps its whole history, read on every run.
        """
        run, bronze = self._connection.execute, self._extraction.bronze
        types = {name: column.type for name, column in self._columns.items()}
        tag = stable_id(
            *(batch.id for batch in batches), _TAKEN, lowest, sorted(types.items()), self._entity.config_hash
        )
        key = f"{self._extraction.journal.folder}/taken/{tag}.parquet"
        if key in bronze.keys(key.rpartition("/")[0]):
            run(f"create temp table taken as from {parquet(self._local(key))}")
            return None
        run("create temp table versions (seq bigint, identity varchar, content varchar, position decimal(38, 0))")
        for batch in batches:
            try:
                self._add_versions(batch, lowest)
            except FileNotFoundError:
                # The raw file has expired. Its rows land again, and Silver deduplicates them.
                continue
        is_last = "seq = max(seq) over (partition by identity)"
        run(f"create temp view taken as select {_TAKEN} from versions qualify {is_last}")
        return key

    def _add_versions(self, batch: Batch, lowest: int | None) -> None:
        manifest = batch.manifest
        files = [LocalFile(self._local(f.stored_key), f.origin, is_parsed=bool(f.parsed)) for f in manifest.files]
        rows = self._read(files, self._columns)
        if not set(self._entity.primary_key) <= {c.name for c in rows.columns if c.is_present}:
            return
        kept = ""
        if manifest.kept_rows and not self._window.is_within(batch):
            kept = f"semi join {parquet(self._local(manifest.kept_rows))} using (_file_index, _row_number)"
        self._connection.execute(f"""
            insert into versions select {batch.seq}, {_TAKEN} from ({self._marks(rows)}) {kept}
            where position is null or position >= {"null" if lowest is None else lowest}
        """)

    def _local(self, key: str) -> Path:
        return self._extraction.bronze.local_copy(key, self._extraction.scratch)

    def _cache_taken(self, key: str) -> None:
        bronze, file = self._extraction.bronze, self._written("taken")
        for stale in bronze.keys(key.rpartition("/")[0]):
            bronze.delete(stale)
        bronze.move_in(key, file)

    def _written(self, relation: str) -> Path:
        file = self._extraction.scratch / "overlap.parquet"
        self._connection.execute(f"copy {relation} to {literal(file)}")
        return file


def cursor_position(connection: Connection, window: Window, rows: str, data_type: str) -> tuple[str, bool]:
    """The SQL for the cursor of `rows` as a whole number, and whether it is a time."""
    entity, name = window.entity, window.column
    cell, zone = identifier(name), entity.timezone
    if is_number(data_type):
        return f"try_cast(floor({cell}) as hugeint)" if data_type != "integer" else cell, False
    if data_type == "timestamp":
        return f"epoch_us({cell})", True
    if data_type == "date":
        return f"epoch_us({in_zone(f'{cell}::timestamp', zone)})", True
    declared, text = entity.column(name), f"{cell}::varchar"
    time = f"epoch_us({cast(text, 'timestamp', zone, spellings=declared.formats if declared else ())})"
    number = rf"try_cast(regexp_extract({text}, '^(\d+)(\.\d+)?$', 1) as hugeint)"
    [(values, times, numbers)] = connection.execute(
        f"select count(nullif({text}, '')), count({time}), count({number}) from ({rows})"
    ).fetchall()
    if values and not times and not numbers:
        message = f"The cursor '{name}' holds neither numbers nor times. Choose another, or give it 'formats'."
        raise GrifoError(message, code="bad_cursor")
    given = (window.low, window.until, entity.load.lookback)
    is_time = times >= numbers if values else not any(isinstance(value, int) for value in given)
    return time if is_time else number, is_time


def highest_cursor(
    connection: Connection, rows: str, position: str, now: datetime, *, is_time: bool
) -> tuple[int | None, str | None]:
    """As a position and as text. One row with a future date would make later loads skip every change before it."""
    is_past = f"{position} between {_EARLIEST} and {position_of(now)}" if is_time else "true"
    [(high,)] = connection.execute(f"select max({position})::hugeint from {rows} where {is_past}").fetchall()
    return high, None if high is None else str(_EPOCH + high * _MICROSECOND if is_time else high)


def _hash(names: Sequence[str]) -> str:
    """A null leaves no mark, so a row is the same whether or not its batch has a column that it does not fill."""
    cells = (f"{literal(name)} || to_json({identifier(name)}::varchar)::varchar" for name in names)
    return f"md5(concat({', '.join(cells)}))"


def position_of(value: Cursor) -> int:
    return value if isinstance(value, int) else (value - _EPOCH) // _MICROSECOND
