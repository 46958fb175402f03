"""Hands each file of a batch to the reader of its format."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path

from grifo.config.entity import Entity
from grifo.config.file_format import FORMATS
from grifo.core.engine import Connection
from grifo.core.names import snake_case
from grifo.journal.records import LandedColumn
from grifo.read.nested import with_nested_columns
from grifo.read.part import BatchFile, Part, Reading, unreadable
from grifo.read.partitions import with_folder_columns
from grifo.read.rows import LocalFile


def read_parts(
    connection: Connection, entity: Entity, files: Sequence[LocalFile], known: Mapping[str, LandedColumn], scratch: Path
) -> list[Part]:
    spellings = [name for column in entity.columns for name in (column.name, *column.source_names)]
    expected = {snake_case(name) for name in [*spellings, *(column.source_name or "" for column in known.values())]}
    reading = Reading(connection, entity, expected - {""}, scratch)
    together: dict[str, list[BatchFile]] = {}
    alone = []
    for index, local in enumerate(files):
        file = BatchFile(local.path, local.origin, index, format_of(entity, local))
        module, _, takes_many = FORMATS[file.format]
        if takes_many:
            together.setdefault(module, []).append(file)
        else:
            alone.append((module, [file]))
    parts = []
    for module, group in (*alone, *together.items()):
        part = import_module(module).read(reading, *group)
        parts.append(with_nested_columns(with_folder_columns(part, entity, group), reading, known))
    return parts


def format_of(entity: Entity, file: LocalFile) -> str:
    ending = Path(file.origin.lower().removesuffix(".gz")).suffix
    if kind := entity.format.type or next((name for name, known in FORMATS.items() if ending in known.endings), None):
        return kind
    message = f"The file's ending does not tell its format. Set format.type to one of {', '.join(FORMATS)}."
    raise unreadable(message, file.origin)
