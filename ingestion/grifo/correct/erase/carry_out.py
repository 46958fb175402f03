"""Carries out an entity's erasures: in the journal's values, in raw and in Bronze.

It works from the marks alone, and each step can be repeated, so any later run can finish what a killed one began.
"""

import tempfile
from collections.abc import Iterable
from pathlib import Path

from msgspec import structs

from grifo.audit.pii.personal_values import impersonal_shape
from grifo.bronze.publish import replace_rows
from grifo.bronze.raw_store import RawStore
from grifo.config.pii import personal_columns
from grifo.core.engine import Connection, connect, fetch_rows
from grifo.core.scratch import scratch_file
from grifo.core.sql import literal
from grifo.correct.erase.search import Found, StoredFile, bronze_rows, marks_for, search
from grifo.journal.entries import Erased, Landing, Removing, Replaced, Resolution, Verdict
from grifo.journal.records import Parsed
from grifo.journal.shape import Shape
from grifo.journal.state import Batch
from grifo.journal.values import Values, WithValues, values_of
from grifo.lake.control import Row
from grifo.lake.damage import LOG, whole_table
from grifo.lake.lakehouse import table_key
from grifo.lake.locks import rewrite_lock
from grifo.lake.tables import IS_DELETED
from grifo.lake.upkeep import compact, trim_log
from grifo.read.marks import Marks, marks_of
from grifo.read.screen import examined
from grifo.run.session import Session
from grifo.stage.sample import read_sample, sample_rows
from grifo.stage.shapes import measure_shapes


def finish_erasure(session: Session) -> None:
    marks = marks_of(session.bronze, session.entity, session.journal, session.run.hash_key(session.entity))
    with rewrite_lock(session.bronze, session.entity.id, session.run.id):
        carry_out(session, marks, search(session.bronze, session.journal, marks, session.scratch))


def carry_out(session: Session, marks: Marks, found: Found) -> int:
    """The caller holds `rewrite_lock`. Returns how many files of the table's older versions were deleted."""
    session.run.observer.step(f"{session.entity.id}: erasing")
    with connect() as connection:
        table, is_marked = bronze_rows(connection, session.bronze, session.journal, marks)
        landings = _landings_without(session, connection, f"from ({table}) where {is_marked}")
        # Statistics are cleaned before rows are deleted, since afterwards nothing tells which batches had the person.
        _forget_values(session, connection, found, set(landings), f"from ({table}) where not {is_marked}")
        _give_up(session, found.unreadable)
        if replacements := {stored.raw.stored_key: _replacement(session, marks, stored) for stored, _ in found.files}:
            session.check_lock()
            session.journal.append(Replaced(run_id=session.run.id, files=replacements))
        # With no rows to remove, the commit still fences off a stalled load whose file has the person.
        if landings or session.state.intents:
            batches = [session.state.batches[batch_id] for batch_id in landings]
            intent = Removing(run_id=session.run.id, landings=landings)
            replace_rows(session, connection, intent, of=batches, where=is_marked)
    session.check_lock()
    RawStore(session.bronze, session.journal).delete_unneeded()
    deleted = _delete_old_versions(session)
    session.check_lock()
    session.journal.append(Erased(run_id=session.run.id))
    return deleted


def _landings_without(session: Session, connection: Connection, marked: str) -> dict[str, Landing]:
    counts = f"count(*) as rows, count(_violations) as invalid, count(*) filter ({IS_DELETED}) as deleted"
    leaving: dict[str, list[Row]] = {}
    for row in fetch_rows(connection, f"select _batch_id, _source_key, {counts} from ({marked}) group by all"):
        leaving.setdefault(row["_batch_id"], []).append(row)
    return {batch_id: _without(session.state.batches[batch_id], rows) for batch_id, rows in leaving.items()}


def _without(batch: Batch, leaving: list[Row]) -> Landing:
    landing, by_key = batch.landing, {row["_source_key"]: row["rows"] for row in leaving}
    left = {
        name: getattr(landing.counts, name) - sum(row[name] for row in leaving)
        for name in ("rows", "invalid", "deleted")
    }
    # Files that share a key are counted with the first.
    lost = [by_key.pop(file.source_key, 0) for file in batch.manifest.files]
    return Landing(
        counts=structs.replace(landing.counts, **left),
        file_rows=tuple(rows - gone for rows, gone in zip(landing.file_rows, lost, strict=True)),
        # A changed file's fingerprint is blanked. It is made again from Bronze when a duplicate check needs it.
        fingerprints=tuple("" if gone else mark for mark, gone in zip(landing.fingerprints, lost, strict=False)),
    )


def _forget_values(session: Session, connection: Connection, found: Found, published: set[str], others: str) -> None:
    """Any finding's detail may quote the person. A published batch that had them is measured again without."""
    state, entity = session.state, session.entity
    files = [*(stored for stored, _ in found.files), *found.unreadable]
    touched = published | {batch.id for stored in files for batch, _ in stored.owners}

    def kept(position: int, entry: WithValues) -> Values:
        if not isinstance(entry, Verdict):
            return Values()
        batch, shapes = state.batches[entry.batch_id], values_of(entry).shapes
        # The rows of an unpublished batch may be stored nowhere any more, so it is not known whether it had the person.
        is_known = batch.status == "published" or not state.has_expired(batch)
        if batch.id in touched or not is_known:
            is_history = batch.status == "published" and position == batch.verdicts[-1]
            shapes = _measured(session, connection, batch, shapes, others) if is_history else {}
        personal = personal_columns(entity, shapes, state.known_pii)
        return Values({name: impersonal_shape(shape) if name in personal else shape for name, shape in shapes.items()})

    session.check_lock()
    session.journal.rewrite_values(kept)


def _measured(
    session: Session, connection: Connection, batch: Batch, names: Iterable[str], rows: str
) -> dict[str, Shape]:
    columns = [session.state.columns[name] for name in names if name in session.state.columns]
    lowest = f"order by hash(_row_number, _raw_file) limit {sample_rows(len(columns))}"
    sample = f"(from ({rows}) where _batch_seq = {batch.seq} {lowest})"
    return measure_shapes(read_sample(connection, sample, columns)) if columns else {}


def _give_up(session: Session, unreadable: list[StoredFile]) -> None:
    """Marks raw files that cannot be parsed as expired, and discards any unpublished batch that needs one."""
    journal = session.journal
    for batch in {batch.id: batch for stored in unreadable for batch, _ in stored.owners}.values():
        if batch.status in ("extracted", "approved", "held", "failed"):
            reason = "An erasure deleted its raw file, which could not be parsed."
            journal.append(
                Resolution(run_id=session.run.id, batch_id=batch.id, decision="discarded", reason=reason, actor="Grifo")
            )
    RawStore(session.bronze, journal).expire([stored.raw.stored_key for stored in unreadable], session.run.id)


def _replacement(session: Session, marks: Marks, stored: StoredFile) -> Parsed:
    with tempfile.TemporaryDirectory(dir=session.scratch) as name:
        folder = Path(name)
        file = stored.local(session.bronze, folder)
        with examined(marks_for(stored, marks), file, stored.known, folder) as seen:
            if stored.has_deleted_keys:
                target = scratch_file(folder)
                scan = f"read_parquet({literal(file.path)}, file_row_number = true, hive_partitioning = false)"
                keys = f"select * exclude (file_row_number) from {scan} where file_row_number + 1 not in (from marked)"
                seen.connection.execute(f"copy ({keys} order by all) to {literal(target)} (format parquet)")
            else:
                target = seen.parsed(folder)
        parsed = RawStore(session.bronze, session.journal).store_parsed(target, stored.owners[0][0].manifest.at)
    before = stored.raw.parsed or parsed
    return structs.replace(before, key=parsed.key, sha256=parsed.sha256)


def _delete_old_versions(session: Session) -> int:
    bronze = session.bronze
    # Compaction by the release of format 1 put each column's least and greatest value in the log.
    has_values_in_log = session.journal.entry(1).format_version == 1
    if has_values_in_log and (found := whole_table(bronze, *session.table)):
        compact(bronze, *session.table, found)
    folder = table_key(*session.table)
    # Listed before the log is read, so that no file of a later commit is among them.
    stored = [path for path in bronze.listing(folder) if not path.startswith(LOG)]
    found = whole_table(bronze, *session.table)
    unused = sorted(set(stored) - set(found.files if found else ()))
    session.check_lock()
    for path in unused:
        bronze.delete(f"{folder}/{path}")
    if has_values_in_log and found:
        trim_log(bronze, *session.table, found.table, keeps_history=False)
    return len(unused)
