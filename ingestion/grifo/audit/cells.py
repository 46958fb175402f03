"""A sample as one long table of text, so that one fixed query describes any number of columns."""

from collections.abc import Iterator, Sequence

from grifo.core.sql import identifier
from grifo.journal.records import LandedColumn

MAX_CHARACTERS = 512
COLUMNS_PER_QUERY = 32
# Past this many columns, fewer rows are read, so that a wide table costs no more than this one.
FULLY_READ_COLUMNS = 100
ALWAYS_READ_ROWS = 2_000


def cell_queries(sample: str, columns: Sequence[LandedColumn]) -> Iterator[str]:
    """Queries that between them give every cell that is not null, as `position` in `columns` and `value`."""
    rows = identifier(sample)
    if len(columns) > FULLY_READ_COLUMNS:
        share = FULLY_READ_COLUMNS / len(columns)
        kept = f"greatest({share}, {ALWAYS_READ_ROWS} / (select count(*) from {rows}))"
        rows += f" where hash(rowid) % 1000 < 1000 * {kept}"
    for start in range(0, len(columns), COLUMNS_PER_QUERY):
        texts = [_as_text(column) for column in columns[start : start + COLUMNS_PER_QUERY]]
        positions = f"unnest(range({start}, {start + len(texts)})) as position"
        yield f"from (select {positions}, unnest([{', '.join(texts)}]) as value from {rows}) where value is not null"


def _as_text(column: LandedColumn) -> str:
    name = identifier(column.name)
    if column.type == "timestamp":
        # Several times faster than formatting through the time zone library.
        return f"try(make_timestamp(epoch_us({name})))::varchar"
    if column.type == "binary":
        return f"md5({name})"
    if column.type in ("string", "json"):
        # Padding shows at the ends, so a long value loses its middle.
        half = MAX_CHARACTERS // 2
        return f"if(length({name}) > {MAX_CHARACTERS}, left({name}, {half}) || right({name}, {half}), {name})"
    return f"{name}::varchar"
