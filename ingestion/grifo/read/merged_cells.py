"""A label that is merged down several rows of a sheet belongs to each of them."""

import re
import zipfile
from collections.abc import Iterable
from html import unescape
from typing import NamedTuple

import pyarrow as pa

from grifo.core.engine import Connection

MERGED_RANGE = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d{1,9}):[A-Z]{1,3}(\d{1,9})"')

_ATTRIBUTE = re.compile(r'(\w+)="([^"]*)"')


class Merge(NamedTuple):
    """Each counts from 0."""

    position: int
    first_row: int
    last_row: int


def sheet_members(archive: zipfile.ZipFile) -> dict[str, str]:
    """The name of each sheet, by the last part of the name of the member that holds it."""

    def elements(member: str, tag: str) -> list[dict[str, str]]:
        text = "".join(
            archive.read(name).decode(errors="replace") for name in archive.namelist() if name.endswith(member)
        )
        return [dict(_ATTRIBUTE.findall(found)) for found in re.findall(rf"[<:]{tag} [^<]*", text)]

    targets = {link.get("Id"): link.get("Target", "") for link in elements("/workbook.xml.rels", "Relationship")}
    return {
        targets.get(sheet.get("id"), "").rpartition("/")[2]: unescape(sheet.get("name", ""))
        for sheet in elements("/workbook.xml", "sheet")
    }


def fill_merged(connection: Connection, table: str, width: int, merges: Iterable[Merge]) -> None:
    """A number stays in its first row, or sums would count it again. An empty row stays empty."""
    inside = [merge for merge in merges if 0 <= merge.first_row < merge.last_row and 0 <= merge.position < width]
    if not inside:
        return
    connection.register("_merges", pa.Table.from_pylist([merge._asdict() for merge in inside]))
    cells = ", ".join(f"{table}.c{at}" for at in range(width))
    for at in {merge.position for merge in inside}:
        connection.execute(f"""
            update {table} set c{at} = labels.label
            from (
                select first_row, last_row, c{at} as label from _merges join {table} on rowid = first_row
                where position = {at} and try_cast(replace(c{at}, ',', '.') as double) is null
            ) as labels
            where {table}.rowid between first_row and last_row and {table}.c{at} is null and concat({cells}) <> ''
        """)
    connection.unregister("_merges")
