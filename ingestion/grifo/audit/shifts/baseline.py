"""What the history of one measure leads us to expect, given the calendar and what people made of its findings."""

import math
from collections.abc import Sequence
from itertools import groupby
from statistics import median
from typing import NamedTuple

from grifo.audit.shifts import limits
from grifo.audit.shifts.days import Day
from grifo.audit.shifts.forecast import Point, Range, forecast
from grifo.audit.shifts.standing import Standing


class Reading(NamedTuple):
    day: Day
    value: float
    standing: Standing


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

    def excess(self, value: float) -> float:
        centre = self.usual.centre
        return min(self.usual.excess(value - level + centre, self.floor) for level in (centre, *self.also_normal))

    def no_lower_than(self, bound: float) -> "Expectation":
        """Cuts the range off at the bound. A level that is itself under it, such as a month end's, stays normal."""
        centre = self.usual.centre
        inside = [level for level in self.also_normal if bound < level < centre]
        low = max(self.low - centre + min(inside, default=centre), bound)
        others = tuple(level for level in self.also_normal if level not in inside)
        return self._replace(usual=self.usual._replace(below=centre - low), also_normal=others)

    def confidence(self, value: float) -> float:
        return confidence(1 - 0.5 / max(self.excess(value), 1.0), batches=self.batches)


def confidence(strength: float, *, batches: int) -> float:
    """A score from 0 to 1, not a probability: the strength of the evidence, lowered for a short history."""
    return round(strength * batches / (batches + limits.HALF_CONFIDENCE_BATCHES), 2)


def expect(
    past: Sequence[Reading], day: Day, *, deviations: float, floor: float, room: float = 1.0, is_share: bool = False
) -> Expectation | None:
    """None when the history is too short to say. `room` widens the forecast's range.

    A measure is a logarithm, so that a difference is a factor. For a share it is that of the odds.
    """
    past = [one for one in past if not (one.day.is_holiday and one.standing is Standing.USUAL)]
    readings, recent_move = _at_current_level(past, day, deviations, floor)
    points = _points(readings)
    if len(points) < limits.MIN_BATCHES:
        return None
    points = _without_month_turns(points, day, deviations, floor)
    centre, below, above, is_by_weekday = forecast(points, day, deviations)
    below, above = below * room, above * room
    most = math.inf if is_share else math.log(limits.MOST_LEARNED_FACTOR)
    # Unless a person says so, one batch sets a precedent for its day only with a modest change of level.
    modest = 0.0 if is_share else math.log(limits.UNIT_FACTOR)
    offsets = [-recent_move] if recent_move else []
    for one in readings:
        if one.standing is Standing.FALSE_ALARM:
            reach = limits.FALSE_ALARM_ROOM * _offset(one.day, one.value, points)
            below, above = max(below, min(-reach, most)), max(above, min(reach, most))
        if one.day.month_places & day.month_places and one.day.month != day.month:
            offset = _offset(one.day, one.value, points)
            offsets += [offset] if one.standing is not Standing.SUSPECT or abs(offset) <= modest else []
    also_normal = [centre + offset for offset in offsets]
    if not is_by_weekday:
        # A drifting forecast follows a spike and a steady one lags a slow move, so the recent level is normal too.
        also_normal.append(median(point.value for point in points[-limits.RECENT_BATCHES :]))
    weekdays = {point.day.weekday for point in points}
    if len(weekdays) >= limits.MIN_BATCHES:
        alike = [one for one in readings if one.day.weekday == day.weekday]
        if day.weekday not in weekdays:
            floor = max(floor, min(floor * limits.UNSEEN_WEEKDAY_ROOM, math.log(limits.UNIT_FACTOR)))
        # This weekday has been seen only once, or it raised a finding at one level the last two times.
        is_first = len(alike) == 1 and (
            alike[0].standing is not Standing.SUSPECT or abs(alike[0].value - centre) <= modest
        )
        twice = [one.value for one in alike[-2:] if one.standing is Standing.SUSPECT]
        if is_first or (len(twice) == 2 and abs(twice[0] - twice[1]) < abs(twice[1] - centre) / 2):
            also_normal.append(alike[-1].value)
    return Expectation(Range(centre, below, above), floor, tuple(also_normal), len(points))


def _points(readings: Sequence[Reading]) -> list[Point]:
    return [Point(one.day, one.value) for one in readings if one.standing is Standing.USUAL]


def _at_current_level(
    past: Sequence[Reading], day: Day, deviations: float, floor: float
) -> tuple[list[Reading], float]:
    """Moves what came before an accepted change to the level after it, which keeps its spread and its weekdays.

    Also gives the size of that move, while it is recent.
    """
    readings: list[Reading] = []
    move, accepted_at = 0.0, 0
    for is_accepted, group in groupby(past, key=lambda one: one.standing is Standing.ACCEPTED):
        run, before = list(group), _points(readings)
        if is_accepted and len(before) < limits.MIN_BATCHES:
            readings = [one._replace(standing=Standing.USUAL) for one in run]
        elif is_accepted:
            last, before = run[-limits.MIN_BATCHES :], _without_month_turns(before, day, deviations, floor)
            move = median(one.value - forecast(before, one.day, deviations).centre for one in last)
            readings, accepted_at = [_moved(one, move) for one in readings] + run, run[-1].day.step
        else:
            for one in run:
                # The level may go back with no finding, as after a fault that lasted. The history goes back with it.
                may_return = one.standing is Standing.USUAL and one.day.step - accepted_at <= limits.SETTLING_BATCHES
                if move and may_return and _offset(one.day, one.value, _points(readings)) / move < -0.5:
                    readings = [old if old.standing is Standing.ACCEPTED else _moved(old, -move) for old in readings]
                    move = 0.0
                readings.append(one)
    return readings, move if day.step - accepted_at <= limits.SETTLING_BATCHES else 0.0


def _moved(one: Reading, move: float) -> Reading:
    return one._replace(value=one.value + move)


def _without_month_turns(points: list[Point], day: Day, deviations: float, floor: float) -> list[Point]:
    """A rush at the turn of a month must not widen the range of the other days."""
    ordinary = [point for point in points if not point.day.month_places]
    if len(ordinary) < limits.MIN_BATCHES or len(ordinary) == len(points):
        return points
    offsets = {point.day.step: _offset(*point, ordinary) for point in points if point.day.month_places}
    if max(map(abs, offsets.values())) <= floor:
        return points
    usual = forecast(ordinary, day, deviations)
    return [point for point in points if usual.excess(usual.centre + offsets.get(point.day.step, 0.0), floor) <= 1]


def _offset(day: Day, value: float, points: Sequence[Point]) -> float:
    """How far a day's value was from that of the nearest other days, on its weekday if there are any."""
    others = [point for point in points if point.day.step != day.step]
    alike = [point for point in others if point.day.weekday == day.weekday] or others
    nearest = sorted(alike, key=lambda point: abs(point.day.step - day.step))[: limits.NEIGHBOUR_DAYS]
    return value - median(point.value for point in nearest)
