"""What prepares a project or an environment, and loads nothing."""

from __future__ import annotations

import os
import tempfile
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from grifo.config.environment import PROJECT_FILE, Environment, load_environment
from grifo.config.json_schema import write_json_schema
from grifo.config.project import Project, parse_project, read_config_files
from grifo.config.yaml_edit import editable_text, replace_text
from grifo.config.yaml_text import MAX_BYTES
from grifo.core.errors import UsageError
from grifo.core.names import stable_id
from grifo.core.observer import Observer
from grifo.govern import deploy as deployments
from grifo.govern.history import sync_history
from grifo.govern.landed_names import keep_landed_names
from grifo.lake.lakehouse import Lake
from grifo.transform.package import install_package, stale_package
from grifo.transform.silver import stale_silver, write_silver
from grifo.transform.silver_files import silver_entities

if TYPE_CHECKING:
    from grifo.discover.draft import DraftFile

_DRIFT = {"extra": "deployed, and not in {}", "missing": "in {}, and not deployed", "changed": "differs from {}"}


@dataclass(frozen=True)
class Generated:
    """`files` were written or deleted, or under `check` are stale. An entity without `columns` gets no model."""

    files: list[Path]
    installed_package: bool
    modelled: int
    unmodelled: int


@dataclass(frozen=True)
class Deployed:
    environment: str
    config_version: str
    commit_hash: str | None
    files: int
    remarks: list[str]


@dataclass(frozen=True)
class Drift:
    """`differences` has each file with how it differs. With no `commit_hash` the folder stood in for git."""

    commit_hash: str | None
    differences: list[tuple[str, str]]


@dataclass(frozen=True)
class Updated:
    """`added` has a line for each new entity and column. `omissions` say what could not be drafted."""

    added: list[str]
    omissions: Sequence[str]


def generate(config: Project, *, check: bool) -> Generated:
    modelled = len(silver_entities(config.entities))
    if check:
        installed, files = False, stale_silver(config) + stale_package(config.root)
    else:
        write_json_schema(config.root)
        if edited := keep_landed_names(config):
            config = parse_project(config.root, config.environment, read_config_files(config.root))
        installed, files = install_package(config.root), edited + write_silver(config)
    return Generated(files, installed, modelled, unmodelled=len(config.entities) - modelled)


def deploy(root: Path, environment: Environment, revision: str | None) -> Deployed:
    from grifo.fabric.bundle import publish_bundle

    lake = Lake.of(root, environment)
    commit, files = deployments.committed_config(root, revision)
    if not revision and (edited := _edited(root, files)):
        parse_project(root, environment, read_config_files(root))
        raise UsageError("The file has changes that are not committed. Commit them, and deploy again.", place=edited[0])
    config = parse_project(root, environment, files)
    remarks = publish_bundle(config, lake.bronze, commit) if environment.fabric else []
    deployment = deployments.deploy(root, lake.metadata, environment, commit, files)
    remarks += sync_history(config, lake, stable_id(uuid.uuid4()))
    return Deployed(environment.name, config.config_version, commit, len(deployment.files), remarks)


def deployment_drift(root: Path, environment: Environment, revision: str | None) -> Drift:
    commit, files = deployments.committed_config(root, revision)
    deployed = deployments.current_deployment(Lake.of(root, environment).metadata, environment)
    found = deployments.differences(deployed.files if deployed else {}, files)
    drift = [(file, _DRIFT[how].format("git" if commit else "the folder")) for file, how in found]
    return Drift(commit, drift + [(file, "edited, and not committed") for file in _edited(root, files) if not revision])


def draft_entities(
    *sources: str,
    tables: Sequence[str] = (),
    settings: Sequence[str] = (),
    root: str | os.PathLike[str] = ".",
    env: str | None = None,
    notify: Callable[[str], None] = lambda table: None,
) -> DraftFile:
    """`grifo discover`, which needs no project. Paths count from `root`, and `notify` gets each table's name."""
    from grifo.discover.databases import database_address, discover_database
    from grifo.discover.files import discover_files

    folder = Path(root).resolve()
    if len(sources) == 1 and sources[0].lower().endswith((".yaml", ".yml", ".odcs.json")):
        if tables or settings:
            raise UsageError("--table and --set do not apply to a contract. Edit the draft instead.")
        return _draft_contract(folder, sources[0])
    address = database_address(folder, sources[0]) if len(sources) == 1 else None
    if settings if address else tables:
        raise UsageError("--table applies only to a database, and --set only to files.")
    with tempfile.TemporaryDirectory(prefix="grifo-") as scratch:
        if not address:
            return discover_files(folder, sources, settings, Path(scratch))
        credential = load_environment(folder, env).credential if env or (folder / PROJECT_FILE).exists() else None
        return discover_database(folder, address, tables, Path(scratch), credential, notify)


def update_entities(config: Project, source: str, file: Path, tables: Sequence[str], observer: Observer) -> Updated:
    from grifo.discover.databases import database_address, discover_database
    from grifo.discover.update import with_additions

    root, files = config.root, read_config_files(config.root)
    name = next((name for name in files if (root / name).resolve() == (root / file).resolve()), None)
    entities = [entity for entity in config.entities if name and entity.source.name == file.stem]
    address = database_address(root, source)
    if not (name and address and entities and entities[0].source.source_type == "relational"):
        raise UsageError("--update needs a database, and a file in entities/ that reads one.", place=str(file))
    with tempfile.TemporaryDirectory(prefix="grifo-") as scratch:
        credential = config.environment.credential
        draft = discover_database(
            root, address, tables, Path(scratch), credential, lambda table: observer.step(f"Reading {table}"), entities
        )
    text, added = with_additions(editable_text(files[name], name), entities, draft.entities)
    parse_project(root, config.environment, files | {name: text.encode()})
    if added:
        replace_text(root / name, text)
    return Updated(added, draft.omissions)


def _draft_contract(folder: Path, source: str) -> DraftFile:
    from grifo.standards.odcs_draft import discover_contract

    path = folder / Path(source).expanduser()
    if not path.is_file():
        raise UsageError("There is no such contract on this machine. Check the path, or copy it here.", place=path.name)
    with path.open("rb") as file:
        return discover_contract(source, file.read(MAX_BYTES + 1))


def _edited(root: Path, committed: deployments.Files) -> list[str]:
    return [file for file, _ in deployments.differences(read_config_files(root), committed)]
