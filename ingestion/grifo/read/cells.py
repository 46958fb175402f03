"""What the cells of a file's first rows look like."""

import re
from collections.abc import Sequence

Row = Sequence[str]

VALUE = re.compile(r"[-+(]?\d[\d.,:/ T-]*\)?")
_YEAR_OR_DAY = re.compile(r"(19|20)\d\d|\d+[-/]\d+([-/]\d+)?")


def filled(row: Row) -> int:
    return sum(map(bool, map(str.strip, row)))


def is_value(cell: str) -> bool:
    """A number, a date or a time."""
    return bool(VALUE.fullmatch(cell.strip()))


def is_year_or_day(cell: str) -> bool:
    return bool(_YEAR_OR_DAY.match(cell.strip()))
