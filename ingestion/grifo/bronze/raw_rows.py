"""A journaled batch's raw files as typed rows."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import duckdb
from msgspec.structs import replace

from grifo.config.entity import Entity
from grifo.core.engine import Connection, connect
from grifo.core.errors import GrifoError
from grifo.core.sql import parquet
from grifo.extract.extraction import file_sha256
from grifo.journal.entries import Manifest
from grifo.journal.log import Journal
from grifo.journal.records import LandedColumn, RawFile
from grifo.lake.lakehouse import Lakehouse
from grifo.read.batch import explain_failure, read_batch
from grifo.read.deleted_keys import read_deleted_keys
from grifo.read.rows import LocalFile, Rows

# Beside the journal's entries: the keys of the raw files that `raw_retention` has deleted.
EXPIRED_RAW = "expired-raw.json"


def expired_raw(bronze: Lakehouse, journal: Journal) -> set[str]:
    return bronze.read_cached(f"{journal.folder}/{EXPIRED_RAW}", set[str]) or set()


@contextmanager
def raw_rows(
    bronze: Lakehouse,
    entity: Entity,
    manifest: Manifest,
    known: Mapping[str, LandedColumn],
    scratch: Path,
    *,
    verify: bool = True,
) -> Iterator[tuple[Connection, Rows, Path]]:
    """Gives a connection, the rows that are valid on it, and a folder that ends with them."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    files: list[LocalFile] = []
    try:
        files += [local_raw(bronze, file, folder, verify=verify) for file in manifest.files]
        with connect() as connection:
            if manifest.deletes_keys:
                rows = read_deleted_keys(connection, entity, files[0].path, known)
            else:
                rows = read_batch(connection, entity, files, known, folder)
            if manifest.kept_rows:
                kept = parquet(bronze.local_copy(manifest.kept_rows, folder))
                rows = replace(rows, sql=f"from ({rows.sql}) semi join {kept} using (_file_index, _row_number)")
            yield connection, rows, folder
    except duckdb.Error as error:
        raise explain_failure(error, entity, files) or error from None
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def local_raw(bronze: Lakehouse, file: RawFile, folder: Path, *, verify: bool = True) -> LocalFile:
    place = f"{bronze.location}/{file.stored_key}"
    try:
        path = bronze.local_copy(file.stored_key, folder)
    except FileNotFoundError:
        message = "The raw file is gone, by 'raw_retention' or by hand. Restore it from a backup."
        raise GrifoError(message, code="raw_missing", place=place) from None
    if verify and file_sha256(path) != (file.parsed or file).sha256:
        message = "The raw file no longer has the hash that it was stored with. Restore it from a backup."
        raise GrifoError(message, code="raw_changed", place=place)
    return LocalFile(path, file.origin, is_parsed=bool(file.parsed), reader_version=file.reader_version)
