"""One column of a batch beside the same column of earlier batches, and the two tests that every check is built on."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from grifo.audit.shifts.baseline import Standing, expect
from grifo.audit.shifts.forecast import Point
from grifo.journal.records import Finding, FindingType, Profile
from grifo.journal.shape import Shape


class Sensitivity(NamedTuple):
    """How many deviations of history and of sampling a change must pass, and a factor on the least that matters."""

    deviations: float
    effect: float


SENSITIVITIES = {"low": Sensitivity(5.5, 1.5), "normal": Sensitivity(4.0, 1.0), "high": Sensitivity(3.0, 0.6)}


@dataclass(frozen=True, slots=True)
class Sample:
    step: int
    weekday: int
    rows: int
    profile: Profile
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


@dataclass
class Column:
    name: str
    type: str
    now: Sample
    past: Sequence[Sample]
    sensitivity: Sensitivity

    @cached_property
    def normal(self) -> list[Sample]:
        """The earlier batches that had values, and raised nothing or were accepted."""
        return [sample for sample in self.past if sample.standing is not Standing.SUSPECT and sample.shape.sampled]

    @cached_property
    def usual_type(self) -> str | None:
        types = [sample.shape.apparent_type for sample in self.normal[-3:]]
        return max(reversed(types), key=types.count, default=None)

    @cached_property
    def is_constant(self) -> bool:
        """Mostly one value in a batch, as a period, a region or a file's label is."""
        return 2 * sum(sample.shape.distinct == 1 for sample in self.normal) >= len(self.normal)

    @cached_property
    def is_counter(self) -> bool:
        """Numbers that move up with almost every batch, by a good part of their own spread."""
        quantiles = [sample.shape.numbers.quantiles for sample in self.normal if sample.shape.numbers.count]
        rises = sum(new[3] > old[4] for old, new in pairwise(quantiles))
        return rises >= 0.8 * (len(quantiles) - 1) > 0

    def level_shift(self, measure: Callable[[Sample], float | None], least: float, noise: float = 0.0) -> Shift | None:
        """A measure outside its range by `least` or more. `noise` is its standard error in a batch of this size."""
        observed = measure(self.now)
        if observed is None:
            return None
        deviations = self.sensitivity.deviations
        floor = max(least * self.sensitivity.effect, noise * deviations)
        if self._is_as_lately(measure, observed, floor):
            return None
        past = [
            (Point(sample.step, sample.weekday, value), sample.standing)
            for sample in self.past
            if (value := measure(sample)) is not None
        ]
        expected = expect(past, self.now.step, self.now.weekday, deviations, floor)
        if expected is None or expected.excess(observed) <= self._room_for_a_small_batch:
            return None
        return Shift(observed, expected.usual.centre, expected.low, expected.high, expected.confidence(observed))

    def share_shift(self, measure: Callable[[Sample], tuple[float, int]], least: float) -> Shift | None:
        """`measure` gives a count and its total. As an angle, a share has the same noise whatever its size."""

        def angle(sample: Sample) -> float | None:
            count, total = measure(sample)
            return math.asin(math.sqrt(min(count / total, 1.0))) if total else None

        shift = self.level_shift(angle, least)
        if shift is None:
            return None
        shift = shift.converted(lambda value: math.sin(min(max(value, 0.0), math.pi / 2)) ** 2)
        total = measure(self.now)[1]
        evidence = surprise(shift.observed, total, shift.expected, sum(measure(past)[1] for past in self.normal))
        least *= self.sensitivity.effect
        if abs(shift.observed - shift.expected) < least or evidence < self.sensitivity.deviations:
            return None
        return shift._replace(
            low=max(min(shift.low, shift.expected - least), 0.0),
            high=min(max(shift.high, shift.expected + least), 1.0),
            confidence=round(shift.confidence * (1 - self.sensitivity.deviations / evidence / 4), 2),
        )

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

    def _is_as_lately(self, measure: Callable[[Sample], float | None], observed: float, floor: float) -> bool:
        """Most measures end here, which spares a forecast."""
        values = map(measure, self._latest)
        return all(value is not None and abs(observed - value) < floor / 2 for value in values)

    @cached_property
    def _latest(self) -> list[Sample]:
        usual = [sample for sample in self.past if sample.standing is not Standing.SUSPECT]
        return usual[-2:] + [sample for sample in usual[:-2] if sample.weekday == self.now.weekday][-1:]

    @cached_property
    def _room_for_a_small_batch(self) -> float:
        return max(1.0, math.sqrt(median(sample.rows for sample in self.past) / self.now.rows))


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
