"""SQL that gives a text its column's type, or null where it does not fit exactly."""

from collections.abc import Sequence

from grifo.core.types import is_number, is_time
from grifo.read.dates import read_time
from grifo.read.numbers import NumberStyle, read_number


def is_storable(value: str, data_type: str) -> str | None:
    """The condition that T-SQL has such a value, for a type that has others too: NaN, infinity or the year 12000."""
    if data_type == "float":
        return f"isfinite({value})"
    if data_type == "date":
        return f"{value} between date '0001-01-01' and date '9999-12-31'"
    if data_type == "timestamp":
        return f"{value} between timestamptz '0001-01-01 00:00:00Z' and timestamptz '9999-12-31 23:59:59.999999Z'"
    return None


def cast(
    text: str,
    data_type: str,
    timezone: str = "UTC",
    *,
    style: NumberStyle | None = None,
    spellings: Sequence[str] = (),
) -> str:
    if is_number(data_type):
        return read_number(text, data_type, style)
    if is_time(data_type):
        return read_time(text, data_type, timezone, spellings)
    if data_type == "boolean":
        return f"""case when {text} = 'true' then true when {text} = 'false' then false
            when lower(trim({text})) in ('true', 't', 'yes', 'y', '1') then true
            when lower(trim({text})) in ('false', 'f', 'no', 'n', '0') then false end"""
    if data_type == "json":
        return f"case when json_valid({text}) then {text} end"
    return f"encode({text})" if data_type == "binary" else text
