"""The rows of a batch that its profiles and its PII check look at.

They are kept in Arrow. On a small batch, planning one DuckDB query with dozens of measures costs several times more
than Arrow's kernels do.
"""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from grifo.core.engine import Connection
from grifo.core.sql import identifier
from grifo.journal.records import LandedColumn

SAMPLE_ROWS = 20_000
MAX_CHARACTERS = 512
# Past this many columns fewer rows are taken, so that a wide table costs little more than this one.
FULLY_SAMPLED_COLUMNS = 100
ALWAYS_SAMPLED_ROWS = 2_000


def sample_rows(columns: int) -> int:
    return min(max(SAMPLE_ROWS * FULLY_SAMPLED_COLUMNS // max(columns, 1), ALWAYS_SAMPLED_ROWS), SAMPLE_ROWS)


def as_sampled(column: LandedColumn) -> str:
    """SQL for a column's value in a sample."""
    return f"md5({identifier(column.name)})" if column.type == "binary" else identifier(column.name)


def read_sample(connection: Connection, rows: str, columns: Sequence[LandedColumn]) -> pa.Table:
    """`rows` is a relation that is already no larger than a sample."""
    cells = ", ".join(f"{as_sampled(column)} as {identifier(column.name)}" for column in columns)
    return _with_text_cut(connection.sql(f"select {cells} from {rows}").to_arrow_table())


class Sampler:
    """Keeps the rows with the lowest lots. A lot is a hash of a row's place, so every run keeps the same rows."""

    def __init__(self, schema: pa.Schema) -> None:
        self._schema, self._size = schema, sample_rows(len(schema))
        self._kept: list[pa.Table] = []
        self._lots: list[pa.Array] = []
        self._highest: pa.Scalar | None = None

    def add(self, rows: pa.RecordBatch, lots: pa.Array) -> None:
        if self._highest is not None:
            is_low = pc.less_equal(lots, self._highest)
            rows, lots = rows.filter(is_low), lots.filter(is_low)
        self._kept.append(_with_text_cut(pa.table(rows)))
        self._lots.append(lots)
        if sum(map(len, self._lots)) > 2 * self._size:
            self._keep_lowest()

    def sample(self) -> pa.Table:
        if sum(map(len, self._lots)) > self._size:
            self._keep_lowest()
        return pa.concat_tables(self._kept or [self._schema.empty_table()])

    def _keep_lowest(self) -> None:
        lots = pa.concat_arrays(self._lots)
        self._highest = lots[pc.partition_nth_indices(lots, pivot=self._size - 1)[self._size - 1].as_py()]
        is_low = pc.less_equal(lots, self._highest)
        self._kept, self._lots = [pa.concat_tables(self._kept).filter(is_low)], [lots.filter(is_low)]


def values_of(sample: pa.Table, name: str) -> pa.Array:
    """Those that are not null."""
    values = sample[name].combine_chunks()
    values = values.drop_null() if values.null_count else values
    return values.cast(pa.string()) if pa.types.is_large_string(values.type) else values


def spread_out(values: pa.Array, most: int) -> pa.Array:
    """At most this many of the values, from all parts of the array."""
    if len(values) <= most:
        return values
    return pc.take(values, pa.array([place * len(values) // most for place in range(most)], pa.int64()))


def most_bytes(values: pa.Array | pa.ChunkedArray) -> int:
    """The length of the longest text, and 0 for any other type."""
    is_text = pa.types.is_large_string(values.type) or pa.types.is_string(values.type)
    return (pc.max(pc.binary_length(values)).as_py() or 0) if is_text else 0


def _with_text_cut(rows: pa.Table) -> pa.Table:
    cut = (
        pc.utf8_slice_codeunits(values, 0, MAX_CHARACTERS) if most_bytes(values) > MAX_CHARACTERS else values
        for values in rows.columns
    )
    return pa.table(list(cut), schema=rows.schema)
