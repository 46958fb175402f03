"""Changes in how many distinct values a column has."""

import math
from statistics import median

from grifo.audit.shifts import limits
from grifo.audit.shifts.column import Column, Sample
from grifo.audit.shifts.wording import times
from grifo.journal.records import Finding


def variety(column: Column) -> Finding | None:
    """The number of distinct values, allowing for how it grows with the number of rows."""
    now, recent = column.now.shape, column.recent
    if len(recent) < limits.RECENT_BATCHES or (now.distinct == recent[-1].distinct and not recent[-1].singles):
        return None
    # From 0 for a fixed set of values, to 1 for an id, whose distinct values grow as fast as the rows.
    growth = median(shape.singles / shape.distinct for shape in recent)

    def at_this_size(one: Sample) -> float | None:
        shape = one.shape
        return math.log(shape.distinct) + growth * math.log(now.sampled / shape.sampled) if shape.sampled else None

    # The growth is less sure for a batch that is larger or smaller than any before.
    sizes = [math.log(sample.shape.sampled) for sample in column.normal]
    extrapolation = max(math.log(now.sampled) - max(sizes), min(sizes) - math.log(now.sampled), 0.0)
    shift = column.level_shift(at_this_size, least=math.log(limits.LEAST_FACTOR) + extrapolation / 2)
    if shift is None:
        return None
    # A few rare values come and go, and a batch has no more values than rows. But a flag must not be stuck.
    usual = min(math.exp(shift.expected), now.sampled)
    others = min(1 - max(shape.top.values(), default=0) / shape.sampled for shape in recent) * now.sampled
    is_stuck = now.distinct == 1 and others >= limits.MIN_NUMBERS
    chance = limits.VARIETY_CHANCE * math.sqrt(max(now.distinct, usual)) * column.sensitivity.effect
    if abs(now.distinct - usual) <= chance and not is_stuck:
        return None
    shift = shift.as_factor()
    message = f"There are {times(shift.observed)} the usual number of distinct values; {shift.expected_factors}."
    return column.finding("variety", message, shift, f"{now.distinct:,} in the sample, usually {usual:,.0f}.")
