"""Changes in which values a column has: relabelled and new categories, their mix, and how many there are."""

import math
from collections import Counter
from statistics import fmean, median

from grifo.audit.shifts.baseline import REPEATS_TO_ACCEPT, Standing
from grifo.audit.shifts.column import Column, Sample, Shift, surprise
from grifo.audit.shifts.wording import listed, percent, times
from grifo.journal.records import Finding
from grifo.journal.shape import Shape

LEAST_MIX_SHARE = 0.1
LEAST_NEW_SHARE = 0.1
LEAST_NEW_SHARE_OF_CLOSED_SET = 0.005
LEAST_RELABELLED_SHARE = 0.05
LEAST_VARIETY_FACTOR = 1.4
STEADY_BATCHES = 7


def relabelled(column: Column) -> Finding | None:
    """A category that every recent batch had is all but gone, and one never seen has about its rows."""
    if column.usual_type != "text" or not _has_categories(column):
        return None
    now, recent = column.now.shape, [sample.shape for sample in column.normal[-STEADY_BATCHES:]]
    known = _known(column)
    new = {value: _share(now, value) for value in now.top if value not in known}
    least = LEAST_RELABELLED_SHARE * column.sensitivity.effect
    lows = {value: min(_share(shape, value) for shape in recent) for value in recent[-1].top} if new else {}
    gone = {value: low for value, low in lows.items() if low >= least / 2 and _share(now, value) < low / 5}
    lost, gained = sum(_share(recent[-1], value) for value in gone), sum(new.values())
    if not gone or lost < least or max(new.values()) < max(gone.values()) / 2:
        return None
    left = sum(_share(now, value) for value in gone)
    evidence = surprise(left, now.sampled, sum(gone.values()), sum(shape.sampled for shape in recent))
    if evidence < column.sensitivity.deviations:
        return None
    message = (
        f"Categories that had {percent(lost)} of rows now have {percent(left)}, and new ones have {percent(gained)}. "
        "They may have been relabelled."
    )
    confidence = (1 - column.sensitivity.deviations / evidence / 2) * len(column.normal) / (len(column.normal) + 2)
    shift = Shift(gained, 0.0, 0.0, least, round(confidence, 2))
    return column.finding("new_categories", message, shift, f"Gone: {listed(gone)}. New: {listed(new)}.")


def new_categories(column: Column) -> Finding | None:
    if not _has_categories(column):
        return None
    unseen = _unseen_rows(column)
    shapes = [sample.shape for sample in column.normal]
    batches_with = Counter(value for shape in shapes for value in shape.top)
    # Where some category has shown only once, more are still to come.
    is_closed = column.usual_type == "text" and all(map(_is_complete, shapes)) and min(batches_with.values()) > 1
    least = LEAST_NEW_SHARE_OF_CLOSED_SET if is_closed else LEAST_NEW_SHARE
    shift = column.share_shift(lambda sample: unseen.get(sample.step, (0, 0)), least)
    if shift is None or shift.observed < shift.expected:
        return None
    rows = "rows" if _is_complete(column.now.shape) else "the rows with common values"
    message = f"{percent(shift.observed)} of {rows} have a new category; expected about {percent(shift.expected)}."
    new = [value for value in column.now.shape.top if value not in batches_with]
    return column.finding("new_categories", message, shift, f"New: {listed(new)}. Before: {listed(shapes[-1].top)}.")


def mix(column: Column) -> Finding | None:
    if not _has_categories(column):
        return None
    unseen = [count / total for count, total in _unseen_rows(column).values() if total][:-1]
    if median(unseen or [0.0]) > LEAST_NEW_SHARE and column.usual_type != "number":
        return None
    now, recent = column.now.shape, [sample.shape for sample in column.normal[-STEADY_BATCHES:]]
    least = LEAST_MIX_SHARE * column.sensitivity.effect
    candidates = {
        value for shape in (now, *recent) for value, rows in shape.top.items() if rows >= least * shape.sampled
    }
    shifts = {}
    for value in sorted(candidates):

        def measure(sample: Sample, value: str = value) -> tuple[float, int]:
            return sample.shape.top.get(value, 0), sample.shape.sampled

        if shift := column.share_shift(measure, LEAST_MIX_SHARE):
            shifts[value] = shift
    if not shifts:
        return None
    shift = max(shifts.values(), key=lambda one: (round(abs(one.observed - one.expected), 2), one.expected))
    message = (
        f"The mix changed: a category has {percent(shift.observed)} of rows; expected about {percent(shift.expected)}."
    )
    moves = (f"{value!r}: {percent(one.observed)}, usually {percent(one.expected)}." for value, one in shifts.items())
    return column.finding("category_mix", message, shift, " ".join(moves))


def variety(column: Column) -> Finding | None:
    """The number of distinct values, allowing for how it grows with the number of rows."""
    shapes, now = [sample.shape for sample in column.normal], column.now.shape
    sizes = [math.log(shape.sampled) for shape in shapes]
    growth = _growth(shapes, sizes)

    def measure(sample: Sample) -> float | None:
        shape = sample.shape
        return math.log(shape.distinct) - growth * math.log(shape.sampled / now.sampled) if shape.sampled else None

    beyond_experience = max(math.log(now.sampled) - max(sizes), min(sizes) - math.log(now.sampled), 0.0)
    shift = column.level_shift(measure, math.log(LEAST_VARIETY_FACTOR) + beyond_experience / 2)
    if shift is None:
        return None
    expected = math.exp(shift.expected)
    # A few rare values come and go by chance.
    if abs(now.distinct - expected) <= 2 * math.sqrt(expected) * column.sensitivity.effect:
        return None
    shift = shift.as_factor()
    message = f"There are {times(shift.observed)} the usual number of distinct values; {shift.expected_factors}."
    return column.finding("variety", message, shift, f"{now.distinct:,} in the sample, usually {expected:,.0f}.")


def _growth(shapes: list[Shape], sizes: list[float]) -> float:
    """From 0 for a fixed set of values to 1 for an id: a regression, drawn towards the share of distinct values."""
    prior, weight = median(shape.distinct / shape.sampled for shape in shapes), 0.1
    mean = fmean(sizes)
    products = sum((size - mean) * math.log(shape.distinct) for size, shape in zip(sizes, shapes, strict=True))
    slope = (products + weight * prior) / (sum((size - mean) ** 2 for size in sizes) + weight)
    return min(max(slope, 0.0), 1.0)


def _has_categories(column: Column) -> bool:
    if len(column.normal) < REPEATS_TO_ACCEPT or column.usual_type == "date" or column.is_constant or column.is_counter:
        return False
    # In a batch of a few rows every value is listed, whatever the column.
    return (
        median(
            sum(rows for rows in one.shape.top.values() if rows > 2) / one.shape.sampled
            for one in column.normal[-STEADY_BATCHES:]
        )
        >= 0.05
    )


def _unseen_rows(column: Column) -> dict[int, tuple[int, int]]:
    """For each batch, the rows of its common values that no normal batch before it had, and the rows of all of them."""
    known: set[str] = set()
    unseen = {}
    for sample in (*column.normal, column.now):
        top = sample.shape.top
        # The values of the first batch and of an accepted change are known from then on, and set no precedent.
        is_news = bool(known) and sample.standing is Standing.USUAL
        if is_news or not known or _is_complete(sample.shape):
            new_rows = sum(rows for value, rows in top.items() if value not in known) if is_news else 0
            unseen[sample.step] = (new_rows, sum(top.values()))
        known.update(top)
    first, second = column.normal[:2]
    unseen[first.step] = unseen.get(second.step, (0, 0))
    return unseen


def _known(column: Column) -> set[str]:
    return {value for sample in column.normal for value in sample.shape.top}


def _is_complete(shape: Shape) -> bool:
    return shape.distinct == len(shape.top)


def _share(shape: Shape, value: str) -> float:
    return shape.top.get(value, 0) / shape.sampled
