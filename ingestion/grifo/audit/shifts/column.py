"""One column of a batch beside the same column of earlier batches, and the two tests that every check is built on."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from grifo.audit.shifts.baseline import Standing, expect
from grifo.journal.records import Finding, FindingType
from grifo.journal.shape import Shape

RECENT_BATCHES = 7
# Numbers are categories, such as codes and ratings, only when the whole history has this few.
MOST_NUMBER_CODES = 12
# Measures that follow the season or the weather stray further than a normal deviation says.
HEAVY_TAIL_ROOM = 1.3
# Keeps a share away from 0 and 1, where its angle would jump with a single row.
_MARGIN = 0.01


class Sensitivity(NamedTuple):
    """How many deviations of history and of sampling a change must pass, and a factor on the least that matters."""

    deviations: float
    effect: float


SENSITIVITIES = {"low": Sensitivity(5.5, 1.5), "normal": Sensitivity(4.0, 1.0), "high": Sensitivity(3.0, 0.6)}


@dataclass(slots=True)
class Sample:
    """The column in one batch."""

    step: int
    weekday: int
    rows: int
    nulls: int
    shape: Shape
    standing: Standing = Standing.USUAL


class Shift(NamedTuple):
    observed: float
    expected: float
    low: float
    high: float
    confidence: float

    def converted(self, convert: Callable[[float], float]) -> "Shift":
        observed, expected, low, high = map(convert, self[:4])
        return Shift(observed, expected, low, high, self.confidence)

    def as_factor(self) -> "Shift":
        """From logarithms to multiples of what was expected, which give no value away."""
        return self.converted(lambda value: math.exp(min(max(value - self.expected, -100), 100)))

    @property
    def expected_factors(self) -> str:
        return f"expected {self.low:.2f} to {self.high:,.2f} times"


class Column:
    """`normal` are the earlier batches that had values, and raised nothing or were accepted."""

    def __init__(self, name: str, type: str, now: Sample, past: Sequence[Sample], sensitivity: Sensitivity) -> None:
        self.name, self.type, self.now, self.past, self.sensitivity = name, type, now, past, sensitivity
        trusted = [sample for sample in past if sample.standing is not Standing.SUSPECT]
        self.normal = [sample for sample in trusted if sample.shape.sampled]
        self.recent = [sample.shape for sample in self.normal[-RECENT_BATCHES:]]
        types = [shape.apparent_type for shape in self.recent[-3:]]
        self.usual_type = max(reversed(types), key=types.count, default=None)
        # Mostly one value in a batch, as a period, a region or a file's label is.
        self.is_constant = 2 * sum(sample.shape.distinct == 1 for sample in self.normal) >= len(self.normal)
        self._latest = trusted[-1:] + [sample for sample in trusted[-7:-1] if sample.weekday == now.weekday][-1:]

    @cached_property
    def is_counter(self) -> bool:
        """Numbers that move up with almost every batch, by a good part of their own spread."""
        quantiles = [shape.numbers.quantiles for shape in self.recent if shape.numbers.count]
        rises = sum(new[3] > old[4] for old, new in pairwise(quantiles))
        return rises >= 0.65 * (len(quantiles) - 1) > 0

    @property
    def has_few_values(self) -> bool:
        return self.recent[-1].distinct <= MOST_NUMBER_CODES and len(self.known_values) <= MOST_NUMBER_CODES

    @cached_property
    def known_values(self) -> set[str]:
        return set().union(*(sample.shape.top for sample in self.normal))

    @cached_property
    def new_values(self) -> list[str]:
        """The common values that no normal batch had among its own."""
        unseen = [value for value in self.now.shape.top if value not in self.recent[-1].top]
        return [value for value in unseen if value not in self.known_values]

    def level_shift(
        self, measure: Callable[[Sample], float | None], least: float, noise: float = 0.0, room: float = 1.0
    ) -> Shift | None:
        """A measure outside its range by `least` or more. `noise` is its standard error in a batch of this size."""
        observed = measure(self.now)
        if observed is None:
            return None
        deviations, effect = self.sensitivity
        floor = max(least * effect, noise * deviations)
        # Most measures are about what they were last time, or last on this weekday, which spares a forecast.
        if any(last is not None and abs(observed - last) < 0.6 * floor for last in map(measure, self._latest)):
            return None
        past = [
            (one.step, one.weekday, value, one.standing) for one in self.past if (value := measure(one)) is not None
        ]
        expected = expect(past, self.now.step, self.now.weekday, deviations, floor)
        if expected is None or expected.excess(observed) <= 1:
            return None
        # A batch smaller than usual varies more.
        expected = expected.widened(room * max(math.sqrt(median(one.rows for one in self.past) / self.now.rows), 1.0))
        if expected.excess(observed) <= 1:
            return None
        return Shift(observed, expected.usual.centre, expected.low, expected.high, expected.confidence(observed))

    def share_shift(
        self, measure: Callable[[Sample], tuple[float, int]], least: float, room: float = 1.0
    ) -> Shift | None:
        """`measure` gives a count and its total. As an angle, a share has the same noise whatever its size."""

        def angle(sample: Sample) -> float | None:
            count, total = measure(sample)
            return _as_angle(count / total) if total else None

        total = measure(self.now)[1]
        shift = self.level_shift(angle, least, 0.2 / math.sqrt(total or 1), room)
        if shift is None:
            return None
        shift = shift.converted(_as_share)
        evidence = surprise(shift.observed, total, shift.expected, sum(measure(past)[1] for past in self.past))
        least *= self.sensitivity.effect
        if abs(shift.observed - shift.expected) < least or evidence < self.sensitivity.deviations:
            return None
        return shift._replace(
            low=max(min(shift.low, shift.expected - least), 0.0),
            high=min(max(shift.high, shift.expected + least), 1.0),
            confidence=round(shift.confidence * (1 - self.sensitivity.deviations / evidence / 4), 2),
        )

    def confidence(self, rows: float) -> float:
        """For a check with no forecast: it grows with the rows that show the change, and with the history."""
        return round((1 - 0.5 / math.sqrt(max(rows, 1))) * len(self.normal) / (len(self.normal) + 2), 2)

    def finding(
        self, check: str, message: str, shift: Shift, detail: str = "", kind: FindingType = "distribution_shift"
    ) -> Finding:
        return Finding(
            kind,
            check,
            message,
            column=self.name,
            drift_class="silent",
            observed=round(shift.observed, 6),
            expected_low=round(shift.low, 6),
            expected_high=round(shift.high, 6),
            confidence=shift.confidence,
            detail=detail,
        )


def _as_angle(share: float) -> float:
    return math.asin(math.sqrt((min(share, 1.0) + _MARGIN) / (1 + 2 * _MARGIN)))


def _as_share(angle: float) -> float:
    share = math.sin(min(max(angle, 0.0), math.pi / 2)) ** 2 * (1 + 2 * _MARGIN) - _MARGIN
    return min(max(share, 0.0), 1.0)


def surprise(share: float, total: int, usual_share: float, usual_total: int) -> float:
    """How many standard deviations apart two shares are, by the likelihood ratio, which also holds near 0 and 1."""
    pooled = (share * total + usual_share * usual_total) / (total + usual_total)
    deviance = sum(
        size * part * math.log(part / whole)
        for one, size in ((share, total), (usual_share, usual_total))
        for part, whole in ((one, pooled), (1 - one, 1 - pooled))
        if part > 0 and whole > 0
    )
    return math.sqrt(2 * max(deviance, 0.0))
