"""Saves a table or a query as one raw Parquet file."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from grifo.extract.databases import open_database
from grifo.extract.delivery import Delivery, Extracted
from grifo.extract.extraction import Extraction
from grifo.extract.key_scan import compare_keys
from grifo.extract.query_result import deliver
from grifo.read.rows import LocalFile


def extract(extraction: Extraction) -> Iterator[Extracted]:
    entity, window, connection = extraction.entity, extraction.window, extraction.entity.source.connection
    # A column that once fell back to text stays text, rather than changing its type from batch to batch.
    last = next(reversed(extraction.journal.state.batches.values()), None)
    as_text = set(last.manifest.as_text if last else ())

    def save(name: str, wanted: Callable[[str], bool] | None = None) -> tuple[list[LocalFile], int]:
        file = LocalFile(extraction.scratch / name, f"{entity.bronze_table}.parquet")
        with open_database(extraction.root, connection, extraction.bronze.credential, entity.timezone) as database:
            return [file], database.save(
                file.path, table=entity.table, query=entity.query, window=window, as_text=as_text, wanted=wanted
            )

    if extraction.is_scan:
        keys, _ = save("keys.parquet", _key_filter(extraction))
        deliveries = compare_keys(extraction, keys, whole_rows=lambda: save("result.parquet")[0])
    else:
        files, rows = save("result.parquet")
        deliveries = deliver(extraction, files, is_empty=not rows)
    for delivery in deliveries:
        yield replace(delivery, as_text=tuple(sorted(as_text))) if isinstance(delivery, Delivery) else delivery


def _key_filter(extraction: Extraction) -> Callable[[str], bool] | None:
    """Tells the source's key columns by their names. None where a key is read from within another column."""
    entity, landed = extraction.entity, extraction.journal.state.columns
    if any(column.path for column in entity.columns if column.name in entity.primary_key):
        return None
    spellings = {landed[name].source_name for name in entity.primary_key if name in landed}
    return lambda name: name in spellings or entity.bronze_name(name) in entity.primary_key
