"""Writes rows to a Parquet file as they stream by."""

from collections import Counter
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from grifo.lake.disk import write_behind

# A column with more different values than fit in this is stored plainly, which is quicker and hardly larger.
_DICTIONARY_BYTES = 2**17


def write_rows(file: Path, schema: pa.Schema, groups: Iterable[pa.RecordBatch]) -> dict[str, int]:
    """Returns how many values each column has. A group is written while the next is made."""
    filled: Counter[str] = Counter(dict.fromkeys(schema.names, 0))
    writing: Future[None] | None = None
    # Arrow's own schema is left out, so that every reader gets the plain types that the Delta log names.
    options = {"store_schema": False, "store_decimal_as_integer": True, "dictionary_pagesize_limit": _DICTIONARY_BYTES}
    with (
        pa.OSFile(str(file), "wb") as sink,
        pq.ParquetWriter(sink, schema, **options) as writer,
        ThreadPoolExecutor(1) as thread,
    ):

        def write(group: pa.RecordBatch) -> None:
            start = sink.tell()
            writer.write_batch(group)
            write_behind(sink.fileno(), start, sink.tell())

        for group in groups:
            if writing:
                writing.result()
            writing = thread.submit(write, group)
            filled.update(
                {name: len(group) - one.null_count for name, one in zip(schema.names, group.columns, strict=True)}
            )
        if writing:
            writing.result()
    return filled
