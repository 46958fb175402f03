"""The number of rows that history leads us to expect."""

import math
from collections.abc import Collection, Sequence
from datetime import date
from itertools import pairwise
from statistics import median

from grifo.audit.shifts import limits
from grifo.audit.shifts.baseline import Expectation, Reading, confidence, expect
from grifo.audit.shifts.column import Column, Sample
from grifo.audit.shifts.days import Day, days_of, latest
from grifo.audit.shifts.standing import SURPRISES, Standing, standing_of, with_lasting_changes_accepted
from grifo.audit.shifts.wording import percent, times
from grifo.config.entity import DistributionCheck
from grifo.core.wording import counted
from grifo.journal.records import Finding, Observation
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


def volume_findings(batch: Observation) -> list[Finding]:
    return [
        finding
        for finding in batch.findings
        if finding.type == "volume_out_of_range" or (finding.type == "distribution_shift" and finding.column is None)
    ]


def repeated_rows(batch: Observation, history: Sequence[Observation], changed: Collection[str]) -> Finding | None:
    """A join that fans out, or a file appended to itself, leaves no column with values that occur just once.

    `changed` are the columns that have other values than usual, which would explain that too.
    """
    share = _lone_share(batch)
    standings = [(one, standing_of(one, volume_findings(one))) for one in history]
    past = [one for one, standing in standings if standing is not Standing.FIXED][-limits.REPEATED_ROWS_BATCHES :]
    if not past:
        return None
    usual = median(map(_lone_share, past))
    limit = usual / limits.REPEATED_ROWS_FACTOR
    is_accepted = any(
        standing in (Standing.ACCEPTED, Standing.FALSE_ALARM) and one.rows and _lone_share(one) <= limit
        for one, standing in standings[-limits.REPEATED_ROWS_BATCHES :]
    )
    needed = limits.MIN_LONE_VALUES if share else limits.MIN_LONE_VALUES_ALL_GONE
    if share > limit or usual * min(batch.rows, past[-1].rows) < needed or is_accepted:
        return None
    before = past[-1].profiles
    varied = max(before, key=lambda name: before[name].shape.singles, default="")
    filled = batch.rows - batch.profiles[varied].nulls if varied in batch.profiles else 0
    if varied in changed or filled < batch.rows * usual / 2:
        # The column with the lone values has changed, is gone or has been emptied, which its own finding tells.
        return None
    for now, old in ((one.shape, before[name].shape) for name, one in batch.profiles.items() if name in before):
        if now.singles >= limits.MIN_LONE_VALUES_KEPT and 2 * now.singles * old.sampled > old.singles * now.sampled:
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
        confidence=confidence(1 - share / usual, batches=len(history)),
    )


def skipped_ids(column: Column) -> Finding | None:
    """Ids that ran without gaps now have them. That tells lost rows from a quiet day, which the volume cannot."""
    filled = _span_filled(column.now)
    recent = column.normal[-limits.RECENT_BATCHES :]
    limit = limits.SKIPPED_IDS_SHARE**column.sensitivity.effect
    if not 0 < filled < limit or len(recent) < limits.RECENT_BATCHES:
        return None
    if min(map(_span_filled, recent)) < limits.UNBROKEN_IDS_SHARE:
        return None
    return Finding(
        "distribution_shift",
        "skipped_ids",
        f"Rows seem to be missing: ids skip about {percent(1 - filled)} of their numbers; expected hardly any gaps.",
        drift_class="silent",
        observed=round(filled, 6),
        expected_low=round(limit, 6),
        expected_high=1.0,
        confidence=column.confidence(column.now.rows),
        detail=f"The ids are those of {column.name}.",
    )


def _span_filled(sample: Sample) -> float:
    """For unique whole numbers: the share of the numbers in their middle nine tenths that occur. Otherwise 0."""
    numbers = sample.shape.numbers
    is_id = (
        not sample.nulls and not numbers.fractions and numbers.count == sample.shape.distinct == sample.shape.sampled
    )
    if not is_id or numbers.count < limits.MIN_NUMBERS:
        return 0.0
    return (QUANTILES[-2] - QUANTILES[1]) * sample.rows / max(numbers.quantiles[-2] - numbers.quantiles[1], 1)


def _lone_share(batch: Observation) -> float:
    return max(
        (one.shape.singles / (one.shape.sampled + one.nulls or 1) for one in batch.profiles.values()), default=0.0
    )


def _expectation(days: Sequence[Day], history: Sequence[Observation], check: DistributionCheck) -> Expectation | None:
    if not history:
        return None
    *earlier, day = days
    standings = with_lasting_changes_accepted([standing_of(one, volume_findings(one)) for one in history])
    past = list(map(Reading, earlier, (_scaled(one.rows) for one in history), standings))
    deviations, effect = limits.SENSITIVITIES[check.sensitivity].after(sum(one in SURPRISES for one in standings))
    usual = median(one.rows for one in history)
    # A few rows more or fewer are chance, however steady the feed has been.
    by_chance = limits.VOLUME_CHANCE_PART * deviations / math.sqrt(limits.CHANCE_ROWS)
    least = max(effect * (_scaled(usual) - _scaled(usual / limits.LEAST_VOLUME_FACTOR)), by_chance)
    room = limits.HOLIDAY_ROOM if day.is_holiday else limits.BESIDE_HOLIDAY_ROOM if day.is_beside_holiday else 1
    kept = [one for one in past if one.standing is not Standing.FIXED]
    expected = expect(
        kept,
        day,
        deviations=limits.VOLUME_DEVIATIONS_PART * deviations,
        floor=least * room,
        room=room,
    )
    if expected is None:
        return None
    if day.is_holiday:
        # The business may be shut, so the range goes down to no rows.
        return expected._replace(usual=expected.usual._replace(below=expected.usual.centre))
    fewest = _fewest_rows(kept, day, deviations * room, effect * room)
    return expected.no_lower_than(_scaled(fewest)) if fewest else expected


def _fewest_rows(past: Sequence[Reading], day: Day, deviations: float, effect: float) -> float | None:
    """A forecast is wide where the volume has wandered. A new low is news all the same, if it is deep or sudden."""
    normal = [one for one in past if one.standing is not Standing.SUSPECT]
    recent = normal[latest([one.day for one in normal], day)]
    if len(recent) < limits.RECENT_BATCHES:
        return None
    false_alarms = [one for one in normal if one.standing is Standing.FALSE_ALARM]
    low = _rows(min(one.value for one in recent + false_alarms))
    if low < limits.MIN_ROWS_BEFORE_NEW_LOW:
        return None
    steps = [math.log1p(_rows(new.value)) - math.log1p(_rows(old.value)) for old, new in pairwise(past)]
    largest_step = limits.VOLUME_DEVIATIONS_PART * deviations * math.hypot(*steps) / math.sqrt(len(steps))
    sudden = _rows(past[-1].value) / math.exp(largest_step)
    slight = low / math.pow(limits.FEWEST_ROWS_FACTOR_IF_SUDDEN, effect)
    return max(low / math.pow(limits.FEWEST_ROWS_FACTOR, effect), min(sudden, slight))


def _scaled(rows: float) -> float:
    """A square root for few rows and a logarithm for many, so that quiet days and busy ones vary alike."""
    return 2 * math.asinh(math.sqrt(rows / limits.CHANCE_ROWS))


def _rows(scaled: float) -> float:
    return limits.CHANCE_ROWS * math.sinh(min(max(scaled, 0), _LARGEST_SCALED) / 2) ** 2


def _bounds(expected: Expectation) -> tuple[int, int]:
    return math.ceil(_rows(expected.low)), math.floor(_rows(expected.high))
