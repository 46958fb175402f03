"""Tells which undeclared column names have shown that they are names, and so may leave the Bronze lakehouse."""

import re
from collections.abc import Iterator, Sequence

from grifo.audit.pii.names import kind_of_name
from grifo.audit.schema.first_line import has_title_word, is_above_figures, reads_as_a_row
from grifo.config.entity import Entity
from grifo.journal.records import LandedColumn
from grifo.journal.state import Batch, State
from grifo.stage.staging import Staged

_WORDS = re.compile(r"[^\W\d_]+([-'., ]+[^\W\d_]+)+")


def weigh_names(entity: Entity, state: State, batch: Batch, staged: Staged) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The names that lack evidence, and those that lacked it until this batch."""
    parent_key = entity.parent_entity.primary_key if entity.parent_entity else ()
    declared = {*entity.primary_key, *(one.name for one in entity.columns), *(f"parent_{name}" for name in parent_key)}
    settled = declared | state.cleared_names | (state.columns.keys() | state.masked_names.keys()) - state.unproven_names
    named = {column.name: column for column in staged.landing.columns if (column.source_name or "").strip()}
    in_question = [name for name in named if name not in settled]
    if not in_question:
        return (), ()
    public = settled - (state.masked_names.keys() - state.cleared_names - declared)
    is_another = _is_another_delivery(entity, state, batch)
    shown: set[str] = set()
    for header in dict.fromkeys(staged.rows.headers):
        line = [named[name] for name in header if name in named]
        if asked := [column for column in line if column.name not in settled]:
            shown.update(_shown(entity, staged, line, asked, has_known_name=not public.isdisjoint(header)))
            again = [column.name for column in asked if is_another and column.name in state.columns]
            if again and not (_is_text(staged, line) and reads_as_a_row(staged.file, line, was_doubted=False)):
                shown.update(again)
    return (
        tuple(name for name in in_question if name not in shown),
        tuple(name for name in in_question if name in shown & state.unproven_names),
    )


def _shown(
    entity: Entity, staged: Staged, line: Sequence[LandedColumn], asked: Sequence[LandedColumn], *, has_known_name: bool
) -> Iterator[str]:
    """By what one header, or the JSON of one batch, says of itself."""
    if not staged.rows.has_fixed_columns:
        yield from (one.name for one in asked if staged.tally.filled[one.name] > 1 or _is_a_title(one))
    elif entity.table:
        yield from (column.name for column in asked)
    elif (
        not _is_text(staged, line)
        or has_known_name
        or any(map(_is_a_title, line))
        or is_above_figures(staged.file, line)
    ):
        # A true header can still be made of values, as that of a pivot with a column for each person is.
        proper = [column for column in asked if _is_a_proper_name(column)]
        yield from (column.name for column in asked if column not in proper or 2 * len(proper) < len(asked))


def _is_text(staged: Staged, line: Sequence[LandedColumn]) -> bool:
    return staged.rows.has_fixed_columns and not any(column.source_type for column in line)


def _is_a_title(column: LandedColumn) -> bool:
    """`Elm Street` has a word of addresses too, so such a word counts only in a name with no space."""
    text = (column.source_name or "").strip()
    return has_title_word(text) or (" " not in text and bool(kind_of_name(column, "", ())))


def _is_a_proper_name(column: LandedColumn) -> bool:
    text = (column.source_name or "").strip()
    return " " in text and bool(_WORDS.fullmatch(text)) and text.split()[-1][0].isupper() and not has_title_word(text)


def _is_another_delivery(entity: Entity, state: State, batch: Batch) -> bool:
    """A copy of a file, or one that has grown, starts with the same row again."""
    earlier = [file for other in state.with_status("published") if other is not batch for file in other.manifest.files]
    hashes = {file.sha256 for file in earlier}
    grown = (
        {file.source_key for file in earlier} if entity.load.mode == "append" and entity.load.on_change != "add" else ()
    )
    return bool(earlier) and not any(file.sha256 in hashes or file.source_key in grown for file in batch.manifest.files)
