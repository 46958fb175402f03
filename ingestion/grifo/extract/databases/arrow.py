"""Writes what a driver delivers as Parquet, a chunk at a time, and changes no value on the way."""

import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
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


def at_most(rows: int, chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    with closing(chunks):  # type: ignore[type-var]
        for chunk in chunks:
            yield [values[:rows] for values in chunk]
            if (rows := rows - len(chunk[0])) <= 0:
                return


def write_parquet(file: Path, fields: list[pa.Field], chunks: Iterator[Chunk]) -> int:
    """Raises MisfitError, naming the columns with a value that their type cannot hold exactly."""
    schema, rows = pa.schema(fields), 0
    with (
        closing(chunks),  # type: ignore[type-var]
        pq.ParquetWriter(file, schema, dictionary_pagesize_limit=2**16, store_decimal_as_integer=True) as writer,
        ThreadPoolExecutor(1) as writing,
    ):
        # One chunk is written while the next is fetched.
        last: Future[None] = writing.submit(lambda: None)
        for chunk in chunks:
            last.result()
            last = writing.submit(lambda its: writer.write_batch(exact_batch(its, schema)), chunk)
            rows += len(chunk[0])
        last.result()
    return rows


def exact_batch(chunk: Chunk, schema: pa.Schema) -> pa.RecordBatch:
    arrays = [_exactly(values, field.type) for values, field in zip(chunk, schema, strict=True)]
    if misfits := [field.name for array, field in zip(arrays, schema, strict=True) if array is None]:
        raise MisfitError(misfits)
    return pa.record_batch(arrays, schema=schema)


def _exactly(values: Any, data_type: pa.DataType) -> pa.Array | None:
    array = getattr(values, "storage", values) if isinstance(values, pa.Array) else _from_python(values, data_type)
    if pa.types.is_decimal(data_type) and not _fits(array, data_type):
        array = pc.replace_substring_regex(array, r"(\.\d*[1-9])0+$|\.0+$", r"\1")
        if not _fits(array, data_type):
            return None
    if array.type == TEXT and pa.types.is_timestamp(data_type):
        # Delta keeps microseconds. Rounding could leave the year 9999.
        array = pc.replace_substring_regex(array, r"(\.\d{6})\d+", r"\1")
    try:
        array = array.cast(data_type)
    except pa.ArrowException:
        return None
    return array if _is_in_calendar(array) else None


def _fits(texts: pa.Array, decimal: pa.DataType) -> bool:
    """Arrow's own cast lets a long number wrap round to another."""
    shape = rf"^-?0*\d{{0,{decimal.precision - decimal.scale}}}(\.\d{{0,{decimal.scale}}})?$"
    return bool(pc.all(pc.match_substring_regex(texts, shape), min_count=0).as_py())


def _from_python(values: Sequence[object], data_type: pa.DataType) -> pa.Array:
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {str}:
        return pa.array(values, TEXT)
    if pa.types.is_decimal(data_type):
        # By way of its shortest text, 0.1 is 0.1 and not the binary fraction nearest to it.
        texts = pa.array([None if value is None else str(value) for value in values], TEXT)
        if not pc.match_substring_regex(texts, "[^-.0-9]").true_count:
            return texts
        # Some value has an exponent, or is no number.
        values = [Decimal(str(value)) if isinstance(value, float) else value for value in values]
    elif len(kinds) <= 1 and data_type != TEXT:
        with suppress(pa.ArrowException, OverflowError):
            return pa.array(values)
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
