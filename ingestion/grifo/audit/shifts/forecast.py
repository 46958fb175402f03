"""Where the next value of a series should fall, judged by how well its own past values could have been foretold."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

MIN_POINTS = 3
MIN_TESTED_FORECASTS = 4
# A model with more moving parts than a plain level must narrow the range by this much to be believed.
SIMPLER_MODEL_BONUS = 0.85
# An error that the series has made before is allowed again, with this much room.
PRECEDENT_ROOM = 1.25
SAME_WEEKDAYS = 4


class Point(NamedTuple):
    step: int
    weekday: int
    value: float


class Range(NamedTuple):
    centre: float
    below: float
    above: float

    def excess(self, value: float, floor: float) -> float:
        """The distance from the centre, in units of what is allowed: above 1 is outside."""
        return abs(value - self.centre) / max(self.above if value > self.centre else self.below, floor, 1e-9)


def forecast(points: Sequence[Point], step: int, weekday: int, deviations: float) -> Range:
    """The narrowest of three models: a steady level, a drifting one, and a level for each weekday."""
    level = median(point.value for point in points)
    best = _range(level, [point.value - level for point in points], deviations)
    limit = SIMPLER_MODEL_BONUS * (best.below + best.above)
    for other in (_drifting(points, step, deviations), _by_weekday(points, weekday, deviations)):
        if other and other.below + other.above < limit:
            best, limit = other, other.below + other.above
    return best


def _drifting(points: Sequence[Point], step: int, deviations: float) -> Range | None:
    moves = [(new.value - old.value, new.step - old.step) for old, new in pairwise(points)]
    if len(moves) < MIN_TESTED_FORECASTS:
        return None
    drift = median(move / gap for move, gap in moves)
    gap = step - points[-1].step
    errors = [(move - drift * steps) * math.sqrt(gap / steps) for move, steps in moves]
    return _range(points[-1].value + drift * gap, errors, deviations)


def _by_weekday(points: Sequence[Point], weekday: int, deviations: float) -> Range | None:
    earlier: defaultdict[int, list[float]] = defaultdict(list)
    errors = []
    for point in points:
        if values := earlier[point.weekday]:
            errors.append(point.value - median(values[-SAME_WEEKDAYS:]))
        values.append(point.value)
    if len(earlier) < 2 or weekday not in earlier or len(errors) < MIN_TESTED_FORECASTS:
        return None
    growth = median(errors)
    return _range(median(earlier[weekday][-SAME_WEEKDAYS:]) + growth, [error - growth for error in errors], deviations)


def _range(centre: float, errors: list[float], deviations: float) -> Range:
    """The worst tenth of the errors does not count towards the spread, so that a bad batch cannot widen it."""
    errors = sorted(errors, key=abs)
    count = len(errors)
    kept = errors[: count - (count + 5) // 10]
    # 0.79 is what trimming leaves of a normal deviation.
    spread = math.sqrt(sum(error * error for error in kept) / (len(kept) - 1)) / (0.79 if len(kept) < count else 1)
    # A spread taken from few values may be too small by luck: the first terms of Student's t make up for it.
    width = spread * deviations * (1 + (deviations**2 + 1) / (4 * (count - 1)))
    if abs(errors[-1]) > 2 * max(width, abs(errors[-2])):
        errors.pop()
    return Range(centre, max(width, -PRECEDENT_ROOM * min(errors)), max(width, PRECEDENT_ROOM * max(errors)))
