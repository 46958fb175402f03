"""Finds a person's rows in an entity's raw files and Bronze table. It changes nothing."""

import tempfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from msgspec import structs

from grifo.bronze.raw_rows import as_they_were
from grifo.bronze.raw_store import RawStore, local_raw
from grifo.config.children import PARENT_ROW
from grifo.config.file_format import FileFormat
from grifo.core.engine import Connection, connect
from grifo.core.errors import GrifoError
from grifo.journal.log import Journal
from grifo.journal.records import RawFile
from grifo.journal.state import Batch
from grifo.lake.delta import table_select
from grifo.lake.lakehouse import Lakehouse
from grifo.lake.tables import IS_DELETED, LINEAGE_COLUMNS
from grifo.read.marks import Marks, text_of
from grifo.read.rows import LocalFile
from grifo.read.screen import Known, examined


@dataclass(frozen=True)
class StoredFile:
    """A raw file, with each batch that has it and the names that its columns landed under."""

    owners: list[tuple[Batch, RawFile]]
    known: Known

    @property
    def raw(self) -> RawFile:
        return self.owners[0][1]

    @property
    def has_deleted_keys(self) -> bool:
        return self.owners[0][0].manifest.deletes_keys

    def local(self, bronze: Lakehouse, scratch: Path) -> LocalFile:
        # A file that no longer has its hash must not be given a new one.
        file = local_raw(bronze, self.raw, scratch)
        return LocalFile(file.path, file.origin) if self.has_deleted_keys else file


@dataclass
class Found:
    """`files` are to be replaced, each with its number of marked rows. `unreadable` mention the person, and must go.

    `unsearched` could not be parsed, and do not seem to mention them. `keys` and `places` are those of marked rows.
    """

    files: list[tuple[StoredFile, int]] = field(default_factory=list)
    unreadable: list[StoredFile] = field(default_factory=list)
    unsearched: list[StoredFile] = field(default_factory=list)
    bronze_rows: int = 0
    keys: set[tuple[str | None, ...]] = field(default_factory=set)
    places: set[str] = field(default_factory=set)


def search(bronze: Lakehouse, journal: Journal, marks: Marks, scratch: Path, key: Sequence[str] = ()) -> Found:
    """`key` are the columns whose values are wanted of each marked row."""
    found = Found()
    for stored in _stored_files(bronze, journal):
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            _search_file(found, stored, stored.local(bronze, Path(folder)), marks, Path(folder), key)
    with connect() as connection:
        table, is_marked = bronze_rows(connection, bronze, journal, marks)
        place = "concat(_batch_id, ':', _raw_file, ':', _row_number)"
        texts = _texts(key, journal.state.columns.keys())
        rows = connection.execute(f"select {place}, {texts} from ({table}) where {is_marked}").fetchall()
    found.bronze_rows = len(rows)
    found.places.update(place for place, _ in rows)
    found.keys.update(tuple(values) for _, values in rows)
    return found


def bronze_rows(connection: Connection, bronze: Lakehouse, journal: Journal, marks: Marks) -> tuple[str, str]:
    """SQL for the table, and the condition that its marked rows meet."""
    columns = {name: column.type for name, column in journal.state.columns.items()}
    lineage = LINEAGE_COLUMNS | {IS_DELETED: "boolean", PARENT_ROW: "string"}
    table = table_select(connection, bronze, journal.schema, journal.table, columns | lineage)
    return table, marks.is_marked(connection, {*columns, *([PARENT_ROW] if marks.entity.parent else [])})


def marks_for(stored: StoredFile, marks: Marks) -> Marks:
    """Grifo wrote a file of deleted keys itself, as Parquet, whatever the source's format."""
    if not stored.has_deleted_keys:
        return marks
    return replace(marks, entity=structs.replace(marks.entity, format=FileFormat()))


def _search_file(
    found: Found, stored: StoredFile, file: LocalFile, marks: Marks, scratch: Path, key: Sequence[str]
) -> None:
    try:
        with examined(marks_for(stored, marks), file, stored.known, scratch) as seen:
            select = f"select _row_number, {_texts(key, seen.columns)} from typed semi join marked using (_row_number)"
            rows = seen.connection.execute(select).fetchall() if seen.marked else []
            if rows or seen.mentions(marks):
                found.files.append((stored, len(rows)))
    except GrifoError as error:
        if error.transient or file.is_parsed:
            raise
        with connect() as connection:
            (found.unreadable if marks.is_mentioned(connection, file, scratch) else found.unsearched).append(stored)
        return
    found.keys.update(tuple(values) for _, values in rows)
    found.places.update(f"{batch.id}:{raw.key}:{number}" for batch, raw in stored.owners for number, _ in rows)


def _stored_files(bronze: Lakehouse, journal: Journal) -> Iterator[StoredFile]:
    """Of batches in every status, since a discarded or retracted one keeps its files."""
    owners: dict[str, list[tuple[Batch, RawFile]]] = {}
    for batch in journal.state.batches.values():
        for file in batch.manifest.files:
            owners.setdefault(file.stored_key, []).append((batch, file))
    published = journal.published_columns()
    for key in sorted(RawStore(bronze, journal).present() & owners.keys()):
        yield StoredFile(owners[key], as_they_were(journal.state.columns, published.get(owners[key][0][0].id, ())))


def _texts(names: Sequence[str], stored: Collection[str]) -> str:
    return f"[{', '.join(text_of(name) if name in stored else 'null' for name in names)}]::varchar[]"
