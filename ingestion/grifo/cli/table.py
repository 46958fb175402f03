"""Rows as a table of text. A terminal folds it to its width, and a pipe or a log gets whole lines."""

import shutil
import sys
import textwrap
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from rich.cells import cell_len, chop_cells

_GAP = " " * 3
_NARROWEST = 4


def print_table(names: Sequence[str], rows: Sequence[Sequence[str]], *, are_numbers: Sequence[bool]) -> None:
    """rich's own tables take longer to lay out than most commands take to fill them."""
    widths = _widths(names, rows, room=shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize)

    def lines(row: Sequence[str]) -> Iterator[str]:
        for cells in zip_longest(*map(_folded, row, widths), fillvalue=""):
            gaps = (" " * (width - cell_len(cell)) for cell, width in zip(cells, widths, strict=True))
            padded = zip(cells, gaps, are_numbers, strict=True)
            yield _GAP.join(gap + cell if is_number else cell + gap for cell, gap, is_number in padded) + "\n"

    sys.stdout.writelines([*lines(names), "─" * _total(widths) + "\n"])
    sys.stdout.writelines(line for row in rows for line in lines(row))


def _widths(names: Sequence[str], rows: Sequence[Sequence[str]], *, room: int) -> list[int]:
    columns = zip(names, *rows, strict=True)
    widths = [max(cell_len(line) for cell in column for line in cell.expandtabs().split("\n")) for column in columns]
    widths = [min(width, room) for width in widths]
    # An id cut in two cannot be pasted into the next command.
    foldable = [place for place, name in enumerate(names) if not name.endswith("_id")]
    while foldable and _total(widths) > room and widths[widest := max(foldable, key=widths.__getitem__)] > _NARROWEST:
        widths[widest] -= 1
    return widths


def _total(widths: Sequence[int]) -> int:
    return sum(widths) + len(_GAP) * (len(widths) - 1)


def _folded(cell: str, width: int) -> Iterator[str]:
    for line in cell.expandtabs().split("\n"):
        if cell_len(line) <= width:
            yield line
        else:
            yield from (part for words in textwrap.wrap(line, width) for part in chop_cells(words, width))
