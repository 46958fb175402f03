"""Carries out an entity's erasures, and a new `land`: in the journal's values, in Bronze and in raw.

It works from the marks alone, and each step can be repeated, so any later run can finish what a killed one began.
"""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from grifo.audit.pii.personal_values import impersonal_shapes
from grifo.bronze.raw_store import RawStore
from grifo.config.entity import Column
from grifo.config.pii import personal_columns
from grifo.core.engine import Connection, connect
from grifo.core.errors import GrifoError
from grifo.core.names import key_mark
from grifo.correct.erase.bronze_rows import BronzeChange
from grifo.correct.erase.search import Found, StoredFile, search
from grifo.journal.entries import Erased, Replaced, Resolution, Verdict
from grifo.journal.records import Parsed
from grifo.journal.shape import Shape
from grifo.journal.state import Batch
from grifo.journal.values import Values, WithValues, values_of
from grifo.lake.damage import LOG, whole_table
from grifo.lake.lakehouse import table_key
from grifo.lake.upkeep import compact, trim_log
from grifo.read.marks import Marks, marks_of
from grifo.read.screen import rewrite
from grifo.run.session import Session
from grifo.stage.sample import read_sample, sample_rows
from grifo.stage.segments import with_segments
from grifo.stage.shapes import measure_shapes


def finish_erasure(session: Session) -> None:
    """The caller holds `rewrite_lock`."""
    entity, parent = session.entity, session.entity.parent_entity
    hash_key = session.run.hash_key(entity) or (session.run.hash_key(parent) if parent else "")
    marks = marks_of(session.bronze, entity, session.journal, hash_key, only_open=True)
    found = search(session.bronze, session.journal, marks, session.scratch)
    # An open erasure may be one that a restore has undone, and `land` with it.
    carry_out(session, marks, found, entity.landed_columns)


def carry_out(session: Session, marks: Marks, found: Found, landed: Sequence[Column] = ()) -> int:
    """The caller holds `rewrite_lock`. Returns how many files of the table's older versions were deleted."""
    session.run.observer.step(f"{session.entity.id}: erasing")
    if landed and (stored := next((one for one in found.unsearched if one.is_published), None)):
        message = "A column has a new 'land', and this raw file cannot be read to apply it. Fix 'format'."
        raise GrifoError(message, code="unreadable_file", place=stored.raw.origin)
    own = (column for column in landed if column in session.entity.columns)
    hashed = {column.name: key_mark(marks.hash_key) if column.land == "hash" else "" for column in own}
    with connect() as connection:
        change = BronzeChange(session, connection, marks, found.bronze, landed)
        # Statistics are cleaned before rows are changed, since afterwards nothing tells which batches had the person.
        _forget_values(session, connection, marks, found, change, {column.name for column in landed})
        _give_up(
            session,
            [*found.unreadable, *(found.unsearched if landed else ())],
            refetch=bool(landed) and session.entity.load.mode == "delta",
        )
        # Bronze comes before raw, by which some of its rows are found.
        change.commit(hashed)
    if replacements := dict(_replacements(session, marks, found, landed, hashed)):
        session.check_lock()
        session.journal.append(Replaced(run_id=session.run.id, files=replacements))
    session.check_lock()
    RawStore(session.bronze, session.journal).delete_unneeded()
    deleted = _delete_old_versions(session)
    session.check_lock()
    land = session.entity.land_mark if landed else session.state.land_mark
    session.journal.append(Erased(run_id=session.run.id, land_mark=land, hashed=hashed))
    return deleted


def _forget_values(
    session: Session, connection: Connection, marks: Marks, found: Found, change: BronzeChange, landed: set[str]
) -> None:
    """Any finding's detail may quote the person. A published batch that had them is measured again without."""
    state = session.state
    files = [*(stored for stored, _ in found.touched()), *found.unreadable]
    touched = {*found.bronze["_batch_id"].to_pylist(), *(batch.id for stored in files for batch, _ in stored.owners)}
    others = f"from ({change.table}) anti join marked using (_batch_id, _raw_file, _row_number)"
    hidden = {*marks.personal, *landed, *(name for name, now in change.names.items() if now in landed)}

    def kept(position: int, entry: WithValues) -> Values:
        if not isinstance(entry, Verdict):
            return Values()
        batch, shapes = state.batches[entry.batch_id], values_of(entry).shapes
        # The rows of an unpublished batch may be stored nowhere any more, so it is not known whether it had the person.
        is_known = batch.status == "published" or not state.has_expired(batch)
        if batch.id in touched or not is_known:
            is_history = batch.status == "published" and position == batch.verdicts[-1]
            shapes = _measured(session, connection, batch, shapes, others) if is_history else {}
        personal = hidden | personal_columns(session.entity, shapes)
        return Values(impersonal_shapes(shapes, personal))

    session.check_lock()
    session.journal.rewrite_values(kept)


def _measured(
    session: Session, connection: Connection, batch: Batch, before: Mapping[str, Shape], rows: str
) -> dict[str, Shape]:
    columns = [session.state.columns[name] for name in before if name in session.state.columns]
    lowest = f"order by hash(_row_number, _raw_file) limit {sample_rows(len(columns))}"
    own = f"(from ({rows}) where _batch_seq = {batch.seq})"
    shapes = measure_shapes(read_sample(connection, f"({own} {lowest})", columns)) if columns else {}
    return with_segments(connection, own, shapes, [name for name in shapes if before[name].segments], with_nulls=shapes)


def _give_up(session: Session, unreadable: list[StoredFile], *, refetch: bool) -> None:
    """Marks raw files that cannot be parsed as expired, and discards any unpublished batch that needs one."""
    journal = session.journal
    for batch in {batch.id: batch for stored in unreadable for batch, _ in stored.owners}.values():
        if batch.status in ("extracted", "approved", "held", "failed"):
            reason = "Its raw file was deleted, since it could not be parsed to take values out."
            journal.append(
                Resolution(
                    run_id=session.run.id,
                    batch_id=batch.id,
                    decision="discarded",
                    reason=reason,
                    actor="Grifo",
                    refetch=refetch,
                )
            )
    RawStore(session.bronze, journal).expire([stored.raw.stored_key for stored in unreadable], session.run.id)


def _replacements(
    session: Session, marks: Marks, found: Found, landed: Sequence[Column], hashed: dict[str, str]
) -> Iterator[tuple[str, Parsed]]:
    """By the key under which each file was stored until now."""
    store, names = RawStore(session.bronze, session.journal), {column.name for column in landed}
    for files, seen in found.raw:
        has_landed = any(column.name in names for column in seen.present)
        if not (indexes := range(len(files)) if has_landed else seen.touched):
            continue
        first = files[0]
        was_hashed = (
            names
            if first.has_deleted_keys
            else (names - hashed.keys()) | set(first.raw.parsed.hashed if first.raw.parsed else ())
        )
        with tempfile.TemporaryDirectory(dir=session.scratch) as name:
            local = [
                one.local(session.bronze, Path(name)) if at in indexes else seen.files[at]
                for at, one in enumerate(files)
            ]
            paths = rewrite(
                first.marks(marks),
                replace(seen, files=local),
                indexes,
                landed,
                Path(name),
                hashed=was_hashed,
                is_plain=first.has_deleted_keys,
            )
            for at, path in paths.items():
                parsed = store.store_parsed(path, first.owners[0][0].manifest.at)
                before = files[at].raw.parsed or parsed
                now = {name: mark for name, mark in hashed.items() if mark} | before.hashed
                yield (
                    files[at].raw.stored_key,
                    structs.replace(before, key=parsed.key, sha256=parsed.sha256, hashed=now),
                )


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
