"""Columns that are read from inside another, by a `path` such as `customer.tier`."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from grifo.core.names import meaning_of
from grifo.core.sql import literal
from grifo.journal.records import LandedColumn
from grifo.read.json_records import json_field, pointer_to, with_numbers_marked
from grifo.read.part import Field, Part, Reading
from grifo.read.rows import ROWS_TO_MISS_A_KEY


def with_nested_columns(part: Part, reading: Reading, known: Mapping[str, LandedColumn]) -> Part:
    """Any format can hold JSON: a nested value of its own, or text. The outer column lands too, so nothing is lost."""
    paths = {column.name: column.path for column in reading.entity.columns if column.path}
    starts = {name: start for name, path in paths.items() if (start := _start(path, part.fields))}
    fields = [replace(outer, bronze_name=name) for name, (outer, keys) in starts.items() if not keys]
    inner = {name: (outer, pointer_to(*keys)) for name, (outer, keys) in starts.items() if keys}
    if not inner:
        return replace(part, fields=(*part.fields, *fields))

    cells = {outer: f"_outer_{at}" for at, outer in enumerate(dict.fromkeys(outer for outer, _ in inner.values()))}
    texts = ", ".join(
        f"case when json_valid({outer.text}) then {outer.text} end as {cell}" for outer, cell in cells.items()
    )
    sql = f"select *, {texts} from ({part.sql})"
    tallies = (
        f"(count({outer.text}), list(distinct json_type({cells[outer]}, {literal(pointer)})))"
        for outer, pointer in inner.values()
    )
    [found] = reading.connection.execute(f"select {', '.join(tallies)} from ({sql})").fetchall()
    for (name, (outer, pointer)), (filled, types) in zip(inner.items(), found, strict=True):
        # The audit judges a key that JSON records lack. Other formats have no optional columns, so that is done here.
        may_be_rare = filled < ROWS_TO_MISS_A_KEY or (name in known and known[name].source_type)
        if any(types or ()) or (part.has_fixed_columns and may_be_rare):
            cell = f"json_extract_string({cells[outer]}, {literal(pointer)})"
            field = json_field(
                reading.entity, paths[name], types or (), cell=cell, record=cells[outer], pointer=pointer
            )
            fields.append(replace(field, bronze_name=name))
    marked = ", ".join(f"{with_numbers_marked(cell)} as {cell}" for cell in cells.values())
    return replace(part, sql=f"select * replace ({marked}) from ({sql})", fields=(*part.fields, *fields))


def _start(path: str, fields: Sequence[Field]) -> tuple[Field, list[str]] | None:
    """The column that the path starts with, whose own name may have dots, and the keys after it."""
    keys = path.split(".")
    for length in range(len(keys), 0, -1):
        name = ".".join(keys[:length])
        alike = [field for field in fields if field.name == name]
        if length == 1 and not alike:
            alike = [field for field in fields if meaning_of(field.name) == meaning_of(name)]
        if alike:
            return alike[0], keys[length:]
    return None
