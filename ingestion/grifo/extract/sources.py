"""Runs the extractor of an entity's source type."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import timedelta
from importlib import import_module
from pathlib import Path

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
    is_scan_due = _is_scan_due(extraction)
    yield from extractor(extraction)
    if is_scan_due:
        scratch = Path(tempfile.mkdtemp(dir=extraction.scratch))
        yield from extractor(replace(extraction, is_scan=True, scratch=scratch))


def _is_scan_due(extraction: Extraction) -> bool:
    """A first load or a full refresh reads every key anyway."""
    deletes, journal = extraction.entity.load.deletes, extraction.journal
    if not deletes or deletes.scan_every is None or extraction.backfill:
        return False
    if not any(batch.status == "published" for batch in journal.state.since_refresh()):
        return False
    last = journal.state.scanned_at
    # A daily load must not miss its daily scan by starting a little earlier than yesterday.
    return not last or not timedelta() <= extraction.started_at - last < deletes.scan_every * 0.95
