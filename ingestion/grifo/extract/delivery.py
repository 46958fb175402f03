"""What a source hands over."""

from dataclasses import dataclass
from datetime import date

from grifo.core.errors import GrifoError
from grifo.journal.cursor import CursorRange, OffsetRange
from grifo.journal.entries import Compared, Listed, Renamed, Stamped
from grifo.journal.records import RawFile


@dataclass(frozen=True)
class Delivery:
    """Raw files, already stored, that make one batch.

    In delta mode, `kept_rows` is the key of a Parquet file with the `_file_index` and `_row_number` of each row that
    no earlier batch took, and `skipped` counts the others. `as_text` are a database's columns that were saved as text
    because their own types could not hold every value. With `scanned_keys`, the file has deleted keys.
    `is_compared` and `kept_references` are as in the manifest.
    """

    files: tuple[RawFile, ...]
    snapshot_date: date
    cursor: CursorRange | None = None
    kept_rows: str | None = None
    skipped: int = 0
    as_text: tuple[str, ...] = ()
    scanned_keys: int | None = None
    offsets: tuple[OffsetRange, ...] = ()
    is_compared: bool = False
    kept_references: tuple[str, ...] = ()


@dataclass(frozen=True)
class Listing:
    """All the files that the source has now. A failed batch with none of them was taken away, and fails no more."""

    origins: frozenset[str]


class CompareNow:
    """What was just read may not be all that changed, so a comparison follows even if none is due."""


# An entry is what else the source has learned, for the journal.
Extracted = Delivery | Listing | CompareNow | Renamed | Stamped | Compared | Listed | GrifoError
