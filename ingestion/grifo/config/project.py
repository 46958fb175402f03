"""A project: its folder, one environment, and its checked configuration."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from msgspec import Struct, structs

from grifo.config.document import Document, Fault, raise_faults
from grifo.config.entity import Entity
from grifo.config.entity_file import EntityFile, read_entities
from grifo.config.environment import Environment
from grifo.config.fabric import MAX_TABLE_NAME, MAX_VALUE_BYTES
from grifo.config.references import reference_faults
from grifo.config.schedule import Schedule, read_schedule
from grifo.config.tasks import Task, TaskFile, read_tasks
from grifo.config.yaml_text import MAX_BYTES, KeyPath
from grifo.core.errors import UsageError, did_you_mean
from grifo.core.names import stable_id

ENTITIES_FOLDER = "entities"

_SPECIAL_FILES: dict[str, type[Struct]] = {"_scheduler": Schedule, "_tasks": TaskFile}


@dataclass(frozen=True)
class Project:
    """`commits` has, by source name, the git commit that holds its YAML exactly. An edited file has none."""

    root: Path
    environment: Environment
    entities: tuple[Entity, ...]
    config_version: str
    schedule: Schedule = field(default_factory=Schedule)
    tasks: tuple[Task, ...] = ()
    commits: Mapping[str, str] = field(default_factory=dict)
    # Where an executor has its copy of the project's Python.
    code_root: Path | None = None

    def select(self, selectors: Sequence[str]) -> list[Entity]:
        """Entities by id, name, file or domain, in any case and with * as a wildcard. No selector means all."""
        for selector in selectors:
            if not any(entity.matches(selector) for entity in self.entities):
                names = (name for entity in self.entities for name in entity.selector_names)
                raise UsageError(f"No entity matches '{selector}'.{did_you_mean(selector, names)}")
        return [entity for entity in self.entities if not selectors or any(entity.matches(s) for s in selectors)]

    def with_descendants(self, entities: Sequence[Entity]) -> list[Entity]:
        """Each once, and a descendant that was not among them after its parent."""
        found = {entity.id: entity for entity in entities}
        while children := {
            one.id: one
            for one in self.entities
            if one.parent_entity and one.parent_entity.id in found and one.id not in found
        }:
            found |= children
        return list(found.values())

    def entity(self, selector: str) -> Entity:
        found = self.select([selector])
        if len(found) > 1:
            raise UsageError(f"'{selector}' matches {len(found)} entities. Name one in full, such as {found[0].id}.")
        return found[0]


def is_config_file(name: str) -> bool:
    return name.lower().endswith((".yml", ".yaml")) and not name.startswith((".", "~"))


def read_config_files(root: Path) -> dict[str, bytes]:
    """The YAML under entities/, by its path from the project's root."""
    files = {}
    for path in sorted((root / ENTITIES_FOLDER).rglob("*")):
        if is_config_file(path.name) and path.is_file():
            with path.open("rb") as file:
                files[path.relative_to(root).as_posix()] = file.read(MAX_BYTES + 1)
    return files


def parse_project(root: Path, environment: Environment, files: Mapping[str, bytes]) -> Project:
    entities: list[Entity] = []
    documents: dict[str, Document] = {}
    faults: list[Fault] = []
    for file, content in files.items():
        stem = PurePosixPath(file).stem.lower()
        document = Document(file, content, _SPECIAL_FILES.get(stem, EntityFile))
        if stem not in _SPECIAL_FILES:
            entities += read_entities(document)
        if (first := documents.setdefault(stem, document)) is not document:
            document.report((), f"This file and {first.file} have the same name. Merge them, or rename one.")
            faults += document.faults
    _check_renames(entities, documents)
    for entity, path, message in reference_faults(entities):
        _report(documents, entity, path, message)
    if environment.builds_on_fabric:
        _check_table_names(entities, documents)
        entities = [structs.replace(entity, max_value_bytes=MAX_VALUE_BYTES) for entity in entities]
    schedule = read_schedule(documents["_scheduler"], entities) if "_scheduler" in documents else Schedule()
    tasks = read_tasks(documents["_tasks"], entities) if "_tasks" in documents else ()
    raise_faults([*faults, *(fault for document in documents.values() for fault in document.faults)])
    return Project(root, environment, tuple(entities), config_version(files), schedule, tasks)


def _check_renames(entities: Sequence[Entity], documents: Mapping[str, Document]) -> None:
    owners = {(entity.bronze_schema, entity.bronze_table): entity for entity in entities}
    for entity in (entity for entity in entities if entity.renamed_from):
        former = entity.former
        if not former or not re.fullmatch(r"\w+", former.source.name) or not former.bronze_table:
            message = "Write 'renamed_from' as the old id, such as Sales_Shop.Orders."
        elif (owner := owners.setdefault((former.bronze_schema, former.bronze_table), entity)) is not entity:
            message = f"The history of '{entity.renamed_from}' belongs to {owner.id}. Only one entity can have it."
        else:
            continue
        _report(documents, entity, ("renamed_from",), message)


def _check_table_names(entities: Sequence[Entity], documents: Mapping[str, Document]) -> None:
    for entity in entities:
        longest = f"{entity.bronze_schema}__{entity.bronze_table}__rejects__staged"
        if (extra := len(longest) - MAX_TABLE_NAME) > 0:
            message = (
                f"Its Silver tables would have names above Fabric's {MAX_TABLE_NAME} characters. Shorten this name or "
                f"the file's by {extra}, and give the old id in 'renamed_from'."
            )
            _report(documents, entity, ("name",), message)


def _report(documents: Mapping[str, Document], entity: Entity, path: KeyPath, message: str) -> None:
    document = documents[entity.bronze_schema]
    names = [(declared or {}).get("name") for declared in document.data.get("entities", [])]
    document.report(("entities", names.index(entity.name), *path) if entity.name in names else (), message)


def config_version(files: Mapping[str, bytes]) -> str:
    return stable_id(*(part for file in sorted(files) for part in (file, file_hash(files[file]))))


def file_hash(content: bytes) -> str:
    """Git may change line ends on checkout, and that is no change of configuration."""
    return stable_id(content.replace(b"\r\n", b"\n"))
