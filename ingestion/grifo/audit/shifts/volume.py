"""The number of rows that history leads us to expect."""

import math
from collections.abc import Sequence
from datetime import date

from grifo.audit.shifts.baseline import Expectation, expect, standings
from grifo.audit.shifts.column import SENSITIVITIES
from grifo.audit.shifts.forecast import Point
from grifo.audit.shifts.wording import times
from grifo.config.entity import DistributionCheck
from grifo.journal.records import Finding, Observation

LEAST_FACTOR = 1.35


def expected_rows(
    snapshot_date: date, history: Sequence[Observation], check: DistributionCheck
) -> tuple[int, int] | None:
    """The fewest and the most rows that raise no finding. None while the history is too short."""
    expected = _expectation(snapshot_date, history, check)
    return expected and _bounds(expected)


def volume(batch: Observation, history: Sequence[Observation], check: DistributionCheck) -> Finding | None:
    expected = _expectation(batch.snapshot_date, history, check)
    observed = math.log1p(batch.rows)
    if expected is None or expected.excess(observed) <= 1:
        return None
    low, high = _bounds(expected)
    size = f", {times(batch.rows / max(math.expm1(expected.usual.centre), 1))} the usual number" if batch.rows else ""
    return Finding(
        "distribution_shift",
        "volume",
        f"The batch has {batch.rows:,} {'row' if batch.rows == 1 else 'rows'}{size}; expected {low:,} to {high:,}.",
        drift_class="silent",
        observed=batch.rows,
        expected_low=low,
        expected_high=high,
        confidence=expected.confidence(observed),
    )


def has_odd_volume(batch: Observation) -> bool:
    return any(
        finding.type == "volume_out_of_range" or (finding.type, finding.check) == ("distribution_shift", "volume")
        for finding in batch.findings
    )


def _expectation(snapshot_date: date, history: Sequence[Observation], check: DistributionCheck) -> Expectation | None:
    if not history:
        return None
    points = [Point(step, one.snapshot_date.weekday(), math.log1p(one.rows)) for step, one in enumerate(history)]
    standing = standings([has_odd_volume(one) for one in history], [one.was_released for one in history])
    deviations, effect = SENSITIVITIES[check.sensitivity]
    # Rows that arrive independently vary by the square root of their number, however steady they have been so far.
    chance = deviations / math.sqrt(sorted(one.rows for one in history)[len(history) // 2] + 1)
    floor = max(effect * math.log(LEAST_FACTOR), chance)
    return expect(list(zip(points, standing, strict=True)), len(history), snapshot_date.weekday(), deviations, floor)


def _bounds(expected: Expectation) -> tuple[int, int]:
    return max(math.ceil(math.expm1(min(expected.low, 40))), 0), math.floor(math.expm1(min(expected.high, 40)))
