"""Runs the extractor of an entity's source type: to read on, and to compare the source when that is due."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from grifo.config.source_types import SOURCE_TYPES
from grifo.extract.compare.due import is_due
from grifo.extract.delivery import CompareNow, Extracted
from grifo.extract.extraction import Extraction

Extractor = Callable[[Extraction], Iterator[Extracted]]


def extract(extraction: Extraction) -> Iterator[Extracted]:
    """New batches, oldest first. An error is yielded when the batches after it can still land, and raised otherwise."""
    entity = extraction.entity
    module = "grifo.extract.children" if entity.parent else SOURCE_TYPES[entity.source.source_type].module
    # Imported on first use, so that a project of files pays for no driver and no HTTP library.
    extractor: Extractor = import_module(module).extract
    has_loaded = bool(extraction.journal.state.since_refresh())
    must_compare = bool(extraction.comparison) or (has_loaded and entity.load.mode == "sync" and not entity.load.cursor)
    for item in () if must_compare else extractor(extraction):
        if isinstance(item, CompareNow):
            must_compare = True
        else:
            yield item
    if must_compare or (has_loaded and is_due(extraction)):
        scratch = Path(tempfile.mkdtemp(dir=extraction.scratch))
        yield from extractor(replace(extraction, comparison=extraction.comparison or "load", scratch=scratch))
