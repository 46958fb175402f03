"""Tells a row of totals by its label, by its look beside the other rows, and by what those add up to."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from grifo.read.cells import VALUE, Row, is_value
from grifo.read.numbers import matches
from grifo.read.part import ExtraRows, Reading

# With no label, a smaller number is the sum of a few others too often to mean anything.
_LEAST_TELLING = 10
# So many numbers, and a row of any look that has their sum is in doubt.
_MANY_TERMS = 5

# Python and DuckDB both read these patterns.
_WORD = (
    "(sub|sous|zwischen|gesamt|end|deel|del|väli)?[- ]?(tot(al[eit]?|als|ales|aux|aal)|sum(me|ma|a|en)?|som(me|ma|a)"
    "|gesamt|insgesamt|(gesamt)?ergebnis|i alt|yhteensä|kokku|kopā|iš viso|razem|ogółem|celkem|spolu|összesen|ukupno"
    "|skupaj|toplam|jumlah|tổng( cộng)?|σύνολο|итого?|всего|разом|всього|усього|общо|укупно|المجموع|الإجمالي|جمع"
    '|סה["״]כ|कुल|รวม)|[合总總小][计計]|合計|[합총소]계'
)
_WIDE_COLON = "\uff1a"
_QUALIFIER = "grand|gran|overall|general|général|generale|geral|genel|общий|amount"
_LABEL = rf"(?i)\s*(\*+|(({_QUALIFIER}) )?({_WORD})( ({_QUALIFIER}))?)\s*[:{_WIDE_COLON}]?\s*"
# `Total North` may be a subtotal, and `Total Energies` a customer.
_IN_LABEL = rf"(?i)\s*(\*+|(\*+ .*)|(.* )?({_WORD})([ :{_WIDE_COLON}].*)?)\s*"
_AMOUNT = "\\s*[-+(]?[$€£¥]? ?-?[0-9][0-9.,' \xa0\u202f]*[$€£¥]?[-)]?\\s*"


class Suspect(NamedTuple):
    """`is_alike` is SQL for the rows that look like it. One that `is_bare` has no text but its label."""

    row: Row
    is_last: bool
    label: str
    label_at: int
    is_alike: str
    is_bare: bool
    marks: str


class _Column(NamedTuple):
    """A suspect's number, and the numbers of the other rows. `alike` is the sum of those that look like it."""

    value: float
    slack: float
    sum: float
    alike: float
    terms: int
    least: float
    most: float

    def equals(self, one: float, other: float) -> bool:
        return abs(one - other) <= self.slack

    @property
    def adds_up(self) -> bool:
        return bool(self.value) and self.equals(self.value, self.sum)

    @property
    def has_subtotals(self) -> bool:
        plain = self.sum - self.alike
        return bool(plain and self.alike) and any(self.equals(plain, self.value + more) for more in (0, self.alike))


def is_total_label(cell: str) -> bool:
    return bool(re.fullmatch(_LABEL, cell))


def suspected_total(head: Sequence[Row], tail: Sequence[Row]) -> Suspect | None:
    """The last row if it could be a total, or else another of these with the label of one."""
    if not tail:
        return None
    last = _suspect(tail[-1], tail[:-1], is_last=True)
    if last and (last.is_alike != "false" or _may_be_sum(last, tail[:-1])):
        return last
    labelled = (row for row in (*reversed(tail), *head) if any(map(is_total_label, row[:3])))
    other = (row := next(labelled, None)) and _suspect(row, tail, is_last=False)
    return other if other and other.is_bare and is_total_label(other.label) else None


def find_totals(reading: Reading, sql: str, suspect: Suspect, numbers: range) -> ExtraRows | None:
    """`numbers` are those of the table's rows in `sql`."""
    has_label = is_total_label(suspect.label)
    alike, labelled, readings = _add_up(reading, sql, suspect, numbers)
    last, others = (numbers[-1],), len(numbers) - 1
    stands_apart = alike == last
    if any(column.has_subtotals for columns in readings for column in columns) and len(alike) > 1:
        return ExtraRows("subtotals", alike, is_proven=False)
    columns = max(readings, key=lambda columns: sum(column.adds_up for column in columns))
    sums = [column for column in columns if column.adds_up]
    if not suspect.is_last:
        # The sums include the rows under it, such as an average, so a total may also show as the greatest number.
        is_total = sums or any(column.terms > 1 and column.value > column.most for column in columns)
        return ExtraRows("subtotals", labelled, is_proven=False) if is_total and labelled else None

    counts = [column for column in columns if column.equals(column.value, column.sum) or column.value == others]
    # An average, a year or the next serial number is no sum, and lies among the other numbers of its column.
    amiss = [c for c in columns if c not in counts and not c.least <= c.value <= c.most + 1]
    if has_label and not amiss and (sums or len(counts) == len(columns)):
        return ExtraRows("total_row", last, is_proven=suspect.is_bare or any(column.terms > 1 for column in sums))
    if has_label and (suspect.is_bare or sums):
        return ExtraRows("control_total", labelled, is_proven=False)

    telling = [c for c in sums if abs(c.value) >= _LEAST_TELLING or c.value % 1]
    terms = max((column.terms for column in telling), default=0)
    if suspect.is_bare and terms >= 3 and not amiss and (stands_apart or len(telling) > 1):
        return ExtraRows("total_row", last, is_proven=True)
    least_terms = 2 if stands_apart else 3 if suspect.is_bare and len(sums) == len(columns) else _MANY_TERMS
    if terms >= least_terms:
        return ExtraRows("total_row", last, is_proven=False)
    if suspect.is_bare and stands_apart and all(c.terms >= 3 and c.value > c.sum > 0 for c in columns):
        return ExtraRows("control_total", last, is_proven=False)
    return None


def _is_amount(cell: str) -> bool:
    return bool(re.fullmatch(_AMOUNT, cell))


def _number(cell: str, mark: str) -> float:
    """Zero for what is no number, which adds nothing."""
    digits = re.sub(f"[^0-9{mark}]", "", cell).replace(mark, ".")
    if not _is_amount(cell) or digits.count(".") > 1:
        return 0.0
    return -float(digits) if re.search("[-(]", cell) else float(digits)


def _number_sql(cell: str, mark: str) -> str:
    digits = f"replace(regexp_replace({cell}, '[^0-9{mark}]', '', 'g'), '{mark}', '.')"
    spelled = f"if(regexp_matches({cell}, '[-(]'), -1, 1) * try_cast({digits} as double)"
    plain = f"try_cast({cell} as double)" if mark == "." else "null"
    return f"coalesce({plain}, case when {matches(cell, _AMOUNT)} then {spelled} end)"


def _suspect(row: Row, others: Sequence[Row], *, is_last: bool) -> Suspect | None:
    amounts = [at for at, cell in enumerate(row) if _is_amount(cell)]
    columns = list(zip(row, *others, strict=False))
    if not amounts:
        return None
    # A total may repeat what every row has, such as a currency.
    texts = [
        at
        for at, (cell, *above) in enumerate(columns)
        if cell.strip() and at not in amounts and not cell.endswith("%") and (len(above) < 2 or set(above) != {cell})
    ]
    # A label comes before the numbers that it names. After one, a star is a mark for a footnote.
    labels = [at for at in texts if at < (amounts[0] if "*" in row[at] else amounts[-1])]
    label_at = max(labels, key=lambda at: is_total_label(row[at]), default=0)
    first_at, (first, *above) = next((at, cells) for at, cells in enumerate(columns) if "".join(cells).strip())
    if re.fullmatch(_IN_LABEL, row[label_at]):
        is_alike = matches(f"c{label_at}", _IN_LABEL)
    elif not is_value(first) and 2 * sum(map(is_value, above)) > len(above):
        is_alike = f"not {matches(f'''trim(coalesce(c{first_at}, ''))''', VALUE.pattern)}"
    elif not first.strip() and 2 * sum(bool(cell.strip()) for cell in above) > len(above):
        is_alike = f"trim(coalesce(c{first_at}, '')) = ''"
    else:
        is_alike = "false"
    numbers = " ".join(cell for at in amounts for cells in columns[at : at + 1] for cell in cells)
    marks = ".," if re.search(r",|\.\d{3}\b", numbers) else "."
    return Suspect(row, is_last, row[label_at], label_at, is_alike, set(texts) <= {label_at}, marks)


def _may_be_sum(suspect: Suspect, above: Sequence[Row]) -> bool:
    """`above` may be all the other rows, or only the last few."""
    for cell, *cells in zip(suspect.row, *above, strict=False):
        for mark in suspect.marks if _is_amount(cell) and len(cells) > 2 else "":
            value, terms = abs(_number(cell, mark)), [_number(other, mark) for other in cells]
            part = abs(math.fsum(terms))
            if value and (math.isclose(value, part) or value > max(part, *map(abs, terms))):
                return True
    return False


def _add_up(
    reading: Reading, sql: str, suspect: Suspect, numbers: range
) -> tuple[tuple[int, ...], tuple[int, ...], list[list[_Column]]]:
    """The rows that look like the suspect, those with the label of a total, and its columns by each decimal mark."""
    amounts = {at: cell for at, cell in enumerate(suspect.row) if _is_amount(cell)}
    marks = reading.entity.format.decimal or suspect.marks
    has_label = matches(f"c{suspect.label_at}", _LABEL)
    is_other = f"_row_number < {numbers[-1]}" if suspect.is_last else f"not coalesce({has_label}, false)"
    values = ", ".join(_number_sql(f"c{at}", mark) for mark in marks for at in amounts)
    rows = f"""
        select _row_number, {is_other} as is_other, coalesce({suspect.is_alike}, false) as is_alike,
            is_alike and {has_label} as has_label, [{values}] as amounts
        from ({sql}) where _row_number between {numbers[0]} and {numbers[-1]}
    """
    found = reading.connection.execute(f"""
        select list(_row_number order by _row_number) filter (is_alike and position = 0),
            list(_row_number order by _row_number) filter (has_label and position = 0),
            fsum(term), fsum(term) filter (is_alike), count(nullif(term, 0)), min(term), max(term)
        from (
            select *, if(is_other and isfinite(amount), amount, null) as term
            from (select *, unnest(range(len(amounts))) as position, unnest(amounts) as amount from ({rows}))
        )
        group by position order by position
    """).fetchall()
    measures = iter(found)

    def column(cell: str, mark: str) -> _Column:
        value, (total, alike, terms, least, most) = _number(cell, mark), (n or 0 for n in next(measures)[2:])
        places = len(re.sub(r"\D", "", cell.partition(mark)[2]))
        # A report rounds each row and its total apart, so a labelled total may be off by a few cents.
        rounding = math.sqrt(terms) / 10 ** max(places, 2) if places and is_total_label(suspect.label) else 0
        return _Column(value, rounding + 1e-9 + abs(value) * 1e-13, total, alike, terms, least, most)

    readings = [[column(cell, mark) for cell in amounts.values()] for mark in marks]
    return tuple(found[0][0] or ()), tuple(found[0][1] or ()), readings
