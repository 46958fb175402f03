"""Compacts a Delta table, and deletes what it no longer needs.

delta-rs can do both, but it commits a compaction before its files can be flushed to the disk, and its deletes
are Blob Batch requests, which OneLake refuses.
"""

import re
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from deltalake import DeltaTable

from grifo.core.engine import connect
from grifo.core.scratch import process_folder
from grifo.lake.damage import LOG, WholeTable
from grifo.lake.delta import STATISTICS, columns_of, commit, properties
from grifo.lake.lakehouse import Lakehouse, table_key
from grifo.lake.rewrite import removal, write_anew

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


def trim_log(lakehouse: Lakehouse, schema: str, name: str, table: DeltaTable, *, keeps_history: bool = True) -> None:
    """Deletes, oldest first, all that comes before the newest checkpoint that is past its time, or else the newest."""
    with lakehouse.flushing(schema, name):
        table.create_checkpoint()
    log = f"{table_key(schema, name)}/{LOG}"
    listing = lakehouse.listing(log.rstrip("/"))
    versions = {path: int(path[:20]) for path in listing if re.match(r"\d{20}\.", path)}
    cutoff = time.time() - LOG_DAYS * 86_400
    old = (path for path in versions if path.endswith(".checkpoint.parquet") and listing[path].modified < cutoff)
    first_kept = max(map(versions.__getitem__, old), default=0) if keeps_history else table.version()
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
    copies = [lakehouse.local_copy(f"{table_key(schema, name)}/{path}", scratch) for path in group]
    with connect() as connection:
        added = write_anew(connection, lakehouse, schema, name, found, copies, scratch, beside=group[0])
    commit(lakehouse, schema, name, found.table, [added, *(removal(found, path, is_change=False) for path in group)])
