"""Which past batches count as normal, and what they lead us to expect."""

from collections.abc import Sequence
from enum import Enum
from statistics import median
from typing import NamedTuple

from grifo.audit.shifts.forecast import MIN_POINTS, Point, Range, forecast

# A change is the new normal once a person released it, or once it was published this many times in a row.
REPEATS_TO_ACCEPT = 3
# For this many batches after that, going back to the old level is no news either.
SETTLING_BATCHES = 7
# The first Saturday may differ from every weekday before it.
UNSEEN_WEEKDAY_ROOM = 3


class Standing(Enum):
    USUAL = "usual"
    SUSPECT = "suspect"
    ACCEPTED = "accepted"


class Expectation(NamedTuple):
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

    def excess(self, value: float) -> float:
        centres = (self.usual.centre, *self.also_normal)
        return min(self.usual._replace(centre=centre).excess(value, self.floor) for centre in centres)

    def confidence(self, value: float) -> float:
        """A score from 0 to 1, not a probability: it grows with the excess and with the length of the history."""
        return round((1 - 0.5 / max(self.excess(value), 1.0)) * self.batches / (self.batches + 2), 2)


def standings(raised: Sequence[bool], released: Sequence[bool]) -> list[Standing]:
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


def expect(
    past: Sequence[tuple[Point, Standing]], step: int, weekday: int, deviations: float, floor: float
) -> Expectation | None:
    """`floor` is the least change that matters. None when the history is too short to say."""
    points, former_offset = _at_current_level(past, step, deviations, floor)
    if len(points) < MIN_POINTS:
        return None
    usual = forecast(points, step, weekday, deviations)
    suspects = [point for point, standing in past if standing is Standing.SUSPECT]
    # Leaving out every alarm would keep the range too narrow for ever. Near misses that recur are ordinary.
    near_misses = [point for point in suspects if 1 < usual.excess(point.value, floor) < 1.5]
    if len(near_misses) >= 2:
        usual = forecast(sorted(points + near_misses), step, weekday, deviations)
    also_normal = [usual.centre - former_offset] if former_offset else []
    weekdays = {point.weekday for point in points}
    if len(weekdays) > 2 and weekday not in weekdays:
        floor *= UNSEEN_WEEKDAY_ROOM
        also_normal += [point.value for point in suspects if point.weekday == weekday]
    else:
        same_weekday = [(point, standing) for point, standing in past if point.weekday == weekday][-2:]
        if len(weekdays) > 2 and [standing for _, standing in same_weekday] == [Standing.SUSPECT] * 2:
            also_normal.append(median(point.value for point, _ in same_weekday))
    return Expectation(usual, floor, tuple(also_normal), len(points))


def _at_current_level(
    past: Sequence[tuple[Point, Standing]], step: int, deviations: float, floor: float
) -> tuple[list[Point], float]:
    """Moves what came before an accepted shift to the level after it, which keeps its spread and its weekdays.

    Also gives the size of that move, while it is recent.
    """
    points: list[Point] = []
    accepted: list[Point] = []
    recent_offset = 0.0
    for place, (point, standing) in enumerate(past):
        if standing is Standing.USUAL:
            points.append(point)
        elif standing is Standing.ACCEPTED:
            accepted.append(point)
            if place + 1 < len(past) and past[place + 1][1] is Standing.ACCEPTED:
                continue
            following = [later for later, its in past[place + 1 : place + 4] if its is Standing.USUAL]
            if len(points) < MIN_POINTS:
                points = accepted
            else:
                evidence = (accepted + following)[-3:]
                evidence = evidence[-1:] if len(evidence) == 2 else evidence
                ranges = [forecast(points, later.step, later.weekday, deviations) for later in evidence]
                offset = median(later.value - usual.centre for later, usual in zip(evidence, ranges, strict=True))
                usual = ranges[0]
                if usual.excess(usual.centre + offset, floor) < 0.5:
                    offset = 0.0
                elif step - point.step <= SETTLING_BATCHES:
                    recent_offset = offset
                points = [earlier._replace(value=earlier.value + offset) for earlier in points]
                points += [one for one in accepted if usual.excess(one.value - offset, floor) <= 1]
            accepted = []
    return points, recent_offset
