"""Makes batches of what differs between a source and the current rows, and records the comparison."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from grifo.bronze.raw_store import file_sha256
from grifo.core.engine import Connection
from grifo.core.scratch import scratch_file
from grifo.core.sql import literal
from grifo.extract.compare.differences import Differences
from grifo.extract.compare.due import settings_of
from grifo.extract.compare.keyed_rows import Answer, read_answer, same_key
from grifo.extract.compare.known_hashes import KnownHashes
from grifo.extract.delivery import Delivery, Extracted
from grifo.extract.extraction import Extraction
from grifo.extract.overlap import highest_cursor, position_of
from grifo.extract.window import window_of
from grifo.journal.cursor import CursorRange
from grifo.journal.entries import Compared
from grifo.journal.state import Batch
from grifo.read.batch import explain_failure
from grifo.read.formats import format_of
from grifo.read.rows import LocalFile

DELETED_KEYS = "deleted-keys.parquet"
# A batch that only tells of other columns has this many rows in raw, to show their types, and lands none.
_EXAMPLE_ROWS = 100


def compare(
    connection: Connection,
    extraction: Extraction,
    files: Sequence[LocalFile],
    known: KnownHashes | None = None,
    hashes: Sequence[Path] = (),
) -> Iterator[Extracted]:
    """`files` have every row of the source, but for those that `known` has settled. `hashes` are theirs."""
    entity, state = extraction.entity, extraction.journal.state
    settled = "from settled" if known and known.is_open else None
    try:
        answer = read_answer(connection, extraction, extraction.screened(files))
        found = Differences(connection, extraction, answer, settled)
    except duckdb.Error as error:
        raise explain_failure(error, entity, files) or error from None
    spent = [batch.id for batch in _unpublished(extraction) if not _is_offered_by(extraction, found, batch)]
    left, publish_seq = found.tally("remedy"), state.publish_seq
    if extraction.keys_file:
        found.write_keys(extraction.keys_file)
    if is_repairing := extraction.comparison != "report":
        if "land" in left:
            yield from _landing(extraction, _rows(connection, extraction, files, found.rows_to_land), left, "land")
        elif not settled and files and _has_other_columns(extraction, answer):
            yield _rows(connection, extraction, files[:1], None)
        if "delete" in left:
            yield from _landing(extraction, _deletions(extraction, found), left, "delete")
    columns = "select _cursor, _is_flagged, _is_early"
    source = f"{columns} from theirs" + (f" union all {columns} {settled}" if settled else "")
    differences = found.tally("difference")
    compared = Compared(
        run_id=extraction.run_id,
        started_at=extraction.started_at,
        purpose=extraction.comparison or "load",
        is_by_hashes=bool(settled),
        source_rows=found.count(f"from ({source}) where not (_is_flagged or _is_early)"),
        missing=differences.get("missing", 0),
        changed=differences.get("changed", 0),
        extra=differences.get("extra", 0),
        left={remedy: count for remedy, count in left.items() if count},
        settings=settings_of(entity, state),
        spent=tuple(spent),
        rewound=_rewound(connection, extraction, source),
    )
    if is_repairing and known:
        is_landed = "remedy = 'land'" if _is_published(extraction, publish_seq) else "false"
        equal = f"from theirs anti join (from differing where not {is_landed}) as waiting"
        known.keep(f"{equal} on {same_key('theirs', 'waiting')}", hashes, after_publish_seq=publish_seq)
    yield compared


def _unpublished(extraction: Extraction) -> list[Batch]:
    """A person who asks for a repair wants the rows of discarded and retracted batches too."""
    declined = () if extraction.comparison == "repair" else ("discarded", "retracted")
    batches = extraction.journal.state.since_refresh()
    return [batch for batch in batches if batch.status in ("held", "failed", *declined) and not batch.refetch]


def _is_offered_by(extraction: Extraction, found: Differences, batch: Batch) -> bool:
    """A batch that a person gave up is not read again once the source has moved on from it."""
    last = extraction.journal.state.compared
    is_spent = last and batch.id in last.spent and batch.status == "discarded"
    return not is_spent and bool({"land", "delete"} & found.tally("remedy").keys()) and found.leave_to(batch)


def _landing(extraction: Extraction, delivery: Delivery, left: dict[str, int], remedy: str) -> Iterator[Delivery]:
    """The batch has been judged by the time this goes on, so `left` can say what became of its keys."""
    yield delivery
    batch, keys = next(reversed(extraction.journal.state.batches.values())), left.pop(remedy)
    cause, count = ("rejected", batch.landing.counts.invalid) if batch.status == "published" else ("held", keys)
    left[cause] = left.get(cause, 0) + min(count, keys)


def _is_published(extraction: Extraction, after_publish_seq: int) -> bool:
    batches = extraction.journal.state.with_status("published")
    return any((b.publish_seq or 0) > after_publish_seq and not b.manifest.deletes_keys for b in batches)


def _rows(connection: Connection, extraction: Extraction, files: Sequence[LocalFile], places: str | None) -> Delivery:
    """Raw gets only the rows that land or, of text, the files that have them. With no `places`, none lands."""
    examples = f"select 0 as _file_index, unnest(range(1, {_EXAMPLE_ROWS + 1})) as _row_number"
    connection.execute(f"create temp table places as {places or examples}")
    indexes = [
        index for (index,) in connection.execute("select distinct _file_index from places order by 1").fetchall()
    ]
    chosen, kept = [files[index] for index in indexes], None
    if is_typed := all(_can_be_narrowed(extraction, file) for file in chosen):
        chosen = [_narrowed(connection, extraction, files[index], index) for index in indexes]
    if not (is_typed and places):
        numbers = f"list_position({indexes}, _file_index) - 1 as _file_index, _row_number"
        file = scratch_file(extraction.scratch)
        connection.execute(f"""
            copy (select {numbers} from places where {bool(places)} order by all) to {literal(file)} (format parquet)
        """)
        kept = extraction.raw.store_kept_rows(file)
    stored = extraction.store_answer(extraction.screened(chosen), [file_sha256(file.path) for file in chosen])
    # As a backfill, it leaves the cursor where it is.
    window = extraction.window
    cursor = CursorRange(column=window.column, spelling=window.spelling, is_backfill=True) if window else None
    return Delivery(stored, extraction.started_at.date(), cursor, kept, is_compared=True)


def _narrowed(connection: Connection, extraction: Extraction, file: LocalFile, index: int) -> LocalFile:
    """Arrow copies the rows, so that each column keeps its very type."""
    select = f"select _row_number - 1 from places where _file_index = {index} order by 1"
    wanted, start = connection.sql(select).to_arrow_table()[0], 0
    narrowed = LocalFile(scratch_file(extraction.scratch), file.origin)
    schema = _without_views(file)
    with pq.ParquetFile(file.path) as source, pq.ParquetWriter(narrowed.path, schema) as writer:
        for rows in source.iter_batches():
            within = pc.and_(pc.greater_equal(wanted, start), pc.less(wanted, start + len(rows)))
            if len(numbers := wanted.filter(within)):
                writer.write_table(pa.table(rows).cast(schema).take(pc.subtract(numbers, start)))
            start += len(rows)
    return narrowed


def _without_views(file: LocalFile) -> pa.Schema:
    """Arrow cannot take rows from its view types, which Parquet stores as any other text."""
    plain = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
    return pa.schema(field.with_type(plain.get(field.type, field.type)) for field in pq.read_schema(file.path))


def _can_be_narrowed(extraction: Extraction, file: LocalFile) -> bool:
    return format_of(extraction.entity, file) == "parquet" and "_view" not in str(_without_views(file).types)


def _deletions(extraction: Extraction, found: Differences) -> Delivery:
    file = LocalFile(scratch_file(extraction.scratch), DELETED_KEYS)
    found.write_keys_to_delete(file.path)
    stored = extraction.store_answer([file], [file_sha256(file.path)])
    return Delivery(stored, extraction.started_at.date(), scanned_keys=found.current_keys, is_compared=True)


def _has_other_columns(extraction: Extraction, answer: Answer) -> bool:
    """A dropped or widened column changes no row, and the audit must see it all the same."""
    journal = extraction.journal
    last = next((b for b in reversed(journal.state.batches.values()) if not b.manifest.deletes_keys), None)
    if not (answer.columns and last and last.verdicts):
        return False
    told = journal.state.columns.values() if last.status == "published" else journal.verdict(last).landing.columns
    before = {column.source_name: column.source_type for column in told if column.is_present}
    now = {column.source_name: column.source_type for column in answer.columns}
    is_retyped = any(kind and before.get(name) not in (None, kind) for name, kind in now.items())
    # The examples of the last such batch may have had no value to show the type.
    is_told = not last.landing.counts.rows and last.manifest.config_hash == extraction.entity.config_hash
    return bool(before) and ((is_retyped and not is_told) or before.keys() != now.keys())


def _rewound(connection: Connection, extraction: Extraction, source: str) -> CursorRange | None:
    """Where the next read starts from, if the source's cursor is now below the highest that was taken."""
    if not extraction.window or (taken := window_of(extraction.entity, extraction.journal.state, None).high) is None:
        return None
    is_time = not isinstance(taken, int)
    position, high = highest_cursor(connection, f"({source})", "_cursor", extraction.started_at, is_time=is_time)
    is_lower = position is None or position < position_of(taken)
    return CursorRange(high=high, column=extraction.window.column) if is_lower else None
