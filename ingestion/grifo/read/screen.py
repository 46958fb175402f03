"""Takes out of a file what must not be stored: erased people's rows, and the values of columns with `land`."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb
from msgspec.structs import replace

from grifo.config.children import PARENT_ROW
from grifo.config.entity import Column, Entity
from grifo.core.engine import Connection, connect
from grifo.core.errors import GrifoError
from grifo.core.scratch import scratch_file
from grifo.core.sql import identifier
from grifo.core.wording import counted
from grifo.journal.records import LandedColumn
from grifo.read.batch import explain_failure, read_batch
from grifo.read.cleaning import cleaned_at_source
from grifo.read.formats import format_of, own_parts, reading_of
from grifo.read.marks import Marks, keyed_hash
from grifo.read.naming import bronze_names
from grifo.read.parsed import write_parsed
from grifo.read.part import Field, Part, unreadable
from grifo.read.rows import LocalFile, Rejects

Known = Mapping[str, LandedColumn]

# A shorter value, such as the id 7, stands by chance in most files.
TELLING_LENGTH = 6


@dataclass(frozen=True)
class Examined:
    """A file's typed rows are the view `typed`, and the numbers of the marked ones the table `marked`."""

    connection: Connection
    entity: Entity
    file: LocalFile
    known: Known
    scratch: Path
    columns: set[str]
    rows: int
    marked: int
    rejects: Rejects
    set_aside: int

    @property
    def has_rejects(self) -> bool:
        return bool(self.rejects.count or self.rejects.has_broken_quote)

    def mentions(self, marks: Marks) -> bool:
        """A value can also stand in a line that was not parsed, in a heading or on another sheet."""
        least = 1 if self.has_rejects else TELLING_LENGTH
        is_text = format_of(self.entity, self.file) != "parquet"
        return is_text and marks.is_mentioned(self.connection, self.file, self.scratch, least_length=least)

    def parsed(self, folder: Path, treat: Callable[[Part], Part] = lambda part: part) -> Path:
        """A file in `folder` with the parsed rows that are not marked."""
        reading, target = reading_of(self.connection, self.entity, self.known, self.scratch), scratch_file(folder)
        [(part, _)] = own_parts(reading, [self.file])
        write_parsed(self.connection, treat(part), self.rejects, target, where="_row_number not in (from marked)")
        return target


@contextmanager
def examined(marks: Marks, file: LocalFile, known: Known, scratch: Path) -> Iterator[Examined]:
    """An error has no detail, which could quote what must not be kept."""
    entity = marks.entity
    with connect() as connection, tempfile.TemporaryDirectory(dir=scratch) as name:
        try:
            rows = read_batch(connection, entity, [file], known, Path(name), is_read_once=False)
            columns = {column.name for column in rows.columns}
            lineage = next((column.name for column in rows.columns if column.source_name == PARENT_ROW), None)
            parent_row = f"{identifier(lineage) if lineage else 'null'}::varchar as {PARENT_ROW}"
            connection.execute(f"create temp view typed as select *, {parent_row} from ({rows.sql})")
            is_marked = marks.is_marked(connection, {*columns, PARENT_ROW})
            connection.execute(f"create temp table judged as select _row_number, {is_marked} as is_marked from typed")
            connection.execute("create temp table marked as select _row_number from judged where is_marked")
            [(count, marked)] = connection.execute(
                "select count(*), count(*) filter (is_marked) from judged"
            ).fetchall()
            yield Examined(
                connection, entity, file, known, Path(name), columns, count, marked, rows.rejects(count), rows.set_aside
            )
        except (GrifoError, duckdb.Error) as error:
            cause = error if isinstance(error, GrifoError) else explain_failure(error, entity, [file])
            if not cause:
                raise
            raise GrifoError(cause.message, code=cause.code, place=cause.place or file.origin) from None


def screen(marks: Marks, file: LocalFile, known: Known, scratch: Path, *, has_only_keys: bool = False) -> LocalFile:
    """The file itself if it has nothing to hide, or else its parsed rows.

    What cannot be screened is refused and not stored, so the next load takes it again.
    """
    entity = marks.entity
    landed = [column for column in entity.columns if column.land]
    try:
        with examined(marks, file, known, scratch) as found:
            rejects = found.rejects
            # Searching a whole file is slow, so that is left for those that hold more than their rows.
            has_more = found.has_rejects or found.set_aside or format_of(entity, file) == "xlsx"
            if not (landed or found.marked or (has_more and found.mentions(marks))):
                return file
            if rejects.has_broken_quote or rejects.count > entity.format.tolerance * (rejects.count + found.rows):
                message = f"{counted(rejects.count, 'record')} could not be parsed, and would be lost. {rejects.cause}"
                raise unreadable(message, rejects.place)
            needed = [] if has_only_keys else landed
            path = found.parsed(scratch, lambda part: _with_land(part, marks, known, needed))
            return LocalFile(path, file.origin, is_parsed=True, rows_left_out=found.marked)
    except GrifoError as error:
        message = f"{error.message.strip()} Nothing was stored, since the file must be screened first."
        raise GrifoError(message, code=error.code, place=error.place) from None


def _with_land(part: Part, marks: Marks, known: Known, needed: list[Column]) -> Part:
    entity = marks.entity
    names = bronze_names(part.fields, entity, {name: column.source_name for name, column in known.items()})
    # The second of two headers that are spelled alike gets a name of its own, and holds the same kind of value.
    columns = [
        entity.column(name) or entity.column(entity.bronze_name(field.name))
        for name, field in zip(names, part.fields, strict=True)
    ]
    missing = [column.name for column in needed if column not in columns]
    if missing and part.fields and part.has_fixed_columns:
        message = (
            f"The column '{missing[0]}' has 'land' and is missing, so its values may be in another. If it was renamed, "
            "add the new name to its 'source_names'; if it is gone, remove it from the YAML."
        )
        raise GrifoError(message, code="land_column_missing")
    pairs = zip(part.fields, columns, strict=True)
    return replace(part, fields=tuple(_landed(field, column, marks.hash_key) for field, column in pairs))


def _landed(field: Field, column: Column | None, hash_key: str) -> Field:
    if not column or not column.land:
        return field
    text = keyed_hash(hash_key, cleaned_at_source(column, field.text)) if column.land == "hash" else "null::varchar"
    return Field(field.name, text, name_in_group=field.name_in_group)
