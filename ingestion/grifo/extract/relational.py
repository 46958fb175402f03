"""Saves a table or a query as one raw Parquet file."""

from collections.abc import Iterator
from dataclasses import replace

from grifo.extract.answer import deliver
from grifo.extract.databases import open_database
from grifo.extract.delivery import Delivery
from grifo.extract.extraction import Extraction
from grifo.extract.window import Window
from grifo.read.rows import LocalFile


def extract_relational(extraction: Extraction, window: Window | None) -> Iterator[Delivery]:
    entity = extraction.entity
    file = LocalFile(extraction.scratch / "result.parquet", f"{entity.bronze_table}.parquet")
    # A column that once fell back to text stays text, rather than changing its type from batch to batch.
    last = next(reversed(extraction.journal.state.batches.values()), None)
    as_text = set(last.manifest.as_text if last else ())
    with open_database(extraction.root, entity.source.connection, extraction.bronze.credential) as database:
        rows = database.save(file.path, table=entity.table, query=entity.query, window=window, as_text=as_text)
    for delivery in deliver(extraction, window, [file], is_empty=not rows):
        yield replace(delivery, as_text=tuple(sorted(as_text)))
