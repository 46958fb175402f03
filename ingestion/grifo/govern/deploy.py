"""Ships the YAML to an environment's lakehouse, and tells which configuration a run uses.

A deployment is one numbered object that holds every file, so a run sees all of it or none. The highest number counts.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from pathlib import Path, PurePosixPath

import msgspec

from grifo.config.environment import Environment
from grifo.config.git import commit_depths, config_files_at, resolve_commit
from grifo.config.project import Project, config_version, file_hash, read_config_files
from grifo.core import clock
from grifo.core.actor import current_actor
from grifo.core.errors import GrifoError, UsageError
from grifo.core.names import stable_id
from grifo.govern.checked import checked_project
from grifo.lake.control import ControlLog
from grifo.lake.lakehouse import Lake, Lakehouse

FORMAT_VERSION = 1

Files = Mapping[str, bytes]


class Deployment(msgspec.Struct, frozen=True):
    number: int
    files: dict[str, bytes]
    commit_hash: str | None
    deployed_by: str
    deployed_at: datetime
    format_version: int = FORMAT_VERSION


def running_config(root: Path, environment: Environment, *, keep: bool = False) -> Project:
    """The configuration that the environment runs on, with the commit that holds each file."""
    if environment.config == "local":
        files = read_config_files(root)
        project = checked_project(root, environment, files, keep=keep)
        head = resolve_commit(root)
        edited = {file for file, _ in differences(files, config_files_at(root, head) if head else {})}
        commits = {PurePosixPath(file).stem: head for file in files if head and file not in edited}
        return replace(project, commits=commits)
    if not (deployment := current_deployment(Lake.of(root, environment).metadata, environment)):
        raise UsageError(f"Nothing is deployed to '{environment.name}'. Run `grifo deploy --env {environment.name}`.")
    commit = deployment.commit_hash
    commits = {PurePosixPath(file).stem: commit for file in deployment.files if commit}
    return replace(checked_project(root, environment, deployment.files, keep=keep), commits=commits)


def committed_config(root: Path, revision: str | None) -> tuple[str | None, Files]:
    """A commit and its YAML. A project that git does not hold gives no commit, and the folder's YAML."""
    commit = resolve_commit(root, revision or "HEAD")
    if revision and not commit:
        raise UsageError(f"Git has no commit '{revision}'. `git log -- entities` lists them.")
    files = config_files_at(root, commit) if commit else {}
    if revision and not files:
        raise UsageError(f"Commit '{revision}' has no YAML under entities/. `git log -- entities` lists those that do.")
    return (commit, files) if files else (None, read_config_files(root))


def differences(files: Files, reference: Files) -> Iterator[tuple[str, str]]:
    """Each file that is `extra`, `missing` or `changed` in `files`."""
    for file in sorted({*files, *reference}):
        if file not in reference or file not in files:
            yield file, "extra" if file in files else "missing"
        elif file_hash(files[file]) != file_hash(reference[file]):
            yield file, "changed"


def current_deployment(metadata: Lakehouse, environment: Environment) -> Deployment | None:
    if not (keys := metadata.keys(_folder(environment))):
        return None
    try:
        return msgspec.json.decode(metadata.read(keys[-1]) or b"", type=Deployment)
    except msgspec.DecodeError:
        message = f"The deployment is damaged. Delete this object, and run `grifo deploy --env {environment.name}`."
        raise GrifoError(message, code="deployment_damaged", place=f"{metadata.location}/{keys[-1]}") from None


def deploy(root: Path, metadata: Lakehouse, environment: Environment, commit: str | None, files: Files) -> Deployment:
    """Deploying what already stands only completes catalog.config_files."""
    deployment = current_deployment(metadata, environment)
    if not deployment or deployment.commit_hash != commit or any(differences(deployment.files, files)):
        number = deployment.number + 1 if deployment else 1
        deployment = Deployment(number, dict(files), commit, current_actor(), clock.now())
        if not metadata.write_once(f"{_folder(environment)}/{number:08d}.json", msgspec.json.encode(deployment)):
            raise GrifoError("Someone else deployed at the same moment. Run `grifo deploy --check`, then try again.")
    about = {
        "environment": environment.name,
        "config_version": config_version(deployment.files),
        "commit_hash": deployment.commit_hash,
        "commit_number": commit and commit_depths(root, commit)[commit],
        "deployed_by": deployment.deployed_by,
        "deployed_at": deployment.deployed_at,
    }
    rows = [
        about
        | {"record_id": stable_id(environment.name, deployment.number, file), "file_hash": file_hash(content)}
        | {"config_file": PurePosixPath(file).stem}
        for file, content in deployment.files.items()
    ]
    control = ControlLog(metadata)
    control.add("catalog.config_files", rows, maybe_written=True)
    control.flush()
    return deployment


def _folder(environment: Environment) -> str:
    return f"Files/config/deployments/{environment.name}"
