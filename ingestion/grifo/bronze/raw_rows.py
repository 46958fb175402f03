"""A journaled batch's raw files as typed rows."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import duckdb
from msgspec.structs import replace

from grifo.bronze.raw_store import local_raw
from grifo.config.entity import Entity
from grifo.core.engine import Connection, connect
from grifo.core.sql import parquet
from grifo.journal.entries import Manifest
from grifo.journal.records import LandedColumn
from grifo.journal.state import Batch, State
from grifo.lake.lakehouse import Lakehouse
from grifo.read.batch import explain_failure, read_batch
from grifo.read.deleted_keys import read_deleted_keys
from grifo.read.rows import LocalFile, Rows
from grifo.stage.references import Keys
from grifo.stage.staging import Lineage, Staged, stage

Reading = AbstractContextManager[tuple[Connection, Rows, Path]]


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


@contextmanager
def staged_batch(
    keys: Keys, entity: Entity, state: State, batch: Batch, scratch: Path, lineage: Lineage | None = None
) -> Iterator[tuple[Connection, Staged]]:
    """Read from raw, and staged under `entity`. With no `lineage` it can be looked at, and not published."""
    is_fresh = lineage is not None and batch.manifest.run_id == lineage.run_id
    reading = raw_rows(keys.bronze, entity, batch.manifest, state.columns, scratch, verify=not is_fresh)
    with reading as (connection, rows, folder):
        yield (
            connection,
            stage(connection, entity, batch.manifest, rows, lineage or Lineage("", 0, 0), folder, keys=keys),
        )


def as_they_were(known: dict[str, LandedColumn], published: tuple[LandedColumn, ...]) -> dict[str, LandedColumn]:
    """So that a batch's values go to the same columns again, and its dates and numbers are read the same way."""
    return known | {
        then.name: replace(now, source_name=then.source_name, convention=then.convention or now.convention)
        for then in published
        if then.is_present and (now := known.get(then.name))
    }
