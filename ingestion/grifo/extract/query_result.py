"""Makes a batch of the whole result of asking a source, unless nothing in it is new."""

from collections.abc import Iterator, Sequence

from grifo.bronze.raw_store import file_sha256
from grifo.config.scalars import NEVER
from grifo.core.engine import connect
from grifo.extract.compare.repair import compare
from grifo.extract.delivery import CompareNow, Delivery, Extracted
from grifo.extract.extraction import Extraction
from grifo.extract.overlap import new_rows
from grifo.read.rows import LocalFile


def deliver(extraction: Extraction, files: Sequence[LocalFile], *, is_empty: bool) -> Iterator[Extracted]:
    """Nothing is stored before this point, so an extract that breaks midway leaves no trace."""
    entity, window = extraction.entity, extraction.window
    if extraction.comparison:
        with connect() as connection:
            yield from compare(connection, extraction, [] if is_empty else files)
        return
    # An API may leave out the rows at its bound, so only a database's answer shows that a cursor went back.
    is_watched = entity.source.source_type == "relational" and entity.load.compare_every != NEVER
    if is_empty and entity.load.mode != "snapshot":
        yield from [CompareNow()] if is_watched and window and window.high is not None else ()
        return
    hashes = [file_sha256(file.path) for file in files]
    last = next(reversed(extraction.journal.state.since_refresh()), None)
    if not window and last and not last.refetch and hashes == [file.sha256 for file in last.manifest.files]:
        return
    # The earlier answers that it is compared with were screened too.
    files = extraction.screened(files)
    new, went_back = new_rows(extraction, window, files) if window else (None, False)
    if new or not window:
        raw_files, day = extraction.store_answer(files, hashes), extraction.started_at.date()
        yield Delivery(raw_files, day, new.cursor, new.kept_rows, new.skipped) if new else Delivery(raw_files, day)
    if is_watched and went_back:
        yield CompareNow()
