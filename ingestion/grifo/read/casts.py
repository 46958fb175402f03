"""SQL that gives a text its column's type, or null where it does not fit exactly."""

from collections.abc import Sequence

from grifo.core.types import is_number, is_time
from grifo.read.dates import read_plain_time, read_time
from grifo.read.numbers import NumberStyle, read_number, read_plain_number


def cast(
    text: str,
    data_type: str,
    timezone: str = "UTC",
    *,
    style: NumberStyle | None = None,
    spellings: Sequence[str] = (),
    is_plain: bool = False,
) -> str:
    """`is_plain` promises that every value has the plain spelling, which makes for SQL that is quick to plan."""
    if is_number(data_type):
        return f"case {read_plain_number(text, data_type)} end" if is_plain else read_number(text, data_type, style)
    if is_time(data_type):
        if is_plain:
            return f"case {read_plain_time(text, data_type, timezone)} end"
        return read_time(text, data_type, timezone, spellings)
    if data_type == "boolean":
        return f"""case when {text} = 'true' then true when {text} = 'false' then false
            when lower(trim({text})) in ('true', 't', 'yes', 'y', '1') then true
            when lower(trim({text})) in ('false', 'f', 'no', 'n', '0') then false end"""
    if data_type == "json":
        return f"case when json_valid({text}) then {text} end"
    return f"encode({text})" if data_type == "binary" else text
