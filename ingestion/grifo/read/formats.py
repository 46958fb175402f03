"""Hands each file of a batch to the reader of its format."""

from collections.abc import Iterator, Mapping, Sequence
from importlib import import_module
from pathlib import Path

from grifo.config.entity import Entity
from grifo.config.file_format import FORMATS, Format
from grifo.core.engine import Connection
from grifo.core.names import snake_case
from grifo.journal.records import LandedColumn
from grifo.read.extra_rows import with_doubts_noted, with_extra_rows_settled
from grifo.read.nested import with_nested_columns
from grifo.read.part import BatchFile, Part, Reading, unreadable
from grifo.read.partitions import with_folder_columns
from grifo.read.rows import LocalFile

_PARSED = Format("grifo.read.parsed", endings=())


def read_parts(
    connection: Connection, entity: Entity, files: Sequence[LocalFile], known: Mapping[str, LandedColumn], scratch: Path
) -> list[Part]:
    reading = reading_of(connection, entity, known, scratch)
    return [
        with_nested_columns(with_folder_columns(with_doubts_noted(part, group[0]), entity, group), reading, known)
        for part, group in own_parts(reading, files)
    ]


def reading_of(connection: Connection, entity: Entity, known: Mapping[str, LandedColumn], scratch: Path) -> Reading:
    spellings = [name for column in entity.columns for name in (column.name, *column.source_names)]
    expected = {snake_case(name) for name in [*spellings, *(column.source_name or "" for column in known.values())]}
    return Reading(connection, entity, expected - {""}, scratch)


def own_parts(reading: Reading, files: Sequence[LocalFile]) -> Iterator[tuple[Part, list[BatchFile]]]:
    """Each with only the columns that its files have themselves."""
    together: dict[str, list[BatchFile]] = {}
    alone = []
    for index, local in enumerate(files):
        file = BatchFile(
            local.path, local.origin, index, format_of(reading.entity, local), reader_version=local.reader_version
        )
        module, _, takes_many = _PARSED if local.is_parsed else FORMATS[file.format]
        if takes_many:
            together.setdefault(module, []).append(file)
        else:
            alone.append((module, [file]))
    for module, group in (*alone, *together.items()):
        yield with_extra_rows_settled(import_module(module).read(reading, *group), reading.entity, group[0]), group


def format_of(entity: Entity, file: LocalFile) -> str:
    if file.is_parsed:
        return "parquet"
    ending = Path(file.origin.lower().removesuffix(".gz")).suffix
    if kind := entity.format.type or next((name for name, known in FORMATS.items() if ending in known.endings), None):
        return kind
    message = f"The file's ending does not tell its format. Set format.type to one of {', '.join(FORMATS)}."
    raise unreadable(message, file.origin)
