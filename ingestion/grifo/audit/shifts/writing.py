"""Changes in whether and how values are written: nulls, apparent type, format, padding, case and length."""

import math
from statistics import median

from msgspec.structs import replace

from grifo.audit.shifts import limits
from grifo.audit.shifts.categories import relabelled
from grifo.audit.shifts.column import Column, Sample, Shift
from grifo.audit.shifts.wording import listed, percent, times
from grifo.journal.records import Finding
from grifo.journal.shape import Shape
from grifo.stage.date_formats import agree

_PLURALS = {"number": "numbers", "date": "dates", "boolean": "true or false", "text": "text"}


def nulls(column: Column) -> Finding | None:
    def missing(sample: Sample) -> tuple[float, int]:
        blank_share = sample.shape.blanks / (sample.shape.sampled or 1)
        return sample.nulls + blank_share * (sample.rows - sample.nulls), sample.rows

    has_some = missing(column.now)[0] > 0
    if are_usual := has_some and any(missing(sample)[0] for sample in column.trusted):
        least = limits.LEAST_SHARE_OF_USUAL_NULLS
    else:
        least = limits.LEAST_FLAW_SHARE if has_some else limits.LEAST_SHARE
    shift = column.share_shift(missing, least=least, is_flaw=not are_usual) or column.record_share(missing)
    if shift is None:
        return None
    finding = column.finding("null_rate", _of(shift, "rows are null or blank"), shift)
    is_emptied = missing(column.now)[0] == column.now.rows
    was_full = all(missing(one)[0] <= limits.LEAST_FLAW_SHARE * one.rows for one in column.trusted)
    if is_emptied and was_full and column.now.rows >= limits.MIN_ROWS_TO_HOLD:
        return replace(finding, action="quarantine")
    return replace(finding, is_noted=shift.observed < shift.expected)


def apparent_type(column: Column) -> Finding | None:
    usual = column.usual_type
    if column.type != "string" or usual is None:
        return None
    # Free text may hold some numbers. Numbers and dates may hold no text.
    least = limits.LEAST_SHARE_IN_FREE_TEXT if usual == "text" else limits.LEAST_SHARE
    shift = column.share_shift(lambda sample: _share_of_type(sample.shape, usual), least=least)
    if shift is None or shift.observed > shift.expected:
        return None
    others = {name: count for name, count in column.now.shape.types.items() if name != usual}
    message = _of(shift, f"values read as {_PLURALS[usual]}")
    if others:
        message += f" Most of the others read as {_PLURALS[max(others, key=others.__getitem__)]}."
    return column.finding("apparent_type", message, shift, _commonest(column), "type_changed")


def date_format(column: Column) -> Finding | None:
    """A reader must know of each flip, so this compares with the last batch, and needs no more history than that."""
    formats = _date_formats(column.now.shape)
    if column.type != "string" or not formats:
        return None
    earlier = [found for sample in column.past[-limits.RECENT_BATCHES :] if (found := _date_formats(sample.shape))]
    if not earlier:
        return None
    # In a feed that mixes formats, one batch may lack some of them, so all the recent ones are known.
    is_mixed = sum(len(found) > 1 for found in earlier) > 1
    known = [form for found in earlier[0 if is_mixed else -1 :] for form in found]
    # A format such as n/n/YYYY, with no day above 12, takes the order of day and month from an earlier batch.
    settled = [form for found in reversed(earlier) for form in found if not form.startswith("n")]
    known = [next((other for other in settled if agree(form, other)), form) for form in known]
    new = [form for form in formats if not any(agree(form, other) for other in known)]
    if not new:
        return None
    share = sum(formats[form] for form in new)
    now, before = (" or ".join(dict.fromkeys(forms)) for forms in (new, known))
    message = f"{percent(share)} of dates are written as {now}; expected {before}."
    shift = Shift(share, 0.0, 0.0, limits.MIN_FORMAT_SHARE, round(1 - 0.5 / math.sqrt(column.now.shape.sampled), 2))
    return column.finding("date_format", message, shift, _commonest(column), "format_changed")


def number_format(column: Column) -> Finding | None:
    if column.type != "string" or column.usual_type != "number":
        return None
    commas = column.share_shift(
        lambda one: (one.shape.decimal_commas, one.shape.numbers.fractions), least=limits.LEAST_DECIMAL_COMMA_SHARE
    )
    if commas:
        message = _of(commas, "fractions have a decimal comma")
        return column.finding("number_format", message, commas, _commonest(column), "format_changed")
    if column.is_counter or column.is_constant:
        return None
    zeros = column.share_shift(lambda one: (one.shape.leading_zeros, one.shape.numbers.count), least=limits.LEAST_SHARE)
    if zeros and min(zeros.observed, zeros.expected) < limits.NO_LEADING_ZEROS:
        message = _of(zeros, "numbers have leading zeros")
        return column.finding("number_format", message, zeros, _commonest(column), "format_changed")
    return None


def padding(column: Column) -> Finding | None:
    for side, field, trim in (("start", "left_padded", str.lstrip), ("end", "right_padded", str.rstrip)):

        def measure(sample: Sample, field: str = field) -> tuple[float, int]:
            return getattr(sample.shape, field), sample.shape.sampled

        shift = column.share_shift(measure, least=limits.LEAST_FLAW_SHARE, is_flaw=True)
        if shift and not _is_only_the_mix(column, shift, {one for one in column.known_values if one != trim(one)}):
            return column.finding("padding", _of(shift, f"values {side} with a space"), shift, _commonest(column))
    return None


def case(column: Column) -> Finding | None:
    for name in ("upper", "lower", "mixed"):

        def measure(sample: Sample, name: str = name) -> tuple[float, int]:
            return getattr(sample.shape, name), sample.shape.upper + sample.shape.lower + sample.shape.mixed

        is_flaw = measure(column.now)[0] >= limits.MIN_VALUES_IN_OTHER_CASE
        shift = column.share_shift(measure, least=limits.LEAST_SHARE, is_flaw=is_flaw)
        if shift is None or shift.observed < shift.expected:
            continue
        if column.usual_type == "text" and relabelled(column) and not spelling(column):
            # The labels themselves changed, which the check for relabelled categories reports.
            return None
        if not _is_only_the_mix(column, shift, {one for one in column.known_values if _case_of(one) == name}):
            message = _of(shift, f"values with letters are in {name} case")
            return column.finding("case", message, shift, _commonest(column))
    return None


def spelling(column: Column) -> Finding | None:
    """Known categories in another case or padding, which the shares above miss where they vary with the mix."""
    now = column.now.shape
    least = limits.LEAST_FLAW_SHARE * column.sensitivity.effect
    if sum(map(now.share, column.new_values)) < least:
        return None
    known = {value.strip().lower() for value in column.known_values}
    respelled = [value for value in column.new_values if value.strip().lower() in known]
    share = sum(map(now.share, respelled))
    if len(known) < len(column.known_values) or share < least:
        return None
    message = f"{percent(share)} of values are a known category in another case or padding; expected none."
    shift = Shift(share, 0.0, 0.0, least, column.confidence(share * now.sampled))
    return column.finding("spelling", message, shift, f"New: {listed(respelled)}.")


def length(column: Column) -> Finding | None:
    if column.is_constant:
        return None
    least = math.log(limits.LEAST_FACTOR)
    shift = column.level_shift(
        lambda one: math.log(one.shape.length) if one.shape.length else None, least=least, room=limits.HEAVY_TAIL_ROOM
    )
    if shift is None:
        return None
    detail = f"Mean length {math.exp(shift.observed):.1f}, usually {math.exp(shift.expected):.1f}."
    shift = shift.as_factor()
    message = f"Values are {times(shift.observed)} their usual length; {shift.expected_factors}."
    return column.finding("length", message, shift, f"{detail} {_commonest(column)}".strip())


def _of(shift: Shift, what: str) -> str:
    return f"{percent(shift.observed)} of {what}; expected about {percent(shift.expected)}."


def _commonest(column: Column) -> str:
    now, before = column.now.shape.top, column.recent[-1].top if column.recent else {}
    return f"Commonest now: {listed(now)}. Before: {listed(before)}." if now or before else ""


def _is_only_the_mix(column: Column, shift: Shift, written_so: set[str]) -> bool:
    """Whether known categories that were always written so, such as `USA`, came in numbers that explain the shift."""
    now, *before = (sum(map(shape.share, written_so)) for shape in (column.now.shape, *column.recent))
    return (now - median(before)) / (shift.observed - shift.expected) > limits.MIX_EXPLAINS_PART


def _case_of(value: str) -> str:
    return "upper" if value.isupper() else "lower" if value.islower() else "mixed"


def _share_of_type(shape: Shape, name: str) -> tuple[int, int]:
    types = shape.types
    return types.get(name, 0), sum(types.values())


def _date_formats(shape: Shape) -> dict[str, float]:
    if shape.apparent_type != "date":
        return {}
    return {form: share for form, share in shape.date_formats.items() if share >= limits.MIN_FORMAT_SHARE}
