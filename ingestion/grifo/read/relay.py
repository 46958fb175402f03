"""Lets every core work on rows that only one can parse and number in order."""

import uuid
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa

from grifo.core.engine import Connection

CHUNK_ROWS = 8_192
CHUNKS_AHEAD = 8


def relayed(source: Connection, sql: str, target: Connection) -> str:
    """A select on `target`, to be run once, of the rows that `sql` gives on `source`."""
    name = f"stream_{uuid.uuid4().hex}"
    parsed = source.sql(sql).to_arrow_reader(CHUNK_ROWS)
    ahead = pa.RecordBatchReader.from_batches(parsed.schema, _read_ahead(iter(parsed)))
    # Given the reader itself, DuckDB would put a scanner in between that reads ahead without a bound.
    target.register(name, ahead.__arrow_c_stream__())
    return f"from {name}"


def _read_ahead(chunks: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """DuckDB's threads would otherwise stand idle whenever one of them parses."""
    parser = ThreadPoolExecutor(1)
    pending = deque(parser.submit(next, chunks, None) for _ in range(CHUNKS_AHEAD))
    try:
        while (chunk := pending.popleft().result()) is not None:
            pending.append(parser.submit(next, chunks, None))
            yield chunk
    finally:
        parser.shutdown(wait=False, cancel_futures=True)
