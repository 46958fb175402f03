"""The code of each release, taken from git and run with this environment's libraries."""

import io
import os
import subprocess
import sys
import tarfile

from support import REPOSITORY, need
from support.workspace import Result, Workspace

# The commit that was released, by the format of the journal that it writes.
RELEASES = {1: "35363af", 2: "4e572f7"}


def check_out(commit, folder):
    archive = subprocess.run(["git", "archive", commit], cwd=REPOSITORY, capture_output=True)
    need(archive.returncode == 0, f"the git history, with commit {commit},")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder


def python(checkout, *arguments, cwd=None):
    """Runs Python with the `grifo` of that checkout."""
    variables = os.environ | {"PYTHONPATH": str(checkout / "ingestion")}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, env=variables, capture_output=True, text=True)


class ReleasedWorkspace(Workspace):
    def __init__(self, root, checkout):
        super().__init__(root)
        self._checkout = checkout

    def grifo(self, *arguments, expect=0):
        # Those releases ran on a dbt that took a package which no file lists. This one does not.
        listing = self.root / "packages.yml"
        is_listed_here = (self.root / "dbt_packages/grifo").exists() and not listing.exists()
        if is_listed_here:
            listing.write_text("packages: [{local: dbt_packages/grifo}]")
        ran = python(self._checkout, "-m", "grifo", *arguments, cwd=self.root)
        if is_listed_here:
            listing.unlink()
        assert expect in (None, ran.returncode), ran.stdout + ran.stderr
        return Result(ran.returncode, ran.stdout, ran.stderr)
