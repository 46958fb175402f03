"""Picks the extractor for a source type."""

from collections.abc import Iterator

from grifo.core.errors import GrifoError
from grifo.extract.delivery import Delivery
from grifo.extract.extraction import Extraction
from grifo.extract.files import extract_files


def extract(extraction: Extraction) -> Iterator[Delivery | GrifoError]:
    """New batches, oldest first. An error is yielded when the batches after it can still land, and raised otherwise."""
    return extract_files(extraction)
