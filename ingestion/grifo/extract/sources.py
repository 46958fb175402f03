"""Picks the extractor for a source type."""

from collections.abc import Iterator

from grifo.core.errors import GrifoError
from grifo.extract.delivery import Delivery
from grifo.extract.extraction import Extraction
from grifo.extract.files import extract_files
from grifo.extract.window import window_of


def extract(extraction: Extraction) -> Iterator[Delivery | GrifoError]:
    """New batches, oldest first. An error is yielded when the batches after it can still land, and raised otherwise."""
    entity = extraction.entity
    if entity.source.source_type == "file":
        return extract_files(extraction)
    window = window_of(entity, extraction.journal.state, extraction.backfill) if entity.load.mode == "delta" else None
    # Imported here, so that a project of files pays for no driver and no HTTP library.
    if entity.source.source_type == "relational":
        from grifo.extract.relational import extract_relational

        return extract_relational(extraction, window)
    from grifo.extract.rest import extract_rest

    return extract_rest(extraction, window)
