"""Rows of a text file or a sheet that are no data: a first row of units, totals, and a footer.

Only the first and last rows are looked at. The file is read once more only if one of those is a suspect.
"""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from grifo.config.entity import Entity
from grifo.journal.records import Finding
from grifo.read.bad_lines import LINES_NAMED
from grifo.read.cells import Row, filled, is_value
from grifo.read.part import BatchFile, ExtraRows, Part, Reading, lines_of
from grifo.read.rows import Rejects
from grifo.read.totals import find_totals, is_total_label, suspected_total

_UNIT = re.compile(
    r"[(\[][^\d].*[)\]]|(in )?([%‰$€£¥]|°.?|deg ?[CF]|EUR|USD|GBP|CHF|JPY|MXN|[kMG]?(Wh?|Hz|Pa|V|B)|hPa|m?bar|pp[mb]"
    r"|[kmµ]?g|t|lbs?|oz|[kcmµ]?m[23²³]?|ft|mi|ha|m?[lL]|m?s|sec|min|h|hours|days|years|pcs|units|mph|rpm)(/\w{1,3})?"
)
_NO_VALUE = re.compile(r"(?i)#?n/?a|null|none|nan|\\N|[-?.]+")
_NOTE = re.compile(r"(?i):(\s|$)|©|^[*#]|confidential|copyright|generated|exported|printed")
_DOUBTS = {
    "units_row": "The first row looks like a row of units.",
    "repeated_header": "The column's name comes again among its values, as in files that were joined.",
    "footer": "The last rows look like a footer.",
    "total_row": "The last row looks like a row of totals, which would double every sum.",
    "subtotals": "Some rows look like totals or subtotals of the others, which would inflate every sum.",
    "control_total": (
        "The rows do not add up to the row of totals, so the file may be cut short. If it is, have it sent again."
    ),
}
_REMEDY = "Set format.extra_rows to 'set_aside' if such rows are not data, or to 'keep' if they are."


def find_extra_rows(reading: Reading, part: Part, width: int, head: Sequence[Row], tail: Sequence[Row]) -> Part:
    """`head` and `tail` are the first and last rows under the header, with the empty and the ragged ones."""
    if reading.entity.format.extra_rows == "keep" or len(part.fields) < 2:
        return part
    head = [row for row in head if filled(row) and len(row) >= width]
    extras = list(_units(head, reading.entity))
    tail = [row for row in tail if not (extras and row == head[0])]
    table, footer, is_footer_proven = _split_off_footer(tail)
    table = [row for row in table if len(row) >= width]
    total = suspected_total(head[len(extras) :], table)
    if not (footer or total):
        return replace(part, extras=(*part.extras, *extras))

    cells = ", ".join(f"coalesce(c{at}, '')" for at in range(width))
    last_records = f"select _row_number, [{cells}] from ({part.sql}) order by 1 desc limit {len(footer) + 1}"
    records = reading.connection.execute(last_records).fetchall()
    in_footer = [number for number, row in records[:-1] if _bare(row) in map(_bare, footer)]
    number, last = records[len(in_footer)] if records else (0, [])
    # The tail was parsed apart from the file, and counts only if the two agree on where the table ends.
    if table and _bare(last) == _bare(table[-1]):
        totals = total and find_totals(reading, part.sql, total, range(len(extras) + 1, number + 1))
        extras += [totals] if totals else []
        if footer:
            is_proven = is_footer_proven or bool(totals and totals.is_proven)
            extras.append(
                ExtraRows("footer", tuple(sorted(in_footer)), is_proven, unparsed=len(footer) - len(in_footer))
            )
    return replace(part, extras=(*part.extras, *extras))


def with_extra_rows_settled(part: Part, entity: Entity, file: BatchFile) -> Part:
    """Those that are proven or stated to be no data leave it, and the others stay as its `extras`.

    The rows keep their numbers, by which children and erasures know them.
    """
    stated = entity.format.extra_rows
    if stated == "keep" or not part.extras:
        return replace(part, extras=())
    gone = [extra for extra in part.extras if stated or (extra.is_proven and file.reader_version > 1)]
    numbers = [number for extra in gone for number in extra.numbers]
    unparsed = sum(extra.unparsed for extra in gone)

    def rejects() -> Rejects:
        found = part.rejects()
        left = replace(found, count=max(found.count - unparsed, 0))
        return left if left.count or left.has_broken_quote else Rejects()

    mismatch = Finding("contract_violation", "control_total", _DOUBTS["control_total"], place=file.origin)
    return replace(
        part,
        sql=f"from ({part.sql}) where _row_number not in ({', '.join(map(str, numbers))})" if numbers else part.sql,
        lines=None if part.lines is None else part.lines - len(numbers) - unparsed,
        rejects=rejects,
        notes=part.notes + (mismatch,) * any(extra.check == mismatch.check for extra in gone),
        extras=tuple(extra for extra in part.extras if extra not in gone),
        set_aside=part.set_aside + len(numbers) + unparsed,
    )


def with_doubts_noted(part: Part, file: BatchFile) -> Part:
    """Each of its `extras` holds the batch."""
    notes = (
        Finding(
            "contract_violation",
            extra.check,
            f"{_DOUBTS[extra.check]} {_REMEDY}",
            "quarantine",
            affected_rows=len(extra.numbers),
            place=lines_of(file.origin, extra.numbers[:LINES_NAMED], len(extra.numbers), "row"),
        )
        for extra in part.extras
        if extra.numbers
    )
    return replace(part, notes=(*part.notes, *notes))


def _bare(row: Row) -> list[str]:
    return [cell.strip() for cell in row if cell.strip()]


def _units(head: Sequence[Row], entity: Entity) -> Iterator[ExtraRows]:
    """A first row with no value, and with words over columns of numbers or dates."""
    if not entity.format.header or len(head) < 2 or any(map(is_value, head[0])):
        return

    def says_something(cell: str) -> bool:
        return bool(cell) and cell not in entity.format.null_values and not _NO_VALUE.fullmatch(cell)

    over_values, over_text = list[str](), list[str]()
    for top, *cells in zip(*head, strict=False):
        if says_something(top.strip()):
            below = list(filter(says_something, _bare(cells)))
            (over_values if below and all(map(is_value, below)) else over_text).append(top.strip())
    has_units = any(map(_UNIT.fullmatch, over_values))
    if has_units or (over_values and not over_text and len(head) > 2):
        # With a name beside them, words can be what a record has in place of its numbers.
        is_proven = all(map(_UNIT.fullmatch, over_values + over_text))
        yield ExtraRows("units_row", (1,), is_proven)


def _is_lone_text(row: Row) -> bool:
    first, *others = _bare(row)
    return not is_value(first) and len(others) <= (first.endswith(":") and not is_total_label(first))


def _split_off_footer(tail: Sequence[Row]) -> tuple[list[Row], list[Row], bool]:
    """The table's rows and those of a likely footer, without the empty ones, and whether the footer is beyond doubt."""
    used = [at for at, row in enumerate(tail) if filled(row)]
    rows = [tail[at] for at in used]
    start = next((at + 1 for at in reversed(range(len(rows))) if not _is_lone_text(rows[at])), 0)
    gaps = [at for at in range(1, len(used)) if used[at] - used[at - 1] > 1]
    start = next((gap for gap in gaps if gap >= start), start)
    table, footer = rows[:start], rows[start:]
    if not table or not footer:
        return rows, [], False
    texts, firsts = ([_bare(row)[0] for row in some] for some in (footer, table))
    is_worded = any(map(_NOTE.search, texts)) and not any(map(_NOTE.search, firsts))
    is_foreign = 2 * sum(map(is_value, firsts)) > len(firsts) and any(" " in text for text in texts)
    # An empty row before the last one may set a total apart. Any other shows that empty rows mean nothing here.
    is_apart = start in gaps and not any(gap < start - 1 for gap in gaps) and not any(map(_is_lone_text, table))
    if is_apart or is_worded or is_foreign:
        return table, footer, is_apart and (is_worded or is_foreign)
    return rows, [], False
