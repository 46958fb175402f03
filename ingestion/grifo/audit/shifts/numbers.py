"""Changes in numbers: their magnitude, signs, decimals and spread."""

import math
from statistics import median

from grifo.audit.shifts.column import Column, Sample, Shift
from grifo.audit.shifts.wording import percent, times
from grifo.journal.records import Finding

# Numbers that move on by themselves, such as counters, are reported only for a jump that looks like a new unit.
UNIT_FACTOR = 6.0
LEAST_FACTOR = 1.4
LEAST_FACTOR_OF_CLOSE_NUMBERS = 1.05
LEAST_SPREAD_FACTOR = 1.8
LEAST_SHARE = 0.1
# The last day, hour, week or month of a cycle is followed by its first.
LONGEST_CYCLE = 366


def units(column: Column) -> Finding | None:
    """Every number moved by one large factor: the magnitude changed, and the spread around it did not."""
    shift = _magnitude_shift(column, math.log(UNIT_FACTOR))
    if shift is None:
        return None
    spread, usual = column.now.shape.numbers.log_deviation, _usual_spread(column)
    if not _moves_on(column) and not usual / 1.5 - 0.01 <= spread <= usual * 1.5 + 0.01:
        return None
    starts_again = shift.observed < shift.expected <= math.log(LONGEST_CYCLE) and not column.now.shape.numbers.fractions
    return None if _moves_on(column) and starts_again else _magnitude_finding(column, shift)


def magnitude(column: Column) -> Finding | None:
    if column.usual_type != "number" or _moves_on(column):
        return None
    least = min(max(_usual_spread(column), math.log(LEAST_FACTOR_OF_CLOSE_NUMBERS)), math.log(LEAST_FACTOR))
    shift = _magnitude_shift(column, least)
    return shift and _magnitude_finding(column, shift)


def kinds_of_number(column: Column) -> Finding | None:
    if column.usual_type != "number" or column.is_constant:
        return None
    for field, words in (("negatives", "are negative"), ("zeros", "are zero"), ("fractions", "have decimals")):

        def measure(sample: Sample, field: str = field) -> tuple[float, int]:
            return getattr(sample.shape.numbers, field), sample.shape.numbers.count

        if shift := column.share_shift(measure, LEAST_SHARE):
            message = f"{percent(shift.observed)} of numbers {words}; expected about {percent(shift.expected)}."
            return column.finding(field, message, shift, _ranges(column))
    return None


def spread(column: Column) -> Finding | None:
    if column.usual_type != "number" or _moves_on(column) or not (count := _not_zero(column.now)):
        return None
    # Keeps the logarithm finite when all numbers are the same.
    slight = _usual_spread(column) / 10 + 1e-4

    def measure(sample: Sample) -> float | None:
        return math.log(sample.shape.numbers.log_deviation + slight) if _not_zero(sample) > 1 else None

    shift = column.level_shift(measure, math.log(LEAST_SPREAD_FACTOR), 1.5 / math.sqrt(count))
    if shift is None:
        return None
    shift = shift.as_factor()
    message = f"Numbers have {times(shift.observed)} their usual spread; {shift.expected_factors}."
    return column.finding("spread", message, shift, _ranges(column))


def _magnitude_shift(column: Column, least: float) -> Shift | None:
    if column.usual_type != "number" or not (count := _not_zero(column.now)):
        return None
    noise = _usual_spread(column) / math.sqrt(count)
    return column.level_shift(lambda one: one.shape.numbers.log_mean if _not_zero(one) else None, least, noise)


def _magnitude_finding(column: Column, shift: Shift) -> Finding:
    shift = shift.as_factor()
    message = f"Numbers are {times(shift.observed)} their usual size; {shift.expected_factors}."
    power = math.log10(shift.observed)
    if round(power) and abs(power - round(power)) < 0.15:
        message += " The unit may have changed."
    return column.finding("magnitude", message, shift, _ranges(column))


def _moves_on(column: Column) -> bool:
    return column.is_constant or column.is_counter


def _not_zero(sample: Sample) -> int:
    return sample.shape.numbers.count - sample.shape.numbers.zeros


def _usual_spread(column: Column) -> float:
    return median([sample.shape.numbers.log_deviation for sample in column.normal[-14:] if _not_zero(sample)] or [0.0])


def _ranges(column: Column) -> str:
    return " ".join(
        f"{when}: median {values[3]:.10g}, from {values[0]:.10g} to {values[-1]:.10g}."
        for when, sample in (("Now", column.now), ("Last normal batch", column.normal[-1]))
        if (values := sample.shape.numbers.quantiles)
    )
