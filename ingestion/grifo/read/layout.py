"""Where the table is in a text file or a sheet. DuckDB's own sniffer can take data for a preamble, so it stays off."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence, Set
from itertools import islice

from msgspec import Struct

from grifo.config.entity import Entity
from grifo.core.names import snake_case
from grifo.read.cells import Row, filled, is_value, is_year_or_day
from grifo.read.groups import Header, whole_header
from grifo.read.limits import MAX_RECORD_BYTES

DELIMITERS = (",", ";", "\t", "|")
HEAD_ROWS = 60
MAX_TITLE_ROWS = 30

csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))


class Layout(Struct, frozen=True):
    """`rows` are the table's first, from the last row of its header on. `lines_above` are before them."""

    delimiter: str
    lines_above: int
    rows: list[list[str]]
    header: Header


def text_layout(head: str, entity: Entity, expected: Set[str]) -> Layout:
    lines = io.StringIO(head, newline="").readlines()
    hint = re.match(r'"?sep=(.)"?[,;\t|]*\s*$', lines[0]) if lines else None
    skipped = entity.format.skip_rows if entity.format.skip_rows is not None else int(bool(hint))
    stated = entity.format.delimiter or (hint and hint[1])
    scored = []
    # All that the text lacks would give the same single column, so the first of those stands for them.
    absent = [delimiter for delimiter in DELIMITERS if delimiter not in head]
    possible = [delimiter for delimiter in DELIMITERS if delimiter not in absent[1:]]
    for delimiter in [stated] if stated else possible:
        reader = csv.reader(lines[skipped:], delimiter=delimiter)
        numbered = [(row, reader.line_num) for row in islice(reader, HEAD_ROWS)]
        rows = [row for row, _ in numbered]
        header = find_header(rows, entity, expected)
        start = header.row
        layout = Layout(delimiter, skipped + (numbered[start - 1][1] if start else 0), rows[start:], header)
        scored.append((_fit(rows, start, expected), layout))
    return max(scored, key=lambda pair: pair[0])[1]


def find_header(rows: Sequence[Row], entity: Entity, expected: Set[str]) -> Header:
    """Its row is past the last one when all are empty."""
    used = [index for index, row in enumerate(rows) if filled(row)]
    if not used:
        return Header(len(rows), [], [])
    if entity.format.skip_rows is not None or not entity.format.header:
        return Header(used[0], list(rows[used[0]]), list(rows[used[0]]))
    return whole_header(rows, _table_start(rows, used, expected))


def _table_start(rows: Sequence[Row], used: list[int], expected: Set[str]) -> int:
    """Rows above the header are passed over only when they are plainly not part of the table."""
    # Only a row that is fuller than all those above it can be the header under a title.
    widest, candidates = 0, []
    for index in used[:MAX_TITLE_ROWS]:
        if (width := filled(rows[index])) > widest:
            widest = width
            candidates.append(index)
    named = max(candidates, key=lambda index: names_found(rows[index], expected))
    if names_found(rows[named], expected) >= min(2, len(expected) or 2):
        return named
    usual_width = Counter(len(rows[index]) for index in reversed(used)).most_common(1)[0][0]
    for index in used[1:MAX_TITLE_ROWS]:
        if abs(len(rows[index]) - usual_width) <= 1 and _is_under_title(rows, index):
            return index
    return used[0]


def _is_under_title(rows: Sequence[Row], index: int) -> bool:
    header, above = rows[index], [row for row in rows[:index] if filled(row)]
    width = filled(header)
    values = list(filter(is_value, header))
    if width < 2 or (values and (width < 3 or is_value(header[0]) or not all(map(is_year_or_day, values)))):
        return False
    is_set_apart = not filled(rows[index - 1])
    has_values_below = any(is_value(cell) for row in rows[index + 1 :] for cell in row)
    is_full_header = width == len(header) and has_values_below and not values
    for row in above:
        names_groups = is_full_header and filled(row) * 2 <= width
        is_short = filled(row) < width and (len(row) < len(header) or filled(row) * 2 <= width)
        is_comment = row[0].startswith("#") and len(row) != len(header)
        is_label = row[0].rstrip().endswith(":")
        if not (filled(row) == 1 or is_comment or names_groups or (is_set_apart and (is_short or is_label))):
            return False
    if is_set_apart or width > 2:
        return True
    # The line above may be a title, or the header of a single column whose values hold the delimiter.
    is_phrase = " " in above[0][0].strip() and not header[1].startswith(" ")
    return bool(above[0][0].strip()) and (has_values_below or is_phrase)


def names_found(row: Row, expected: Set[str]) -> int:
    return len(expected & set(map(snake_case, row))) if expected else 0


def _fit(rows: list[list[str]], start: int, expected: Set[str]) -> tuple[bool, int, int, int]:
    header = rows[start] if start < len(rows) else []
    alike = sum(1 for row in rows[start:] if filled(row) and not filled(row[len(header) :]) and len(row) >= len(header))
    return len(header) > 1, names_found(header, expected), alike, len(header)
