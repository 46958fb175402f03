"""Which past batches count as normal, and what they lead us to expect."""

import math
from collections.abc import Sequence
from enum import Enum
from itertools import groupby
from statistics import median
from typing import NamedTuple

from grifo.audit.shifts.forecast import MIN_POINTS, REPEATS_TO_ACCEPT, Point, Range, forecast

# For this many batches after a change was accepted, going back to the old level is no news either.
SETTLING_BATCHES = 7
# The first Saturday may differ from every weekday before it.
UNSEEN_WEEKDAY_ROOM = 3


class Standing(Enum):
    USUAL = "usual"
    SUSPECT = "suspect"
    ACCEPTED = "accepted"


# A batch's step in the history, its weekday, a measure of it, and its standing.
Reading = tuple[int, int, float, Standing]


class Expectation(NamedTuple):
    """`also_normal` are other levels that raise nothing, and `floor` is the least change that matters."""

    usual: Range
    floor: float
    also_normal: tuple[float, ...]
    batches: int

    @property
    def low(self) -> float:
        return self.usual.centre - max(self.usual.below, self.floor)

    @property
    def high(self) -> float:
        return self.usual.centre + max(self.usual.above, self.floor)

    def widened(self, factor: float) -> "Expectation":
        centre, below, above = self.usual
        return self._replace(usual=Range(centre, below * factor, above * factor))

    def excess(self, value: float) -> float:
        centre = self.usual.centre
        return min(self.usual.excess(value - level + centre, self.floor) for level in (centre, *self.also_normal))

    def confidence(self, value: float) -> float:
        """A score from 0 to 1, not a probability: it grows with the excess and with the length of the history."""
        return round((1 - 0.5 / max(self.excess(value), 1.0)) * self.batches / (self.batches + 2), 2)


def standings(raised: Sequence[bool], released: Sequence[bool]) -> list[Standing]:
    """A change is accepted once a person released it, or once it was published several times in a row."""
    result = [Standing.USUAL] * len(raised)
    run = 0
    for step, has_raised in enumerate(raised):
        run = run + 1 if has_raised else 0
        if has_raised:
            result[step] = Standing.SUSPECT
            if released[step]:
                result[step], run = Standing.ACCEPTED, 0
            elif run >= REPEATS_TO_ACCEPT:
                result[step - run + 1 : step + 1] = [Standing.ACCEPTED] * run
    return result


def expect(past: Sequence[Reading], step: int, weekday: int, deviations: float, floor: float) -> Expectation | None:
    """None when the history is too short to say."""
    points, recent_move = _at_current_level(past, step, deviations, floor)
    trusted = [point for point in points if not point.is_suspect]
    if len(trusted) < MIN_POINTS:
        return None
    usual = forecast(points, step, weekday, deviations)
    also_normal = [usual.centre - recent_move] if recent_move else []
    weekdays = {point.weekday for point in trusted}
    if len(weekdays) > 2:
        alike = [point for point in points if point.weekday == weekday]
        if weekday not in weekdays:
            floor *= UNSEEN_WEEKDAY_ROOM
            also_normal += [point.value for point in alike]
        elif len(alike) == 1 or (alike[-1].is_suspect and alike[-2].is_suspect):
            # Too little is known of this weekday, or it has changed for good.
            also_normal.append(alike[-1].value)
    return Expectation(usual, floor, tuple(also_normal), len(trusted))


def _at_current_level(past: Sequence[Reading], step: int, deviations: float, floor: float) -> tuple[list[Point], float]:
    """Moves what came before an accepted change to the level after it, which keeps its spread and its weekdays.

    Also gives the size of that move, while it is recent.
    """
    points: list[Point] = []
    recent_move = 0.0
    for standing, readings in groupby(past, key=lambda reading: reading[3]):
        run = [Point(at, weekday, value, standing is Standing.SUSPECT) for at, weekday, value, _ in readings]
        if standing is not Standing.ACCEPTED:
            points += run
        elif sum(not point.is_suspect for point in points) < MIN_POINTS:
            points = run
        else:
            # The batches that follow a released one show whether it was a change or a single odd day.
            later = [Point(*one[:3]) for one in past if one[0] > run[-1].step and one[3] is Standing.USUAL]
            evidence = (run[-3:] + later)[:5]
            # An odd number of them, so that the median is one level and not halfway between two.
            evidence = evidence[1 - len(evidence) % 2 :]
            ranges = {one.step: forecast(points, one.step, one.weekday, deviations) for one in (*run[-3:], *evidence)}
            move = median(one.value - ranges[one.step].centre for one in evidence)
            usual = ranges[evidence[0].step]
            if usual.excess(usual.centre + move, floor) < 0.5:
                move = 0.0
            elif step - run[-1].step <= SETTLING_BATCHES:
                recent_move = move
            points = [one._replace(value=one.value + move) for one in points]
            # A run of alarms that disagree shows that a short history was too calm. A single odd day does not.
            was_too_calm = len(run) >= REPEATS_TO_ACCEPT and len(points) <= 2 * SETTLING_BATCHES
            limit = math.inf if was_too_calm else 1
            strays = {one.step for one in run[-3:] if ranges[one.step].excess(one.value - move, floor) > limit}
            points += [one._replace(is_suspect=one.step in strays) for one in run[-3:]]
    return points, recent_move
