"""Changes in how many distinct values a column has."""

import math
from statistics import median

from grifo.audit.shifts import limits
from grifo.audit.shifts.column import Column, Shift, surprise
from grifo.audit.shifts.wording import percent, times
from grifo.journal.records import Finding
from grifo.journal.shape import Shape


def variety(column: Column) -> Finding | None:
    if len(column.recent) < limits.RECENT_BATCHES:
        return None
    return _unforeseen(column) or _fewest(column)


def has_less_variety(column: Column) -> bool:
    """Fewer values than any normal batch, or fewer that occur once. Alone, that is too common to report."""
    now, effect = column.now.shape, column.sensitivity.effect
    past = [sample.shape for sample in column.normal]
    if now.sampled < limits.MIN_PART_OF_USUAL_ROWS * median(shape.sampled for shape in past):
        return False
    if now.distinct * limits.FEWER_VALUES_FACTOR**effect < min(_distinct_in(shape, now.sampled) for shape in past):
        return True
    lone, least = _lone_share(now) + limits.LONE_SHARE_MARGIN, min(map(_lone_share, past)) + limits.LONE_SHARE_MARGIN
    return lone * math.pow(limits.FEWER_LONE_VALUES_FACTOR, effect) < least


def _unforeseen(column: Column) -> Finding | None:
    """The number of distinct values, allowing for how it grows with the number of rows."""
    now, recent = column.now.shape, column.recent
    # From 0 for a fixed set of values, to 1 for an id, whose distinct values grow as fast as the rows.
    growth = median(map(_lone_share, recent))

    def at_this_size(shape: Shape) -> float:
        return shape.distinct * math.pow(now.sampled / shape.sampled, growth)

    def is_chance(distinct: float) -> bool:
        """A few rare values come and go, and a batch has no more values than rows."""
        fewer, more = sorted((now.distinct, min(distinct, now.sampled)))
        return more - fewer <= limits.VARIETY_CHANCE * math.sqrt(more) * column.sensitivity.effect

    if is_chance(at_this_size(recent[-1])):
        return None
    # The growth is less sure for a batch that is larger or smaller than any before.
    sizes = [math.log(sample.shape.sampled) for sample in column.normal]
    extrapolation = max(math.log(now.sampled) - max(sizes), min(sizes) - math.log(now.sampled), 0.0)
    least = math.log(limits.LEAST_VARIETY_FACTOR) + extrapolation / 2
    shift = column.level_shift(
        lambda one: math.log(at_this_size(one.shape)) if one.shape.sampled else None, least=least
    )
    if shift is None or is_chance(expected := math.exp(shift.expected)):
        return None
    return _finding(column, shift.as_factor(), expected)


def _fewest(column: Column) -> Finding | None:
    """Far fewer values than any normal batch had, which is news however widely their number swings."""
    now, effect = column.now.shape, column.sensitivity.effect
    factor = limits.FEWEST_VALUES_FACTOR**effect
    if now.distinct * factor > column.recent[-1].distinct:
        return None
    past = [sample.shape for sample in column.normal]
    # The values that occur once are those that come and go by chance.
    least = min(_distinct_in(shape, now.sampled) - math.sqrt(shape.singles) for shape in past) / factor
    commonest = max(sum(sorted(shape.top.values())[-now.distinct :]) / shape.sampled for shape in past)
    if now.distinct > least or (1 - commonest) * now.sampled < limits.MIN_ROWS_OF_LOST_VALUES * effect:
        return None
    usual = median(_distinct_in(shape, now.sampled) for shape in past)
    shift = Shift(now.distinct / usual, 1.0, least / usual, math.inf, column.confidence(usual - now.distinct))
    return _finding(column, shift, usual)


def _distinct_in(shape: Shape, rows: int) -> float:
    """How many of a sample's values would be left in that many of its rows."""
    left_out = max(1 - rows / shape.sampled, 0.0)
    others, their_rows = shape.distinct - len(shape.top), shape.sampled - sum(shape.top.values())
    of_others = others * (1 - math.pow(left_out, their_rows / (others or 1)))
    return of_others + sum(1 - left_out**count for count in shape.top.values())


def repeated_values(column: Column) -> Finding | None:
    """Values that used to occur once now come several times, as after rounding or a join on the wrong key."""
    if len(column.recent) < limits.RECENT_BATCHES:
        return None
    now, (deviations, effect) = column.now.shape, column.sensitivity
    share = _lone_share(now)
    # Values repeat more in a larger batch.
    usual = min(_lone_share(shape) * math.sqrt(min(shape.sampled / now.sampled, 1)) for shape in column.past_week)
    least = usual / limits.LEAST_REPEAT_FACTOR**effect
    if share >= least or surprise(share, now.distinct, usual, sum(one.distinct for one in column.recent)) < deviations:
        return None
    message = f"Values repeat: {percent(share)} of the distinct ones occur once; expected at least {percent(least)}."
    return column.finding("repeated_values", message, Shift(share, usual, least, 1.0, column.confidence(now.distinct)))


def _lone_share(shape: Shape) -> float:
    return shape.singles / shape.distinct


def _finding(column: Column, shift: Shift, usual: float) -> Finding:
    message = f"There are {times(shift.observed)} the usual number of distinct values; {shift.expected_factors}."
    detail = f"{column.now.shape.distinct:,} in the sample, usually {usual:,.0f}."
    return column.finding("variety", message, shift, detail)
