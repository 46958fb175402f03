"""Tells whether a Delta table is whole, and takes apart one that is not.

delta-rs reads an emptied log entry as a commit that changed nothing, and looks at no data file until it is queried.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

import msgspec
from msgspec import Struct

from grifo.core.engine import connect
from grifo.core.sql import parquet
from grifo.lake.lakehouse import DamagedTableError, Lakehouse, Stored, table_key

if TYPE_CHECKING:
    from deltalake import DeltaTable

LOG = "_delta_log/"

_LOG_FILE = re.compile(rf"{LOG}\d{{20}}\.(json|checkpoint\.parquet)")


class WholeTable(Struct, frozen=True):
    """`files` has each size by path from the table's folder, and `rows` is what the log says that they hold."""

    table: DeltaTable
    files: dict[str, int]
    rows: int


def seal(listing: Mapping[str, Stored]) -> str:
    """Stays the same for as long as a table's files do, so that the table need not be opened."""
    return hashlib.sha256(msgspec.msgpack.encode(listing, order="deterministic")).hexdigest()[:16]


def whole_table(
    lakehouse: Lakehouse, schema: str, name: str, listed: Mapping[str, Stored] | None = None
) -> WholeTable | None:
    """None where there is no table. Raises DamagedTableError. `listed` is a listing of its folder, just made."""
    files, rows = {}, []
    if table := lakehouse.table(schema, name):
        with lakehouse.reading(schema, name):
            actions = table.get_add_actions()
        paths, sizes, rows = (actions.column(column).to_pylist() for column in ("path", "size_bytes", "num_records"))
        files = dict(zip(map(unquote, paths), sizes, strict=True))
    # Only a listing made after the log was read proves damage, since an earlier one lacks a commit in between.
    if (listed is None or _damage(files, listed)) and (
        cause := _damage(files, lakehouse.listing(table_key(schema, name)))
    ):
        raise DamagedTableError(lakehouse, schema, name, cause)
    return WholeTable(table, files, sum(filter(None, rows))) if table else None


def _damage(files: Mapping[str, int], stored: Mapping[str, Stored]) -> str | None:
    if any(not found.size and _LOG_FILE.fullmatch(path) for path, found in stored.items()):
        return "A file of its Delta log is empty"
    if any(path not in stored or stored[path].size != size for path, size in files.items()):
        return "One of its data files is missing or cut short"
    return None


def readable_files(lakehouse: Lakehouse, schema: str, name: str, scratch: Path) -> Iterator[Path]:
    """Local copies of the Parquet files in the table's folder that can be read, whatever its log says of them."""
    folder = table_key(schema, name)
    for path in sorted(lakehouse.listing(folder)):
        if path.endswith(".parquet") and not path.startswith(LOG):
            with suppress(FileNotFoundError):
                if _is_parquet(copy := lakehouse.local_copy(f"{folder}/{path}", scratch)):
                    yield copy


def drop_log(lakehouse: Lakehouse, schema: str, name: str) -> None:
    """The data files stay. The newest entries go first, so a kill leaves an older table or a damaged one."""
    for key in reversed(lakehouse.keys(f"{table_key(schema, name)}/{LOG.rstrip('/')}")):
        lakehouse.delete(key)


def drop_torn_commit(lakehouse: Lakehouse, schema: str, name: str, scratch: Path) -> None:
    """Takes away what a power cut left half written of the newest commit, or of the checkpoint made with it."""
    log = f"{table_key(schema, name)}/{LOG}"
    keys = lakehouse.keys(log.rstrip("/"))
    if not (entry := max((key for key in keys if key.endswith(".json")), default=None)):
        return
    checkpoint = entry.removesuffix("json") + "checkpoint.parquet"
    is_torn = not _is_json_lines(lakehouse.read(entry) or b"")
    if checkpoint in keys and (is_torn or not _is_parquet(lakehouse.local_copy(checkpoint, scratch))):
        lakehouse.delete(f"{log}_last_checkpoint")
        lakehouse.delete(checkpoint)
    if is_torn:
        lakehouse.delete(entry)


def _is_json_lines(content: bytes) -> bool:
    try:
        return bool(msgspec.json.Decoder().decode_lines(content))
    except (msgspec.DecodeError, UnicodeDecodeError):
        return False


def _is_parquet(file: Path) -> bool:
    import duckdb

    try:
        with connect() as connection:
            connection.execute(f"select count(*) from {parquet(file)}")
    except duckdb.InvalidInputException:
        return False
    return True
