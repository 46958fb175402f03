"""How many rows each control table is known to have had, kept in the Bronze lakehouse.

The tables only grow, so one with fewer has lost some. Runs beside each other can leave the count too low, which costs
the next run one query, and hides nothing that an earlier count showed.
"""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import msgspec

from grifo.lake.damage import seal, whole_table
from grifo.lake.lakehouse import DamagedTableError, Lake, Lakehouse, Stored, table_key
from grifo.lake.tables import METADATA_TABLES

_KEY = "Files/control-rows.json"
_OPENED_AT_ONCE = 4


class Count(msgspec.Struct, frozen=True):
    """`seal` stands for the table's files when it was counted."""

    rows: int = 0
    seal: str = ""


Witness = dict[str, Count]


def read_witness(bronze: Lakehouse) -> Witness:
    return bronze.read_cached(_KEY, Witness) or {}


def write_witness(bronze: Lakehouse, witness: Witness) -> None:
    bronze.write(_KEY, msgspec.json.encode(witness))


def recount(lake: Lake, known: Mapping[str, Count | None]) -> dict[str, Count | None]:
    """None for a table that is damaged. Tables are opened side by side, while the next is listed."""
    with ThreadPoolExecutor(_OPENED_AT_ONCE) as threads:
        counts = {
            table: threads.submit(
                _count, lake, table, lake.metadata.listing(table_key(*table.split("."))), known.get(table)
            )
            for table in METADATA_TABLES
        }
    return {table: count.result() for table, count in counts.items()}


def _count(lake: Lake, table: str, listed: Mapping[str, Stored], known: Count | None) -> Count | None:
    """A table whose files have not changed is not opened."""
    schema, name = table.split(".")
    files = seal(listed)
    if known and known.seal == files:
        return known
    try:
        found = whole_table(lake.metadata, schema, name, listed)
    except DamagedTableError:
        return None
    return Count(found.rows if found else 0, files)


@contextmanager
def witnessing(bronze: Lakehouse) -> Iterator[dict[str, int]]:
    """Adds the rows that the block says it appended. The counts are read first, so none is ever added twice."""
    witness, appended = read_witness(bronze), dict[str, int]()
    yield appended
    if witness and appended:
        write_witness(bronze, _plus(witness, appended))


def _plus(witness: Witness, appended: Mapping[str, int]) -> Witness:
    return witness | {table: Count(witness[table].rows + appended[table]) for table in witness.keys() & appended}
