"""A file's parsed rows, stored in place of the file when it holds something that must not be kept.

Each cell is kept as its reader gave it, before any cast, so the rows can still be replayed under another contract.
"""

from pathlib import Path

import msgspec
from msgspec.structs import replace

from grifo.core.engine import ROW_GROUP_BYTES, ROW_GROUP_ROWS, Connection
from grifo.core.sql import literal, parquet
from grifo.journal.records import Finding
from grifo.read.decoding import literal_path
from grifo.read.part import BatchFile, ExtraRows, Field, Part, Reading
from grifo.read.rows import Rejects

_LAYOUT = "grifo_layout"
# A field that names the columns which an erasure blanked in the row, so that the contract does not judge them.
BLANKED = "_grifo_blanked"


class _Layout(msgspec.Struct):
    """All that a Part says beside its rows. It is stored, so a new field needs a default."""

    fields: list[Field]
    rejects: Rejects
    has_fixed_columns: bool
    suggests_decimal_comma: bool
    notes: list[Finding]
    extras: tuple[ExtraRows, ...] = ()
    set_aside: int = 0


def write_parsed(connection: Connection, part: Part, rejects: Rejects, target: Path) -> None:
    """The rows keep their numbers. Nothing that could quote a record is written."""
    cells: dict[str, str] = {}

    def cell(sql: str) -> str:
        return cells.setdefault(sql, f"cell_{len(cells)}")

    fields = [
        replace(
            field, text=cell(field.text), value=field.value and cell(field.value), json=field.json and cell(field.json)
        )
        for field in part.fields
    ]
    notes = [replace(note, detail="") for note in part.notes]
    layout = _Layout(
        fields=fields,
        rejects=replace(rejects, detail=""),
        has_fixed_columns=part.has_fixed_columns,
        suggests_decimal_comma=part.suggests_decimal_comma,
        notes=notes,
        extras=part.extras,
        set_aside=part.set_aside,
    )
    select = "".join(f"{sql} as {name}, " for sql, name in cells.items())
    connection.execute(f"""
        copy (select {select}_row_number::bigint as _row_number from ({part.sql}))
        to {literal(target)} (
            format parquet, row_group_size {ROW_GROUP_ROWS}, row_group_size_bytes {ROW_GROUP_BYTES},
            kv_metadata {{{_LAYOUT}: {literal(msgspec.json.encode(layout).decode())}}}
        )
    """)


def read(reading: Reading, file: BatchFile) -> Part:
    path = literal(literal_path(file.path, reading.scratch))
    [(stored,)] = reading.connection.execute(
        f"select value from parquet_kv_metadata({path}) where key = '{_LAYOUT}'"
    ).fetchall()
    layout = msgspec.json.decode(stored, type=_Layout)
    return Part(
        f"select *, {file.index} as _file_index from {parquet(file.path)}",
        tuple(layout.fields),
        rejects=lambda: layout.rejects,
        has_fixed_columns=layout.has_fixed_columns,
        suggests_decimal_comma=layout.suggests_decimal_comma,
        notes=tuple(layout.notes),
        extras=layout.extras,
        set_aside=layout.set_aside,
    )
