"""Guesses a column's type from the look of all its values. The reader has the last word, in `survey.misfits`."""

import re
from dataclasses import dataclass

from grifo.core.engine import Connection
from grifo.core.sql import identifier
from grifo.core.types import MAX_DECIMAL_DIGITS, is_number
from grifo.journal.records import LandedColumn
from grifo.read.conventions import proven_spellings, used_spellings
from grifo.read.dates import plain_time, read_time, with_day_and_month_swapped
from grifo.read.numbers import matches

ID_NAME = re.compile(r"(^|_)(id|key|sk|pk|no|nr|number|code|uuid|guid|sku)$|^id_")
INTEGER_DIGITS = 18
# More places than this are what a computation left behind, and the next batch may have more still.
MAX_DECIMAL_PLACES = 8
FLOAT_DIGITS = 17
_RARE_SHARE = 0.1

# Columns with these names are codes, and stay text: a later value may start with a zero or a letter.
_CODE_NAME = re.compile(r"(^|_)(code|zip|postcode|phone|fips|isbn|ean|upc|sku)($|_)")
_DAY_NAME = re.compile(r"date|day|fecha|datum|(^|_)(dt|data)($|_)")
_JSON_TYPES = {"boolean": "boolean", "object": "json", "array": "json"}
_NULL_SPELLINGS = r"(?i)na|n/a|#n/a|null|none|nan|\\N|-"


@dataclass(frozen=True)
class Guess:
    """`mark` is the decimal mark, where the values can have only this one. `has_commas` calls for stating it."""

    type: str
    formats: tuple[str, ...] = ()
    comment: str = ""
    mark: str | None = None
    has_commas: bool = False


@dataclass(frozen=True)
class _Values:
    """A select of one column's texts, as `value`, without the blank ones."""

    connection: Connection
    sql: str

    def any(self, condition: str) -> bool:
        return bool(self.connection.execute(f"select 1 from ({self.sql}) where {condition} limit 1").fetchall())

    def all_match(self, pattern: str) -> bool:
        return not self.any(f"not {matches('value', pattern)}")


def guess_type(connection: Connection, relation: str, column: LandedColumn, mark: str | None, is_pii: bool) -> Guess:
    """`mark` is the decimal mark that the user gave."""
    if column.type != "string":
        return Guess(column.type)
    if column.source_type in _JSON_TYPES:
        return Guess(_JSON_TYPES[column.source_type])
    text = f"trim({identifier(column.name)}::varchar)"
    values = _Values(connection, f"select {text} as value from {relation} where {has_text(column.name)}")
    if not values.any("true"):
        return Guess("string", comment="no value was seen")
    # A source that has types, and sends digits as a string, means a string.
    is_untyped = column.source_type is None
    may_be_number = column.source_type == "number" or (is_untyped and not is_pii and not _CODE_NAME.search(column.name))
    if is_untyped and values.all_match("(?i)true|false|yes|no"):
        return Guess("boolean")
    stated_mark, may_be_day = mark if is_untyped else ".", _DAY_NAME.search(column.name)
    if may_be_number and not may_be_day and (integer := _plain_integer(values, stated_mark)):
        return integer
    if (may_be_day or not values.all_match(r"\d+")) and (time := _plain_time(values) or _time(values)):
        return time
    if may_be_number and (number := _number(values, column.name, stated_mark)):
        return number
    null_values = f"select distinct value from ({values.sql}) where {matches('value', _NULL_SPELLINGS)} order by 1"
    if found := [spelling for (spelling,) in connection.execute(null_values).fetchall()]:
        others = f"(from {relation} where not {matches(text, _NULL_SPELLINGS)})"
        if (data_type := guess_type(connection, others, column, mark, is_pii).type) != "string":
            kind = "number" if is_number(data_type) else data_type
            return Guess("string", comment=f"{kind}s, if format.null_values had {', '.join(found)}")
    return Guess("string")


def has_text(name: str) -> str:
    """SQL that is true where a column is not blank. Most values start with a visible letter, and need no trimming."""
    text = f"{identifier(name)}::varchar"
    return f"case when {text} between '!' and '~' then true else trim({text}) <> '' end"


def _plain_integer(values: _Values, stated_mark: str | None) -> Guess | None:
    """The usual case, proved in one pass."""
    is_plain = values.all_match(rf"-?(0|[1-9]\d{{0,{INTEGER_DIGITS - 1}}})")
    return Guess("integer", mark=stated_mark) if is_plain else None


def _plain_time(values: _Values) -> Guess | None:
    """As `_plain_integer`, for ISO 8601."""
    pattern = plain_time("timestamp")
    if not _Values(values.connection, f"{values.sql} limit 100").all_match(pattern):
        return None
    if values.any(f"not {matches('value', pattern)} or {read_time('value', 'timestamp', 'UTC', ())} is null"):
        return None
    return Guess(_time_type(values))


def _time_type(values: _Values) -> str:
    return "timestamp" if values.any("contains(value, ':')") else "date"


def _number_pattern(mark: str) -> str:
    """Narrower than what the reader takes, so that a phone number is not mistaken for one."""
    separator = r"[,\x{a0}\x{202f}]" if mark == "." else r"[.\x{a0}\x{202f}]"
    return rf"-?((0|[1-9]\d*|[1-9]\d{{0,2}}({separator}\d{{3}})+)([{mark}]\d+)?|[{mark}]\d+)([eE][-+]\d+)?"


def _number(values: _Values, name: str, stated_mark: str | None) -> Guess | None:
    marks = [mark for mark in stated_mark or ".," if values.all_match(_number_pattern(mark))]
    if not marks:
        return None
    [(digits, places, significant, has_exponent, has_fraction, commas, count)] = values.connection.execute(f"""
        select max(length(whole)), max(length(fraction)), max(length(trim(whole || fraction, '0'))),
            bool_or(contains(lower(value), 'e')), bool_or(trim(fraction, '0') <> ''),
            sum(copies * contains(value, ',')::int), sum(copies)
        from (
            select *, regexp_replace(split_part(value, '{marks[0]}', 1), '\\D', '', 'g') as whole,
                regexp_extract(value, '[{marks[0]}](\\d+)', 1) as fraction
            from (select value, count(*) as copies from ({values.sql}) group by value)
        )
    """).fetchall()
    # Among whole numbers, a rare 2,2 is as likely a list of two.
    if marks == [","] and not stated_mark and commas and (commas == 1 < count - 1 or commas < count * _RARE_SHARE):
        return Guess("string", comment='numbers, if format.decimal were ","')
    # A data frame writes a column of ids that has a gap as 13313.0.
    is_whole = not places or (not has_fraction and bool(ID_NAME.search(name)))
    if has_exponent or (places > MAX_DECIMAL_PLACES and significant <= FLOAT_DIGITS):
        data_type = "float"
    elif is_whole:
        data_type = "integer" if digits <= INTEGER_DIGITS else "string"
    elif digits + places <= MAX_DECIMAL_DIGITS:
        data_type = f"decimal({INTEGER_DIGITS if digits + places < INTEGER_DIGITS else MAX_DECIMAL_DIGITS},{places})"
    else:
        data_type = "string"
    return Guess(data_type, mark=marks[0] if len(marks) == 1 else None, has_commas=bool(commas))


def _time(values: _Values) -> Guess | None:
    # The first 100 values are tried first, which cheaply rules out most columns.
    for some in (_Values(values.connection, f"{values.sql} limit 100"), values):
        if not some.all_match(r".*\d.*\d.*\d.*\d.*"):
            return None
        used = used_spellings(some.connection, some.sql, "value")
        if some.any(f"{read_time('value', 'timestamp', 'UTC', [*filter(None, used)])} is null"):
            return None
    formats, order = proven_spellings(values.connection, values.sql, "value", used)
    if any(map(with_day_and_month_swapped, used)) and order not in ("%d", "%m"):
        formats = []
    has_short_years = any("%y" in spelling for spelling in formats)
    comment = "check the order: a year of two digits is read as 1969 to 2068" if has_short_years else ""
    return Guess(_time_type(values), tuple(formats), comment)
