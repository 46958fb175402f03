"""What JSON holds inside its columns: fields to draft with a `path`, and lists to draft as child entities."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from grifo.core.engine import connect
from grifo.core.scratch import scratch_file
from grifo.core.sql import identifier, literal
from grifo.discover.survey import Survey
from grifo.extract.children import write_items
from grifo.read.json_records import pointer_to, with_numbers_marked
from grifo.read.rows import LocalFile

MAX_DEPTH = 4
# An object with more keys than this is taken for a map from values, and its keys must not go into git.
MAX_KEYS = 50

_FIELD_NAME = re.compile(r"[^\W\d][\w-]{0,40}")


@dataclass
class Nesting:
    """Dotted paths: of single values, and of lists of objects."""

    fields: list[str] = field(default_factory=list)
    lists: list[str] = field(default_factory=list)


def find_nesting(survey: Survey) -> Nesting:
    nesting = Nesting()
    for name, column in survey.columns.items():
        spelling = column.source_name or "."
        if column.source_type in ("object", "array", "json") and "." not in spelling and name not in survey.uneven:
            for keys, is_list in _walk(f"select {identifier(name)} as cell from {survey.relation}", ()):
                (nesting.lists if is_list else nesting.fields).append(".".join((spelling, *keys)))
    return nesting


def _walk(cells: str, keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], bool]]:
    values = f"select json_extract(cell, {literal(pointer_to(*keys))}) as value from ({cells})"
    with connect() as connection:
        [(kinds, items, objects)] = connection.execute(f"""
            select list(distinct json_type(value)), list(distinct json_type(value, '$[0]')),
                count(*) filter (json_type(value) = 'OBJECT')
            from ({values})
        """).fetchall()
        inner = connection.execute(f"""
            select key, count(*) from (
                select unnest(json_keys(value)) as key, generate_subscripts(json_keys(value), 1) as position
                from ({values})
            )
            group by key order by max(position), key limit {MAX_KEYS + 1}
        """).fetchall()
    kinds = set(kinds or ()) - {None, "NULL"}
    if kinds == {"ARRAY"} and set(items) - {None} == {"OBJECT"}:
        yield keys, True
    elif kinds == {"OBJECT"} and len(keys) < MAX_DEPTH and len(inner) <= MAX_KEYS:
        for key, count in inner:
            # The name of a field comes again in most objects. A value that is used as a key does not.
            if 2 * count > objects and _FIELD_NAME.fullmatch(key):
                yield from _walk(cells, (*keys, key))
    elif keys and kinds and not kinds & {"ARRAY", "OBJECT"}:
        yield keys, False


def outer_column(survey: Survey, path: str) -> str:
    """The Bronze name of the column that a path starts with."""
    return next(name for name, column in survey.columns.items() if column.source_name == path.partition(".")[0])


def items_file(survey: Survey, path: str, parent_key: tuple[str, ...], scratch: Path) -> LocalFile:
    """The items of a list as JSON Lines, each with its parent's key, as a child's load would have them."""
    cell = with_numbers_marked(identifier(outer_column(survey, path)))
    key = ", ".join(f"{literal(f'parent_{name}')}, {identifier(name)}" for name in parent_key)
    lists = f"""select (json_object({key})::varchar)[2:-2] as _members, _row_number as place,
        json_extract({cell}, {literal(pointer_to(*path.split(".")[1:]))}) as list from {survey.relation}"""
    file = LocalFile(scratch_file(scratch), "items.jsonl")
    with connect() as connection:
        write_items(connection, parent_key, lists, file.path)
    return file
