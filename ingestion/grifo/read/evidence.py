"""Works out from a batch's own values how it spells its numbers and dates, and says so when they leave it open."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field

from grifo.core.engine import Connection
from grifo.core.types import duckdb_type, is_number, is_time
from grifo.journal.records import Finding
from grifo.read.casts import is_storable
from grifo.read.dates import plain_time, read_spelling, read_time, spellings_like, with_day_and_month_swapped
from grifo.read.numbers import (
    THREE_AFTER_COMMA,
    THREE_AFTER_POINT,
    NumberStyle,
    matches,
    plain_number,
    scale_of,
    spelled_number,
)

FIRST_ROWS = 20_000
MAX_SHAPES = 200


@dataclass(frozen=True)
class Subject:
    """A column to be read as a number, a time or a boolean. `text` is its name in the select."""

    name: str
    text: str
    type: str
    follows_locale: bool


@dataclass
class Evidence:
    """By Bronze name. `plain` columns were seen whole, and hold only what a bare cast reads exactly."""

    plain: set[str] = field(default_factory=set)
    styles: dict[str, NumberStyle] = field(default_factory=dict)
    spellings: dict[str, list[str]] = field(default_factory=dict)
    notes: list[Finding] = field(default_factory=list)


def gather(connection: Connection, sql: str, subjects: Sequence[Subject], suggests_decimal_comma: bool) -> Evidence:
    """The whole batch is read only where its first rows leave a doubt. A later value that defies them is rescued."""
    evidence = Evidence()
    if not subjects:
        return evidence
    plain, is_whole = _plain_names(connection, f"{sql} limit {FIRST_ROWS}", subjects, suggests_decimal_comma)
    by_hand = [subject for subject in subjects if subject.follows_locale]
    numbers = [subject for subject in by_hand if is_number(subject.type)]
    # Among semicolons, a late 1.234 is in doubt however plain the first rows were.
    if all(subject.name in plain for subject in numbers) and (is_whole or not suggests_decimal_comma):
        numbers = []
    times = [subject for subject in by_hand if is_time(subject.type) and subject.name not in plain]
    if numbers or times:
        first_rows = f"first_rows_{uuid.uuid4().hex}"
        texts = ", ".join(subject.text for subject in numbers + times)
        connection.execute(f"create temp table {first_rows} as select {texts} from ({sql} limit {FIRST_ROWS})")
    if numbers:
        evidence.styles, notes = _settle_numbers(connection, f"from {first_rows}", numbers, suggests_decimal_comma)
        if not is_whole and any(style.doubts for style in evidence.styles.values()):
            evidence.styles, notes = _settle_numbers(connection, sql, numbers, suggests_decimal_comma)
        evidence.notes += notes
    for subject in times:
        spellings, notes = _settle_time(connection, f"from {first_rows}", subject)
        if not is_whole and (notes or not spellings or has_both_orders(spellings)):
            spellings, notes = _settle_time(connection, sql, subject)
        evidence.spellings[subject.name] = spellings
        evidence.notes += notes
    if is_whole:
        evidence.plain = plain - set(evidence.styles)
    return evidence


def _cells(sql: str, subjects: Sequence[Subject]) -> str:
    """One row for each cell. An aggregate for each column would take quadratic time to plan."""
    texts = ", ".join(subject.text for subject in subjects)
    return f"select unnest(range({len(subjects)})) as position, unnest([{texts}]) as value from ({sql})"


def _plain_names(
    connection: Connection, first_rows: str, subjects: Sequence[Subject], suggests_decimal_comma: bool
) -> tuple[set[str], bool]:
    """The columns whose first rows are plain, and whether those are all the rows."""
    types = list(dict.fromkeys(subject.type for subject in subjects))
    tests = " ".join(f"when {at} then {_is_plain(name, suggests_decimal_comma)}" for at, name in enumerate(types))
    kind = f"{[types.index(subject.type) for subject in subjects]}[position + 1]"
    found = connection.execute(f"""
        select position, count(*), bool_and(case kind {tests} end)
        from (select *, {kind} as kind from ({_cells(first_rows, subjects)})) group by position
    """).fetchall()
    is_whole = all(rows < FIRST_ROWS for _, rows, _ in found)
    return {subjects[at].name for at, _, is_plain in found if is_plain or (is_plain is None and is_whole)}, is_whole


def _is_plain(data_type: str, suggests_decimal_comma: bool) -> str:
    """Null for a null."""
    if data_type == "boolean":
        return "value in ('true', 'false')"
    is_plain = matches("value", plain_time(data_type) if is_time(data_type) else plain_number(data_type))
    if suggests_decimal_comma and is_number(data_type):
        is_plain += f" and not {matches('value', THREE_AFTER_POINT)}"
    typed = f"try_cast(value as {duckdb_type(data_type)})"
    fits = is_storable(typed, data_type) or f"{typed} is not null"
    return f"{is_plain} and (value is null or coalesce({fits}, false))"


def _settle_numbers(
    connection: Connection, sql: str, subjects: list[Subject], suggests_decimal_comma: bool
) -> tuple[dict[str, NumberStyle], list[Finding]]:
    point, comma = (matches("value", spelled_number(mark)) for mark in ".,")
    kinds = (
        f"{point} and not {comma}",
        f"{comma} and not {point}",
        matches("value", THREE_AFTER_POINT),
        matches("value", THREE_AFTER_COMMA),
    )
    tallies = ", ".join(f"count(*) filter ({kind})" for kind in kinds)
    query = f"select position, {tallies} from ({_cells(sql, subjects)}) group by position order by position"
    found = connection.execute(query).fetchall()
    all_points, all_commas = (sum(tally[kind] for tally in found) for kind in (1, 2))

    styles, notes = {}, []
    for position, points, commas, three_after_point, three_after_comma in found:
        subject = subjects[position]
        for_point, for_comma = (points, commas) if points or commas else (all_points, all_commas)
        scale = scale_of(subject.type)
        holds_three_places = scale is None or scale >= 3
        is_split = bool(for_point and for_comma)
        if for_comma > for_point:
            # One stray comma must not multiply a column of measurements by a thousand.
            doubts_point, doubts_comma = is_split or (holds_three_places and commas < three_after_point), is_split
        elif for_point:
            doubts_point, doubts_comma = is_split and not holds_three_places, is_split
        else:
            doubts_point, doubts_comma = suggests_decimal_comma or not holds_three_places, True
        doubts = (THREE_AFTER_POINT,) * doubts_point + (THREE_AFTER_COMMA,) * doubts_comma
        styles[subject.name] = NumberStyle("," if for_comma > for_point else ".", doubts)
        if unread := three_after_point * doubts_point + three_after_comma * doubts_comma + min(points, commas):
            message = (
                "Numbers such as 1,234 or 1.234 can be read in two ways, and the batch does not settle which. "
                'Set format.decimal to "." or ",".'
            )
            notes.append(_ambiguity(subject, "ambiguous_number", message, unread))
    return styles, notes


def used_spellings(connection: Connection, sql: str, text: str) -> dict[str, int]:
    """How many values each spelling reads, of those that are not ISO 8601. The key '' counts them all."""
    values = f"""select trim({text}) as value from ({sql})
        where trim({text}) <> '' and not {matches(text, plain_time("timestamp"))}"""
    examples = connection.execute(f"""
        select min(value) from ({values}) where length(value) < 60
        group by regexp_replace(regexp_replace(value, '[0-9]', '9', 'g'), '[A-SU-Za-z]', 'a', 'g')
        order by count(*) desc, 1 limit {MAX_SHAPES}
    """).fetchall()
    spellings = list(dict.fromkeys(spelling for (value,) in examples for spelling in spellings_like(value)))
    counts = "".join(f", count({read_spelling('value', 'timestamp', 'UTC', spelling)})" for spelling in spellings)
    [found] = connection.execute(f"select count(*){counts} from ({values})").fetchall()
    return {spelling: rows for spelling, rows in zip(["", *spellings], found, strict=True) if rows or not spelling}


def proven_spellings(connection: Connection, sql: str, text: str, used: dict[str, int]) -> list[str]:
    """Day-first and month-first are rivals: one is proven by a value that only it reads, if its rival has none."""
    orders = [[spelling for spelling in used if spelling[:3] in (f"{first}/", f"{first}-")] for first in ("%d", "%m")]
    day_first, month_first = (
        [spelling for spelling in order if with_day_and_month_swapped(spelling)] for order in orders
    )
    settled = [spelling for spelling in used if spelling and spelling not in day_first + month_first]
    if not day_first or not month_first:
        return settled + day_first + month_first
    as_day, as_month = (read_time(text, "timestamp", "UTC", order) for order in (day_first, month_first))
    [(only_day, only_month, differ)] = connection.execute(f"""
        select bool_or(as_month is null and as_day is not null), bool_or(as_day is null and as_month is not null),
            bool_or(as_day <> as_month)
        from (select {as_day} as as_day, {as_month} as as_month from ({sql}))
    """).fetchall()
    if only_day != only_month:
        return settled + (day_first if only_day else month_first)
    return settled if differ else settled + day_first + month_first


def has_both_orders(spellings: Sequence[str]) -> bool:
    """As when every date is like 01/01/2024: those read the same either way, and prove nothing for the next."""
    return any(with_day_and_month_swapped(spelling) in spellings for spelling in spellings)


def _settle_time(connection: Connection, sql: str, subject: Subject) -> tuple[list[str], list[Finding]]:
    used = used_spellings(connection, sql, subject.text)
    proven = proven_spellings(connection, sql, subject.text, used)
    settled = [spelling for spelling in proven if "%y" not in spelling]
    unsettled = [spelling for spelling in used if spelling and spelling not in settled]
    is_order_open = not any(map(with_day_and_month_swapped, proven)) and any(map(with_day_and_month_swapped, unsettled))
    choices = unsettled if is_order_open else [spelling for spelling in proven if "%y" in spelling]
    if choices:
        doubt = "may have the day or the month first" if is_order_open else "have a year of two digits"
        options = " or ".join(f'formats: ["{spelling}"]' for spelling in choices[:2])
        message = f"Dates {doubt}, and the batch does not settle them. Give the column its format: {options}."
        return settled, [_ambiguity(subject, "ambiguous_date", message, max(map(used.__getitem__, choices)))]
    if len(used) == 1 and used[""] and _has_no_iso_time(connection, sql, subject.text):
        message = (
            "No date has a known spelling. Give the column its `formats` or, if they are a spreadsheet's serial "
            "numbers, format the cells as dates and save the file again."
        )
        return settled, [_ambiguity(subject, "unknown_date", message, used[""])]
    return settled, []


def _has_no_iso_time(connection: Connection, sql: str, text: str) -> bool:
    is_iso = f"{read_time(text, 'timestamp', 'UTC', ())} is not null"
    return not connection.execute(f"select 1 from ({sql}) where {is_iso} limit 1").fetchall()


def _ambiguity(subject: Subject, check: str, message: str, rows: int) -> Finding:
    return Finding("contract_violation", check, message, column=subject.name, affected_rows=rows)
