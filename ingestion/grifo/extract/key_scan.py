"""Compares the keys that a delta source has with those in Bronze, since a cursor never shows a deletion."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import duckdb

from grifo.bronze.raw_store import file_sha256
from grifo.config.entity import Column
from grifo.core.engine import Connection, connect
from grifo.core.errors import GrifoError
from grifo.core.names import stable_id
from grifo.core.sql import identifier, literal
from grifo.extract.delivery import Delivery, Extracted
from grifo.extract.extraction import Extraction
from grifo.journal.cursor import CursorRange
from grifo.journal.deliveries import published_files
from grifo.journal.entries import Scanned
from grifo.journal.records import RawFile
from grifo.lake.delta import table_select
from grifo.lake.tables import LINEAGE_COLUMNS
from grifo.read.batch import explain_failure, read_batch
from grifo.read.cleaning import cleaned
from grifo.read.rows import LocalFile

DELETED_KEYS = "deleted-keys.parquet"
_LOST = "not _was_deleted and not _is_in_source"
_RETURNED = "_was_deleted and _is_in_source"

Files = Sequence[LocalFile]


def compare_keys(extraction: Extraction, keys: Files, whole_rows: Callable[[], Files]) -> Iterator[Extracted]:
    """A batch of the keys that the source has lost, and one of the rows whose keys it has again.

    `keys` has at least the key of each of the source's rows. `whole_rows` is called only if a key has come back.
    """
    scan = _Scan(extraction)
    with connect() as connection:
        live, lost, returned = scan.compare(connection, extraction.screened(keys, has_only_keys=True))
        deleted = [scan.write_lost_keys(connection)] if lost else []
        rows = extraction.screened(whole_rows()) if returned else []
        kept = scan.write_returned_places(connection, rows) if rows else None
    day = extraction.started_at.date()
    if deleted and (files := scan.store_if_new(deleted)):
        yield Delivery(files, day, scanned_keys=live)
    if kept and (files := scan.store_if_new(rows)):
        assert extraction.window
        # As a backfill, it leaves the cursor where it is.
        cursor = CursorRange(column=extraction.window.column, spelling=extraction.window.spelling, is_backfill=True)
        yield Delivery(files, day, cursor, extraction.raw.store_kept_rows(kept[0]), skipped=kept[1])
    yield Scanned(run_id=extraction.run_id, started_at=extraction.started_at, results=tuple(scan.results))


class _Scan:
    """Keys are compared as Silver cleans them, or a key that changed only its case would take its own row away."""

    def __init__(self, extraction: Extraction) -> None:
        self._extraction, self._state = extraction, extraction.journal.state
        self._key = [extraction.entity.column(name) or Column(name) for name in extraction.entity.primary_key]
        self._parts = [f"_key_{number}" for number in range(len(self._key))]
        self.results: list[str] = []

    def compare(self, connection: Connection, files: Files) -> tuple[int, int, int]:
        """Makes the table `standing`, and counts the keys that are live in Bronze, those lost, and those returned."""
        entity, bronze = self._extraction.entity, self._extraction.bronze
        counted = {file.batch.seq: file.status for file in published_files(self._state) if file.status != "replaced"}
        deletions = [seq for seq, status in counted.items() if status == "deletions"]
        expected = dict.fromkeys(entity.primary_key, "string") | LINEAGE_COLUMNS
        table = table_select(connection, bronze, entity.bronze_schema, entity.bronze_table, expected)
        parts, names = ", ".join(self._parts), [identifier(column.name) for column in self._key]
        # Only a key that is cleaned needs its first spelling beside it, which would double the memory of any other.
        spellings = [
            f"min({name}) filter (_seq is not null) as {name}" if column.clean else f"{part} as {name}"
            for column, name, part in zip(self._key, names, self._parts, strict=True)
        ]
        key, has_key = ", ".join([self._cleaned_key, *names]), " or ".join(f"{name} is not null" for name in names)
        both = f"""
            select {key}, _batch_seq as _seq from ({table})
            where _batch_seq in (select unnest({list(counted)}::bigint[])) and ({has_key})
        """
        if files:
            both += f" union all select {key}, null from ({self._read(connection, files)})"
        try:
            connection.execute(f"""
                create temp table standing as
                select {parts}, {", ".join(spellings)}, bool_or(_seq is null) as _is_in_source,
                    max(_seq) in (select unnest({deletions}::bigint[])) as _was_deleted
                from ({both}) group by {parts} having max(_seq) is not null
            """)
        except duckdb.Error as error:
            raise explain_failure(error, entity, files) or error from None
        counts = f"count(*) filter (not _was_deleted), count(*) filter ({_LOST}), count(*) filter ({_RETURNED})"
        [(live, lost, returned)] = connection.execute(f"select {counts} from standing").fetchall()
        return live, lost, returned

    def write_lost_keys(self, connection: Connection) -> LocalFile:
        file = LocalFile(self._extraction.scratch / DELETED_KEYS, DELETED_KEYS)
        names = ", ".join(identifier(column.name) for column in self._key)
        connection.execute(f"copy (select {names} from standing where {_LOST} order by all) to {literal(file.path)}")
        return file

    def write_returned_places(self, connection: Connection, files: Files) -> tuple[Path, int] | None:
        """A file that says which of the rows have a returned key, and how many do not. None if no row has."""
        is_same = " and ".join(f"answer.{part} is not distinct from returned.{part}" for part in self._parts)
        connection.execute(f"""
            create temp table answer as
            select {self._cleaned_key}, _file_index, _row_number from ({self._read(connection, files)})
        """)
        places = self._extraction.scratch / "returned.parquet"
        [(kept,)] = connection.execute(f"""
            copy (
                select _file_index, _row_number from answer
                semi join (from standing where {_RETURNED}) as returned on {is_same} order by all
            ) to {literal(places)}
        """).fetchall()
        [(rows,)] = connection.execute("select count(*) from answer").fetchall()
        return (places, rows - kept) if kept else None

    def store_if_new(self, files: Files) -> tuple[RawFile, ...]:
        """Stores nothing if an identical batch is still held, or if the last scan's was discarded or retracted."""
        extraction, hashes = self._extraction, [file_sha256(file.path) for file in files]
        self.results.append(result := stable_id(*hashes))
        refused = ("discarded", "retracted") if result in self._state.scan_results else ()
        for batch in self._state.with_status("held", "failed", *refused):
            if not batch.refetch and hashes == [file.sha256 for file in batch.manifest.files]:
                return ()
        return extraction.store_answer(files, hashes)

    @property
    def _cleaned_key(self) -> str:
        pairs = zip(self._key, self._parts, strict=True)
        return ", ".join(f"{cleaned(column, identifier(column.name))} as {part}" for column, part in pairs)

    def _read(self, connection: Connection, files: Files) -> str:
        """A key that cannot be read must not pass for one that is gone."""
        entity, scratch = self._extraction.entity, Path(tempfile.mkdtemp(dir=self._extraction.scratch))
        rows = read_batch(connection, entity, files, self._state.columns, scratch, is_read_once=False)
        present = {column.name for column in rows.columns if column.is_present}
        if missing := [name for name in entity.primary_key if name not in present]:
            raise GrifoError(f"The source has no column '{missing[0]}'. Correct 'primary_key'.", code="missing_key")
        if rows.rejects().count:
            message = "The scan for deleted keys could not parse every record, so it deleted nothing. Mend the source."
            raise GrifoError(message, code="unparsed_scan")
        return rows.sql
