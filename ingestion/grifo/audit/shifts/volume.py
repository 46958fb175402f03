"""The number of rows that history leads us to expect."""

import calendar
import math
from collections.abc import Collection, Sequence
from datetime import date
from statistics import median

from msgspec.structs import replace

from grifo.audit.shifts import limits
from grifo.audit.shifts.baseline import Expectation, Reading, confidence, expect
from grifo.audit.shifts.column import Column, Sample, Shift
from grifo.audit.shifts.days import Day, days_of
from grifo.audit.shifts.standing import Standing, standing_of, with_lasting_changes_accepted
from grifo.audit.shifts.wording import percent, times
from grifo.config.entity import DistributionCheck
from grifo.core.wording import counted
from grifo.journal.records import Finding, Observation, Profile
from grifo.journal.shape import QUANTILES

# The bounds are stored as 64-bit integers.
_LARGEST_SCALED = 35


def expected_rows(
    snapshot_date: date, history: Sequence[Observation], check: DistributionCheck, holidays: Collection[date] = ()
) -> tuple[int, int] | None:
    """The range of rows around the forecast. None while the history is too short."""
    days = days_of([*(one.snapshot_date for one in history), snapshot_date], holidays)
    expected = _expectation(days, history, check)
    return expected and _bounds(expected)


def volume(
    batch: Observation,
    history: Sequence[Observation],
    days: Sequence[Day],
    check: DistributionCheck,
    repeats: Finding | None,
) -> Finding | None:
    """`days` has one for each batch of the history, and then the batch's own.

    `repeats` is the batch's finding of repeated rows, which stands where their number is as usual.
    """
    expected = _expectation(days, history, check)
    if expected is None:
        return None
    observed = _scaled(batch.rows)
    if expected.excess(observed) <= 1:
        return repeats
    low, high = _bounds(expected)
    factor = batch.rows / max(_rows(expected.usual.centre), 1)
    size = f", {times(factor)} the usual number" if batch.rows else ""
    hint = " Rows seem to be repeated." if repeats else ""
    message = f"The batch has {counted(batch.rows, 'row')}{size}; expected {low:,} to {high:,}.{hint}"
    finding = Shift(batch.rows, 0.0, low, high, expected.confidence(observed)).finding("volume", message)
    if repeats:
        return replace(finding, action=repeats.action)
    return replace(finding, is_noted=1 / limits.LARGE_VOLUME_FACTOR < factor < limits.LARGE_VOLUME_FACTOR)


def volume_findings(batch: Observation) -> list[Finding]:
    return [
        finding
        for finding in batch.findings
        if finding.type == "volume_out_of_range" or (finding.type == "distribution_shift" and finding.column is None)
    ]


def repeated_rows(
    batch: Observation, history: Sequence[Observation], changed: Collection[str | None]
) -> Finding | None:
    """A join that fans out, or a file appended to itself, leaves no column with values that occur just once.

    `changed` are the columns that have other values than usual, which would explain that too.
    """
    standings = with_lasting_changes_accepted([standing_of(one, volume_findings(one)) for one in history])
    past = [
        (one, standing)
        for one, standing in zip(history, standings, strict=True)
        if one.rows and standing not in (Standing.FIXED, Standing.SUSPECT)
    ][-limits.RECENT_BATCHES :]
    if not past or not batch.rows:
        return None
    is_sampled = any(_is_sampled(one, each.rows) for each in (batch, past[-1][0]) for one in each.profiles.values())
    now, before = _lone_shares(batch, is_sampled), _lone_shares(past[-1][0], is_sampled)
    shares = [max(_lone_shares(one, is_sampled).values(), default=0.0) for one, _ in past]
    share, usual = max(now.values(), default=0.0), median(shares)
    limit = usual / limits.REPEATED_ROWS_FACTOR
    needed = limits.MIN_LONE_VALUES if share else limits.MIN_ROWS_TO_HOLD
    if share > limit or min(shares) <= limit or usual * min(batch.rows, past[-1][0].rows) < needed:
        return None
    varied = max(before, key=before.__getitem__)
    if varied in changed or varied not in now or batch.profiles[varied].nulls > batch.rows * (1 - usual / 2):
        # The column with the lone values has changed, is gone or has been emptied, which its own finding tells.
        return None
    if any(
        one * batch.rows >= limits.MIN_LONE_VALUES_KEPT and 2 * one > before.get(name, 2) for name, one in now.items()
    ):
        return None
    message = (
        f"Rows seem to be repeated: even in the most varied column, {percent(share)} of rows have a value of their "
        f"own; expected about {percent(usual)}."
    )
    shift = Shift(share, usual, limit, 1.0, confidence(1 - share / usual, batches=len(history)))
    is_sure = not share and len(past) >= limits.MIN_BATCHES and usual * batch.rows >= limits.MIN_LONE_VALUES
    return replace(shift.finding("repeated_rows", message), action="quarantine" if is_sure else "warn")


def skipped_ids(column: Column) -> Finding | None:
    """Ids that ran without gaps now have them. That tells lost rows from a quiet day, which the volume cannot."""
    filled = _span_filled(column.now)
    recent = column.normal[-limits.RECENT_BATCHES :]
    limit = limits.SKIPPED_IDS_SHARE**column.sensitivity.effect
    if not 0 < filled < limit or len(recent) < limits.RECENT_BATCHES:
        return None
    if min(map(_span_filled, recent)) < limits.UNBROKEN_IDS_SHARE:
        return None
    message = (
        f"Rows seem to be missing: ids skip about {percent(1 - filled)} of their numbers; expected hardly any gaps."
    )
    shift = Shift(filled, 1.0, limit, 1.0, column.confidence(column.now.rows))
    return shift.finding("skipped_ids", message, f"The ids are those of {column.name}.")


def _span_filled(sample: Sample) -> float:
    """For unique whole numbers: the share of the numbers in their middle nine tenths that occur. Otherwise 0."""
    numbers = sample.shape.numbers
    is_id = (
        not sample.nulls and not numbers.fractions and numbers.count == sample.shape.distinct == sample.shape.sampled
    )
    if not is_id or numbers.count < limits.MIN_NUMBERS:
        return 0.0
    return (QUANTILES[-2] - QUANTILES[1]) * sample.rows / max(numbers.quantiles[-2] - numbers.quantiles[1], 1)


def _is_sampled(profile: Profile, rows: int) -> bool:
    return profile.shape.sampled < rows - profile.nulls - profile.rescued


def _lone_shares(batch: Observation, is_sampled: bool) -> dict[str, float]:
    """A sample seldom has both copies of a row, so a large batch gets the least share that its exact counts allow."""
    return {
        name: max(2 * one.distinct - batch.rows + one.nulls if is_sampled else one.shape.singles, 0) / batch.rows
        for name, one in batch.profiles.items()
    }


def _expectation(days: Sequence[Day], history: Sequence[Observation], check: DistributionCheck) -> Expectation | None:
    if not history:
        return None
    *earlier, day = days
    standings = with_lasting_changes_accepted([standing_of(one, volume_findings(one)) for one in history])
    past = list(map(Reading, earlier, (_scaled(one.rows) for one in history), standings))
    deviations, effect = limits.SENSITIVITIES[check.sensitivity]
    usual = median(one.rows for one in history)
    # A few rows more or fewer are chance, however steady the feed has been.
    by_chance = limits.VOLUME_CHANCE_PART * deviations / math.sqrt(limits.CHANCE_ROWS)
    least = max(effect * (_scaled(usual) - _scaled(usual / limits.LEAST_VOLUME_FACTOR)), by_chance)
    room = limits.HOLIDAY_ROOM if day.is_holiday else 1
    kept = [one for one in past if one.standing is not Standing.FIXED]
    deviations *= limits.VOLUME_DEVIATIONS_PART
    expected = expect(kept, day, deviations=deviations, floor=least * room, room=room)
    if expected is None:
        return None
    if day.is_holiday:
        # The business may be shut, so the range goes down to no rows.
        return expected._replace(usual=expected.usual._replace(below=expected.usual.centre))
    # A forecast is wide where the volume has wandered. A deep new low is news all the same.
    normal = [one for one in kept if one.standing is not Standing.SUSPECT]
    # All of the past week, so that an hourly feed's nights are among them.
    in_week = sum(abs(day.ordinal - one.day.ordinal) <= len(calendar.day_name) for one in normal)
    lows = normal[-max(limits.RECENT_BATCHES, in_week) :] + [
        one for one in kept if one.standing is Standing.FALSE_ALARM
    ]
    low = _rows(min(one.value for one in lows))
    if len(normal) < limits.RECENT_BATCHES or low < limits.MIN_ROWS_BEFORE_NEW_LOW:
        return expected
    return expected.no_lower_than(_scaled(low / limits.FEWEST_ROWS_FACTOR**effect))


def _scaled(rows: float) -> float:
    """A square root for few rows and a logarithm for many, so that quiet days and busy ones vary alike."""
    return 2 * math.asinh(math.sqrt(rows / limits.CHANCE_ROWS))


def _rows(scaled: float) -> float:
    return limits.CHANCE_ROWS * math.sinh(min(max(scaled, 0), _LARGEST_SCALED) / 2) ** 2


def _bounds(expected: Expectation) -> tuple[int, int]:
    return math.ceil(_rows(expected.low)), math.floor(_rows(expected.high))
