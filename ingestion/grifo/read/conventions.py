"""Works out from a batch's own values how it spells its numbers and dates, and says so when they leave it open."""

import uuid
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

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
MIXED = "mixed"

_IN_WORDS = {".": "a decimal point", ",": "a decimal comma", "%d": "the day first", "%m": "the month first"}


class Subject(Struct, frozen=True):
    """A column to be read as a number, a time or a boolean. `text` is its name in the select.

    `convention` is what earlier batches proved.
    """

    name: str
    text: str
    type: str
    follows_locale: bool
    convention: str | None = None


class Conventions(Struct):
    """By Bronze name. `plain` columns were seen whole, and hold only what a bare cast reads exactly."""

    plain: set[str] = set()
    styles: dict[str, NumberStyle] = {}
    spellings: dict[str, list[str]] = {}
    proven: dict[str, str] = {}
    notes: list[Finding] = []

    def prove(self, subject: Subject, convention: str | None) -> None:
        """A source that has used two conventions gets no more help from its earlier batches."""
        if convention is None:
            return
        earlier = subject.convention or convention
        self.proven[subject.name] = convention if convention == earlier else MIXED
        if convention != earlier and MIXED not in (convention, earlier):
            remedy = "give the column its `formats`" if is_time(subject.type) else "set format.decimal"
            message = (
                f"This batch has {_IN_WORDS[convention]}, and earlier ones had {_IN_WORDS[earlier]}. It was read "
                f"its own way. Check that the source meant it, and the batches just before it; then {remedy}."
            )
            self.notes.append(
                Finding("format_changed", "convention", message, column=subject.name, drift_class="breaking")
            )


def find_conventions(
    connection: Connection, sql: str, subjects: Sequence[Subject], suggests_decimal_comma: bool
) -> Conventions:
    """The whole batch is read only where its first rows leave a doubt. A later value that defies them is rescued."""
    conventions = Conventions()
    if not subjects:
        return conventions
    first_rows = f"{sql} limit {FIRST_ROWS}"
    plain, with_points, is_whole = _look_at(connection, first_rows, subjects, suggests_decimal_comma)
    by_hand = [subject for subject in subjects if subject.follows_locale]
    numbers = [subject for subject in by_hand if is_number(subject.type)]
    are_plain = all(subject.name in plain and subject.convention != "," for subject in numbers)
    # Files with semicolons often have a decimal comma, so a later 1.234 is ambiguous however plain the first rows are.
    if are_plain and (is_whole or not suggests_decimal_comma):
        for subject in numbers:
            conventions.prove(subject, "." if subject.name in with_points else None)
        numbers = []
    times = [subject for subject in by_hand if is_time(subject.type) and subject.name not in plain]
    if numbers or times:
        table = f"first_rows_{uuid.uuid4().hex}"
        texts = ", ".join(subject.text for subject in numbers + times)
        connection.execute(f"create temp table {table} as select {texts} from ({first_rows})")
        first_rows = f"from {table}"
    if numbers:
        tallies = _tally_numbers(connection, first_rows, numbers)
        alone = _settle_numbers(
            Conventions(), tallies, [replace(n, convention=None) for n in numbers], suggests_decimal_comma
        )
        if not is_whole and any(style.doubts for style in alone.values()):
            tallies = _tally_numbers(connection, sql, numbers)
        conventions.styles = _settle_numbers(conventions, tallies, numbers, suggests_decimal_comma)
    for subject in times:
        spellings, order, notes = _settle_time(connection, first_rows, subject)
        if not is_whole and (
            notes or not spellings or (order is None and any(map(with_day_and_month_swapped, spellings)))
        ):
            spellings, order, notes = _settle_time(connection, sql, subject)
        conventions.spellings[subject.name] = spellings
        conventions.notes += notes
        conventions.prove(subject, order)
    if is_whole:
        conventions.plain = plain - set(conventions.styles)
    return conventions


def _cells(sql: str, subjects: Sequence[Subject]) -> str:
    """One row for each cell. An aggregate for each column would take quadratic time to plan."""
    texts = ", ".join(subject.text for subject in subjects)
    return f"select unnest(range({len(subjects)})) as position, unnest([{texts}]) as value from ({sql})"


def _look_at(
    connection: Connection, first_rows: str, subjects: Sequence[Subject], suggests_decimal_comma: bool
) -> tuple[set[str], set[str], bool]:
    """The columns whose first rows are plain, those that prove a decimal point, and whether these are all the rows."""
    types = list(dict.fromkeys(subject.type for subject in subjects))
    tests = " ".join(f"when {at} then {_is_plain(name, suggests_decimal_comma)}" for at, name in enumerate(types))
    kind = f"{[types.index(subject.type) for subject in subjects]}[position + 1]"
    found = connection.execute(f"""
        select position, count(*), bool_and(case kind {tests} end),
            bool_or(contains(value, '.') and not {matches("value", THREE_AFTER_POINT)})
        from (select *, {kind} as kind from ({_cells(first_rows, subjects)})) group by position
    """).fetchall()
    is_whole = all(rows < FIRST_ROWS for _, rows, _, _ in found)
    plain = {subjects[at].name for at, _, is_plain, _ in found if is_plain or (is_plain is None and is_whole)}
    return plain, {subjects[at].name for at, _, _, has_point in found if has_point}, is_whole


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


def _tally_numbers(connection: Connection, sql: str, subjects: list[Subject]) -> list[tuple[int, ...]]:
    """For each column its position, the values that prove a point or a comma, and those that either mark would fit."""
    point, comma = (matches("value", spelled_number(mark)) for mark in ".,")
    kinds = (
        f"{point} and not {comma}",
        f"{comma} and not {point}",
        matches("value", THREE_AFTER_POINT),
        matches("value", THREE_AFTER_COMMA),
    )
    tallies = ", ".join(f"count(*) filter ({kind})" for kind in kinds)
    query = f"select position, {tallies} from ({_cells(sql, subjects)}) group by position order by position"
    return connection.execute(query).fetchall()


def _settle_numbers(
    conventions: Conventions, tallies: list[tuple[int, ...]], subjects: list[Subject], suggests_decimal_comma: bool
) -> dict[str, NumberStyle]:
    """A column's own values count first, then those of the other columns, then the earlier batches."""
    all_points, all_commas = (sum(tally[kind] for tally in tallies) for kind in (1, 2))
    earlier = {subject.convention for subject in subjects} - {None}
    styles = {}
    for position, points, commas, three_after_point, three_after_comma in tallies:
        subject = subjects[position]
        for_point, for_comma = (points, commas) if points or commas else (all_points, all_commas)
        convention = subject.convention or (next(iter(earlier)) if len(earlier) == 1 else None)
        if not (for_point or for_comma):
            for_point, for_comma = convention == ".", convention == ","
        scale = scale_of(subject.type)
        holds_three_places = scale is None or scale >= 3
        is_split = bool(for_point and for_comma)
        if for_comma > for_point:
            # One stray comma must not multiply a column of measurements by a thousand.
            is_stray = holds_three_places and commas < three_after_point and subject.convention != ","
            doubts_point, doubts_comma = is_split or is_stray, is_split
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
            conventions.notes.append(_ambiguity(subject, "ambiguous_number", message, unread))
        if points or commas:
            conventions.prove(subject, MIXED if unread else styles[subject.name].mark)
    return styles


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


def proven_spellings(
    connection: Connection, sql: str, text: str, used: dict[str, int], earlier: str | None = None
) -> tuple[list[str], str | None]:
    """The spellings to read by, and the order that the values prove. `earlier` serves where they prove none.

    Day-first and month-first are rivals: one is proven by a value that only it reads, if its rival has none.
    """
    orders = [[spelling for spelling in used if spelling[:3] in (f"{first}/", f"{first}-")] for first in ("%d", "%m")]
    day_first, month_first = (
        [spelling for spelling in order if with_day_and_month_swapped(spelling)] for order in orders
    )
    settled = [spelling for spelling in used if spelling and spelling not in day_first + month_first]
    if not day_first or not month_first:
        return settled + day_first + month_first, "%d" if day_first else "%m" if month_first else None
    as_day, as_month = (read_time(text, "timestamp", "UTC", order) for order in (day_first, month_first))
    [(only_day, only_month, differ)] = connection.execute(f"""
        select bool_or(as_month is null and as_day is not null), bool_or(as_day is null and as_month is not null),
            bool_or(as_day <> as_month)
        from (select {as_day} as as_day, {as_month} as as_month from ({sql}))
    """).fetchall()
    order = MIXED if only_day and only_month else "%d" if only_day else "%m" if only_month else None
    by_order = {"%d": day_first, "%m": month_first}
    return settled + by_order.get(order or earlier or "", [] if differ else day_first + month_first), order


def _settle_time(connection: Connection, sql: str, subject: Subject) -> tuple[list[str], str | None, list[Finding]]:
    used = used_spellings(connection, sql, subject.text)
    proven, order = proven_spellings(connection, sql, subject.text, used, subject.convention)
    settled = [spelling for spelling in proven if "%y" not in spelling]
    unsettled = [spelling for spelling in used if spelling and spelling not in settled]
    is_order_open = not any(map(with_day_and_month_swapped, proven)) and any(map(with_day_and_month_swapped, unsettled))
    choices = unsettled if is_order_open else [spelling for spelling in proven if "%y" in spelling]
    if choices:
        doubt = "may have the day or the month first" if is_order_open else "have a year of two digits"
        options = " or ".join(f'formats: ["{spelling}"]' for spelling in choices[:2])
        message = f"Dates {doubt}, and the batch does not settle them. Give the column its format: {options}."
        return settled, order, [_ambiguity(subject, "ambiguous_date", message, max(map(used.__getitem__, choices)))]
    if len(used) == 1 and used[""] and _has_no_iso_time(connection, sql, subject.text):
        message = (
            "No date is in a known format. Give the column its `formats` or, if they are a spreadsheet's serial "
            "numbers, format the cells as dates and save the file again."
        )
        return settled, order, [_ambiguity(subject, "unknown_date", message, used[""])]
    return settled, order, []


def _has_no_iso_time(connection: Connection, sql: str, text: str) -> bool:
    is_iso = f"{read_time(text, 'timestamp', 'UTC', ())} is not null"
    return not connection.execute(f"select 1 from ({sql}) where {is_iso} limit 1").fetchall()


def _ambiguity(subject: Subject, check: str, message: str, rows: int) -> Finding:
    return Finding("contract_violation", check, message, column=subject.name, affected_rows=rows)
