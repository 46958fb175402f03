"""Drafts the entity of a file, a folder or a glob."""

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import yaml
from msgspec import structs

from grifo.config.document import Document
from grifo.config.entity import Column, Entity
from grifo.config.entity_file import EntityFile, read_entities
from grifo.core.engine import connect
from grifo.core.errors import UsageError
from grifo.core.names import snake_case
from grifo.core.scratch import scratch_file
from grifo.core.sql import identifier
from grifo.discover.draft import DraftFile, Line
from grifo.discover.entities import entity_name
from grifo.discover.family import draft_entities
from grifo.discover.survey import Survey, survey
from grifo.extract.archives import list_archives_too, with_members
from grifo.extract.files import date_in_name
from grifo.extract.folder import FolderFile, SourceFile, is_unfinished, list_folder
from grifo.read.partitions import folder_values
from grifo.read.rows import LocalFile

_NAME_DATES = (
    *("%Y-%m-%d", "%Y_%m_%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d.%m.%Y"),
    *("%d-%m-%Y", "%m-%d-%Y", "%d_%m_%Y", "%m_%d_%Y"),
)


def discover_files(root: Path, paths: Sequence[str], settings: Sequence[str], scratch: Path) -> DraftFile:
    """Several `paths` are what a shell made of a glob. Each of `settings` reads KEY=VALUE."""
    path = paths[0] if len(paths) == 1 else _glob_of(root, paths)
    files = _files(root, path, scratch)
    if not files and any(folder.is_dir() for folder in (root / path).glob("*=*")):
        path = f"{glob.escape(path.rstrip('/'))}/**/*"
        files = _files(root, path, scratch)
    if not files:
        # An address that was not recognized may hold a password, so only what looks like a path is repeated.
        raise UsageError("No file is there. Give a file, a folder, a glob or a database.", place=_if_plain(path))
    entity = _entity(path, settings)
    keys = dict.fromkeys(key for file in files for key in folder_values(file.origin))
    entity = structs.replace(entity, columns=tuple(Column(name) for name in map(snake_case, keys) if name))
    found = survey(entity, files, scratch)
    if not entity.records and (records := _wrapped_records(found)):
        entity = structs.replace(entity, records=records)
        found = survey(entity, files, scratch)
    origin = [Line("path", path), *_snapshot_date_lines(files)]
    return DraftFile([Line("source_type", "file")], draft_entities(entity, files, found, scratch, origin))


def _files(root: Path, path: str, scratch: Path) -> list[LocalFile]:
    listed, members = list_archives_too(path, lambda pattern: list_folder(root, pattern))
    files = []
    for file in sorted(with_members(_finished(listed), members, scratch, {}), key=lambda file: file.origin):
        files.append(LocalFile(file.path if isinstance(file, FolderFile) else scratch_file(scratch), file.origin))
        if not isinstance(file, FolderFile):
            with files[-1].path.open("wb") as out:
                out.writelines(file.chunks())
    return files


def _finished(files: Sequence[SourceFile] | None) -> list[SourceFile]:
    return [file for file in files or () if not is_unfinished(file.origin)]


def _if_plain(path: str) -> str:
    return "" if re.search("[=@]", path) else path


def _glob_of(root: Path, paths: Sequence[str]) -> str:
    start = os.path.commonprefix(list(paths))  # noqa: RUF071 - the start of the names, not their folder
    wanted = {Path(path) for path in paths if not is_unfinished(path)}
    for prefix in (start[: start.rfind("/") + 1], start.rstrip("0123456789-"), start):
        pattern = f"{glob.escape(prefix)}*{Path(paths[0]).suffix}"
        if {Path(file.origin) for file in _finished(list_folder(root, pattern))} == wanted:
            return pattern
    raise UsageError("Give one source at a time. Put a glob in quotes, so that the shell leaves it alone.")


def _entity(path: str, settings: Sequence[str]) -> Entity:
    """The settings pass through the YAML's own checks."""
    parts = (
        re.sub(r"\d{4}|[-_.]\d\d?(?![^-_.])", "", part.split(".")[0])
        for part in PurePosixPath(path).parts
        if "=" not in part
    )
    names = [name for name in map(entity_name, parts) if name]
    declared: dict[str, object] = {"name": names[-1] if names else "Records", "path": path}
    file_format: dict[str, object] = {}
    for key, _, value in (setting.partition("=") for setting in settings):
        if key == "records":
            declared[key] = value
        elif key.startswith("format."):
            file_format[key.removeprefix("format.")] = value.split(",") if key == "format.null_values" else value
        else:
            raise UsageError("--set takes `records` or a key of `format`, as in --set format.encoding=cp1252.")
    content = {"config": {"source_type": "file"}, "entities": [declared | {"format": file_format}]}
    document = Document("Draft_Source.yml", yaml.safe_dump(content).encode(), EntityFile)
    entities = read_entities(document)
    if document.faults:
        raise UsageError(" ".join(fault.message for fault in document.faults), place="--set")
    return entities[0]


def _wrapped_records(found: Survey) -> str | None:
    """The key of the one list of objects, where each file is a single object that has no id of its own."""
    lists = [column for column in found.columns.values() if column.source_type == "array"]
    if set(found.row_counts) != {1} or len(lists) != 1 or lists[0].name in found.uneven or "id" in found.columns:
        return None
    with connect() as connection:
        kinds = f"select distinct json_type({identifier(lists[0].name)}, '$[0]') from {found.relation}"
        has_objects = set(connection.execute(kinds).fetchall()) - {(None,)} == {("OBJECT",)}
    return lists[0].source_name if has_objects and "." not in (lists[0].source_name or ".") else None


def _snapshot_date_lines(files: Sequence[LocalFile]) -> list[Line]:
    fitting = [pattern for pattern in _NAME_DATES if all(date_in_name(pattern, file.origin) for file in files)]
    if len(fitting) > 1:
        return [Line("snapshot_date_from", fitting[0], f"or {fitting[1]}: the names fit both", is_suggestion=True)]
    return [Line("snapshot_date_from", pattern) for pattern in fitting]
