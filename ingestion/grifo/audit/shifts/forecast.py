"""Where the next value of a series should fall, judged by how well its own past values could have been foretold."""

import math
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

MIN_POINTS = 3
MIN_TESTED_FORECASTS = 4
# A model with more moving parts than a plain level must narrow the range by this much to be believed.
SIMPLER_MODEL_BONUS = 0.85
# An error that the series has made before is allowed again, with this much room.
PRECEDENT_ROOM = 1.4
# What raised a finding sets a precedent only once it has been published this many times.
REPEATS_TO_ACCEPT = 3
SAME_WEEKDAYS = 4
OWN_LEVEL = 0.3


class Point(NamedTuple):
    """A suspect point comes from a batch that raised a finding. Nothing is foretold from it."""

    step: int
    weekday: int
    value: float
    is_suspect: bool = False


class Range(NamedTuple):
    centre: float
    below: float
    above: float

    def excess(self, value: float, floor: float) -> float:
        """The distance from the centre, in units of what is allowed: above 1 is outside."""
        return abs(value - self.centre) / max(self.above if value > self.centre else self.below, floor, 1e-9)


class _Fit(NamedTuple):
    centre: float
    errors: list[float]
    suspect_errors: list[float]


def forecast(points: Sequence[Point], step: int, weekday: int, deviations: float) -> Range:
    """The narrowest of three models: a steady level, a drifting one, and a level for each weekday."""
    steady = best = _range(_steady(points), deviations)
    limit = SIMPLER_MODEL_BONUS * (best.below + best.above)
    by_weekday = _by_weekday(points, weekday)
    for fit in (_drifting(points, step), by_weekday):
        if fit and (other := _range(fit, deviations)).below + other.above < limit:
            best, limit = other, other.below + other.above
    # One quiet weekday among six like ones hardly narrows the range, but it has a level of its own all the same.
    if best is steady and by_weekday and steady.excess(by_weekday.centre, 0.0) > OWN_LEVEL:
        return steady._replace(centre=by_weekday.centre)
    return best


def _steady(points: Sequence[Point]) -> _Fit:
    values = [point.value for point in points if not point.is_suspect]
    level = median(values)
    return _Fit(level, [value - level for value in values], [one.value - level for one in points if one.is_suspect])


def _drifting(points: Sequence[Point], step: int) -> _Fit | None:
    moves: tuple[list[tuple[float, int]], ...] = ([], [])
    last = None
    for point in points:
        if last:
            moves[point.is_suspect].append((point.value - last.value, point.step - last.step))
        last = last if point.is_suspect else point
    if last is None or len(moves[0]) < MIN_TESTED_FORECASTS:
        return None
    drift = median([move / steps for move, steps in moves[0]])
    gap = step - last.step
    errors, suspect = ([(move - drift * steps) * math.sqrt(gap / steps) for move, steps in some] for some in moves)
    # A series that jumped one way, as at its first weekend, may jump back.
    return _Fit(last.value + drift * gap, [*errors, -max(errors, key=abs)], suspect)


def _by_weekday(points: Sequence[Point], weekday: int) -> _Fit | None:
    earlier: dict[int, list[float]] = {}
    misses: tuple[list[float], ...] = ([], [])
    for _, day, value, is_suspect in points:
        if day in earlier:
            misses[is_suspect].append(value - median(earlier[day][-SAME_WEEKDAYS:]))
        if not is_suspect:
            earlier.setdefault(day, []).append(value)
    if len(earlier) < 2 or weekday not in earlier or len(misses[0]) < MIN_TESTED_FORECASTS:
        return None
    growth = median(misses[0])
    errors = ([miss - growth for miss in some] for some in misses)
    return _Fit(median(earlier[weekday][-SAME_WEEKDAYS:]) + growth, *errors)


def _range(fit: _Fit, deviations: float) -> Range:
    errors = sorted(fit.errors, key=abs)
    width = _width(errors, deviations)
    # A lone wild value that raised nothing, as in the first batches, sets no precedent.
    if abs(errors[-1]) > 3 * max(width, abs(errors[-2])):
        errors.pop()
    low, high = min(errors), max(errors)
    if len(suspects := sorted(fit.suspect_errors)) >= REPEATS_TO_ACCEPT:
        low, high = min(low, suspects[REPEATS_TO_ACCEPT - 1]), max(high, suspects[-REPEATS_TO_ACCEPT])
    return Range(fit.centre, max(width, -PRECEDENT_ROOM * low), max(width, PRECEDENT_ROOM * high))


def _width(errors: list[float], deviations: float) -> float:
    """`errors` are in order of size. The worst tenth does not count, so that an odd batch cannot widen the range."""
    count = len(errors)
    kept = errors[: count - (count + 5) // 10]
    # 0.79 is what trimming leaves of a normal deviation.
    spread = math.hypot(*kept) / math.sqrt(len(kept) - 1) / (0.79 if len(kept) < count else 1)
    # A spread taken from few values may be too small by luck: the first terms of Student's t make up for it.
    return spread * deviations * (1 + (deviations**2 + 1) / (4 * (count - 1)))
