"""Grifo's dbt package: the platform's models, as they are copied into a project."""

import shutil
from pathlib import Path

import yaml

from grifo.core.errors import UsageError

DBT_PROJECT_FILE = "dbt_project.yml"

# pyproject.toml puts the same paths in the wheel.
PARTS = (DBT_PROJECT_FILE, "macros", "models/staging", "models/gold", "models/governance", "seeds", "tests")


def shipped(name: str) -> Path:
    """A file or folder of the repository's root: from the wheel, or from the checkout of an editable install."""
    python_package = Path(__file__).parents[1]
    in_wheel = python_package / "dbt_package"
    return (in_wheel if in_wheel.is_dir() else python_package.parents[1]) / name


def package_folder(root: Path) -> Path | None:
    """Where dbt looks for the package, or None in Grifo's own repository, which is the package."""
    try:
        settings = yaml.safe_load((root / DBT_PROJECT_FILE).read_bytes())
    except FileNotFoundError:
        raise UsageError(
            f"This folder has no {DBT_PROJECT_FILE}. Go to the project's folder, or make one with `grifo init DIR`."
        ) from None
    except yaml.YAMLError:
        settings = None
    if not isinstance(settings, dict):
        raise UsageError("It is not a valid dbt project file. `dbt debug` shows the fault.", place=DBT_PROJECT_FILE)
    if settings.get("name") == "grifo":
        return None
    return root / str(settings.get("packages-install-path", "dbt_packages")) / "grifo"


def is_current(folder: Path) -> bool:
    return _contents(folder) == _contents(shipped(""))


def install_package(root: Path) -> bool:
    """Make the project's copy match this release. Returns whether it had to change."""
    folder = package_folder(root)
    if folder is None or is_current(folder):
        return False
    if folder.exists():
        shutil.rmtree(folder)
    for name, content in _contents(shipped("")).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return True


def _contents(folder: Path) -> dict[Path, bytes]:
    paths = (path for part in PARTS for path in (folder / part, *(folder / part).rglob("*")))
    return {path.relative_to(folder): path.read_bytes() for path in paths if path.is_file()}
