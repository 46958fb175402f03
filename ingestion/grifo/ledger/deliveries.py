"""The rows of control.deliveries."""

import hashlib
from collections.abc import Iterable, Iterator

from grifo.core.names import stable_id
from grifo.journal.deliveries import PublishedFile, cursor_kind, published_files, retracted_files
from grifo.journal.log import JOURNALS, Journal
from grifo.journal.state import State
from grifo.ledger.catalog import Row

DELIVERIES = "control.deliveries"


def delivery_rows(journal: Journal, before: State, after: State) -> Iterator[Row]:
    """A new version of each file whose standing differs between the two states."""
    earlier, later = _files(before), _files(after)
    if (before.description, before.generation) == (after.description, after.generation):
        # A load changes few of an old entity's files, and the others need no row to show that.
        same = {batch.id for batch in after.batches.values() if before.batches.get(batch.id) == batch}
        for key, file in list(later.items()):
            if file.batch.id in same and _place(earlier[key]) == _place(file):
                del earlier[key], later[key]
    known = {row["fingerprint"]: row for row in _standings(before, earlier.values())}
    version = {
        "bronze_table": journal.folder.removeprefix(f"{JOURNALS}/").replace("/", "."),
        "version_number": after.position,
    }
    for row in _standings(after, later.values()):
        if known.get(row["fingerprint"]) != row:
            record_id = stable_id(journal.folder, after.position, row["batch_id"], row["file_number"])
            yield {"record_id": record_id} | version | row


def _files(state: State) -> dict[tuple[str, int], PublishedFile]:
    return {(file.batch.id, file.file_number): file for file in (*published_files(state), *retracted_files(state))}


def _place(file: PublishedFile) -> tuple[object, ...]:
    """All that other batches can change about it."""
    return file.batch_order, file.status, file.replaced_at


def _standings(state: State, files: Iterable[PublishedFile]) -> Iterator[Row]:
    for published in files:
        assert state.description
        batch, mode = published.batch, state.description.load_mode
        # Each snapshot changes the status of the one before it, and Silver expects that.
        is_expected = mode == "snapshot" and published.status in ("current", "fallback", "superseded")
        lasting: tuple[object, ...] = (batch.id, batch.publish_seq, published.file_number, published.batch_order)
        lasting += (batch.rows_erased,) if batch.rows_erased else ()
        lasting += (published.replaced_at,) if published.replaced_at else ()
        lasting += (f"edit {batch.edits}",) if batch.edits else ()
        fingerprint = stable_id(*lasting, is_expected or published.status, state.generation)
        yield {
            "run_id": batch.published_by,
            "entity_id": state.description.entity_id,
            "batch_id": batch.id,
            "source_key": published.file.source_key,
            # The raw file's own name stays out of the control tables.
            "file_key": hashlib.md5(published.file.key.encode(), usedforsecurity=False).hexdigest(),
            "status": published.status,
            "cursor_kind": cursor_kind(batch),
            "is_compared": batch.manifest.is_compared,
            "extracted_at": batch.manifest.at,
            "replaced_at": published.replaced_at,
            "batch_seq": batch.seq,
            "publish_seq": batch.publish_seq,
            "generation": state.generation,
            "batch_order": published.batch_order,
            "file_number": published.file_number,
            "row_count": published.rows,
            "batch_invalid_count": batch.landing.counts.invalid if batch.status == "published" else 0,
            # Forty bits, so that Silver can add up millions of them in a bigint.
            "fingerprint": int(fingerprint[-10:], 16),
        }
    if state.description and state.generation and not state.publish_seq and not state.renamed_to:
        # A generation with no file, as after a drop, needs a row to replace those of the generation before it.
        numbers = ("batch_seq", "publish_seq", "batch_order", "file_number", "row_count", "batch_invalid_count")
        about = {"entity_id": state.description.entity_id, "batch_id": "", "status": "superseded"}
        yield about | dict.fromkeys(numbers, 0) | {"generation": state.generation, "fingerprint": state.generation}
