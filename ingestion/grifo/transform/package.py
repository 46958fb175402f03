"""Grifo's dbt package: the platform's models, as they are copied into a project."""

import re
import shutil
from pathlib import Path

from jinja2 import Template

from grifo.transform.dbt_project import DBT_PROJECT_FILE, read_dbt_project

# An adopted project commits this copy and lists it as a local package, so that `dbt deps` installs it like any other.
LOCAL_PACKAGE = "vendor/grifo"

# pyproject.toml puts the same paths in the wheel.
PARTS = (DBT_PROJECT_FILE, "macros", "models/staging", "models/gold", "models/governance", "seeds", "tests")


def shipped(name: str) -> Path:
    """A file or folder of the repository's root: from the wheel, or from the checkout of an editable install."""
    python_package = Path(__file__).parents[1]
    in_wheel = python_package / "dbt_package"
    return (in_wheel if in_wheel.is_dir() else python_package.parents[1]) / name


def package_folder(root: Path) -> Path | None:
    """Where dbt looks for the package, or None in Grifo's own repository, which is the package."""
    project = read_dbt_project(root)
    return None if project.name == "grifo" else project.packages_folder / "grifo"


def stale_package(root: Path) -> list[Path]:
    """The copies that differ from this release. Git does not hold the installed one, so its absence is no fault."""
    return [copy for copy in _copies(root) if (copy.exists() or copy != package_folder(root)) and not _is_current(copy)]


def install_package(root: Path) -> bool:
    """Make the project's copies match this release. Returns whether one had to change."""
    changed = False
    for folder in _copies(root):
        if not _is_current(folder):
            _remove_obsolete_macro(root / "macros/grifo.sql")
            _replace(folder)
            changed = True
    return changed


def _remove_obsolete_macro(file: Path) -> None:
    """The first release put one in the project that calls a macro which the package no longer has."""
    obsolete = rb"{% macro should_full_refresh\(\) %}\s*{{ return\(grifo\.[^%]*{% endmacro %}\s*"
    if file.is_file() and re.search(obsolete, content := file.read_bytes()):
        file.write_bytes(re.sub(obsolete, b"", content))


def _copies(root: Path) -> list[Path]:
    """The local package comes first, since `dbt deps` makes the installed one a link to it."""
    installed = package_folder(root)
    local = [root / LOCAL_PACKAGE] if read_dbt_project(root).is_adopted else []
    return [*local, installed] if installed else []


def _is_current(folder: Path) -> bool:
    return _contents(folder) == _contents(shipped(""))


def _replace(folder: Path) -> None:
    if folder.is_symlink():
        folder.unlink()
    elif folder.exists():
        shutil.rmtree(folder)
    for name, content in _contents(shipped("")).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def _contents(folder: Path) -> dict[Path, bytes]:
    """Git may change line ends on checkout."""
    paths = (path for part in PARTS for path in (folder / part, *(folder / part).rglob("*")))
    return {path.relative_to(folder): path.read_bytes().replace(b"\r\n", b"\n") for path in paths if path.is_file()}


def macro_sql(file: str, call: str) -> str:
    """The SQL of one of the package's own macros, so that Python and dbt go by one text. It may call no other."""
    return Template(f"{shipped(f'macros/{file}').read_text(encoding='utf-8')}{{{{ {call} }}}}").render()
