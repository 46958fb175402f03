"""Saves a table or a query as one raw Parquet file."""

from collections.abc import Iterator
from dataclasses import replace

from grifo.extract.databases import open_database
from grifo.extract.delivery import Delivery
from grifo.extract.extraction import Extraction
from grifo.extract.query_result import deliver
from grifo.read.rows import LocalFile


def extract(extraction: Extraction) -> Iterator[Delivery]:
    entity, window = extraction.entity, extraction.window
    file = LocalFile(extraction.scratch / "result.parquet", f"{entity.bronze_table}.parquet")
    # A column that once fell back to text stays text, rather than changing its type from batch to batch.
    last = next(reversed(extraction.journal.state.batches.values()), None)
    as_text = set(last.manifest.as_text if last else ())
    with open_database(extraction.root, entity.source.connection, extraction.bronze.credential) as database:
        rows = database.save(file.path, table=entity.table, query=entity.query, window=window, as_text=as_text)
    for delivery in deliver(extraction, [file], is_empty=not rows):
        yield replace(delivery, as_text=tuple(sorted(as_text)))
