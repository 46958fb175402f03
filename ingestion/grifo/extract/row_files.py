"""Writes rows from Python to files as they come: dicts as JSON Lines, and Arrow batches as Parquet."""

import json
import math
from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import Any, BinaryIO

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from grifo.core.errors import GrifoError
from grifo.read.rows import LocalFile

# What pandas calls an index with no name, which only numbers the rows.
_PANDAS_INDEX = "__index_level_0__"
_FLOATS_AND_NESTS = (float, dict, list, tuple)


class RowFiles:
    """`files` is complete, and never empty, once it is closed. A batch with other columns starts another file."""

    def __init__(self, folder: Path) -> None:
        self.files: list[LocalFile] = []
        self.count = 0
        self._folder = folder
        self._encoder = msgspec.json.Encoder(enc_hook=_as_builtin, decimal_format="number")
        self._lines: BinaryIO | None = None
        self._table: pq.ParquetWriter | None = None

    def add(self, rows: dict[str, Any] | pa.RecordBatch) -> None:
        try:
            if isinstance(rows, dict):
                self._add_record(rows)
            else:
                self._add_batch(_storable(rows))
        except (TypeError, ValueError, RecursionError, NotImplementedError) as error:
            message = "The function gave a value that cannot be stored. Turn it into text, a number or a date there."
            raise GrifoError(message, code="function_failed", detail=str(error)) from None

    def close(self) -> None:
        if not self.files:
            self._next_file("jsonl").touch()
        self._end_file()

    def _add_record(self, record: dict[str, Any]) -> None:
        if not self._lines:
            self._lines = self._next_file("jsonl").open("wb")
        line = self._encoder.encode(record)
        if b"null" in line and _may_hold_infinity(record):
            line = self._encoder.encode(_with_infinity_as_text(record))
        self._lines.write(line + b"\n")
        self.count += 1

    def _add_batch(self, batch: pa.RecordBatch) -> None:
        # An empty table has only its columns to tell, and their types are often a guess.
        if not batch.num_columns or (self.files and not batch.num_rows):
            return
        if not self._table or not self._table.schema.equals(batch.schema):
            self._table = pq.ParquetWriter(self._next_file("parquet"), batch.schema)
        if batch.num_rows:
            self._table.write_batch(batch)
        self.count += batch.num_rows

    def _next_file(self, ending: str) -> Path:
        self._end_file()
        if not self.count:
            self.files.clear()
        name = f"part-{len(self.files) + 1:05d}.{ending}"
        self.files.append(LocalFile(self._folder / name, name))
        return self._folder / name

    def _end_file(self) -> None:
        if writer := self._lines or self._table:
            writer.close()
        self._lines = self._table = None


def _storable(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Parquet cannot take a dictionary of string views, which is what Polars makes of a category."""
    kept = [
        (name, cells) for name, cells in zip(batch.schema.names, batch.columns, strict=True) if name != _PANDAS_INDEX
    ]
    columns = [
        cells.dictionary.cast(pa.large_string()).take(cells.indices)
        if pa.types.is_dictionary(cells.type) and pa.types.is_string_view(cells.type.value_type)
        else cells
        for _, cells in kept
    ]
    return pa.record_batch(columns, names=[name for name, _ in kept])


def _as_builtin(value: Any) -> object:
    """For a subclass of a date or of text, NumPy's numbers, and pandas' missing values."""
    if type(value).__name__ in ("NaTType", "NAType"):
        return None
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, str | PurePath):
        return "".join(str(value))
    for method in ("isoformat", "tolist"):
        if hasattr(value, method):
            return getattr(value, method)()
    raise TypeError(f"JSON has no value for a {type(value).__name__}.")


def _may_hold_infinity(record: dict[str, Any]) -> bool:
    suspects = [value for value in record.values() if isinstance(value, _FLOATS_AND_NESTS)]
    return any(not isinstance(value, float) or math.isinf(value) for value in suspects)


def _with_infinity_as_text(value: Any) -> Any:
    """JSON has neither infinity nor NaN, and the encoder writes null for both. Only NaN means a missing value."""
    if isinstance(value, dict):
        return {key: _with_infinity_as_text(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_with_infinity_as_text, value))
    return json.dumps(value) if isinstance(value, float) and math.isinf(value) else value
