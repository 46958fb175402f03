"""The spellings of dates, and SQL that reads one exactly or gives null."""

import re
from collections.abc import Sequence
from functools import cache

from grifo.core.sql import literal
from grifo.read.numbers import matches

_DAYS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d.%m.%Y"),
    *("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"),
    *("%d %b %Y", "%d-%b-%Y", "%d/%b/%Y", "%d%b%Y", "%b %d, %Y", "%b %d %Y", "%d %B %Y", "%B %d, %Y", "%B %d %Y"),
    *("%a, %d %b %Y", "%A, %B %d, %Y", "%A, %d %B %Y"),
    *("%d/%m/%y", "%m/%d/%y", "%d-%m-%y", "%m-%d-%y", "%d.%m.%y", "%d-%b-%y", "%d %b %y"),
)
_CLOCKS = ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p", "%H:%M:%S%z", "%H:%M:%S %z")
_TIMES = ("", *(joint + clock for joint in (" ", ", ", "T") for clock in _CLOCKS))
# DuckDB would read the year 0000, a common way to write "no date", as 1 BC.
_YEAR = r"([1-9]\d\d\d|0[1-9]\d\d|00[1-9]\d|000[1-9])"

_DIRECTIVES = {
    **dict.fromkeys("dmHIMS", r"\d\d?"),
    **dict.fromkeys("ab", "[A-Za-z]{3}"),
    **dict.fromkeys("AB", "[A-Za-z]+"),
    **{"Y": _YEAR, "y": r"\d\d", "f": r"\d+", "p": "[APap][Mm]", "z": r"(Z|[-+]\d\d(:?\d\d)?)"},
}
_DAY = _YEAR + r"-\d\d-\d\d"
_CLOCK = r"[ T]\d\d:\d\d:\d\d(\.\d+)?"
_OFFSET = r"(Z|[-+]\d\d(:?\d\d)?)"


def plain_time(data_type: str) -> str:
    """The pattern of ISO 8601, which DuckDB's own cast reads."""
    return _DAY if data_type == "date" else f"{_DAY}({_CLOCK}{_OFFSET}?)?"


@cache
def shape_of(spelling: str) -> str:
    """The pattern of a strptime format. DuckDB alone would read `24` as a %Y, and `2024111` as %Y%m%d."""
    pieces = re.findall(r"%-?.|\s+|.", spelling.replace("%m%d", "%y%y").replace("%d%m", "%y%y"))
    return "".join(
        _DIRECTIVES.get(piece[-1], ".+") if piece[0] == "%" else r"\s+" if piece.isspace() else re.escape(piece)
        for piece in pieces
    )


def spellings_like(value: str) -> list[str]:
    """The spellings that have this value's shape. Whether it names a real day is not checked."""
    days = {day for day in _DAYS if re.match(shape_of(day), value)}
    spellings = (day + time for day in _DAYS if day in days for time in _TIMES)
    return [spelling for spelling in spellings if re.fullmatch(shape_of(spelling), value)]


def with_day_and_month_swapped(spelling: str) -> str | None:
    swapped = re.sub(r"^(%[dm])([-/])(%[dm])", r"\3\2\1", spelling)
    return swapped if swapped != spelling else None


def _read_plain_time(text: str, data_type: str, timezone: str) -> str:
    if data_type == "date":
        return f"when {matches(text, _DAY)} then try_cast({text} as date)"
    # A cast to timestamp drops an offset, but takes a third of the time of a cast to timestamptz.
    local = local_time(f"try_cast({text} as timestamp)", timezone)
    return f"""when {matches(text, f"{_DAY}({_CLOCK})?")} then {local}
        when {matches(text, _DAY + _CLOCK + _OFFSET)} then try_cast({text} as timestamptz)"""


def read_time(text: str, data_type: str, timezone: str, spellings: Sequence[str]) -> str:
    """The first of `spellings` that fits is taken, and then ISO 8601."""
    trimmed = f"trim({text})"
    readings = [read_spelling(trimmed, data_type, timezone, spelling) for spelling in spellings]
    if any(spelling.startswith("%Y-%d") for spelling in spellings):
        return f"coalesce({', '.join(readings)})"
    if data_type == "date":
        midnight = rf" *{_DAY}([ T]00:00(:00(\.0+)?)?(Z|\+00(:?00)?)?)? *"
        loose = f"when {matches(text, midnight)} then try_cast({trimmed}[:10] as date)"
    else:
        with_seconds = rf"regexp_replace({trimmed}, '^(.{{11}}\d\d:\d\d)($|[^:])', '\1:00\2')"
        tidy = rf"regexp_replace(regexp_replace({with_seconds}, ' ?(UTC|GMT)$', 'Z'), ' ([-+Z])', '\1')"
        loose = _read_plain_time(tidy, data_type, timezone)
    iso = f"case {_read_plain_time(text, data_type, timezone)} {loose} end"
    return f"coalesce({', '.join([*readings, iso])})"


def read_spelling(text: str, data_type: str, timezone: str, spelling: str) -> str:
    cut = rf"regexp_replace({text}, '(\.\d{{6}})\d+', '\1')" if "%f" in spelling else text
    moment = f"try_strptime({cut}, {literal(spelling)})"
    fits = matches(text, shape_of(spelling))
    if data_type == "date":
        return f"case when {fits} and {moment} = {moment}::date then {moment}::date end"
    zone = "UTC" if spelling.endswith(("Z", "UTC", "GMT")) else timezone
    local = local_time(f"{moment}::timestamp", zone)
    return f"case when {fits} then {moment if '%z' in spelling.lower() else local} end"


def in_zone(timestamp: str, timezone: str) -> str:
    if timezone == "UTC":
        return f"make_timestamptz(epoch_us({timestamp}))"
    return f"timezone({literal(timezone)}, {timestamp})"


def local_time(timestamp: str, timezone: str) -> str:
    """Null for a time that the clocks skipped. A skipped midnight stands for its day, and gives the day's start."""
    moment = in_zone(timestamp, timezone)
    if timezone == "UTC":
        return moment
    did_occur = f"timezone({literal(timezone)}, {moment}) = {timestamp} or {timestamp} = {timestamp}::date"
    return f"case when {did_occur} then {moment} end"
