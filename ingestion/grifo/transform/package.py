"""Grifo's dbt package: the platform's models, as they are copied into a project."""

import re
import shutil
from pathlib import Path

from jinja2 import Template

from grifo.core.errors import UsageError
from grifo.transform.dbt_project import DBT_PROJECT_FILE, read_dbt_project
from grifo.transform.package_list import LOCAL_PACKAGE, package_edits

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
    """What `install_package` would change. Git does not hold the installed copy, so its absence is no fault."""
    if not (installed := package_folder(root)):
        return []
    copies = [root / LOCAL_PACKAGE, *([installed] if installed.exists() else [])]
    return [*(edit.path for edit in package_edits(root)), *(copy for copy in copies if not _is_current(copy))]


def install_package(root: Path) -> bool:
    """Lists the package, and makes the project's copies match this release. Returns whether anything had to change."""
    if not (installed := package_folder(root)):
        return False
    edits = list(package_edits(root))
    if edits and _is_someone_elses(root / LOCAL_PACKAGE):
        message = "Grifo needs this folder for its dbt package. Rename it, and run this again."
        raise UsageError(message, place=LOCAL_PACKAGE)
    changed = bool(edits)
    # The local package comes first, since `dbt deps` makes the installed one a link to it.
    for folder in (root / LOCAL_PACKAGE, installed):
        if not _is_current(folder):
            _remove_obsolete_macro(root / "macros/grifo.sql")
            _replace(folder)
            changed = True
    for edit in edits:
        edit.apply()
    return changed


def _remove_obsolete_macro(file: Path) -> None:
    """The first release put one in the project that calls a macro which the package no longer has."""
    obsolete = rb"{% macro should_full_refresh\(\) %}\s*{{ return\(grifo\.[^%]*{% endmacro %}\s*"
    if file.is_file() and re.search(obsolete, content := file.read_bytes()):
        file.write_bytes(re.sub(obsolete, b"", content))


def _is_someone_elses(folder: Path) -> bool:
    """Such as a clone of Grifo's repository, which has more than the package."""
    ours = {Path(part).parts[0] for part in PARTS}
    return any(path.name not in ours for path in folder.glob("*"))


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
    sql: str = Template(f"{shipped(f'macros/{file}').read_text(encoding='utf-8')}{{{{ {call} }}}}").render()
    return sql
