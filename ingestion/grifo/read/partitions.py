"""Columns that a file's folders hold, as in `region=N/part-0.parquet`."""

from collections.abc import Sequence
from urllib.parse import unquote

from msgspec.structs import replace

from grifo.config.entity import Entity
from grifo.core.sql import literal
from grifo.read.part import BatchFile, Field, Part, without_null_values

# What Hive, Spark and Arrow name the folder of a null.
_NULL = "__HIVE_DEFAULT_PARTITION__"


def folder_values(origin: str) -> dict[str, str | None]:
    folders = (folder.partition("=") for folder in origin.split("/")[:-1])
    return {
        unquote(key): None if value == _NULL else unquote(value) for key, equals, value in folders if key and equals
    }


def declared_folder_values(entity: Entity, origin: str) -> dict[str, str | None]:
    """By Bronze name. An undeclared folder may be only where the files are kept, so it makes no column."""
    values = {entity.bronze_name(key): value for key, value in folder_values(origin).items()}
    return {name: value for name, value in values.items() if entity.column(name) or name in entity.primary_key}


def with_folder_columns(part: Part, entity: Entity, files: Sequence[BatchFile]) -> Part:
    """A column that the file has itself is read from the file."""
    values = {file.index: declared_folder_values(entity, file.origin) for file in files}
    names = dict.fromkeys(name for found in values.values() for name in found)
    own = {entity.bronze_name(field.name) for field in part.fields} if names else set()
    fields = []
    for name in (name for name in names if part.fields and name not in own):
        texts = ", ".join(literal(found.get(name)) for found in values.values())
        text = f"([{texts}]::varchar[])[list_position({list(values)}, _file_index)]"
        fields.append(Field(name, without_null_values(text, entity), bronze_name=name))
    return replace(part, fields=(*part.fields, *fields))
