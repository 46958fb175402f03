"""A sample's columns as Arrow arrays.

On a small batch, planning one DuckDB query with dozens of measures costs several times more than Arrow's kernels do.
"""

from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from grifo.core.engine import Connection
from grifo.core.sql import identifier
from grifo.journal.records import LandedColumn

MAX_CHARACTERS = 512
COLUMNS_PER_QUERY = 32
# Past this many columns fewer rows are read, so that a wide table costs little more than this one.
FULLY_READ_COLUMNS = 100
ALWAYS_READ_ROWS = 2_000


def read_cells(
    connection: Connection, sample: str, columns: Sequence[LandedColumn]
) -> Iterator[tuple[LandedColumn, pa.Array]]:
    """Each column with its values that are not null. Long text is cut."""
    rows = identifier(sample)
    if len(columns) > FULLY_READ_COLUMNS:
        ((count,),) = connection.execute(f"select count(*) from {rows}").fetchall()
        kept = max(count * FULLY_READ_COLUMNS // len(columns), ALWAYS_READ_ROWS)
        rows += f" where hash(rowid) % {count} < {kept}" if kept < count else ""
    for start in range(0, len(columns), COLUMNS_PER_QUERY):
        group = columns[start : start + COLUMNS_PER_QUERY]
        table = connection.sql(f"select {', '.join(map(_selected, group))} from {rows}").to_arrow_table()
        for column, cells in zip(group, table.columns, strict=True):
            values = cells.combine_chunks()
            yield column, values.drop_null() if values.null_count else values


def spread_out(values: pa.Array, most: int) -> pa.Array:
    """At most this many of the values, from all parts of the array."""
    if len(values) <= most:
        return values
    return pc.take(values, pa.array([place * len(values) // most for place in range(most)], pa.int64()))


def _selected(column: LandedColumn) -> str:
    name = identifier(column.name)
    if column.type in ("string", "json"):
        return f"left({name}, {MAX_CHARACTERS})"
    return f"md5({name})" if column.type == "binary" else name
