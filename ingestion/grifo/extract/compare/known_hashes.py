"""The database's own hash of each row that was seen to equal the current one.

This is a cache. Without it, the source is read whole and compared by value, and no other row lands for that. It
leaves out what is held, rejected or erased, and says nothing of a key that has been published since it was written.
"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import duckdb

from grifo.core.engine import Connection
from grifo.core.names import stable_id
from grifo.core.scratch import scratch_file
from grifo.core.sql import literal, parquet
from grifo.extract.compare.due import settings_of
from grifo.extract.compare.keyed_rows import key_sql, same_key
from grifo.extract.databases.hashing import KEYS_IN_A_RANGE, Hashing
from grifo.extract.extraction import Extraction
from grifo.lake.delta import table_select
from grifo.lake.tables import LINEAGE_COLUMNS

_FEWEST_RANGES = 1021


class KnownHashes:
    """Once `open`, the view `settled` has the rows that still hold, less those at the positions in `moved`."""

    def __init__(self, connection: Connection, extraction: Extraction, hashing: Hashing) -> None:
        self._connection, self._extraction, self._hashing = connection, extraction, hashing
        self._folder = f"{extraction.journal.folder}/compared/hashes"
        self.is_open = False
        self.ranges = _FEWEST_RANGES
        self._stored_rows = 0

    def open(self) -> bool:
        extraction, run = self._extraction, self._connection.execute
        keys, start = set(extraction.bronze.keys(self._folder)), self._start
        last = next((b for b in extraction.journal.state.with_status("published") if start + b.id in keys), None)
        if not last:
            return False
        with suppress(duckdb.Error, FileNotFoundError):
            stored = parquet(extraction.bronze.local_copy(start + last.id, extraction.scratch))
            [(self._stored_rows, *_)] = run(f"select count(*), count(columns(*)) from {stored}").fetchall()
            run(f"""
                create temp table touched as {self._bronze_keys(f"_publish_seq > {last.publish_seq}")};
                create temp table moved (_position bigint);
                create temp view settled as
                from {stored} as known
                anti join touched on {same_key("known", "touched")}
                anti join moved on known._position is not distinct from moved._position
            """)
            self.ranges = max(self._stored_rows // KEYS_IN_A_RANGE, _FEWEST_RANGES) | 1
            self.is_open = True
        return self.is_open

    def differing_ranges(self, sums: Path) -> list[int | None]:
        ours = f"select {self._range} as _range, sum(_hash) as _sum from settled group by all"
        self._connection.execute(f"create temp table ranges as {_unequal(ours, f'from {parquet(sums)}', '_range')}")
        return [number for (number,) in self._connection.execute("from ranges order by all").fetchall()]

    def differing_positions(self, hashes: Sequence[Path], *, at_most: int) -> list[int | None] | None:
        """`hashes` are those of all rows in the differing ranges. None if more than `at_most` positions differ."""
        sums = "select _position, sum(_hash) as _sum from {} group by all"
        ours = sums.format(f"settled semi join ranges on {self._range} is not distinct from _range")
        unequal = _unequal(ours, sums.format(parquet(*hashes)), "_position")
        [(count,)] = self._connection.execute(f"insert into moved {unequal}").fetchall()
        if count > at_most:
            return None
        return [number for (number,) in self._connection.execute("from moved order by all").fetchall()]

    def keep(self, rows: str, hashes: Sequence[Path], *, after_publish_seq: int) -> None:
        """Adds `rows` of an answer, which are equal now. `hashes` has a file for each of the answer's.

        Of what was published `after_publish_seq`, the rejected rows are left out.
        """
        extraction, state, run = self._extraction, self._extraction.journal.state, self._connection.execute
        # A row's hash would help to guess the values that were blanked.
        rows = f"from ({rows}) where not _is_anonymised"
        last = max(state.with_status("published"), key=lambda batch: batch.publish_seq or 0, default=None)
        counts = f"select (select count(*) from ({rows})), {'(select count(*) from settled)' if self.is_open else 0}"
        if not last or run(counts).fetchall() == [(0, self._stored_rows)]:
            return
        selects = ["from settled"] if self.is_open else []
        if any(b.landing.counts.invalid for b in state.batches.values() if (b.publish_seq or 0) > after_publish_seq):
            rejected = self._bronze_keys(f"_publish_seq > {after_publish_seq} and _violations is not null")
            rows = f"from ({rows}) as equal anti join ({rejected}) as rejected on {same_key('equal', 'rejected')}"
        if hashes:
            selects.append(f"""
                select _key, _cursor, _is_flagged, _is_early, _position, _hash from ({rows}) as equal
                join (select file_index, file_row_number, _position, _hash from {parquet(*hashes)})
                on (_file_index, _row_number) = (file_index, file_row_number + 1)
            """)
        file, key = scratch_file(extraction.scratch), self._start + last.id
        run(f"""
            copy ({" union all ".join(selects)}) to {literal(file)}
            (format parquet, compression uncompressed, dictionary_size_limit 0, preserve_order false)
        """)
        for stale in extraction.bronze.keys(self._folder):
            extraction.bronze.delete(stale)
        extraction.bronze.move_in(key, file)

    @property
    def _range(self) -> str:
        return self._hashing.range_of("_position", self.ranges)

    @property
    def _start(self) -> str:
        """A file's name stands for all that could change the current rows, but for batches published after it."""
        state = self._extraction.journal.state
        retractions = [position for batch in state.batches.values() for position in batch.retractions]
        refreshes = [[state.batches[batch_id].status for batch_id in one.batch_ids] for one in state.refreshes]
        settings = settings_of(self._extraction.entity)
        tag = stable_id(self._hashing, settings, state.generation, state.erasures, retractions, refreshes)
        return f"{self._folder}/{tag}-"

    def _bronze_keys(self, where: str) -> str:
        extraction, entity = self._extraction, self._extraction.entity
        expected = dict.fromkeys(entity.primary_key, "string") | LINEAGE_COLUMNS
        table = table_select(self._connection, extraction.bronze, entity.bronze_schema, entity.bronze_table, expected)
        return f"select {key_sql(entity)} as _key from ({table}) where {where}"


def _unequal(ours: str, theirs: str, by: str) -> str:
    return f"""
        select coalesce(ours.{by}, theirs.{by}) as {by}
        from ({ours}) as ours full join ({theirs}) as theirs on ours.{by} is not distinct from theirs.{by}
        where ours._sum is distinct from theirs._sum
    """
