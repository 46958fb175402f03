"""The baseline: a measure is odd when it lies more than three standard deviations from its mean."""

import math
from statistics import fmean

from grifo.audit.shifts import HISTORY_LENGTH
from grifo.core.engine import Connection

Measures = dict[tuple[str | None, str], float]

_MEASURES = """
select
    name,
    avg((value is null)::int) as null_rate,
    count(distinct value) as distinct_values,
    avg(length(value)) as mean_length,
    avg(try_cast(value as double)) as mean
from {table} unpivot include nulls (value for name in (columns(*)))
group by name
"""


def measure(connection: Connection, table: str) -> Measures:
    """By column and name. The number of rows belongs to no column."""
    measures: Measures = {(None, "rows"): len(connection.table(table))}
    result = connection.sql(_MEASURES.replace("{table}", table))
    for column, *values in result.fetchall():
        named = zip(result.columns[1:], values, strict=True)
        measures |= {(column, name): value for name, value in named if value is not None and math.isfinite(value)}
    return measures


def odd_columns(now: Measures, history: list[Measures]) -> set[str | None]:
    odd = set()
    for key, value in now.items():
        past = [earlier[key] for earlier in history[-HISTORY_LENGTH:] if key in earlier]
        if len(past) > 2:
            mean = fmean(past)
            deviation = math.hypot(*(one - mean for one in past)) / math.sqrt(len(past) - 1)
            if abs(value - mean) > 3 * deviation + 1e-9 * max(abs(mean), 1):
                odd.add(key[0])
    return odd
