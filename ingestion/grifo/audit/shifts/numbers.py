"""Changes in numbers: their magnitude, range, signs, decimals and spread."""

import math
from bisect import bisect_right
from itertools import pairwise
from statistics import median

from grifo.audit.shifts import limits
from grifo.audit.shifts.column import Column, Sample, Shift
from grifo.audit.shifts.variety import has_less_variety
from grifo.audit.shifts.wording import percent, times
from grifo.journal.records import Finding
from grifo.journal.shape import QUANTILES, Numbers

# Places in Numbers.quantiles.
_FIFTH_PERCENTILE, _MEDIAN, _UPPER_QUARTILE, _NINETY_FIFTH_PERCENTILE = 1, 3, 4, 5
_KINDS = {"negatives": "are negative", "zeros": "are zero", "fractions": "have decimals"}


def units(column: Column) -> Finding | None:
    """Every number moved by one large factor: the magnitude changed, and the spread around it did not."""
    shift = _magnitude_shift(column, math.log(limits.UNIT_FACTOR))
    if shift is None:
        return None
    numbers = column.now.shape.numbers
    if _moves_on(column):
        is_new_unit = not _starts_again(numbers, shift)
    else:
        usual = median([shape.numbers.log_deviation for shape in column.recent if _not_zero(shape.numbers)] or [0.0])
        narrower, wider = sorted((usual, numbers.log_deviation))
        is_new_unit = wider <= limits.UNIT_SPREAD_FACTOR * narrower + limits.UNIT_SPREAD_MARGIN
    # The ordinary check, where it applies, says more exactly what was expected.
    return (magnitude(column) or _magnitude_finding(column, shift)) if is_new_unit else None


def record_size(column: Column) -> Finding | None:
    """Numbers far above any before are news, however widely their level swings or cycles."""
    now, effect = column.now.shape.numbers, column.sensitivity.effect
    past = [numbers for one in column.normal if _not_zero(numbers := one.shape.numbers)]
    if not _not_zero(now) or len(past) < limits.RECENT_BATCHES:
        return None
    largest, factor = max(map(_largest, past)), limits.MEAN_RECORD_FACTOR**effect
    has_many = now.quantiles[_UPPER_QUARTILE] > largest * limits.RECORD_FACTOR**effect
    has_moved = _largest(now) > largest * factor and now.log_mean > max(one.log_mean for one in past) + math.log(factor)
    if not has_many and not has_moved:
        return None
    # Past swings are given no room, but what the calendar and closed findings made normal still is.
    shift = _magnitude_shift(column, math.log(limits.RECORD_FACTOR), room=0.0)
    return shift and _magnitude_finding(column, shift)


def magnitude(column: Column) -> Finding | None:
    if _moves_on(column) or _not_zero(column.now.shape.numbers) < limits.MIN_NUMBERS:
        return None
    shift = _magnitude_shift(column, math.log(limits.LEAST_FACTOR), limits.HEAVY_TAIL_ROOM)
    return shift and _magnitude_finding(column, shift)


def cut_range(column: Column) -> Finding | None:
    """One end of the last normal batch's numbers is gone."""
    now = column.now.shape.numbers
    past = [one.shape.numbers.quantiles for one in column.normal if one.shape.numbers.count]
    if now.count < limits.MIN_NUMBERS or len(past) <= limits.RECENT_BATCHES or _moves_on(column):
        return None
    # With their signs turned, the lowest numbers are the highest.
    for end, turn in (("highest", list), ("lowest", lambda quantiles: [-value for value in reversed(quantiles)])):
        edge = turn(now.quantiles)[-1]
        lost = _share_above(turn(past[-1]), edge)
        if lost <= limits.LEAST_CUT_SHARE_WITH_LESS_VARIETY * column.sensitivity.effect:
            # No rule takes less, and most batches end here.
            continue
        if lost > (most := _most_lost(column, list(map(turn, past)), edge)):
            return _range_finding(column, end, lost, most)
    return None


def _most_lost(column: Column, past: list[list[float]], edge: float) -> float:
    """The share that may lie above this batch's `edge`. A level that moves keeps its variety, and a cut does not."""
    effect = column.sensitivity.effect
    slight = limits.LEAST_CUT_SHARE_WITH_LESS_VARIETY * effect
    if all(_share_above(old, edge) > slight for old in past[-limits.RECENT_BATCHES :]) and has_less_variety(column):
        return slight
    if column.now.shape.numbers.count < limits.MIN_NUMBERS_IN_RANGE * effect:
        return 1.0
    most_before = max(_share_above(old, new[-1]) for old, new in pairwise(past))
    return limits.LEAST_CUT_SHARE * effect + limits.CUT_ROOM * most_before


def _range_finding(column: Column, end: str, lost: float, most: float) -> Finding:
    now, last = column.now.shape, column.recent[-1]
    if now.lists_every_value and last.lists_every_value and (gone := last.top.keys() - now.top.keys()):
        # Quantiles overstate the share of a rare value, such as a flag's 1.
        lost = min(lost, sum(map(last.share, gone)))
    most, expected = (most, f"at most {percent(most)}") if lost > most else (0.0, "none")
    message = f"The {end} numbers are missing: about {percent(lost)} of the usual ones; expected {expected}."
    shift = Shift(lost, 0.0, 0.0, most, column.confidence(now.numbers.count))
    return column.finding("range", message, shift, _ranges(column))


def _share_above(quantiles: list[float], value: float) -> float:
    place = bisect_right(quantiles, value)
    if place in (0, len(quantiles)):
        return float(place == 0)
    part = (value - quantiles[place - 1]) / (quantiles[place] - quantiles[place - 1])
    return 1 - QUANTILES[place - 1] - part * (QUANTILES[place] - QUANTILES[place - 1])


def share_of(kind: str, column: Column) -> Finding | None:
    if column.is_constant:
        return None
    shift = column.share_shift(
        lambda sample: (getattr(sample.shape.numbers, kind), sample.shape.numbers.count),
        least=limits.LEAST_NUMBER_SHARE,
        room=limits.HEAVY_TAIL_ROOM,
    )
    if shift is None:
        return None
    message = f"{percent(shift.observed)} of numbers {_KINDS[kind]}; expected about {percent(shift.expected)}."
    return column.finding(kind, message, shift, _ranges(column))


def spread(column: Column) -> Finding | None:
    """The width of the middle nine tenths, which a stray value does not move."""
    widths = [_width(shape.numbers) for shape in column.recent if shape.numbers.count]
    if (
        _moves_on(column)
        # Among a few values, the width jumps from one of them to the next.
        or min(shape.distinct for shape in column.recent) <= limits.MOST_NUMBER_CODES
        or column.now.shape.numbers.count < limits.MIN_NUMBERS
        or len(widths) < limits.RECENT_BATCHES
        or not min(widths)
    ):
        return None
    slight = median(widths) * limits.SPREAD_MARGIN

    def measure(sample: Sample) -> float | None:
        return math.log(_width(sample.shape.numbers) + slight) if sample.shape.numbers.count else None

    shift = column.level_shift(measure, least=math.log(limits.LEAST_SPREAD_FACTOR), room=limits.SPREAD_ROOM)
    if shift is None:
        return None
    shift = shift.as_factor()
    message = f"Numbers have {times(shift.observed)} their usual spread; {shift.expected_factors}."
    return column.finding("spread", message, shift, _ranges(column))


def _magnitude_shift(column: Column, least: float, room: float = 1.0) -> Shift | None:
    def measure(sample: Sample) -> float | None:
        return sample.shape.numbers.log_mean if _not_zero(sample.shape.numbers) else None

    return column.level_shift(measure, least=least, room=room)


def _magnitude_finding(column: Column, shift: Shift) -> Finding:
    hint = " The unit may have changed." if _is_power_of_ten(shift.observed - shift.expected) else ""
    shift = shift.as_factor()
    message = f"Numbers are {times(shift.observed)} their usual size; {shift.expected_factors}.{hint}"
    return column.finding("magnitude", message, shift, _ranges(column))


def _is_power_of_ten(logarithm: float) -> bool:
    power = logarithm / math.log(10)
    return round(power) != 0 and abs(power - round(power)) < limits.POWER_OF_TEN_MARGIN


def _starts_again(numbers: Numbers, shift: Shift) -> bool:
    """As the day of the month does, from 31 to 1."""
    return shift.observed < shift.expected <= math.log(limits.LONGEST_CYCLE) and not numbers.fractions


def _moves_on(column: Column) -> bool:
    """An id, a counter or a period, whose level is expected to change with each batch."""
    return column.is_constant or column.is_counter


def _not_zero(numbers: Numbers) -> int:
    return numbers.count - numbers.zeros


def _largest(numbers: Numbers) -> float:
    return max(-numbers.quantiles[0], numbers.quantiles[-1])


def _width(numbers: Numbers) -> float:
    return min(numbers.quantiles[_NINETY_FIFTH_PERCENTILE] - numbers.quantiles[_FIFTH_PERCENTILE], 1e300)


def _ranges(column: Column) -> str:
    return " ".join(
        f"{when}: median {values[_MEDIAN]:.10g}, from {values[0]:.10g} to {values[-1]:.10g}."
        for when, shape in (("Now", column.now.shape), ("Last normal batch", column.recent[-1]))
        if (values := shape.numbers.quantiles)
    )
