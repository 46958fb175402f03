"""The number of rows that history leads us to expect."""

import math
from collections.abc import Sequence
from datetime import date
from statistics import median

from grifo.audit.shifts.baseline import Expectation, expect, standings
from grifo.audit.shifts.column import SENSITIVITIES
from grifo.audit.shifts.wording import percent, times
from grifo.config.entity import DistributionCheck
from grifo.core.wording import counted
from grifo.journal.records import Finding, Observation

LEAST_FACTOR = 1.35
# Below about this many rows chance moves the volume most, and above it the business does.
CHANCE_ROWS = 30
# A batch has one volume and dozens of other measures, so this one can afford a narrower range.
NARROWING = 0.8
REPEATS_WINDOW = 5
REPEATS_FACTOR = 6
MIN_LONE_VALUES = 20


def expected_rows(
    snapshot_date: date, history: Sequence[Observation], check: DistributionCheck
) -> tuple[int, int] | None:
    """The fewest and the most rows that raise no finding. None while the history is too short."""
    expected = _expectation(snapshot_date, history, check)
    return expected and _bounds(expected)


def volume(batch: Observation, history: Sequence[Observation], check: DistributionCheck) -> Finding | None:
    expected = _expectation(batch.snapshot_date, history, check)
    if expected is None:
        return None
    observed = _scaled(batch.rows)
    repeats = repeated_rows(batch, history)
    if expected.excess(observed) <= 1:
        return repeats
    low, high = _bounds(expected)
    size = f", {times(batch.rows / max(_rows(expected.usual.centre), 1))} the usual number" if batch.rows else ""
    hint = " Rows seem to be repeated." if repeats else ""
    return Finding(
        "distribution_shift",
        "volume",
        f"The batch has {counted(batch.rows, 'row')}{size}; expected {low:,} to {high:,}.{hint}",
        drift_class="silent",
        observed=batch.rows,
        expected_low=low,
        expected_high=high,
        confidence=expected.confidence(observed),
    )


def has_odd_volume(batch: Observation) -> bool:
    return any(
        finding.type == "volume_out_of_range" or (finding.type == "distribution_shift" and finding.column is None)
        for finding in batch.findings
    )


def repeated_rows(batch: Observation, history: Sequence[Observation]) -> Finding | None:
    """A join that fans out, or a file appended to itself, leaves no column with values that occur just once."""
    share = _lone_share(batch)
    usual = median(map(_lone_share, history[-REPEATS_WINDOW:]))
    limit, last = usual / REPEATS_FACTOR, history[-1]
    is_accepted = last.was_released and _lone_share(last) <= limit
    if share > limit or usual * min(batch.rows, last.rows) < MIN_LONE_VALUES or is_accepted:
        return None
    return Finding(
        "distribution_shift",
        "repeated_rows",
        f"Rows seem to be repeated: even in the most varied column, {percent(share)} of rows have a value of their "
        f"own; expected about {percent(usual)}.",
        drift_class="silent",
        observed=round(share, 6),
        expected_low=round(limit, 6),
        expected_high=1.0,
        confidence=round((1 - share / usual) * len(history) / (len(history) + 2), 2),
    )


def _lone_share(batch: Observation) -> float:
    return max(
        (one.shape.singles / (one.shape.sampled + one.nulls or 1) for one in batch.profiles.values()), default=0.0
    )


def _expectation(snapshot_date: date, history: Sequence[Observation], check: DistributionCheck) -> Expectation | None:
    if not history:
        return None
    standing = standings([has_odd_volume(one) for one in history], [one.was_released for one in history])
    past = [(step, one.snapshot_date.weekday(), _scaled(one.rows), standing[step]) for step, one in enumerate(history)]
    deviations, effect = SENSITIVITIES[check.sensitivity]
    usual = median(one.rows for one in history)
    # A few rows more or fewer are chance, however steady the feed has been.
    least = max(effect * (_scaled(usual) - _scaled(usual / LEAST_FACTOR)), deviations / 2 / math.sqrt(CHANCE_ROWS))
    return expect(past, len(history), snapshot_date.weekday(), NARROWING * deviations, least)


def _scaled(rows: float) -> float:
    """A square root for few rows and a logarithm for many, so that quiet days and busy ones vary alike."""
    return 2 * math.asinh(math.sqrt(rows / CHANCE_ROWS))


def _rows(scaled: float) -> float:
    return CHANCE_ROWS * math.sinh(min(max(scaled, 0), 35) / 2) ** 2


def _bounds(expected: Expectation) -> tuple[int, int]:
    return math.ceil(_rows(expected.low)), math.floor(_rows(expected.high))
