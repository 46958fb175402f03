"""A project: its folder, one environment, and its checked configuration."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from grifo.config.document import Document, Fault, raise_faults
from grifo.config.entity import Entity
from grifo.config.entity_file import read_entities
from grifo.config.environment import Environment, load_environment
from grifo.config.yaml_text import MAX_BYTES
from grifo.core.errors import UsageError, did_you_mean
from grifo.core.names import stable_id

ENTITIES_FOLDER = "entities"


@dataclass(frozen=True)
class Project:
    root: Path
    environment: Environment
    entities: tuple[Entity, ...]
    config_version: str

    def select(self, selectors: Sequence[str]) -> list[Entity]:
        """Entities by id, name, file or domain, in any case and with * as a wildcard. No selector means all."""
        for selector in selectors:
            if not any(matches(entity, selector) for entity in self.entities):
                names = (name for entity in self.entities for name in _names(entity))
                raise UsageError(f"No entity matches '{selector}'.{did_you_mean(selector, names)}")
        return [entity for entity in self.entities if not selectors or any(matches(entity, s) for s in selectors)]

    def entity(self, selector: str) -> Entity:
        found = self.select([selector])
        if len(found) > 1:
            raise UsageError(f"'{selector}' matches {len(found)} entities. Name one in full, such as {found[0].id}.")
        return found[0]


def matches(entity: Entity, selector: str) -> bool:
    return any(fnmatchcase(name.lower(), selector.lower()) for name in _names(entity))


def _names(entity: Entity) -> tuple[str, ...]:
    source = entity.source
    table = f"{entity.bronze_schema}.{entity.bronze_table}"
    return table, entity.id, entity.name, source.name, f"{source.domain}_{source.system}", source.domain


def load_project(root: Path, environment: str | None = None) -> Project:
    """The project as its folder has it. Raises ConfigError with every fault at once."""
    return parse_project(root, load_environment(root, environment), read_config_files(root))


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
    faults: list[Fault] = []
    schemas: dict[str, str] = {}
    for file, content in files.items():
        stem = PurePosixPath(file).stem
        if stem in ("_scheduler", "_tasks"):
            continue
        document = Document(file, content, "entity_file")
        entities += read_entities(document)
        if (first := schemas.setdefault(stem.lower(), file)) != file:
            document.report((), f"This file and {first} give the same Bronze schema. Merge them, or rename one.")
        faults += document.faults
    raise_faults(faults)
    return Project(root, environment, tuple(entities), config_version(files))


def config_version(files: Mapping[str, bytes]) -> str:
    return stable_id(*(part for file in sorted(files) for part in (file, file_hash(files[file]))))


def file_hash(content: bytes) -> str:
    """Git may change line ends on checkout, and that is no change of configuration."""
    return stable_id(content.replace(b"\r\n", b"\n"))
