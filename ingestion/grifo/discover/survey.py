"""Reads files one by one, as a load would, into a relation that can be asked many questions."""

import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb

from grifo.config.entity import Entity
from grifo.core.engine import Connection, connect
from grifo.core.scratch import scratch_file
from grifo.core.sql import parquet
from grifo.core.streams import stream
from grifo.journal.records import Finding, LandedColumn
from grifo.read.batch import explain_failure, read_batch
from grifo.read.naming import names_only
from grifo.read.part import unreadable
from grifo.read.rows import LocalFile, Rows
from grifo.stage.row_file import write_rows


@dataclass(frozen=True)
class Survey:
    """`uneven` says, by column, how it differs between the files: declaring it would hold one of them."""

    relation: str
    row_counts: list[int]
    columns: dict[str, LandedColumn]
    uneven: dict[str, str]
    notes: list[Finding]

    @property
    def rows(self) -> int:
        return sum(self.row_counts)


def survey(entity: Entity, files: Sequence[LocalFile], scratch: Path) -> Survey:
    copies, row_counts, files_with_columns = [], [], 0
    notes: list[Finding] = []
    seen: dict[str, list[LandedColumn]] = defaultdict(list)
    known: dict[str, LandedColumn] = {}
    for file in files:
        copies.append(scratch_file(scratch))
        with _reading(entity, file, names_only(known), scratch) as (connection, rows):
            count = write_rows(copies[-1], *stream(connection, rows.sql))["_row_number"]
            rejects = rows.rejects(count)
        if rejects.has_broken_quote or rejects.count > entity.format.tolerance * (count + rejects.count):
            raise unreadable(rejects.cause, rejects.place)
        row_counts.append(count)
        notes += rows.notes
        present = {column.name: column for column in rows.columns if column.is_present}
        files_with_columns += bool(present)
        known |= present
        for name, column in present.items():
            seen[name].append(column)

    columns, uneven = {}, {}
    for name, versions in seen.items():
        telling = [column for column in versions if column.source_type] or versions
        columns[name] = telling[-1]
        if len(versions) < files_with_columns:
            uneven[name] = f"only in {len(versions):,} of the {files_with_columns:,} files"
        elif len({column.source_type for column in telling}) > 1:
            uneven[name] = "its type differs between the files"
    return Survey(parquet(*copies), row_counts, columns, uneven, notes)


def misfits(entity: Entity, files: Sequence[LocalFile], scratch: Path) -> dict[str, str]:
    """The columns that a load would rescue a value of, each with the reader's remedy where it has one."""
    found: dict[str, str] = {}
    known: dict[str, LandedColumn] = {}
    for file in files:
        with _reading(entity, file, names_only(known), scratch) as (connection, rows):
            known |= {column.name: column for column in rows.columns if column.is_present}
            rescued = f"select distinct unnest(json_keys(_rescued)) from ({rows.sql}) where _rescued is not null"
            remedies = {note.column: note.message for note in rows.notes}
            for (name,) in connection.execute(rescued).fetchall():
                found[name] = found.get(name) or remedies.get(name, "")
    return found


@contextmanager
def _reading(
    entity: Entity, file: LocalFile, known: dict[str, LandedColumn], scratch: Path
) -> Iterator[tuple[Connection, Rows]]:
    folder = scratch_file(scratch)
    try:
        with connect() as connection:
            yield connection, read_batch(connection, entity, [file], known, folder)
    except duckdb.Error as error:
        raise explain_failure(error, entity, [file]) or error from None
    finally:
        shutil.rmtree(folder, ignore_errors=True)
