"""Names the formats of dates that are written as text."""

import re
from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc

from grifo.stage.sample import spread_out

CHECKED_DATES = 500

_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*"
_DAY = (
    rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d{{4}}|\d\d)"
    rf"|\d\d?[- ]{_MONTH}[- ](\d{{4}}|\d\d)|{_MONTH} \d\d?,? \d{{4}}"
)
DATE = rf"^({_DAY})([T ]\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[AaPp][Mm])?( ?(Z|UTC|[-+]\d\d(:?\d\d)?))?)?$"

# Applied in turn to a date whose digits are all 0. `n` is a day or a month, in an order that the text does not show.
_NAMING = (
    (r"(:0.*?) ?(Z|UTC|[-+][0:]+)$", r"\1 zone"),
    (r" ?[AaPp][Mm]\b", " AM"),
    (r"00?:00:00([.,]0+)?", "hh:mm:ss"),
    (r"00?:00", "hh:mm"),
    (r"^0000(.)00?(.)00?", r"YYYY\1MM\2DD"),
    (r"0000", "YYYY"),
    (r"^(00?[-/. ]\w+[-/. ])00", r"\1YY"),
    (rf"{_MONTH}", "Mon"),
    (r"^00?(?=.Mon)|(?<=^Mon )00?", "D"),
    (r"00?", "n"),
)
_ABOVE_TWELVE = r"(1[3-9]|[23]\d)"


def date_formats(dates: pa.Array) -> dict[str, float]:
    """The share of each format. One day above 12 settles the order of day and month for its whole batch."""
    checked = spread_out(dates, CHECKED_DATES)
    shares: Counter[str] = Counter()
    for outline in pc.value_counts(pc.replace_substring_regex(checked, r"\d", "0")).to_pylist():
        name = outline["values"]
        for pattern, replacement in _NAMING:
            name = re.sub(pattern, replacement, name)
        shares[name] += outline["counts"]
    order = _order(dates) if any(name.startswith("n") for name in shares) else ""
    return {re.sub("^n(.)n", order or r"\g<0>", name): round(rows / len(checked), 3) for name, rows in shares.items()}


def agree(first: str, second: str) -> bool:
    """Whether two names can stand for the same format."""
    is_open = first.startswith("n") or second.startswith("n")
    return first == second or (is_open and re.sub(r"\b[DM]\b", "n", first) == re.sub(r"\b[DM]\b", "n", second))


def _order(dates: pa.Array) -> str:
    patterns = {r"D\1M": rf"^{_ABOVE_TWELVE}[-/.]\d", r"M\1D": rf"^\d\d?[-/.]{_ABOVE_TWELVE}[-/.]"}
    rows = {order: pc.match_substring_regex(dates, pattern).true_count for order, pattern in patterns.items()}
    return max(rows, key=rows.__getitem__) if any(rows.values()) else ""
