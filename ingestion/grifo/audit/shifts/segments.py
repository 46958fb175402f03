"""One segment of a batch, such as one store's rows, that moved against the rest."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import product
from statistics import median
from typing import NamedTuple

from msgspec.structs import replace

from grifo.audit.shifts import limits
from grifo.audit.shifts.baseline import Reading, expect
from grifo.audit.shifts.column import Column, Sample, Shift
from grifo.audit.shifts.standing import Standing
from grifo.audit.shifts.wording import percent, times
from grifo.journal.records import Finding
from grifo.journal.shape import Segment

# By check, the field of a Segment that counts those rows.
_SHARES = {"null_rate": "nulls", "zeros": "zeros", "negatives": "negatives"}
_FIELDS = {"magnitude": "sizes", **_SHARES}


class Move(NamedTuple):
    """`weight` is largest for the division that fits the change best. `is_alone` if the other rows stayed as usual."""

    finding: Finding
    weight: float
    is_alone: bool


class _Level(NamedTuple):
    """A measure in one segment and in all the others, as a share or a logarithm, and the segment's rows behind it."""

    own: float
    rest: float
    rows: float


def segment_moves(dividers: Sequence[Column], columns: Sequence[Column]) -> Iterator[Move]:
    """All the segments share one budget: together they may alarm falsely as often as one check."""
    measures = [_Measure(by, by, "segment_rows") for by in dividers]
    for by, (check, field) in product(dividers, _FIELDS.items()):
        names = set().union(*(getattr(one, field) for one in by.now.shape.segments.values()))
        measures += [_Measure(by, column, check) for column in columns if column.name in names and column is not by]
    series = max(sum(len(one.now) for one in measures), 1)
    for measure in measures:
        deviations = limits.SEGMENT_DEVIATIONS_PART * measure.by.sensitivity.deviations
        yield from measure.moves(math.sqrt(deviations**2 + 2 * math.log(series)))


class _Measure:
    """One check of `column`, in each segment of `by`."""

    def __init__(self, by: Column, column: Column, check: str) -> None:
        self.by, self.column, self.check = by, column, check
        self.now = _levels(by.now.shape.segments, column.name, check)
        segments = {one.day.step: one.shape.segments for one in by.normal if one.shape.segments}
        self._past = [(one, segments[one.day.step]) for one in column.past if one.day.step in segments]

    @cached_property
    def _past_levels(self) -> list[tuple[Sample, dict[str, _Level]]]:
        return [(one, _levels(segments, one.name, self.check)) for one, segments in self._past]

    def moves(self, deviations: float) -> Iterator[Move]:
        normal = [(one, segments) for one, segments in self._past if one.standing is not Standing.SUSPECT]
        if len(normal) < limits.RECENT_BATCHES:
            return
        latest = _levels(normal[-1][1], normal[-1][0].name, self.check)
        recent = (segments for _, segments in normal[-limits.MIN_BATCHES :])
        for label in sorted(set(self.now).union(*recent if self.column is self.by else ()) - {""}):
            now = self._level(self.column.now, self.now, label)
            # Most segments are as in the last normal batch, and need no forecast.
            if not now or (label in latest and not self._least_change(now, latest[label], deviations)):
                continue
            past = [(one, level) for one, levels in self._past_levels if (level := self._level(one, levels, label))]
            before = [level for one, level in past if one.standing is not Standing.SUSPECT][-limits.RECENT_BATCHES :]
            last = _Level(*map(median, zip(*before, strict=True))) if before else now
            if least := self._least_change(now, last, deviations):
                readings = [Reading(one.day, level.own - level.rest, one.standing) for one, level in past]
                is_share, gap = self.check in _SHARES, now.own - now.rest
                expected = expect(readings, self.by.now.day, deviations=deviations, floor=least, is_share=is_share)
                if expected and expected.excess(gap) > 1:
                    shift = Shift(gap, expected.usual.centre, expected.low, expected.high, expected.confidence(gap))
                    yield self._move(label, shift, now, last)

    def _level(self, sample: Sample, levels: dict[str, _Level], label: str) -> _Level | None:
        absent = _Level(0.0, math.log1p(sample.rows), 0) if self.check == "segment_rows" else None
        return levels.get(label, absent)

    def _least_change(self, now: _Level, last: _Level, deviations: float) -> float | None:
        """What matters, and is more than chance for a segment of this size. None if it has changed by less."""
        least, rows = math.log(limits.LEAST_SEGMENT_FACTOR), now.rows
        if self.check in _SHARES:
            # Only a rise is a fault.
            least, deviation, rows = limits.LEAST_NUMBER_SHARE, 1 / 3, now.rows * (now.own > last.own)
        elif self.check == "magnitude":
            deviation = (self.column.recent or [self.column.now.shape])[-1].numbers.log_deviation
        else:
            deviation, rows = 2.0, 0 if self.by.now.day.is_holiday else last.rows
        if rows < limits.MIN_NUMBERS:
            return None
        least = max(least * self.by.sensitivity.effect, deviations * deviation / math.sqrt(rows))
        # When a large segment moves, every other one moves against the rest without having changed.
        return least if min(abs(now.own - last.own), abs(now.own - now.rest - last.own + last.rest)) > least else None

    def _move(self, label: str, shift: Shift, now: _Level, last: _Level) -> Move:
        weight = abs(shift.observed - shift.expected) * math.sqrt(max(now.rows, last.rows))
        if self.check in _SHARES:
            shift = shift.converted(lambda value: min(max(value + now.rest, 0.0), 1.0))
            what = f"{percent(shift.observed)} {_SHARES[self.check]}; expected about {percent(shift.expected)}"
        else:
            shift = shift.as_factor()
            measured = "share of the rows" if self.column is self.by else "size of numbers, against the rest"
            what = f"{times(shift.observed)} its usual {measured}; {shift.expected_factors}"
        if not now.rows:
            shift, what = shift._replace(observed=0.0), f"no rows; expected about {last.rows:,.0f}"
        detail = f"The segment is {self.by.name} = {label!r}."
        finding = self.column.finding(self.check, f"One segment has {what}.", shift, detail)
        is_alone = abs(now.rest - last.rest) < abs(now.own - last.own) / 2
        return Move(replace(finding, segment_column=self.by.name), weight, is_alone)


def _levels(segments: dict[str, Segment], name: str, check: str) -> dict[str, _Level]:
    """By label. A segment that is the whole batch has no rest to move against."""
    if check == "segment_rows":
        rows = sum(one.rows for one in segments.values())
        return {
            key: _Level(math.log1p(one.rows), math.log1p(rows - one.rows), one.rows) for key, one in segments.items()
        }
    parts: dict[str, tuple[float, int]] = {}
    for label, one in segments.items():
        filled = one.rows - one.nulls.get(name, 0)
        if check == "magnitude" and name in one.sizes:
            parts[label] = one.sizes[name] * (count := filled - one.zeros.get(name, 0)), count
        elif check == "null_rate":
            parts[label] = one.rows - filled, one.rows
        elif check in _SHARES and (name in one.sizes or name in one.zeros):
            parts[label] = getattr(one, _SHARES[check]).get(name, 0), filled
    total, rows = sum(own for own, _ in parts.values()), sum(count for _, count in parts.values())
    return {key: _Level(own / n, (total - own) / (rows - n), n) for key, (own, n) in parts.items() if 0 < n < rows}
