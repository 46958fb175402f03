"""Lists Grifo among the project's dbt packages, and keeps the versions that its other packages are locked at."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from grifo.config.file_edits import Edit, editing, read_text, read_yaml, with_lines
from grifo.config.yaml_edit import put

# A project commits this copy and lists it as a local package, so that `dbt deps` installs it like any other.
LOCAL_PACKAGE = "vendor/grifo"
LOCK_FILE = "package-lock.yml"


def package_edits(root: Path, *generated: str) -> Iterator[Edit]:
    """There are none once the package is listed. `generated` has more folders for sqlfluff to leave out."""
    # dbt takes `packages` from only one of its two files.
    file = root / ("dependencies.yml" if read_yaml(root / "dependencies.yml").get("packages") else "packages.yml")
    text, listing = read_text(file), read_yaml(file)
    packages = listing.get("packages") or []
    if any(Path(package.get("local", "")) == Path(LOCAL_PACKAGE) for package in packages):
        return
    if listing:
        with editing(file):
            after = put(text or "", ("packages", len(packages)), {"local": LOCAL_PACKAGE})
    else:
        after = with_lines(text, "packages:", f"  - local: {LOCAL_PACKAGE}")
    yield Edit(file, text, after, f"Lists the local package {LOCAL_PACKAGE}")
    yield from _lock_edits(root / LOCK_FILE, packages, yaml.safe_load(after)["packages"])
    if (root / ".sqlfluff").exists():
        unlinted = read_text(root / ".sqlfluffignore")
        folders = (f"{LOCAL_PACKAGE}/", *generated)
        yield Edit(root / ".sqlfluffignore", unlinted, with_lines(unlinted, *folders), "Leaves out Grifo's own SQL")


def _lock_edits(file: Path, before: list[Any], after: list[Any]) -> Iterator[Edit]:
    """dbt builds only if the lock has each installed package. If its hash is stale, `dbt deps` takes newer versions."""
    if not (lock := read_yaml(file)):
        return
    from grifo.transform.dbt_python import lock_hash

    text = read_text(file) or ""
    with editing(file):
        listed = put(text, ("packages", len(lock.get("packages") or [])), {"name": "grifo", "local": LOCAL_PACKAGE})
    if lock.get("sha1_hash") == lock_hash(before):
        rehashed = listed.replace(lock["sha1_hash"], lock_hash(after))
        yield Edit(file, text, rehashed, "Has Grifo, and the other packages at the versions that they had")
    else:
        yield Edit(file, text, listed, "Has Grifo. It was out of date, so `dbt deps` chooses every version anew")
