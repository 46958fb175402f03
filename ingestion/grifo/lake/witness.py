"""How many rows each control table is known to have had, kept in the Bronze lakehouse.

The tables only grow, so one with fewer has lost some. Runs beside each other can leave the count too low, which costs
the next run one query, and hides nothing that an earlier count showed.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import msgspec

from grifo.lake.damage import seal, whole_table
from grifo.lake.lakehouse import DamagedTableError, Lake, Lakehouse, table_key

_KEY = "Files/control-rows.json"


class Count(msgspec.Struct, frozen=True):
    """`seal` stands for the table's files when it was counted."""

    rows: int = 0
    seal: str = ""


Witness = dict[str, Count]


def read_witness(bronze: Lakehouse) -> Witness:
    return bronze.read_cached(_KEY, Witness) or {}


def write_witness(bronze: Lakehouse, witness: Witness) -> None:
    bronze.write(_KEY, msgspec.json.encode(witness))


def recount(lake: Lake, table: str, known: Count | None) -> Count | None:
    """None when the table is damaged. A table whose files have not changed is not opened."""
    schema, name = table.split(".")
    files = seal(listed := lake.metadata.listing(table_key(schema, name)))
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
