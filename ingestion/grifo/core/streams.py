"""A query's rows as a stream of Arrow tables, each of a size that fits in memory."""

from collections.abc import Iterator

import duckdb
import pyarrow as pa

from grifo.core.engine import ROW_GROUP_BYTES, ROW_GROUP_ROWS, Connection

VECTOR_ROWS = 2048

_ERRORS: dict[str, type[duckdb.Error]] = {
    "Out of Memory Error": duckdb.OutOfMemoryException,
    "Conversion Error": duckdb.ConversionException,
    "IO Error": duckdb.IOException,
}


def stream(
    connection: Connection, sql: str, *, is_small: bool = False, group_rows: int = ROW_GROUP_ROWS
) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
    """The connection can run nothing else until the last group is read."""
    if is_small:
        # DuckDB plans a query twice to stream it. For a few rows that costs more than keeping them in a table.
        connection.execute(f"create or replace temp table streamed as {sql}")
        sql = "from streamed"
    vectors = connection.sql(sql).to_arrow_reader(VECTOR_ROWS)

    def next_group() -> pa.RecordBatch | None:
        group, rows, size = [], 0, 0
        # A group cannot spill to disk, and several are in memory at once: being made, measured and written.
        while rows < group_rows and size < ROW_GROUP_BYTES // 4 and (vector := next_batch(vectors)) is not None:
            group.append(vector)
            rows, size = rows + len(vector), size + vector.get_total_buffer_size()
        if not group:
            return None
        return group[0] if len(group) == 1 else pa.concat_batches(group)

    return vectors.schema, iter(next_group, None)


def next_batch(vectors: pa.RecordBatchReader) -> pa.RecordBatch | None:
    """Arrow passes on only the text of an error, so DuckDB's kind of it is put back."""
    try:
        return next(vectors, None)
    except OSError as error:
        raise _ERRORS.get(str(error).partition(":")[0], duckdb.InvalidInputException)(str(error)) from None
