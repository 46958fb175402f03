"""Changes in numbers: their magnitude, range, signs, decimals and spread."""

import math
from statistics import median

from grifo.audit.shifts.column import HEAVY_TAIL_ROOM, RECENT_BATCHES, Column, Sample, Shift
from grifo.audit.shifts.wording import percent, times
from grifo.journal.records import Finding
from grifo.journal.shape import Numbers

UNIT_FACTOR = 6.0
LEAST_FACTOR = 1.5
LEAST_FACTOR_OF_CLOSE_NUMBERS = 1.1
LEAST_SPREAD_FACTOR = 2.0
LEAST_SHARE = 0.2
# The last day, hour, week or month of a cycle is followed by its first.
LONGEST_CYCLE = 366
# With fewer, a quarter of the usual range can be missing by chance.
MIN_NUMBERS = 40
# A range is cut when it falls this many times further short than any earlier batch did.
CUT_ROOM = 2.0


def units(column: Column) -> Finding | None:
    """Every number moved by one large factor: the magnitude changed, and the spread around it did not."""
    shift = _magnitude_shift(column, math.log(UNIT_FACTOR))
    if shift is None:
        return None
    numbers, usual = column.now.shape.numbers, _usual_spread(column)
    if _moves_on(column):
        starts_again = shift.observed < shift.expected <= math.log(LONGEST_CYCLE) and not numbers.fractions
        is_new_unit = not starts_again and (not column.is_constant or _is_power_of_ten(shift.observed - shift.expected))
    else:
        is_new_unit = usual / 1.5 - 0.01 <= numbers.log_deviation <= usual * 1.5 + 0.01
    # The ordinary check, where it applies, says more exactly what was expected.
    return (magnitude(column) or _magnitude_finding(column, shift)) if is_new_unit else None


def magnitude(column: Column) -> Finding | None:
    if _moves_on(column):
        return None
    least = min(max(_usual_spread(column), math.log(LEAST_FACTOR_OF_CLOSE_NUMBERS)), math.log(LEAST_FACTOR))
    shift = _magnitude_shift(column, least * _room_for_short_history(column), HEAVY_TAIL_ROOM)
    return shift and _magnitude_finding(column, shift)


def cut_range(column: Column) -> Finding | None:
    """One end of the numbers is gone: they stop short of the usual quartile, and far short of every earlier batch."""
    now = column.now.shape.numbers
    past = [one.shape.numbers.quantiles for one in column.normal if one.shape.numbers.count]
    if now.count < MIN_NUMBERS * column.sensitivity.effect or len(past) <= RECENT_BATCHES or _moves_on(column):
        return None
    # Turned upside down, the lowest numbers are the highest.
    for end, turn in (("highest", list), ("lowest", lambda quantiles: [-value for value in reversed(quantiles)])):
        start, *_, reach = turn(now.quantiles)
        if reach >= turn(past[-1])[5]:
            continue
        starts, _, _, _, quartiles, tails, _ = zip(*map(turn, past), strict=True)
        room = CUT_ROOM * column.sensitivity.effect * (median(tails) - min(tails))
        # Numbers that only moved, as temperatures do, have also passed the other end of the usual range.
        if reach < min(median(quartiles), median(tails) - room) and start >= min(starts) - (
            median(starts) - min(starts)
        ):
            message = f"The {end} numbers are missing: 0% reach the usual {end} quarter; expected about 25%."
            shift = Shift(0.0, 0.25, 0.01, 1.0, column.confidence(now.count))
            return column.finding("range", message, shift, _ranges(column))
    return None


def kinds_of_number(column: Column) -> Finding | None:
    if column.is_constant:
        return None
    for field, words in (("negatives", "are negative"), ("zeros", "are zero"), ("fractions", "have decimals")):

        def measure(sample: Sample, field: str = field) -> tuple[float, int]:
            return getattr(sample.shape.numbers, field), sample.shape.numbers.count

        if shift := column.share_shift(measure, LEAST_SHARE * _room_for_short_history(column), HEAVY_TAIL_ROOM):
            message = f"{percent(shift.observed)} of numbers {words}; expected about {percent(shift.expected)}."
            return column.finding(field, message, shift, _ranges(column))
    return None


def spread(column: Column) -> Finding | None:
    """The width of the middle nine tenths, which a stray value does not move."""
    count = column.now.shape.numbers.count
    widths = [_width(shape.numbers) for shape in column.recent if shape.numbers.count]
    if (
        _moves_on(column)
        or column.has_few_values
        or count < MIN_NUMBERS / 2
        or len(widths) < RECENT_BATCHES
        or not min(widths)
    ):
        return None
    # Keeps the logarithm finite when all numbers are the same.
    slight = median(widths) / 20

    def measure(sample: Sample) -> float | None:
        return math.log(_width(sample.shape.numbers) + slight) if sample.shape.numbers.count else None

    shift = column.level_shift(measure, math.log(LEAST_SPREAD_FACTOR), 2 / math.sqrt(count), HEAVY_TAIL_ROOM)
    if shift is None:
        return None
    shift = shift.as_factor()
    message = f"Numbers have {times(shift.observed)} their usual spread; {shift.expected_factors}."
    return column.finding("spread", message, shift, _ranges(column))


def _magnitude_shift(column: Column, least: float, room: float = 1.0) -> Shift | None:
    if not (count := _not_zero(column.now.shape.numbers)):
        return None

    def measure(sample: Sample) -> float | None:
        return sample.shape.numbers.log_mean if _not_zero(sample.shape.numbers) else None

    return column.level_shift(measure, least, _usual_spread(column) / math.sqrt(count), room)


def _magnitude_finding(column: Column, shift: Shift) -> Finding:
    hint = " The unit may have changed." if _is_power_of_ten(shift.observed - shift.expected) else ""
    shift = shift.as_factor()
    message = f"Numbers are {times(shift.observed)} their usual size; {shift.expected_factors}.{hint}"
    return column.finding("magnitude", message, shift, _ranges(column))


def _is_power_of_ten(logarithm: float) -> bool:
    power = logarithm / math.log(10)
    return round(power) != 0 and abs(power - round(power)) < 0.15


def _moves_on(column: Column) -> bool:
    return column.is_constant or column.is_counter


def _room_for_short_history(column: Column) -> float:
    """A few batches can be alike by luck, as the weather of one week is."""
    return max(RECENT_BATCHES / len(column.normal), 1.0)


def _not_zero(numbers: Numbers) -> int:
    return numbers.count - numbers.zeros


def _width(numbers: Numbers) -> float:
    return min(numbers.quantiles[5] - numbers.quantiles[1], 1e300)


def _usual_spread(column: Column) -> float:
    return median([shape.numbers.log_deviation for shape in column.recent if _not_zero(shape.numbers)] or [0.0])


def _ranges(column: Column) -> str:
    return " ".join(
        f"{when}: median {values[3]:.10g}, from {values[0]:.10g} to {values[-1]:.10g}."
        for when, shape in (("Now", column.now.shape), ("Last normal batch", column.recent[-1]))
        if (values := shape.numbers.quantiles)
    )
