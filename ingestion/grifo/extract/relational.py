"""Saves a table or a query as one raw Parquet file."""

from collections.abc import Iterator

from grifo.extract.answer import deliver
from grifo.extract.databases import open_database
from grifo.extract.delivery import Delivery
from grifo.extract.extraction import Extraction
from grifo.extract.window import Window
from grifo.read.rows import LocalFile


def extract_relational(extraction: Extraction, window: Window | None) -> Iterator[Delivery]:
    entity = extraction.entity
    file = LocalFile(extraction.scratch / "result.parquet", f"{entity.bronze_table}.parquet")
    # A column that once fell back to text stays text, rather than changing its type with each batch.
    columns = extraction.journal.state.columns.values()
    as_text = {column.source_name or "" for column in columns if column.type == column.source_type == "string"}
    with open_database(extraction.root, entity.source.connection, extraction.bronze.credential) as database:
        rows = database.save(file.path, table=entity.table, query=entity.query, window=window, as_text=as_text)
    yield from deliver(extraction, window, [file], is_empty=not rows)
