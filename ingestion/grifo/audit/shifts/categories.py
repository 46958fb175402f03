"""Changes in which values a column has: relabelled and new categories, and their mix."""

from functools import partial
from itertools import pairwise

from msgspec.structs import replace

from grifo.audit.schema.likeness import shared_values
from grifo.audit.shifts import limits
from grifo.audit.shifts.column import Column, Sample, Shift, surprise
from grifo.audit.shifts.standing import Standing
from grifo.audit.shifts.wording import listed, percent
from grifo.journal.records import Finding


def relabelled(column: Column) -> Finding | None:
    """A category that every recent batch had is all but gone, and one never seen has about its rows."""
    if not column.new_values or not _has_categories(column):
        return None
    now, recent = column.now.shape, column.recent
    new = {value: now.share(value) for value in column.new_values}
    least = limits.LEAST_NEW_SHARE * column.sensitivity.effect
    lows = {value: min(shape.share(value) for shape in recent) for value in recent[-1].top}
    gone = {value: low for value, low in lows.items() if low >= least / 2 and now.share(value) < low * limits.GONE_PART}
    lost, left = (sum(map(shape.share, gone)) for shape in (recent[-1], now))
    if not gone or lost < least or max(new.values()) < max(gone.values()) / 2:
        return None
    pairs = [(old.shape, new.shape) for old, new in pairwise(column.normal) if new.shape.lists_every_value]
    turnover = max((sum(map(old.share, old.top.keys() - new.top.keys())) for old, new in pairs), default=0.0)
    if lost < min(limits.TURNOVER_ROOM * turnover, limits.SURE_RELABELLED_SHARE):
        return None
    evidence = surprise(left, now.sampled, sum(gone.values()), sum(shape.sampled for shape in recent))
    if evidence < column.sensitivity.deviations:
        return None
    gained = sum(new.values())
    message = (
        f"Categories that had {percent(lost)} of rows now have {percent(left)}, and new ones have {percent(gained)}; "
        "expected the same labels. They may have been renamed."
    )
    shift = Shift(gained, 0.0, 0.0, least, column.confidence(gained * now.sampled))
    finding = column.finding("new_categories", message, shift, f"Gone: {listed(gone)}. New: {listed(new)}.")
    return _as_relabelling(column, finding, gained)


def _as_relabelling(column: Column, finding: Finding, share: float) -> Finding:
    """It is unmistakable when every label is new, in a column whose labels had stayed."""
    now, known = column.now.shape, {value.strip().lower() for value in column.known_values}
    is_whole = now.lists_every_value and known.isdisjoint(value.strip().lower() for value in now.top)
    had_stayed = all(shared_values(*pair) >= limits.MIN_RECURRING_SHARE for pair in pairwise(column.recent))
    is_sure = is_whole and had_stayed and not column.is_constant and now.sampled >= limits.MIN_ROWS_TO_HOLD
    # Only a relabelling counts its rows, which is how the console tells it from new categories.
    rows = round(share * (column.now.rows - column.now.nulls))
    return replace(finding, action="quarantine" if is_sure else "warn", is_noted=False, affected_rows=rows)


def new_categories(column: Column) -> Finding | None:
    if not column.new_values or not _has_categories(column):
        return None
    now, least = column.now.shape, limits.LEAST_NEW_SHARE
    if sum(map(now.share, column.new_values)) < least * column.sensitivity.effect:
        return None
    unseen = _unseen_rows(column)
    shift = column.share_shift(lambda sample: unseen.get(sample.day.step, (0, 0)), least=least)
    if shift is None or shift.observed < shift.expected or shift.expected > limits.MOST_USUAL_NEW_SHARE:
        return None
    message = f"{percent(shift.observed)} of rows have a new category; expected about {percent(shift.expected)}."
    detail = f"New: {listed(column.new_values)}. Before: {listed(column.recent[-1].top)}."
    finding = column.finding("new_categories", message, shift, detail)
    is_most = shift.observed > max(limits.SURE_RELABELLED_SHARE * sum(map(now.share, now.top)), limits.LEAST_MIX_SHARE)
    return _as_relabelling(column, finding, shift.observed) if is_most and column.usual_type == "text" else finding


def mix(column: Column) -> Finding | None:
    """The share of each category that every recent batch had."""
    now, last = column.now.shape, column.recent[-1]
    least = limits.LEAST_MIX_SHARE * column.sensitivity.effect
    moved = [value for value in last.top if abs(now.share(value) - last.share(value)) >= least * limits.UNCHANGED_PART]
    shifts = {
        value: shift
        for value in (moved if moved and _has_categories(column) else ())
        if all(value in shape.top for shape in column.recent)
        and (shift := column.share_shift(partial(_rows_with, value), least=limits.LEAST_MIX_SHARE))
    }
    if not shifts:
        return None
    shift = max(shifts.values(), key=lambda one: (round(abs(one.observed - one.expected), 2), one.expected))
    message = (
        f"The mix changed: a category has {percent(shift.observed)} of rows; expected about {percent(shift.expected)}."
    )
    moves = (f"{value!r}: {percent(one.observed)}, usually {percent(one.expected)}." for value, one in shifts.items())
    return column.finding("category_mix", message, shift, " ".join(moves))


def _rows_with(value: str, sample: Sample) -> tuple[float, int]:
    return sample.shape.top.get(value, 0), sample.shape.sampled


def other_labels(column: Column) -> Finding | None:
    """A set of labels that is too large to list was the same in every recent batch, and is another of that size."""
    now, last = column.now.shape, column.recent[-1]
    usual = [shape.labels_hash for shape in column.recent if shape.labels_hash]
    is_fixed = usual.count(last.labels_hash) == limits.RECENT_BATCHES
    if not is_fixed or now.distinct != last.distinct or now.labels_hash in ("", last.labels_hash):
        return None
    message = "There are as many labels as usual, but not the same ones. Some may have been renamed."
    finding = column.finding("new_categories", message, Shift(1.0, 0.0, 0.0, 0.0, column.confidence(now.distinct)))
    # A hash does not tell how many rows have a new label.
    return replace(finding, is_noted=False, observed=None, expected_low=None, expected_high=None)


def _has_categories(column: Column) -> bool:
    if column.usual_type == "date":
        return False
    if column.is_constant:
        return _has_lasting_label(column)
    if column.usual_type == "number":
        # No values are kept of a column while it counts as PII.
        has_few_values = max(column.recent[-1].distinct, len(column.known_values)) <= limits.MOST_NUMBER_CODES
        return has_few_values and not column.is_counter and all(shape.top for shape in column.recent)
    # In a batch of a few rows every value is listed, whatever the column. Categories repeat in it, or in the next one.
    return shared_values(*column.recent[-2:]) >= limits.MIN_RECURRING_SHARE or any(
        sum(rows for rows in shape.top.values() if rows >= limits.MIN_CATEGORY_ROWS)
        >= shape.sampled * limits.MIN_CATEGORY_SHARE
        for shape in column.recent[-2:]
    )


def _has_lasting_label(column: Column) -> bool:
    """A currency or a country stays. A period or a version moves on, and has digits or changes with the month."""
    if column.usual_type != "text" or len(column.recent) < limits.RECENT_BATCHES or column.now.day.month_places:
        return False
    commonest = [max(one.shape.top, key=one.shape.share, default="") for one in column.normal]
    early, late = set(commonest[: len(commonest) // 2]), set(commonest[len(commonest) // 2 :])
    return early == late and not any(map(str.isdigit, "".join(early)))


def _unseen_rows(column: Column) -> dict[int, tuple[int, int]]:
    """For each batch, the rows of its common values that no normal batch before it had, and all its rows."""
    known: set[str] = set()
    unseen = {}
    for sample in (*column.past, column.now):
        top = sample.shape.top
        # The values of an accepted change are known from then on, and set no precedent.
        is_news = sample.standing is not Standing.ACCEPTED
        unseen[sample.day.step] = (sum(top[value] for value in top.keys() - known) * is_news, sample.shape.sampled)
        if sample.standing is not Standing.SUSPECT:
            known.update(top)
    # Every value of the first batch was new, which says nothing, so it is given the second's count.
    first, second = column.normal[:2]
    unseen[first.day.step] = unseen[second.day.step]
    return unseen
