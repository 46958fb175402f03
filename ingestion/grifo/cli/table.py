"""Rows as a table of text. A terminal folds it to its width, and a pipe or a log gets whole lines."""

import sys
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from rich.cells import cell_len

_GAP = " " * 3


def print_table(names: Sequence[str], rows: Sequence[Sequence[str]], *, are_numbers: Sequence[bool]) -> None:
    if sys.stdout.isatty():
        _fold(names, rows, are_numbers)
    else:
        # rich takes longer to lay out a table than most commands take to fill it.
        sys.stdout.writelines(f"{line}\n" for line in _whole_lines(names, rows, are_numbers))


def _whole_lines(names: Sequence[str], rows: Sequence[Sequence[str]], are_numbers: Sequence[bool]) -> Iterator[str]:
    header, body = list(_side_by_side(names)), [line for row in rows for line in _side_by_side(row)]
    widths = [max(map(cell_len, column)) for column in zip(*header, *body, strict=True)]

    def joined(line: Sequence[str]) -> str:
        gaps = (" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True))
        cells = zip(line, gaps, are_numbers, strict=True)
        return _GAP.join(gap + cell if is_number else cell + gap for cell, gap, is_number in cells)

    yield from map(joined, header)
    yield "─" * (sum(widths) + len(_GAP) * (len(widths) - 1))
    yield from map(joined, body)


def _side_by_side(cells: Sequence[str]) -> Iterator[tuple[str, ...]]:
    return zip_longest(*(cell.expandtabs().split("\n") for cell in cells), fillvalue="")


def _fold(names: Sequence[str], rows: Sequence[Sequence[str]], are_numbers: Sequence[bool]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name, is_number in zip(names, are_numbers, strict=True):
        # An id cut in two cannot be pasted into the next command.
        is_id = name.endswith("_id")
        table.add_column(Text(name), justify="right" if is_number else "left", overflow="fold", no_wrap=is_id)
    for row in rows:
        table.add_row(*map(Text, row))
    Console().print(table)
