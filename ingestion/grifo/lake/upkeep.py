"""Compacts a Delta table, and deletes what it no longer needs.

delta-rs can do both, but its compaction writes every column's least and greatest value to the log, and its deletes
are Blob Batch requests, which OneLake refuses.
"""

import re
import tempfile
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

from deltalake import DeltaTable
from deltalake.transaction import RemoveAction

from grifo.core.engine import ROW_GROUP_ROWS, connect, fetch_rows
from grifo.core.scratch import process_folder
from grifo.core.sql import literal, parquet
from grifo.lake.damage import LOG, WholeTable
from grifo.lake.delta import STATISTICS, add_file, columns_of, commit, empty_select, properties
from grifo.lake.lakehouse import Lakehouse, table_key

FILE_BYTES = 128 * 2**20
LOG_DAYS = 30


def compact(lakehouse: Lakehouse, schema: str, name: str, found: WholeTable) -> int:
    """Returns how many files were replaced. Loads may append meanwhile."""
    # The release of format 1 compacted with delta-rs, so the log has values of each file that it wrote.
    is_telling = STATISTICS not in found.table.metadata().configuration
    groups = [
        group
        for group in _groups(found.files)
        if len(group) > 1 or (is_telling and any(path.startswith("part-") for path in group))
    ]
    for group in groups:
        with tempfile.TemporaryDirectory(dir=process_folder()) as folder:
            _merge(lakehouse, schema, name, found, group, Path(folder))
    if is_telling and (table := lakehouse.table(schema, name)):
        with lakehouse.flushing(schema, name):
            table.alter.set_table_properties(properties(columns_of(table)))
    return sum(map(len, groups))


def vacuum(lakehouse: Lakehouse, schema: str, name: str, table: DeltaTable, *, after_hours: int) -> int:
    """Returns how many data files were deleted."""
    # `full` also finds the file of a run that was killed before its commit.
    unused = set(table.vacuum(after_hours, dry_run=True, enforce_retention_duration=False, full=True))
    unused &= lakehouse.listing(table_key(schema, name)).keys()
    for path in sorted(unused):
        lakehouse.delete(f"{table_key(schema, name)}/{path}")
    return len(unused)


def trim_log(lakehouse: Lakehouse, schema: str, name: str, table: DeltaTable) -> None:
    """Deletes, oldest first, all that comes before the newest checkpoint that is past its time."""
    with lakehouse.flushing(schema, name):
        table.create_checkpoint()
    log = f"{table_key(schema, name)}/{LOG}"
    listing = lakehouse.listing(log.rstrip("/"))
    versions = {path: int(path[:20]) for path in listing if re.match(r"\d{20}\.", path)}
    cutoff = time.time() - LOG_DAYS * 86_400
    old = (path for path in versions if path.endswith(".checkpoint.parquet") and listing[path].modified < cutoff)
    first_kept = max(map(versions.__getitem__, old), default=0)
    for path in sorted(path for path, version in versions.items() if version < first_kept):
        lakehouse.delete(log + path)


def _groups(sizes: dict[str, int]) -> Iterator[list[str]]:
    """Neighbours stay together, so that a merged file covers a short stretch of batches."""
    group, size = list[str](), 0
    for path in sorted(sizes):
        if sizes[path] > FILE_BYTES / 2:
            yield [path]
            continue
        if size + sizes[path] > FILE_BYTES:
            yield group
            group, size = [], 0
        group.append(path)
        size += sizes[path]
    yield group


def _merge(lakehouse: Lakehouse, schema: str, name: str, found: WholeTable, group: list[str], scratch: Path) -> None:
    columns, merged = columns_of(found.table), scratch / "merged.parquet"
    files = parquet(*(lakehouse.local_copy(f"{table_key(schema, name)}/{path}", scratch) for path in group))
    options = f"format parquet, row_group_size {ROW_GROUP_ROWS}, row_group_size_bytes '48MB'"
    with connect() as connection:
        select = f"{empty_select(columns)} union all by name select * from {files}"
        (written,) = fetch_rows(connection, f"copy ({select}) to {literal(merged)} ({options}, return_stats)")
    ranges = {
        column: (int(statistics["min"]), int(statistics["max"]))
        for column in filter(None, properties(columns)[STATISTICS].split(","))
        if column in columns and "min" in (statistics := written["column_statistics"].get(f'"{column}"', {}))
    }
    path = f"{group[0][:8]}-merged-{uuid.uuid4().hex}.parquet"
    added = add_file(lakehouse, schema, name, merged, path, rows=written["count"], ranges=ranges, is_new_data=False)
    now = int(time.time() * 1000)
    removed = (RemoveAction(old, data_change=False, deletion_timestamp=now, size=found.files[old]) for old in group)
    commit(lakehouse, schema, name, found.table, [added, *removed])
