"""Measures what each column of a sample looks like: types, case, padding, length, numbers and commonest values."""

from collections import Counter
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from grifo.core.names import stable_id
from grifo.journal.shape import QUANTILES, Numbers, Shape
from grifo.stage.date_formats import DATE, date_formats
from grifo.stage.sample import MAX_CHARACTERS, values_of

TOP_VALUES = 32
TOP_VALUE_LENGTH = 60
# A larger set of labels seldom comes whole in every batch.
MOST_HASHED_LABELS = 1000

_NUMBER = r"^[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d\d?)?|[1-9]\d?\d?(,\d\d\d)+(\.\d+)?)$"
_COMMA_NUMBER = r"^[-+]?(\d+|\d\d?\d?(\.\d\d\d)+),\d+$"
_BOOLEANS = pa.array(["true", "false", "True", "False", "TRUE", "FALSE"])
# Arrow would otherwise work out the type of a constant at every call, which takes longer than the call.
_ZERO, _ONE, _CUT = pa.scalar(0.0), pa.scalar(1), pa.scalar(MAX_CHARACTERS)

Measures = dict[str, Any]


def measure_shapes(sample: pa.Table) -> dict[str, Shape]:
    """A column with only nulls gets an empty shape."""
    return {name: _shape(values_of(sample, name)) for name in sample.column_names}


def _shape(values: pa.Array) -> Shape:
    size = len(values)
    if not size:
        return Shape()
    distinct, copies = pc.value_counts(values).flatten()
    if pa.types.is_string(values.type):
        measures = _text(values)
        if TOP_VALUES < len(distinct) <= MOST_HASHED_LABELS and "text" in measures["types"]:
            measures["labels_hash"] = stable_id(distinct.sort().to_pylist())
    elif pa.types.is_boolean(values.type):
        measures = {"types": {"boolean": size}}
    elif pa.types.is_temporal(values.type):
        measures = {"types": {"date": size}}
    else:
        measures = {"types": {"number": size}, "numbers": _numbers(values)}
    singles = pc.equal(copies, _ONE).true_count
    # Values that occur once say nothing of a column that has too many to list.
    listed = len(distinct) if len(distinct) <= TOP_VALUES else min(len(distinct) - singles, TOP_VALUES)
    return Shape(size, len(distinct), singles, top=_top(distinct, copies, listed), **measures)


def _top(distinct: pa.Array, copies: pa.Array, listed: int) -> dict[str, int]:
    if not listed:
        return {}
    places = pc.array_sort_indices(copies, order="descending")[:listed]
    values = distinct.take(places)
    if pa.types.is_timestamp(values.type):
        values = values.cast(pa.timestamp(values.type.unit))
    top: Counter[str] = Counter()
    for value, rows in zip(values.cast(pa.string()).to_pylist(), copies.take(places).to_pylist(), strict=True):
        top[value[:TOP_VALUE_LENGTH]] += rows
    return dict(top)


def _text(values: pa.Array) -> Measures:
    bare = pc.utf8_trim_whitespace(values)
    lengths = pc.utf8_length(bare)
    measures: Measures = {"length": round(pc.mean(lengths).as_py(), 2)}
    if not bare.equals(values):
        measures["left_padded"] = pc.not_equal(pc.utf8_ltrim_whitespace(values), values).true_count
        is_whole = pc.less(pc.utf8_length(values), _CUT)
        measures["right_padded"] = pc.and_(pc.not_equal(pc.utf8_rtrim_whitespace(values), values), is_whole).true_count

    numbers, rest = _split(bare, _NUMBER)
    dates, rest = _split(rest, DATE, needs=r"^[^ ]*\d[-/. ]|^\w+ \d")
    commas, rest = _split(rest, _COMMA_NUMBER, needs=r"\d,\d")
    types = {"number": len(numbers) + len(commas), "date": len(dates)}
    if types["number"]:
        measures |= _written_numbers(numbers, commas)
    if len(dates):
        measures["date_formats"] = date_formats(dates)
    if len(rest):
        blanks = measures["blanks"] = len(lengths) - lengths.cast(pa.bool_()).true_count
        types["boolean"] = pc.is_in(rest, _BOOLEANS).true_count
        types["text"] = len(rest) - blanks - types["boolean"]
        measures |= _case(rest)
    return measures | {"types": {name: rows for name, rows in types.items() if rows}}


def _split(values: pa.Array, pattern: str, needs: str = "") -> tuple[pa.Array, pa.Array]:
    """The values that match, and the others. A short pattern that every match `needs` spares compiling a long one."""
    if not len(values) or (needs and not pc.match_substring_regex(values, needs).true_count):
        return values[:0], values
    matches = pc.match_substring_regex(values, pattern)
    if matches.true_count in (0, len(values)):
        return (values, values[:0]) if matches.true_count else (values[:0], values)
    return values.filter(matches), values.filter(pc.invert(matches))


def _case(texts: pa.Array) -> Measures:
    upper, lower = pc.utf8_is_upper(texts).true_count, pc.utf8_is_lower(texts).true_count
    lettered = pc.not_equal(pc.utf8_upper(texts), pc.utf8_lower(texts)).true_count
    return {"upper": upper, "lower": lower, "mixed": max(lettered - upper - lower, 0)}


def _written_numbers(numbers: pa.Array, commas: pa.Array) -> Measures:
    plain = pc.replace_substring(numbers, ",", "")
    if len(commas):
        plain = pa.concat_arrays([plain, pc.replace_substring(pc.replace_substring(commas, ".", ""), ",", ".")])
    return {
        "numbers": _numbers(plain),
        "decimal_commas": len(commas),
        "leading_zeros": pc.match_substring_regex(numbers, r"^0\d").true_count,
    }


def _numbers(values: pa.Array) -> Numbers:
    numbers = values.cast(pa.float64(), safe=False)
    numbers = numbers.filter(pc.is_finite(numbers))
    if not len(numbers):
        return Numbers()
    logarithms = pc.ln(pc.abs(numbers.filter(pc.not_equal(numbers, _ZERO))))
    return Numbers(
        count=len(numbers),
        zeros=len(numbers) - len(logarithms),
        negatives=pc.less(numbers, _ZERO).true_count,
        fractions=pc.not_equal(numbers, pc.trunc(numbers)).true_count,
        log_mean=round(pc.mean(logarithms).as_py() or 0.0, 5),
        log_deviation=round(pc.stddev(logarithms).as_py() or 0.0, 5),
        quantiles=tuple(pc.quantile(numbers, QUANTILES, interpolation="nearest").to_pylist()),
    )
