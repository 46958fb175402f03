"""Tells a first line of titles from a first line of values, by how each cell compares with the column under it."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import pyarrow.parquet as pq

from grifo.core.names import snake_case
from grifo.journal.records import LandedColumn
from grifo.read.rows import PLACEHOLDERS

COMPARED_ROWS = 200
COMPARED_COLUMNS = 40
# A cell is like its column when this share of the values have its form.
USUAL_SHARE = 0.1

_FIGURES = {
    "year": re.compile(r"(19|20)\d\d"),
    "date": re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([ T].*)?|\d{4}-\d\d"),
    "number": re.compile(r"[-+($€£]*[.,]?\d[-\d.,:() ]*[%€]?"),
    "address": re.compile(r"\S+(@|://)\S+"),
}
# Over a column of text, `First Name` has the very form of `Ana Bell`, and only its last word tells them apart.
_TITLE_WORDS = re.compile(
    "id|key|code|name|number|date|type|status|title|description|category|amount|total|quantity|count|time|at"
)

# What one cell says: that it is a value or a title, or only that it is like or unlike the text under it.
_Vote = Literal["value", "title", "like", "unlike"]


class _Form(NamedTuple):
    kind: str
    case: str = ""
    has_digits: bool = False
    has_spaces: bool = False


def reads_as_a_row(rows_file: Path, columns: Sequence[LandedColumn], *, was_doubted: bool) -> bool:
    """With `was_doubted`, the source has sent a line of values before, so the line must show that it is a header."""
    cells, below = _first_rows(rows_file, columns)
    votes = Counter(_vote(cell, below.get(name, [])) for name, cell in cells.items())
    if votes["value"] != votes["title"]:
        return votes["value"] > votes["title"]
    if was_doubted:
        return votes["like"] >= votes["unlike"]
    forms = [_form(cell) for cell in cells.values()]
    # Titles share one style, where each value has that of its own column.
    if len({form.case for form in forms}) > 1:
        return votes["like"] > votes["unlike"]
    # `Country,Capital` is as like `Peru,Lima` as any row is, so single words alone prove nothing.
    return votes["like"] == len(cells) and any(form.has_spaces for form in forms)


def is_above_figures(rows_file: Path, columns: Sequence[LandedColumn]) -> bool:
    """Whether a title stands above numbers or dates. A row could have `n/a` or `unknown` there."""
    cells, below = _first_rows(rows_file, columns)
    votes = [_vote(cell, below.get(name, [])) for name, cell in cells.items() if cell.lower() not in PLACEHOLDERS]
    return votes.count("title") > votes.count("value")


def _first_rows(rows_file: Path, columns: Sequence[LandedColumn]) -> tuple[dict[str, str], dict[str, list[object]]]:
    """By column: the cell of the first line, and those below it."""
    cells = {column.name: (column.source_name or "").strip() for column in columns[:COMPARED_COLUMNS]}
    with pq.ParquetFile(rows_file) as rows:
        first_rows = next(rows.iter_batches(COMPARED_ROWS, columns=list(cells)), None)
    return cells, first_rows.to_pydict() if first_rows else {}


def has_title_word(text: str) -> bool:
    return bool(_TITLE_WORDS.fullmatch(snake_case(text).rpartition("_")[2]))


def _vote(cell: str, column: Sequence[object]) -> _Vote | None:
    values = [text for value in column if value is not None and (text := str(value).strip()[:200])]
    if not values:
        return None
    forms, own = Counter(map(_form, values)), _form(cell)
    is_like = forms[own] >= USUAL_SHARE * len(values)
    if own.kind == "year":
        # Years often head columns of amounts, a few of which can fall between 1900 and 2099.
        return "value" if 2 * forms[own] > len(values) else "title"
    if own.kind != "text":
        return "value" if is_like or (own.kind == "number" and _Form("year") in forms) else "title"
    figures = sum(count for form, count in forms.items() if form.kind != "text")
    if has_title_word(cell) or (2 * figures > len(values) and not is_like):
        return "title"
    return "value" if cell in values else "like" if is_like else "unlike"


def _form(text: str) -> _Form:
    if kind := next((kind for kind, pattern in _FIGURES.items() if pattern.fullmatch(text)), None):
        return _Form(kind)
    case = "lower" if text.islower() else "upper" if text.isupper() else "mixed"
    return _Form("text", case, has_digits=any(map(str.isdigit, text)), has_spaces=" " in text)
