"""What delimited text and sheets share: a header over rows of text cells, named c0, c1 and so on."""

from collections.abc import Sequence, Set

from msgspec.structs import replace

from grifo.core.engine import Connection
from grifo.core.sql import literal
from grifo.read.cells import Row, filled
from grifo.read.extra_rows import find_extra_rows
from grifo.read.groups import Header
from grifo.read.part import BatchFile, ExtraRows, Field, Part, Reading, without_null_values
from grifo.read.partitions import declared_folder_values

# Some programs end a file with the character 1A.
END_OF_FILE = "\x1a"
REORDERED_HEADER = "The header comes again further down, in another order. Deliver each table as a file of its own."
_BLANKS = literal(" \t" + END_OF_FILE)
_AROUND_A_NAME = literal(' "\ufeff')


def grid_part(
    reading: Reading,
    file: BatchFile,
    header: Header,
    *,
    scan: str,
    head: Sequence[Row],
    tail: Sequence[Row],
    printed: Set[int] = frozenset(),
    is_spaced: bool = False,
    may_repeat_header: bool = True,
) -> Part:
    """Empty rows and repeats of the header are no records, and a column with neither a name nor a value is no column.

    `head` and `tail` are the first and last rows under the header. `printed` are the positions of columns whose text
    was made from real numbers. `is_spaced` says that a space follows each delimiter, and is no part of the value.
    """
    connection, entity, origin = reading.connection, reading.entity, file.origin
    names = list(header.names) if entity.format.header else [""] * len(header.names)
    unused = {position for position, name in enumerate(names) if not name.strip()} if entity.format.header else set()
    if unused:
        counts = ", ".join(f"count(nullif(trim(c{position}, {_BLANKS}), ''))" for position in unused)
        [values] = connection.execute(f"select {counts} from {scan}").fetchall()
        unused = {position for position, count in zip(unused, values, strict=True) if not count}
    if not entity.format.header:
        in_folders = declared_folder_values(entity, origin)
        declared = [column.name for column in entity.columns if not (column.path or column.name in in_folders)][
            : len(names)
        ]
        names[: len(declared)] = declared

    cells = [f"c{position}" for position in range(len(names))]
    # Any text that sorts after '!' starts with something visible, which settles nearly every row at its first cell.
    is_record = f"case when c0 >= '!' then true else trim(concat({', '.join(cells)}), {_BLANKS}) <> '' end"
    seeks_header = entity.format.header and may_repeat_header
    if seeks_header and filled(header.own_names) > 1:
        is_record = f"case when {_may_be(header, cells)} then {_is_no_header(header, cells)} else {is_record} end"
    if is_spaced:
        cells[1:] = [f"nullif(ltrim({cell}, ' '), '')" for cell in cells[1:]]
    fields = [
        Field(
            name,
            without_null_values(cell, entity),
            is_typed_by_hand=position not in printed,
            name_in_group=own_name if entity.format.header and own_name != name else None,
        )
        for position, (name, own_name, cell) in enumerate(zip(names, header.own_names, cells, strict=True))
        if position not in unused
    ]
    part = Part(
        sql=f"select *, {file.index} as _file_index, row_number() over () as _row_number from {scan} where {is_record}",
        fields=tuple(fields),
    )
    if seeks_header and filled(header.own_names) == 1:
        part = _with_repeated_names(connection, part, _may_be(header, cells))
    return find_extra_rows(reading, part, len(names), head, tail)


def _may_be(header: Header, cells: Sequence[str]) -> str:
    """A quick test that nearly every row fails."""
    return f"{literal(telling_name(header))} in ({', '.join(cells)})"


def telling_name(header: Header) -> str:
    """The name by which a repeat of the header is sought: the last, since the first may follow a byte order mark."""
    return next((name for name in reversed(header.own_names) if name.strip()), "")


def _is_no_header(header: Header, cells: Sequence[str]) -> str:
    """Files that were joined end to end repeat the header. Under one in another order, the values would be swapped."""
    bare = f"lambda cell: lower(trim(coalesce(cell, ''), {_AROUND_A_NAME}))"
    row, names = (f"list_transform([{', '.join(texts)}], {bare})" for texts in (cells, map(literal, header.own_names)))
    return f"""case when {row} = {names} then false
        when list_sort({row}) = list_sort({names}) then error({literal(REORDERED_HEADER)}) else true end"""


def _with_repeated_names(connection: Connection, part: Part, is_name: str) -> Part:
    """In a file of one column, such a row can be a real value."""
    [(numbers,)] = connection.execute(f"select list(_row_number) from ({part.sql}) where {is_name}").fetchall()
    return (
        replace(part, extras=(ExtraRows("repeated_header", tuple(sorted(numbers)), is_proven=False),))
        if numbers
        else part
    )


def no_rows(file: BatchFile) -> Part:
    return Part(f"select {file.index} as _file_index, 0 as _row_number where false", ())
