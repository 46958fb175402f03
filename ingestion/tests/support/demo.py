"""The demo, played once for all the tests that look at it."""

import os
from dataclasses import dataclass

from filelock import FileLock

from support.workspace import Workspace


@dataclass
class Demo:
    """`outer` is a git repository around the demo, as this checkout is under `make demo`."""

    outer: Workspace
    project: Workspace
    output: str


def played_demo(tmp_path_factory):
    """Tests must not change it."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base) / "played"
    report = folder.with_suffix(".txt")
    with FileLock(folder.with_suffix(".lock")):
        outer = Workspace(folder)
        if not report.exists():
            outer.write(".gitignore", "/demo/\n")
            outer.git("init", "-q")
            outer.git("add", ".gitignore")
            outer.git("commit", "-q", "-m", "Ignore the demo")
            # A user's settings for their own project must not reach the demo.
            process = outer.spawn("demo", env=os.environ | {"GRIFO_ENV": "prod"})
            output, errors = process.communicate()
            assert process.returncode == 0, output + errors
            report.write_text(output)
    return Demo(outer, Workspace(folder / "demo"), report.read_text())
