"""Lists Grifo among the project's dbt packages, and keeps the versions that its other packages are locked at."""

from collections.abc import Iterator
from os import environ
from pathlib import Path
from typing import Any

import yaml

from grifo.adopt.edits import Edit, editing, read_text, read_yaml, with_lines
from grifo.govern.yaml_edit import put
from grifo.transform.package import LOCAL_PACKAGE

LOCK_FILE = "package-lock.yml"


def package_edits(root: Path) -> Iterator[Edit]:
    """dbt takes `packages` from only one of its two files."""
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


def _lock_edits(file: Path, before: list[Any], after: list[Any]) -> Iterator[Edit]:
    """When the list no longer fits the lock's hash, `dbt deps` takes the newest version of every package."""
    lock = read_yaml(file)
    if lock and lock.get("sha1_hash") == _lock_hash(before):
        text = read_text(file) or ""
        with editing(file):
            listed = put(text, ("packages", len(lock["packages"])), {"name": "grifo", "local": LOCAL_PACKAGE})
        rehashed = listed.replace(lock["sha1_hash"], _lock_hash(after))
        yield Edit(file, text, rehashed, "Has Grifo, and the other packages at the versions that they had")


def _lock_hash(packages: list[Any]) -> str:
    from dbt.config.project import package_config_from_data
    from dbt.config.renderer import PackageRenderer
    from dbt.task.deps import _create_sha1_hash
    from dbt_common.context import set_invocation_context

    set_invocation_context(environ)
    listing = {"packages": packages}
    return _create_sha1_hash(package_config_from_data(PackageRenderer({}).render_data(listing), listing).packages)
