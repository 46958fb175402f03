"""Writes what a driver delivers as Parquet, a chunk at a time, and changes no value on the way."""

import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from grifo.core.types import MAX_DECIMAL_DIGITS

# For each column, an Arrow array or the driver's Python values.
Chunk = Sequence[Any]

CHUNK_BYTES = 16 * 2**20
TEXT = pa.string()
LOCAL_TIME = pa.timestamp("us")
UTC_TIME = pa.timestamp("us", "UTC")
# Bronze cannot widen a column, so a decimal that states no size gets room to grow on both sides of the point.
UNSIZED_DECIMAL = pa.decimal128(MAX_DECIMAL_DIGITS, 18)

_DAYS = (date.min - date(1970, 1, 1)).days, (date.max - date(1970, 1, 1)).days + 1


class MisfitError(Exception):
    def __init__(self, names: list[str]) -> None:
        self.names = names


def decimal_type(precision: int, scale: int) -> pa.DataType:
    is_sized = 0 <= scale <= precision <= MAX_DECIMAL_DIGITS and precision
    return pa.decimal128(precision, scale) if is_sized else UNSIZED_DECIMAL


def fetched(cursor: Any) -> Iterator[Chunk]:
    """The rows of a DB-API cursor, in chunks of about the same size in bytes however wide the rows are."""
    with closing(cursor):
        size = 100
        while rows := cursor.fetchmany(size):
            yield list(zip(*rows, strict=True))
            sample = rows[:: len(rows) // 50 + 1]
            width = sum(sys.getsizeof(value) for row in sample for value in row) // len(sample)
            size = CHUNK_BYTES // width + 1


def write_parquet(file: Path, fields: list[pa.Field], chunks: Iterator[Chunk]) -> int:
    """Raises MisfitError, naming the columns with a value that their type cannot hold exactly."""
    schema, rows = pa.schema(fields), 0
    with (
        closing(chunks),  # type: ignore[type-var]
        pq.ParquetWriter(file, schema, dictionary_pagesize_limit=2**16, write_statistics=False) as writer,
        ThreadPoolExecutor(1) as writing,
    ):

        def write(chunk: Chunk) -> None:
            arrays = [_exactly(values, field.type) for values, field in zip(chunk, fields, strict=True)]
            if misfits := [field.name for array, field in zip(arrays, fields, strict=True) if array is None]:
                raise MisfitError(misfits)
            writer.write_batch(pa.record_batch(arrays, schema=schema))

        # One chunk is written while the next is fetched.
        last: Future[None] = writing.submit(lambda: None)
        for chunk in chunks:
            last.result()
            last = writing.submit(write, chunk)
            rows += len(chunk[0])
        last.result()
    return rows


def _exactly(values: Any, data_type: pa.DataType) -> pa.Array | None:
    if data_type == TEXT and not isinstance(values, pa.Array):
        return _as_text(values)
    try:
        array = values if isinstance(values, pa.Array) else _inferred(values)
        array = getattr(array, "storage", array)
        if pa.types.is_decimal(data_type) and not pa.types.is_decimal(array.type):
            # By way of its shortest text, 0.1 is 0.1 and not the binary fraction nearest to it.
            array = array.cast(TEXT)
        array = array.cast(data_type)
    except (pa.ArrowException, OverflowError):
        return None
    return array if _is_in_calendar(array) else None


def _inferred(values: Sequence[object]) -> pa.Array:
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError):
        return _as_text(values)


def _as_text(values: Sequence[object]) -> pa.Array:
    if set(map(type, values)) <= {str, type(None)}:
        return pa.array(values, TEXT)
    return pa.array(map(_text, values), TEXT)


def _text(value: object) -> str | None:
    if isinstance(value, bytes | bytearray):
        return "\\x" + value.hex()
    return None if value is None else format(value, "f") if isinstance(value, Decimal) else str(value)


def _is_in_calendar(array: pa.Array) -> bool:
    """PostgreSQL's `infinity` arrives as some day far outside the years 1 to 9999."""
    is_date = pa.types.is_date(array.type)
    if not (is_date or pa.types.is_timestamp(array.type)) or array.null_count == len(array):
        return True
    per_day = 1 if is_date else 86_400_000_000
    return all(_DAYS[0] <= end.value // per_day < _DAYS[1] for end in pc.min_max(array).values())
