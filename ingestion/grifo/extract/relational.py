"""Saves a table or a query as raw Parquet: all of it, what lies past the cursor, or the rows whose hashes differ."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from grifo.core.engine import Connection, connect
from grifo.core.errors import GrifoError
from grifo.core.scratch import scratch_file
from grifo.core.sql import literal, parquet
from grifo.extract.compare.due import interval, settings_of
from grifo.extract.compare.keyed_rows import read_answer
from grifo.extract.compare.known_hashes import KnownHashes
from grifo.extract.compare.repair import compare
from grifo.extract.databases.arrow import MisfitError
from grifo.extract.databases.database import Database
from grifo.extract.databases.hashing import EVERY_ROW, HASHES, SUMS, Hashing, among
from grifo.extract.delivery import CompareNow, Delivery, Extracted
from grifo.extract.extraction import Extraction
from grifo.extract.neighbours import kept_references, listed_tables
from grifo.extract.query_result import deliver
from grifo.extract.ranges import Part, connected, forget_ranges, read_part, read_ranges
from grifo.extract.window import lowest_read
from grifo.journal.entries import Compared
from grifo.read.batch import MAX_UNITED_PARQUET
from grifo.read.rows import LocalFile

_NUMBERS_IN_A_QUERY = 10_000


def extract(extraction: Extraction) -> Iterator[Extracted]:
    source = _Source(extraction)
    is_first = extraction.entity.load.mode in ("delta", "sync") and not extraction.journal.state.since_refresh()
    if extraction.journal.state.since_refresh():
        # A first load that was killed once it had all its ranges has left them.
        forget_ranges(extraction)
    if extraction.comparison:
        extracted = source.compare()
    else:
        extracted = source.load_first() if is_first and not extraction.backfill else source.load()
    for item in extracted:
        if isinstance(item, Delivery):
            references = () if item.scanned_keys else kept_references(extraction, source.conditions)
            yield replace(item, as_text=tuple(sorted(source.as_text)), kept_references=references)
        else:
            yield item
    if extraction.comparison in (None, "load"):
        yield from listed_tables(extraction)


class _Source:
    """`conditions` are those by which the last rows were asked for."""

    def __init__(self, extraction: Extraction) -> None:
        self._extraction, self._entity, self._state = extraction, extraction.entity, extraction.journal.state
        # A column that once fell back to text stays text, rather than changing its type from batch to batch.
        last = next(reversed(self._state.batches.values()), None)
        self.as_text = set(last.manifest.as_text if last else ())
        self.conditions = [EVERY_ROW]
        self._has_land = any(column.land for column in self._entity.columns)

    def load(self) -> Iterator[Extracted]:
        entity, (file,) = self._entity, self._named([scratch_file(self._extraction.scratch)])
        with connected(self._extraction) as database:
            window = self._extraction.window
            rows = database.save(file.path, table=entity.table, query=entity.query, window=window, as_text=self.as_text)
        yield from deliver(self._extraction, [file], is_empty=not rows)

    def load_first(self) -> Iterator[Extracted]:
        extraction, state = self._extraction, self._state
        # MariaDB would drop a query's order within the one that hashes its rows.
        is_ordered = re.search(r"\border\s+by\b", self._entity.query or "", re.IGNORECASE)
        # Ranges are kept as they came, so none may be kept that must be screened first.
        if is_ordered or not (whole := self._read_whole(resumes=not (self._has_land or state.erasures))):
            yield from self.load()
            return
        hashing, parts = whole
        files, hashes = self._files(parts)
        rows, publish_seq = sum(part.row_count for part in parts), state.publish_seq
        keys, compares = scratch_file(extraction.scratch), interval(self._entity, state) is not None
        with connect() as connection:
            if known := self._known(connection, hashing) if rows and (compares or len(parts) > 1) else None:
                answer = read_answer(connection, extraction, extraction.screened(files))
                select = f"select * exclude (_content) from ({answer.sql})"
                connection.execute(f"copy ({select}) to {literal(keys)} (format parquet, preserve_order false)")
            yield from deliver(extraction, files, is_empty=not rows)
            forget_ranges(extraction)
            if state.publish_seq == publish_seq:
                return
            if known:
                known.keep(f"from {parquet(keys)}", hashes, after_publish_seq=publish_seq)
        counts = state.since_refresh()[-1].landing.counts
        # A row may have changed after its range was read, and before the highest cursor of another.
        if len(parts) > 1 and (extraction.window or any(part.is_resumed for part in parts)):
            yield CompareNow()
        elif compares:
            yield Compared(
                run_id=extraction.run_id,
                started_at=extraction.started_at,
                source_rows=counts.rows - counts.deleted,
                missing=counts.rows - counts.deleted,
                left={"rejected": counts.invalid} if counts.invalid else {},
                settings=settings_of(self._entity, state),
            )

    def compare(self) -> Iterator[Extracted]:
        extraction = self._extraction
        extraction.step("comparing with the source")
        if extraction.comparison == "load":
            with connect() as connection:
                if changed := self._read_changed(connection):
                    known, (files, hashes) = changed[0], self._files(changed[1])
                    yield from compare(connection, extraction, files, known, hashes)
                    return
        if not (whole := self._read_whole(resumes=False)):
            yield from self.load()
            return
        with connect() as connection:
            known_anew, (files, hashes) = self._known(connection, whole[0]), self._files(whole[1])
            yield from compare(connection, extraction, files, known_anew, hashes)

    def _read_changed(self, connection: Connection) -> tuple[KnownHashes, list[Part]] | None:
        """Asks for the sums of the ranges, the hashes in those that differ, and then the rows whose hashes do.

        None where that cannot be done, or would cost more than reading everything.
        """
        extraction, parts = self._extraction, list[Part]()
        with connected(extraction) as database, suppress(MisfitError):
            hashing = self._hashing(database)
            if not (hashing and (known := self._known(connection, hashing)) and known.open()):
                return None

            def numbers(select: str, *, are_sums: bool = False) -> Path:
                database.save_numbers(file := scratch_file(extraction.scratch), select, SUMS if are_sums else HASHES)
                return file

            if ranges := known.differing_ranges(numbers(hashing.sums(known.ranges), are_sums=True)):
                in_ranges = _in_parts(hashing.range_of(hashing.position, known.ranges), ranges)
                hashes = [numbers(hashing.hashes(where)) for where in in_ranges]
                positions = known.differing_positions(hashes, at_most=_NUMBERS_IN_A_QUERY * MAX_UNITED_PARQUET)
                if positions is None:
                    return None
                conditions = _in_parts(hashing.position, positions)
                parts = [read_part(database, extraction, hashing, where, self.as_text) for where in conditions]
                self.conditions = conditions
            return known, [part for part in parts if part.row_count]
        return None

    def _read_whole(self, *, resumes: bool) -> tuple[Hashing, list[Part]] | None:
        """None for a source that cannot hash."""
        while True:
            with connected(self._extraction) as database:
                hashing = self._hashing(database)
            if not hashing:
                return None
            try:
                return hashing, read_ranges(self._extraction, hashing, self.as_text, resumes=resumes)
            except MisfitError as misfit:
                self.as_text.update(misfit.names)

    def _hashing(self, database: Database) -> Hashing | None:
        """Where the order of the rows decides between two of one key, the query must run as it was written."""
        entity = self._entity
        if entity.load.on_duplicate_key or any(c.path for c in entity.columns if c.name in entity.primary_key):
            return None
        try:
            return database.hashing(entity, self.as_text, lowest_read(entity, self._state))
        except GrifoError as error:
            # Reading it plainly then gives the rows, or the true cause.
            if error.transient:
                raise
            return None

    def _known(self, connection: Connection, hashing: Hashing) -> KnownHashes | None:
        """A row's hash would help to guess a value that `land` hides. A cleaned key can stand at several positions."""
        entity = self._entity
        if self._has_land or any(column.clean for column in entity.columns if column.name in entity.primary_key):
            return None
        return KnownHashes(connection, self._extraction, hashing)

    def _files(self, parts: Sequence[Part]) -> tuple[list[LocalFile], list[Path]]:
        parts = [part for part in parts if part.row_count] or parts[:1]
        return self._named([part.rows for part in parts]), [part.hashes for part in parts]

    def _named(self, paths: Sequence[Path]) -> list[LocalFile]:
        numbers = [f"-{number:02d}" for number in range(1, len(paths) + 1)] if len(paths) != 1 else [""]
        return [LocalFile(p, f"{self._entity.bronze_table}{n}.parquet") for p, n in zip(paths, numbers, strict=True)]


def _in_parts(value: str, numbers: Sequence[int | None]) -> list[str]:
    starts = range(0, len(numbers), _NUMBERS_IN_A_QUERY)
    return [among(value, numbers[start : start + _NUMBERS_IN_A_QUERY]) for start in starts]
