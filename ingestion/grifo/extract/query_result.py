"""Makes a batch of the whole result of asking a source, unless nothing in it is new."""

from collections.abc import Iterator, Sequence

from grifo.core.names import stable_id
from grifo.extract.delivery import Delivery
from grifo.extract.extraction import Extraction, file_sha256
from grifo.extract.overlap import new_rows
from grifo.read.rows import LocalFile


def deliver(extraction: Extraction, files: Sequence[LocalFile], *, is_empty: bool) -> Iterator[Delivery]:
    """Nothing is stored before this point, so an extract that breaks midway leaves no trace."""
    entity, window, batches = extraction.entity, extraction.window, extraction.journal.state.batches
    if is_empty and entity.load.mode != "snapshot":
        return
    new = new_rows(extraction, window, files) if window else None
    if window and not new:
        return
    hashes = [file_sha256(file.path) for file in files]
    last = next(reversed(batches.values()), None)
    if not window and last and not last.refetch and hashes == [file.sha256 for file in last.manifest.files]:
        return
    # No result supersedes another, so each has a key of its own.
    source_key = stable_id(entity.id, len(batches))
    raw_files = tuple(
        extraction.store_raw(file.path, file.origin, source_key, sha256)
        for file, sha256 in zip(files, hashes, strict=True)
    )
    day = extraction.started_at.date()
    yield Delivery(raw_files, day, new.cursor, new.kept_rows, new.skipped) if new else Delivery(raw_files, day)
