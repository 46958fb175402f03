"""The demo's own git repository."""

import os
import subprocess
from pathlib import Path

from grifo.core import clock
from grifo.core.errors import GrifoError


def commit(root: Path, team: str, message: str, *paths: str) -> None:
    """Dated by the simulated clock. With no `paths`, it takes every change."""
    if not (root / ".git").exists():
        _git(root, team, "init", "--initial-branch=main")
    _git(root, team, "add", "--all", "--", *paths)
    _git(root, team, "commit", "--message", message)


def _git(root: Path, team: str, *arguments: str) -> None:
    # The user's own settings stay out: they may sign commits, run hooks or point git at another repository.
    variables = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    variables |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    identity = {"NAME": team, "EMAIL": "data@example.com", "DATE": clock.now().isoformat(timespec="seconds")}
    variables |= {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in identity.items()}
    done = subprocess.run(["git", *arguments], cwd=root, env=variables, capture_output=True, text=True)
    if done.returncode:
        raise GrifoError(f"`git {arguments[0]}` failed: {done.stderr.strip()}", place=str(root))
