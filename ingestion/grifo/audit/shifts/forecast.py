"""Where the next value of a series should fall, judged by how well its own past values could have been forecast."""

import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from grifo.audit.shifts import limits
from grifo.audit.shifts.days import Day


class Point(NamedTuple):
    day: Day
    value: float


class Range(NamedTuple):
    centre: float
    below: float
    above: float
    is_by_weekday: bool = False

    def excess(self, value: float, floor: float) -> float:
        """The distance from the centre, in units of what is allowed: above 1 is outside."""
        return abs(value - self.centre) / max(self.above if value > self.centre else self.below, floor, 1e-9)


class _Fit(NamedTuple):
    centre: float
    errors: list[float]
    is_by_weekday: bool = False


def forecast(points: Sequence[Point], day: Day, deviations: float) -> Range:
    """The narrowest of three models: a steady level, a drifting one, and a level for each weekday."""
    fits = (_steady(points), _drifting(points, day), _by_weekday(points, day))
    return min((_range(fit, deviations) for fit in fits if fit), key=lambda one: one.below + one.above)


def _steady(points: Sequence[Point]) -> _Fit:
    level = median(point.value for point in points)
    return _Fit(level, [point.value - level for point in points])


def _drifting(points: Sequence[Point], day: Day) -> _Fit | None:
    """A random walk, whose error grows with the square root of the steps since the last point."""
    moves = [(later.value - one.value, later.day.step - one.day.step) for one, later in pairwise(points)]
    if len(moves) < limits.MIN_TESTED_FORECASTS:
        return None
    drift, gap = median([move / steps for move, steps in moves]), day.step - points[-1].day.step
    errors = [(move - drift * steps) * math.sqrt(gap / steps) for move, steps in moves]
    return _Fit(points[-1].value + drift * gap, errors)


def _by_weekday(points: Sequence[Point], day: Day) -> _Fit | None:
    earlier: dict[int, list[float]] = {}
    errors = []
    for point in points:
        if alike := earlier.setdefault(point.day.weekday, []):
            errors.append(point.value - median(alike[-limits.SAME_WEEKDAYS :]))
        alike.append(point.value)
    if len(earlier) == 1 or day.weekday not in earlier or len(errors) < limits.MIN_TESTED_FORECASTS:
        return None
    return _Fit(median(earlier[day.weekday][-limits.SAME_WEEKDAYS :]), errors, is_by_weekday=True)


def _range(fit: _Fit, deviations: float) -> Range:
    *errors, worst = sorted(fit.errors, key=abs)
    # A fault that raised nothing, in the first batches or under a mute, must not hide the next one.
    if abs(worst) <= limits.OUTLIER_FACTOR * max(_width(errors, deviations), abs(errors[-1])):
        errors.append(worst)
    width = _width(errors, deviations)
    below, above = (max(width, limits.PRECEDENT_ROOM * error) for error in (-min(errors), max(errors)))
    return Range(fit.centre, below, above, fit.is_by_weekday)


def _width(errors: list[float], deviations: float) -> float:
    """A deviation taken from few values may be too small by luck. The first terms of Student's t make up for that."""
    freedom = len(errors) - 1
    return math.hypot(*errors) / math.sqrt(freedom) * deviations * (1 + (deviations**2 + 1) / (4 * freedom))
