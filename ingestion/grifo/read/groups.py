"""Headers of two or three rows, where the upper ones name groups of columns: `Plan` over `Units` and `Sales`."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

from msgspec import Struct

from grifo.read.cells import Row, filled, is_value, is_year_or_day

MAX_HEADER_ROWS = 3


class Header(Struct, frozen=True):
    """`row` is the index of its last row. `names` are `own_names`, after their group's wherever they repeat."""

    row: int
    names: list[str]
    own_names: list[str]


def whole_header(rows: Sequence[Row], start: int) -> Header:
    """`start` is one of the header's rows."""
    reach = MAX_HEADER_ROWS - 1
    tops = range(start, max(start - reach, 0) - 1, -1)
    spans = ((top, end) for top in tops for end in range(max(top + 1, start), top + reach + 1))
    first, last = next((span for span in spans if _goes_on(rows, *span)), (start, start))
    while first > max(0, last - reach) and _repeated(rows[last]) and filled(rows[first - 1]) > 1:
        first -= 1
    if first == last:
        return Header(start, list(rows[start]), list(rows[start]))
    width = len(rows[last])
    levels = [[*row, *[""] * width][:width] for row in rows[first : last + 1]]
    # A cell that is merged downwards has its text in its top row.
    own_names = [next((cell for cell in reversed(cells) if cell.strip()), "") for cells in zip(*levels, strict=True)]
    names = own_names
    for level in reversed(levels[:-1]):
        repeated = _repeated(names)
        groups = accumulate(level, _carried_right)
        names = [
            f"{group.strip()} {name.strip()}".strip() if name in repeated else name
            for group, name in zip(groups, names, strict=True)
        ]
    # The upper rows are used only if they tell repeated names apart. Otherwise they are just a title.
    return Header(last, names if len(set(names)) > len(set(own_names)) else own_names, own_names)


def _carried_right(left: str, cell: str) -> str:
    return cell if cell.strip() else left


def _repeated(names: Row) -> set[str]:
    return {name for name, count in Counter(names).items() if count > 1 and name.strip()}


def _goes_on(rows: Sequence[Row], start: int, end: int) -> bool:
    """Whether the rows after `start`, down to `end`, name the columns under its groups, and are no data."""
    top = [cell.strip() for cell in rows[start]]
    if end >= len(rows) or any(len(row) != len(top) or not filled(row) for row in rows[start : end + 1]):
        return False
    bottom = [cell.strip() for cell in rows[end]]
    # A group's name is merged over its columns, or written above each.
    first_name = next(at for at, cell in enumerate(top) if cell)
    spanned = [at for at in range(first_name + 1, len(top)) if top[at] in ("", top[at - 1]) and bottom[at]]
    grouped = sorted({*spanned, *(at - 1 for at in spanned)})
    if not spanned or not all(bottom[at] for at in grouped):
        return False
    # Under a column that is in no group, a second header row is empty or repeats the name. A row of data is not.
    if any(bottom[at] not in ("", top[at]) for at in range(len(top)) if at not in grouped and top[at]):
        return False
    below = [row for row in rows[end + 1 :] if len(row) == len(top)]
    has_values_below = all(any(is_value(row[at]) for row in below) for at in spanned)
    values = [cell for row in rows[start + 1 : end + 1] for cell in row if is_value(cell)]
    is_beside_a_merged_cell = any(top[at] and not bottom[at] for at in range(len(top)))
    # Repeated years or names could be data, but a cell merged downwards beside them shows that they are a header.
    if is_beside_a_merged_cell and _repeated(bottom) and len(set(bottom) - {""}) > 1:
        return all(map(is_year_or_day, values))
    return has_values_below and not values
