"""Runs the extractor of an entity's source type."""

from collections.abc import Callable, Iterator
from importlib import import_module

from grifo.config.source_types import SOURCE_TYPES
from grifo.extract.delivery import Extracted
from grifo.extract.extraction import Extraction

Extractor = Callable[[Extraction], Iterator[Extracted]]


def extract(extraction: Extraction) -> Iterator[Extracted]:
    """New batches, oldest first. An error is yielded when the batches after it can still land, and raised otherwise."""
    entity = extraction.entity
    module = "grifo.extract.children" if entity.parent else SOURCE_TYPES[entity.source.source_type].module
    # Imported on first use, so that a project of files pays for no driver and no HTTP library.
    extractor: Extractor = import_module(module).extract
    return extractor(extraction)
