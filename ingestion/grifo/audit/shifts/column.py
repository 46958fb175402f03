"""One column of a batch beside the same column of earlier batches, and the two tests that every check is built on."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise, takewhile
from statistics import median
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from grifo.audit.shifts import limits
from grifo.audit.shifts.baseline import Reading, confidence, expect
from grifo.audit.shifts.days import Day
from grifo.audit.shifts.limits import Sensitivity
from grifo.audit.shifts.standing import Standing
from grifo.journal.records import Finding, FindingType
from grifo.journal.shape import Shape

# Places in Numbers.quantiles.
_MEDIAN, _UPPER_QUARTILE = 3, 4


class Sample(Struct):
    """The column in one batch, under the name that it had then."""

    name: str
    day: Day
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
        """Converts logarithms to multiples of the expected value, so that no row value is revealed."""
        return self.converted(lambda value: math.exp(min(max(value - self.expected, -100), 100)))

    @property
    def expected_factors(self) -> str:
        return f"expected {self.low:.2f} to {self.high:,.2f} times"

    def finding(self, check: str, message: str, detail: str = "") -> Finding:
        return Finding(
            "distribution_shift",
            check,
            message,
            drift_class="silent",
            observed=round(self.observed, 6),
            expected_low=round(self.low, 6),
            expected_high=round(self.high, 6),
            confidence=self.confidence,
            detail=detail,
            is_noted=check in limits.NOTED_CHECKS,
        )


class Column:
    """`trusted` are the earlier batches with no open finding in this column, and `normal` those that had values."""

    def __init__(self, type: str, now: Sample, past: Sequence[Sample], sensitivity: Sensitivity) -> None:
        self.name, self.type, self.now, self.past, self.sensitivity = now.name, type, now, past, sensitivity
        self.trusted = [sample for sample in past if sample.standing is not Standing.SUSPECT]
        self.normal = [sample for sample in self.trusted if sample.shape.sampled]
        self.recent = [sample.shape for sample in self.normal[-limits.RECENT_BATCHES :]]
        types = [shape.apparent_type for shape in self.recent[-limits.MIN_BATCHES :]]
        self.usual_type = max(reversed(types), key=types.count, default=None)
        # Mostly one value in a batch, as a period, a region or a file's label is.
        self.is_constant = 2 * sum(sample.shape.distinct == 1 for sample in self.normal) >= len(self.normal)
        # The last ordinary batch since anything was accepted, and the last on this weekday.
        current = takewhile(lambda one: one.standing is not Standing.ACCEPTED, reversed(past))
        ordinary = [one for one in current if one.standing is Standing.USUAL and one.day.is_ordinary]
        self._latest = ordinary[:1] + [one for one in ordinary[1:] if one.day.weekday == now.day.weekday][:1]

    @cached_property
    def is_counter(self) -> bool:
        """Numbers that move up with almost every batch, by a good part of their own spread."""
        quantiles = [shape.numbers.quantiles for shape in self.recent if shape.numbers.count]
        rises = sum(new[_MEDIAN] > old[_UPPER_QUARTILE] for old, new in pairwise(quantiles))
        return rises >= limits.COUNTER_RISES * (len(quantiles) - 1) > 0

    @cached_property
    def known_values(self) -> set[str]:
        return set().union(*(sample.shape.top for sample in self.normal))

    @cached_property
    def new_values(self) -> list[str]:
        """The common values that no normal batch had among its own."""
        unseen = [value for value in self.now.shape.top if value not in self.recent[-1].top]
        return [value for value in unseen if value not in self.known_values]

    def level_shift(
        self, measure: Callable[[Sample], float | None], *, least: float, room: float = 1.0, is_share: bool = False
    ) -> Shift | None:
        """A measure outside its range by `least` or more."""
        observed = measure(self.now)
        if observed is None:
            return None
        deviations, effect = self.sensitivity
        holiday_room = limits.HOLIDAY_ROOM if self.now.day.is_holiday else 1
        floor = least * effect * holiday_room
        unchanged = limits.UNCHANGED_PART * floor
        if any(last is not None and abs(observed - last) < unchanged for last in map(measure, self._latest)):
            return None
        past = [Reading(one.day, value, one.standing) for one in self.past if (value := measure(one)) is not None]
        if all(abs(observed - one.value) < unchanged for one in past):
            return None
        # A batch smaller than usual varies more.
        room *= holiday_room * max(math.sqrt(median(one.rows for one in self.past) / self.now.rows), 1.0)
        expected = expect(past, self.now.day, deviations=deviations, floor=floor, room=room, is_share=is_share)
        if expected is None or expected.excess(observed) <= 1:
            return None
        return Shift(observed, expected.usual.centre, expected.low, expected.high, expected.confidence(observed))

    def share_shift(
        self, measure: Callable[[Sample], tuple[float, int]], *, least: float, room: float = 1.0, is_flaw: bool = False
    ) -> Shift | None:
        """`measure` gives a count and its total. The change must also be more than chance for a total of that size.

        A flaw, such as padding, seldom comes by chance, so it takes less evidence.
        """

        def odds(sample: Sample) -> float | None:
            count, total = measure(sample)
            return _as_log_odds(count / total) if total else None

        count, total = measure(self.now)
        unchanged = limits.UNCHANGED_PART * least * self.sensitivity.effect
        counts = map(measure, self._latest[:1] if self._latest and measure(self._latest[0])[1] else self.past)
        if not total or all(abs(part / whole - count / total) < unchanged for part, whole in counts if whole):
            return None
        # Log-odds move at least four times as far as the share does.
        shift = self.level_shift(odds, least=4 * least, room=room, is_share=True)
        if shift is None:
            return None
        shift = shift.converted(_as_share)
        evidence = surprise(shift.observed, total, shift.expected, sum(measure(past)[1] for past in self.past))
        least *= self.sensitivity.effect
        needed = self.sensitivity.deviations * (limits.FLAW_DEVIATIONS_PART if is_flaw else 1)
        if abs(shift.observed - shift.expected) < least or evidence < needed:
            return None
        return shift._replace(
            low=max(min(shift.low, shift.expected - least), 0.0),
            high=min(max(shift.high, shift.expected + least), 1.0),
        )

    def record_share(self, measure: Callable[[Sample], tuple[float, int]]) -> Shift | None:
        """However widely a share swings, the other rows should keep most of what they had in their worst batch."""
        (deviations, effect), (count, total) = self.sensitivity, measure(self.now)
        past = [one for one in map(measure, self.trusted) if one[1]] if count else []
        if len(past) < limits.RECENT_BATCHES:
            return None
        share, shares = count / total, [part / whole for part, whole in past]
        most = max(1 - (1 - max(shares)) / limits.LEAST_FACTOR**effect, max(shares) + limits.LEAST_SHARE_OF_USUAL_NULLS)
        evidence = surprise(share, total, max(shares), sum(whole for _, whole in past))
        if share < min(most, 1) or evidence < deviations:
            return None
        return Shift(share, median(shares), min(shares), min(most, 1), self.confidence((share - max(shares)) * total))

    def confidence(self, rows: float) -> float:
        """For a check with no forecast: it grows with the rows that show the change, and with the history."""
        return confidence(1 - 0.5 / math.sqrt(max(rows, 1)), batches=len(self.normal))

    def finding(
        self, check: str, message: str, shift: Shift, detail: str = "", kind: FindingType = "distribution_shift"
    ) -> Finding:
        return replace(shift.finding(check, message, detail), type=kind, column=self.name)


def _as_log_odds(share: float) -> float:
    return math.log((min(share, 1.0) + limits.SHARE_MARGIN) / (max(1 - share, 0.0) + limits.SHARE_MARGIN))


def _as_share(log_odds: float) -> float:
    share = (1 + math.tanh(log_odds / 2)) / 2 * (1 + 2 * limits.SHARE_MARGIN) - limits.SHARE_MARGIN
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
