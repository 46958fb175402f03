"""Writes some of a Delta table's files anew. The caller commits the actions."""

import tempfile
import time
import uuid
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from urllib.parse import unquote

from deltalake.transaction import AddAction, RemoveAction

from grifo.core.engine import ROW_GROUP_BYTES, ROW_GROUP_ROWS, Connection, fetch_rows
from grifo.core.sql import literal, parquet
from grifo.lake.damage import WholeTable
from grifo.lake.delta import STATISTICS, add_file, columns_of, empty_select, properties
from grifo.lake.lakehouse import Lakehouse, table_key


def files_with(found: WholeTable, column: str, numbers: Collection[int]) -> list[str]:
    """Those that may hold one of the numbers, by the statistics in the log."""
    actions = found.table.get_add_actions(flatten=True)
    if f"min.{column}" not in actions.column_names:
        return list(found.files)
    paths, lows, highs = (actions.column(name).to_pylist() for name in ("path", f"min.{column}", f"max.{column}"))
    return [
        unquote(path)
        for path, low, high in zip(paths, lows, highs, strict=True)
        if low is None or high is None or any(low <= number <= high for number in numbers)
    ]


def remove_rows(
    connection: Connection,
    lakehouse: Lakehouse,
    schema: str,
    name: str,
    found: WholeTable,
    paths: Iterable[str],
    condition: str,
    scratch: Path,
    edit: Callable[[str], str] | None = None,
) -> list[AddAction | RemoveAction]:
    """Each of these files with a row that meets `condition` gives way to a file of its other rows, if it has any.

    With `edit`, every file does, and its rows go through that.
    """
    actions: list[AddAction | RemoveAction] = []
    for path in paths:
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            copy = lakehouse.local_copy(f"{table_key(schema, name)}/{path}", Path(folder))
            counts = f"select count(*), count(*) filter ({condition}) from ({_rows(found, [copy])})"
            [(rows, leaving)] = connection.execute(counts).fetchall()
            if leaving or edit:
                actions.append(removal(found, path, is_change=True))
            if (leaving or edit) and leaving < rows:
                actions.append(
                    write_anew(
                        connection,
                        lakehouse,
                        schema,
                        name,
                        found,
                        [copy],
                        Path(folder),
                        beside=path,
                        without=condition,
                        edit=edit,
                    )
                )
    return actions


def write_anew(
    connection: Connection,
    lakehouse: Lakehouse,
    schema: str,
    name: str,
    found: WholeTable,
    copies: Sequence[Path],
    scratch: Path,
    *,
    beside: str,
    without: str | None = None,
    edit: Callable[[str], str] | None = None,
) -> AddAction:
    """One file with the rows of `copies`, less those that meet `without`. Its name sorts next to the path `beside`."""
    columns, file = columns_of(found.table), scratch / "anew.parquet"
    select = f"from ({_rows(found, copies)}) where ({without or 'false'}) is not true"
    select = edit(select) if edit else select
    options = f"format parquet, row_group_size {ROW_GROUP_ROWS}, row_group_size_bytes {ROW_GROUP_BYTES}, return_stats"
    (written,) = fetch_rows(connection, f"copy ({select}) to {literal(file)} ({options})")
    ranges = {
        column: (int(statistics["min"]), int(statistics["max"]))
        for column in filter(None, properties(columns)[STATISTICS].split(","))
        if column in columns and "min" in (statistics := written["column_statistics"].get(f'"{column}"', {}))
    }
    path = f"{beside[:8]}-merged-{uuid.uuid4().hex}.parquet"
    return add_file(
        lakehouse, schema, name, file, path, rows=written["count"], ranges=ranges, is_new_data=bool(without)
    )


def removal(found: WholeTable, path: str, *, is_change: bool) -> RemoveAction:
    return RemoveAction(path, data_change=is_change, deletion_timestamp=int(time.time() * 1000), size=found.files[path])


def _rows(found: WholeTable, copies: Sequence[Path]) -> str:
    """With all the table's columns, which an older file may lack."""
    return f"{empty_select(columns_of(found.table))} union all by name select * from {parquet(*copies)}"
