"""Finds a person's rows in an entity's raw files and Bronze table. It changes nothing."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pyarrow as pa
from msgspec import structs

from grifo.bronze.raw_rows import as_they_were
from grifo.bronze.raw_store import RawStore, local_raw
from grifo.config.children import PARENT_ROW
from grifo.config.entity import Entity
from grifo.config.file_format import FileFormat
from grifo.core.engine import Connection, connect
from grifo.core.errors import GrifoError
from grifo.core.sql import identifier, literal
from grifo.journal.log import Journal
from grifo.journal.records import LandedColumn, RawFile
from grifo.journal.state import Batch
from grifo.lake.delta import table_select
from grifo.lake.lakehouse import Lakehouse
from grifo.lake.tables import IS_DELETED, LINEAGE_COLUMNS
from grifo.read.json_records import pointer_to
from grifo.read.marks import Marks
from grifo.read.matching import Cells, marked_rows
from grifo.read.mentions import mentioning
from grifo.read.rows import LocalFile
from grifo.read.screen import Examined, Known, examine_each

PLACE = ("_batch_id", "_raw_file", "_row_number")


@dataclass(frozen=True)
class StoredFile:
    """A raw file, with each batch that has it."""

    owners: list[tuple[Batch, RawFile]]

    @property
    def raw(self) -> RawFile:
        return self.owners[0][1]

    @property
    def has_deleted_keys(self) -> bool:
        return self.owners[0][0].manifest.deletes_keys

    @property
    def is_published(self) -> bool:
        return any(batch.status == "published" for batch, _ in self.owners)

    def local(self, bronze: Lakehouse, scratch: Path) -> LocalFile:
        # A file that no longer has its hash must not be given a new one.
        file = local_raw(bronze, self.raw, scratch)
        return LocalFile(file.path, file.origin) if self.has_deleted_keys else file

    def marks(self, marks: Marks) -> Marks:
        """Grifo wrote a file of deleted keys itself, as Parquet, whatever the source's format."""
        if not self.has_deleted_keys:
            return marks
        return replace(marks, entity=structs.replace(marks.entity, format=FileFormat()))


@dataclass
class Found:
    """`raw` has the files that were read together, with what was seen in them. `bronze` has Bronze's marked rows.

    Of the files that cannot be parsed, the `unreadable` mention the person, and the `unsearched` do not seem to.
    """

    bronze: pa.Table
    raw: list[tuple[list[StoredFile], Examined]] = field(default_factory=list)
    unreadable: list[StoredFile] = field(default_factory=list)
    unsearched: list[StoredFile] = field(default_factory=list)

    def touched(self) -> Iterator[tuple[StoredFile, pa.Table]]:
        """Each raw file that must be replaced, with its marked rows."""
        return ((files[at], seen.marked_in(at)) for files, seen in self.raw for at in sorted(seen.touched))

    def raw_rows(self) -> Iterator[tuple[StoredFile, pa.Table]]:
        """The marked rows of raw files, with the places that they have or would have in Bronze."""
        for stored, rows in self.touched():
            for batch, raw in stored.owners:
                placed = rows.append_column("_batch_id", pa.repeat(batch.id, len(rows)))
                placed = placed.append_column("_raw_file", pa.repeat(raw.key, len(rows)))
                yield stored, placed.select(self.bronze.column_names).cast(self.bronze.schema)


def search(bronze: Lakehouse, journal: Journal, marks: Marks, scratch: Path, wanted: Sequence[str] = ()) -> Found:
    """`wanted` are the columns whose values are needed of each marked row."""
    with connect() as connection:
        table = bronze_rows(connection, bronze, journal)
        found = Found(marked_rows(connection, marks, table, PLACE, _bronze_cells(marks.entity, journal), wanted)[0])
        for files, known in _stored_files(bronze, journal):
            with tempfile.TemporaryDirectory(dir=scratch) as folder:
                _search_files(found, bronze, files, files[0].marks(marks), known, Path(folder), wanted)
        # Raw can tell more, by a message's key or under today's `format`. A file of deleted keys has no row numbers.
        in_raw = (rows for stored, rows in found.raw_rows() if not stored.has_deleted_keys)
        connection.register("in_bronze", found.bronze)
        connection.register("in_raw", pa.concat_tables([found.bronze.slice(0, 0), *in_raw]))
        place = ", ".join(PLACE)
        more = f"from (from in_raw anti join in_bronze using ({place})) semi join ({table}) using ({place})"
        found.bronze = connection.sql(f"from in_bronze union all {more}").to_arrow_table()
    return found


def bronze_rows(connection: Connection, bronze: Lakehouse, journal: Journal) -> str:
    columns = {name: column.type for name, column in journal.state.columns.items()}
    lineage = LINEAGE_COLUMNS | {IS_DELETED: "boolean", PARENT_ROW: "string"}
    return table_select(connection, bronze, journal.schema, journal.table, columns | lineage)


def name_now(entity: Entity, column: LandedColumn) -> str:
    """`source_names` can have joined it to a declared column since."""
    joined = entity.column(column.name) or entity.column(entity.bronze_name(column.source_name or column.name))
    return joined.name if joined else column.name


def _bronze_cells(entity: Entity, journal: Journal) -> Cells:
    """A column that was declared after a load has the values that a replay would give it."""
    stored = journal.state.columns
    sources = {name: [f"{identifier(name)}::varchar"] for name in (*stored, PARENT_ROW)}
    for name, column in stored.items():
        if (joined := name_now(entity, column)) != name:
            sources.setdefault(joined, []).append(sources[name][0])
    for declared in entity.columns:
        first, *keys = (declared.path or "").split(".")
        if (outer := entity.bronze_name(first)) in stored and declared.path:
            inner = f"try(json_extract_string({sources[outer][0]}, {literal(pointer_to(*keys))}))"
            sources.setdefault(declared.name, []).append(inner if keys else sources[outer][0])
    typed = [name for name, column in stored.items() if column.type not in ("string", "json")]
    return Cells(
        values={name: f"coalesce({', '.join(texts)})" for name, texts in sources.items()},
        misfits={name: f"(_rescued ->> {literal('/' + name)})" for name in typed},
        texts=[name for name in sources if name not in (*typed, PARENT_ROW)],
    )


def _search_files(
    found: Found,
    bronze: Lakehouse,
    files: list[StoredFile],
    marks: Marks,
    known: Known,
    scratch: Path,
    wanted: Sequence[str],
) -> None:
    local = [stored.local(bronze, scratch) for stored in files]
    try:
        each = examine_each(marks, local, known, scratch, wanted)
        found.raw += zip([files] if len(each) == 1 else ([stored] for stored in files), each, strict=True)
    except GrifoError as error:
        if error.transient or (len(files) == 1 and local[0].is_parsed):
            raise
        if len(files) > 1:
            for stored in files:
                _search_files(found, bronze, [stored], marks, known, scratch, wanted)
            return
        with connect() as connection:
            is_mentioned = mentioning(connection, marks, local, scratch, is_broken=True)
        (found.unreadable if is_mentioned else found.unsearched).append(files[0])


def _stored_files(bronze: Lakehouse, journal: Journal) -> Iterator[tuple[list[StoredFile], Known]]:
    """Those of each batch in any status, with the names that their columns landed under."""
    owners: dict[str, list[tuple[Batch, RawFile]]] = {}
    for batch in journal.state.batches.values():
        for file in batch.manifest.files:
            owners.setdefault(file.stored_key, []).append((batch, file))
    published, present = journal.published_columns(), RawStore(bronze, journal).present()
    for batch in journal.state.batches.values():
        keys = dict.fromkeys(file.stored_key for file in batch.manifest.files)
        if files := [StoredFile(owners[key]) for key in keys if key in present and owners[key][0][0] is batch]:
            yield files, as_they_were(journal.state.columns, published.get(batch.id, ()))
