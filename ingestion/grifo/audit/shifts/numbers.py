"""Changes in numbers: their magnitude, range, signs, decimals and spread."""

import math
from bisect import bisect_right
from itertools import pairwise
from statistics import median

from msgspec.structs import replace

from grifo.audit.shifts import limits
from grifo.audit.shifts.column import Column, Sample, Shift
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
    if not is_new_unit:
        return None
    # The ordinary check, where it applies, says more exactly what was expected.
    finding = magnitude(column) or _magnitude_finding(column, shift)
    is_sure = _is_power_of_ten(shift) and not _moves_on(column) and _not_zero(numbers) >= limits.MIN_ROWS_TO_HOLD
    return replace(finding, action="quarantine") if is_sure and not _may_have_grown(column, shift) else finding


def _may_have_grown(column: Column, shift: Shift) -> bool:
    """Tenfold, after a long gap in the feed."""
    days = [*sorted({sample.day.ordinal for sample in column.past}), column.now.day.ordinal]
    *usual, gap = (later - earlier for earlier, later in pairwise(days))
    is_tenfold = abs(round((shift.observed - shift.expected) / math.log(10))) == 1
    return is_tenfold and gap >= limits.LONG_GAP * median(usual or [1])


def record_size(column: Column) -> Finding | None:
    """Numbers far above any before are news, however widely their level swings or cycles."""
    now, effect = column.now.shape.numbers, column.sensitivity.effect
    past = [numbers for one in column.normal if _not_zero(numbers := one.shape.numbers)]
    if not _not_zero(now) or len(past) < limits.RECENT_BATCHES:
        return None
    if now.quantiles[_UPPER_QUARTILE] <= max(map(_largest, past)) * limits.LARGE_FACTOR**effect:
        return None
    # Past swings are given no room, but what the calendar and closed findings made normal still is.
    shift = _magnitude_shift(column, math.log(limits.LARGE_FACTOR), room=0.0)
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
    if now.count < limits.MIN_NUMBERS_IN_RANGE or len(past) <= limits.RECENT_BATCHES or _moves_on(column):
        return None
    # With their signs turned, the lowest numbers are the highest.
    for end, turn in (("highest", list), ("lowest", lambda quantiles: [-value for value in reversed(quantiles)])):
        edge, ends = turn(now.quantiles)[-1], list(map(turn, past))
        lost, most = _share_above(ends[-1], edge), limits.LEAST_NUMBER_SHARE * column.sensitivity.effect
        if lost > most:
            most += limits.CUT_ROOM * max(_share_above(old, new[-1]) for old, new in pairwise(ends))
        if lost > most:
            message = f"The {end} {percent(lost)} of the usual numbers are missing; expected at most {percent(most)}."
            shift = Shift(lost, 0.0, 0.0, most, column.confidence(now.count))
            return column.finding("range", message, shift, _ranges(column))
    return None


def _share_above(quantiles: list[float], value: float) -> float:
    place = bisect_right(quantiles, value)
    if place in (0, len(quantiles)):
        return float(place == 0)
    part = (value - quantiles[place - 1]) / (quantiles[place] - quantiles[place - 1])
    return 1 - QUANTILES[place - 1] - part * (QUANTILES[place] - QUANTILES[place - 1])


def share_of(kind: str, column: Column) -> Finding | None:
    def measure(sample: Sample) -> tuple[float, int]:
        numbers = sample.shape.numbers
        return getattr(numbers, kind), numbers.count if kind == "zeros" else _not_zero(numbers)

    # A flag that is constant in a batch, such as that of a holiday, may turn to 0 and back.
    is_flag = column.is_constant and column.known_values <= {"0", "1"} and column.now.shape.distinct == 1
    if (kind == "zeros" and is_flag) or (kind == "fractions" and column.is_constant):
        return None
    shift = column.share_shift(measure, least=limits.LEAST_NUMBER_SHARE, room=limits.HEAVY_TAIL_ROOM)
    if kind != "fractions":
        shift = shift or column.record_share(measure)
    if shift is None:
        return None
    message = f"{percent(shift.observed)} of numbers {_KINDS[kind]}; expected about {percent(shift.expected)}."
    # Fewer decimals are lost precision. More of them, or fewer zeros, come with other rows.
    is_noted = kind != "negatives" and (shift.observed > shift.expected) == (kind == "fractions")
    return replace(column.finding(kind, message, shift, _ranges(column)), is_noted=is_noted)


def spread(column: Column) -> Finding | None:
    """The width of the middle nine tenths, which a stray value does not move."""

    def measure(sample: Sample) -> float | None:
        return math.log(width) if (width := _width(sample.shape.numbers)) else None

    # Among a few values, the width jumps from one of them to the next.
    is_varied = all(one.distinct > limits.MOST_NUMBER_CODES and _width(one.numbers) for one in column.recent)
    if not is_varied or _moves_on(column) or len(column.recent) < limits.RECENT_BATCHES:
        return None
    shift = column.level_shift(measure, least=math.log(limits.LEAST_SPREAD_FACTOR), room=limits.HEAVY_TAIL_ROOM)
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
    hint = " The unit may have changed." if _is_power_of_ten(shift) else ""
    shift = shift.as_factor()
    message = f"Numbers are {times(shift.observed)} their usual size; {shift.expected_factors}.{hint}"
    is_slight = 1 / limits.LARGE_FACTOR < shift.observed < limits.LARGE_FACTOR
    return replace(column.finding("magnitude", message, shift, _ranges(column)), is_noted=is_slight)


def _is_power_of_ten(shift: Shift) -> bool:
    """The level itself moves from day to day, so the margin grows with the power."""
    power = (shift.observed - shift.expected) / math.log(10)
    return abs(power - round(power)) < limits.POWER_OF_TEN_MARGIN * abs(round(power))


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
    quantiles = numbers.quantiles
    return min(quantiles[_NINETY_FIFTH_PERCENTILE] - quantiles[_FIFTH_PERCENTILE], 1e300) if quantiles else 0.0


def _ranges(column: Column) -> str:
    return " ".join(
        f"{when}: median {values[_MEDIAN]:.10g}, from {values[0]:.10g} to {values[-1]:.10g}."
        for when, shape in (("Now", column.now.shape), ("Last normal batch", column.recent[-1]))
        if (values := shape.numbers.quantiles)
    )
