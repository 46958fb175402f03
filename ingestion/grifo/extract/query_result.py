"""Makes a batch of the whole result of asking a source, unless nothing in it is new."""

from collections.abc import Iterator, Sequence

from grifo.bronze.raw_store import file_sha256
from grifo.extract.delivery import Delivery, Extracted
from grifo.extract.extraction import Extraction
from grifo.extract.key_scan import compare_keys
from grifo.extract.overlap import new_rows
from grifo.read.rows import LocalFile


def deliver(extraction: Extraction, files: Sequence[LocalFile], *, is_empty: bool) -> Iterator[Extracted]:
    """Nothing is stored before this point, so an extract that breaks midway leaves no trace."""
    entity, window = extraction.entity, extraction.window
    if extraction.is_scan:
        yield from compare_keys(extraction, [] if is_empty else files, whole_rows=lambda: files)
        return
    if is_empty and entity.load.mode != "snapshot":
        return
    hashes = [file_sha256(file.path) for file in files]
    last = next(reversed(extraction.journal.state.since_refresh()), None)
    if not window and last and not last.refetch and hashes == [file.sha256 for file in last.manifest.files]:
        return
    # The earlier answers that it is compared with were screened too.
    files = extraction.screened(files)
    new = new_rows(extraction, window, files) if window else None
    if window and not new:
        return
    raw_files = extraction.store_answer(files, hashes)
    day = extraction.started_at.date()
    yield Delivery(raw_files, day, new.cursor, new.kept_rows, new.skipped) if new else Delivery(raw_files, day)
