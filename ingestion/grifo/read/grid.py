"""What delimited text and sheets share: a header over rows of text cells, named c0, c1 and so on."""

import re
from collections.abc import Callable, Sequence, Set

from grifo.config.entity import Entity
from grifo.core.engine import Connection
from grifo.core.sql import literal
from grifo.journal.records import Finding
from grifo.read.part import Field, Part, without_null_values
from grifo.read.partitions import declared_folder_values
from grifo.read.rows import Rejects

# Some programs end a file with the character 1A.
END_OF_FILE = "\x1a"
_BLANKS = literal(" \t" + END_OF_FILE)
_TOTAL = re.compile(r"(grand |sub-?)?(totals?|totale|totaal|sum|summe|gesamt):?", re.IGNORECASE)


def grid_part(
    connection: Connection,
    entity: Entity,
    index: int,
    origin: str,
    header: Sequence[str],
    *,
    scan: str,
    preview: str,
    notes: tuple[Finding, ...],
    rejects: Callable[[], Rejects] = Rejects,
    suggests_decimal_comma: bool = False,
    printed: Set[int] = frozenset(),
    is_spaced: bool = False,
) -> Part:
    """Empty rows are no records, and a column with neither a name nor a value is no column.

    `printed` are the positions of columns whose text was made from real numbers. `is_spaced` says that a space
    follows each delimiter, and is no part of the value.
    """
    names = list(header) if entity.format.header else [""] * len(header)
    unused = {position for position, name in enumerate(names) if not name.strip()} if entity.format.header else set()
    if unused:
        counts = ", ".join(f"count(nullif(trim(c{position}, {_BLANKS}), ''))" for position in unused)
        [values] = connection.execute(f"select {counts} from {preview}").fetchall()
        unused = {position for position, count in zip(unused, values, strict=True) if not count}
    if not entity.format.header:
        in_folders = declared_folder_values(entity, origin)
        declared = [column.name for column in entity.columns if column.name not in in_folders][: len(names)]
        names[: len(declared)] = declared

    cells = [f"c{position}" for position in range(len(names))]
    # Any text that sorts after '!' starts with something visible, which settles nearly every row at its first cell.
    is_record = f"case when c0 >= '!' then true else trim(concat({', '.join(cells)}), {_BLANKS}) <> '' end"
    select = f"select *, {index} as _file_index, row_number() over () as _row_number from"
    if is_spaced:
        cells[1:] = [f"nullif(ltrim({cell}, ' '), '')" for cell in cells[1:]]
    fields = [
        Field(name, without_null_values(cell, entity), is_typed_by_hand=position not in printed)
        for position, (name, cell) in enumerate(zip(names, cells, strict=True))
        if position not in unused
    ]
    return Part(
        sql=f"{select} {scan} where {is_record}",
        preview=f"{select} {preview} where {is_record}",
        fields=tuple(fields),
        rejects=rejects,
        suggests_decimal_comma=suggests_decimal_comma,
        notes=notes,
    )


def total_row_notes(last_row: Sequence[str | None], origin: str) -> tuple[Finding, ...]:
    """Such a row is kept, since `Total` can be a real name."""
    label = next((cell.strip(' "') for cell in last_row if cell and cell.strip(' "')), "")
    if len(last_row) < 2 or not _TOTAL.fullmatch(label):
        return ()
    message = (
        "The last row looks like a row of totals, which would double every sum. Export the file without it, or add "
        "a rule with a tolerance that sends it to the rejects."
    )
    return (Finding("contract_violation", "total_row", message, affected_rows=1, place=origin),)


def no_rows(index: int) -> Part:
    return Part(f"select {index} as _file_index, 0 as _row_number where false", ())
