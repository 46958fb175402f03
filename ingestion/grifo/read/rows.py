"""What reading a batch gives."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct

from grifo.journal.records import Finding, LandedColumn

# Version 1 took totals, units and footers for data, and left the lower rows of a merged cell empty.
READER_VERSION = 2
# The check of a note about values that no type of column could hold.
UNSTORABLE = "unstorable_value"
# Fewer records than this can all leave out an optional key by chance.
ROWS_TO_MISS_A_KEY = 100
# What people and programs write where they have no value, in lower case.
PLACEHOLDERS = ("", "-", "--", "?", "n/a", "#n/a", "na", "nan", "null", "none", "nil", "unknown", "undefined", "tbd")


@dataclass(frozen=True)
class LocalFile:
    """A raw file on this machine. `origin` is its name at the source, for messages and for its ending.

    One that `is_parsed` has the rows of the source's file, less `rows_left_out`, as read/parsed.py writes them.
    """

    path: Path
    origin: str
    is_parsed: bool = field(default=False, kw_only=True)
    rows_left_out: int = field(default=0, kw_only=True)
    rows_by_key: dict[str, int] = field(default_factory=dict, kw_only=True, compare=False)
    reader_version: int = field(default=READER_VERSION, kw_only=True)


class Rejects(Struct, frozen=True):
    """Records that could not be parsed. `place` names files and lines; `detail` may quote them.

    After a broken quote nobody can tell how many records were swallowed, so no tolerance applies.
    """

    count: int = 0
    has_broken_quote: bool = False
    cause: str = ""
    place: str = ""
    detail: str = ""


class Rows(Struct, frozen=True):
    """A batch's rows as one select, for the connection that it was made on. It runs once, unless asked otherwise.

    It gives each of `columns` under its Bronze name and type, then `_file_index` (from 0), `_row_number` (from 1 in
    each file, among parsed records) and `_rescued`: a JSON object of the texts that did not fit their types, by
    Bronze name, or null. `columns` are in the source's order, followed by the declared ones that the batch lacks.

    `has_fixed_columns` is false for JSON, where a record may omit a key and the order means nothing. `notes` are
    findings that only the reader can make. `rejects` is quicker when told how many rows the select gave. `headers`
    has the Bronze names of each file that names its own columns; JSON files share one. `derived` are the columns
    that are in no header, being read by a `path` or from a folder. `rescuable` are those that `_rescued` may name.
    `set_aside` counts the totals, units and footers that were left out.
    """

    sql: str
    columns: tuple[LandedColumn, ...]
    has_fixed_columns: bool
    rejects: Callable[..., Rejects]
    rescuable: frozenset[str]
    notes: tuple[Finding, ...] = ()
    headers: tuple[tuple[str, ...], ...] = ()
    derived: frozenset[str] = frozenset()
    set_aside: int = 0
