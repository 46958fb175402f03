"""Reads the project's YAML from git. It never writes, and never reaches a remote."""

import io
import os
import subprocess
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from grifo.config.project import ENTITIES_FOLDER, is_config_file

_QUIET_AND_LOCAL = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}


def git(root: Path, *arguments: str, stdin: bytes = b"") -> bytes | None:
    """None when git refuses or is not installed."""
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=root, input=stdin, capture_output=True, env=os.environ | _QUIET_AND_LOCAL
        )
    except FileNotFoundError:
        return None
    return done.stdout if done.returncode == 0 else None


def git_text(root: Path, *arguments: str) -> str:
    return (git(root, *arguments) or b"").decode(errors="replace").strip()


def resolve_commit(root: Path, revision: str = "HEAD") -> str | None:
    return git_text(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}") or None


def config_blobs(root: Path, commit: str) -> dict[str, str]:
    """The blob of each YAML file, by its path from the project's root."""
    entries = (entry.partition("\t") for entry in git_text(root, "ls-tree", "-rz", commit, ENTITIES_FOLDER).split("\0"))
    return {path: about.split()[2] for about, _, path in entries if is_config_file(PurePosixPath(path).name)}


def read_blobs(root: Path, blobs: Iterable[str]) -> dict[str, bytes]:
    answer = io.BytesIO(git(root, "cat-file", "--batch", stdin="\n".join(set(blobs)).encode()) or b"")
    contents = {}
    while header := answer.readline().split():
        if header[-1] != b"missing":
            contents[header[0].decode()] = answer.read(int(header[2]) + 1)[:-1]
    return contents


def config_files_at(root: Path, commit: str) -> dict[str, bytes]:
    blobs = config_blobs(root, commit)
    contents = read_blobs(root, blobs.values())
    return {path: contents[blob] for path, blob in sorted(blobs.items()) if blob in contents}


def commit_depths(root: Path, head: str) -> dict[str, int]:
    """For each commit up to `head`, a number that is higher than those of all its ancestors."""
    depths: dict[str, int] = {}
    for line in git_text(root, "rev-list", "--parents", "--topo-order", "--reverse", head).splitlines():
        commit, *parents = line.split()
        depths[commit] = 1 + max((depths[parent] for parent in parents), default=0)
    return depths
