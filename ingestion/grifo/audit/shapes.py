"""Measures what each column of a sample looks like: forms, case, padding, length, numbers and commonest values."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from grifo.audit.cells import cell_queries
from grifo.core.engine import Connection, fetch_rows
from grifo.journal.records import LandedColumn
from grifo.journal.shape import QUANTILES, Numbers, Shape

TOP_VALUES = 32
TOP_VALUE_LENGTH = 60

_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*"
_DATE = rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?|\d\d?[- ]{_MONTH}[- ]\d\d(\d\d)?"
_NAMED_DATE = rf"{_MONTH} \d\d?,? \d{{4}}"
_TIME = r"[T ]\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[AaPp][Mm])?( ?(Z|UTC|[-+]\d\d(:?\d\d)?))?"

# Each distinct value is described once, and weighs as many `copies` as it has. `N/N` is a day and a month in an order
# that the value does not show.
_SHAPES = rf"""
with counted as (
    select position, value, count(*) as copies from ({{cells}}) group by position, value
),
trimmed as (
    select *, if(value < '!' or right(value, 1) in (' ', chr(9), chr(10), chr(13), chr(160)) or unicode(value) = 160,
        regexp_replace(value, '^[\s\xa0]+|[\s\xa0]+$', '', 'g'), value) as bare
    from counted
),
formed as (
    select *, case
        when regexp_full_match(bare, '[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d\d?)?|[-+]?[1-9]\d?\d?(,\d\d\d)+(\.\d+)?')
            then 'number'
        when regexp_full_match(bare, '({_DATE}|{_NAMED_DATE})({_TIME})?') then
            case
                when bare[5] = '-' and bare[3] >= '0' and bare[2] >= '0' and bare[4] <= '9' and bare[4] >= '0'
                    then 'YYYY-MM-DD'
                else regexp_replace(regexp_replace(regexp_replace(regexp_replace(regexp_replace(
                    regexp_extract(bare, '^({_DATE}|{_NAMED_DATE})'),
                    '\d{{4}}', 'YYYY'), '{_MONTH}', 'Mon'), '\d\d$', 'YY'), '1[3-9]|[23]\d', 'D'), '\d+', 'N', 'g')
            end
            || case when not contains(bare, ':') then '' when bare like '%_T_%:%' then 'Thh:mm' else ' hh:mm' end
            || if(bare like '%:__:%', ':ss', '')
            || if(right(bare, 1) in ('M', 'm'), ' AM', '')
            || if(regexp_matches(bare, ':.*[-+ZC]'), ' zone', '')
        when regexp_full_match(bare, '[-+]?(\d+|\d\d?\d?(\.\d\d\d)+),\d+') then 'comma_number'
        when bare = '' then 'blank'
        when strlen(bare) <= 5 and lower(bare) in ('true', 'false') then 'boolean'
        else 'text'
    end as form
    from trimmed
),
described as materialized (
    select
        position, value, copies, form, length(bare) as length,
        not starts_with(value, bare) as is_left_padded,
        not ends_with(value, bare) as is_right_padded,
        form in ('text', 'boolean') and bare <> lower(bare) as has_upper,
        form in ('text', 'boolean') and bare <> upper(bare) as has_lower,
        case
            when strlen(bare) > 60 then null
            when form = 'number' then try_cast(replace(bare, ',', '') as double)
            when form = 'comma_number' then try_cast(replace(replace(bare, '.', ''), ',', '.') as double)
        end as number
    from formed
)
select
    position,
    count(*) as sampled,
    count_if(copy = 0) as distinct_values,
    histogram(form) as forms,
    count_if(has_upper and not has_lower) as upper,
    count_if(has_lower and not has_upper) as lower,
    count_if(has_upper and has_lower) as mixed,
    count_if(is_left_padded) as left_padded,
    count_if(is_right_padded) as right_padded,
    avg(length) as length,
    stddev_pop(length) as length_deviation,
    count(number) as numbers,
    count_if(number = 0) as zeros,
    count_if(number < 0) as negatives,
    count_if(number <> trunc(number)) as fractions,
    count_if(value like '0_%' and value not like '0.%' and form = 'number') as leading_zeros,
    avg(ln(nullif(abs(number), 0))) as log_mean,
    stddev_pop(ln(nullif(abs(number), 0))) as log_deviation,
    quantile_disc(number, {list(QUANTILES)}) as quantiles,
    min(if(copy = 0, (-copies, left(value, {TOP_VALUE_LENGTH})), null), {TOP_VALUES}) as top
from (select *, unnest(range(copies)) as copy from described)
group by position
"""


def measure_shapes(connection: Connection, sample: str, columns: Sequence[LandedColumn]) -> dict[str, Shape]:
    """`sample` names a table of typed rows. A column with only nulls gets an empty shape."""
    shapes = {column.name: Shape() for column in columns}
    for cells in cell_queries(sample, columns):
        for row in fetch_rows(connection, _SHAPES.replace("{cells}", cells)):
            shapes[columns[row["position"]].name] = _shape(row)
    return shapes


def _shape(row: dict[str, Any]) -> Shape:
    top: Counter[str] = Counter()
    for negated_copies, value in row["top"]:
        # Values that occur once say nothing of a column that has too many to list.
        if negated_copies < -1 or row["distinct_values"] <= TOP_VALUES:
            top[value] -= negated_copies
    return Shape(
        sampled=row["sampled"],
        distinct=row["distinct_values"],
        forms=_forms(row["forms"]),
        upper=row["upper"],
        lower=row["lower"],
        mixed=row["mixed"],
        left_padded=row["left_padded"],
        right_padded=row["right_padded"],
        length=round(row["length"], 2),
        length_deviation=round(row["length_deviation"], 2),
        numbers=_numbers(row),
        top=dict(top),
    )


def _numbers(row: dict[str, Any]) -> Numbers:
    if not row["numbers"]:
        return Numbers()
    return Numbers(
        count=row["numbers"],
        zeros=row["zeros"],
        negatives=row["negatives"],
        fractions=row["fractions"],
        leading_zeros=row["leading_zeros"],
        log_mean=round(row["log_mean"] or 0.0, 5),
        log_deviation=round(row["log_deviation"] or 0.0, 5),
        quantiles=tuple(row["quantiles"]),
    )


def _forms(counts: dict[str, int]) -> dict[str, int]:
    """Names each date format. One day above 12 settles the order of day and month for its whole batch."""
    forms: Counter[str] = Counter()
    for form, count in counts.items():
        if form.startswith("YYYY"):
            form = f"YYYY{form[4]}MM{form[4]}DD" + "".join(form.replace("Thh", " Thh").partition(" ")[1:])
            form = form.replace(" Thh", "Thh")
        elif "Mon" in form:
            form = form.replace("N", "D")
        elif form.startswith("N") and form[2] == "N":
            spellings = (f"D{form[1:]}", f"N{form[1]}D{form[3:]}")
            form = next((spelling for spelling in spellings if spelling in counts), form)
        forms[form.replace("N", "M") if "D" in form else form] += count
    return dict(forms)
