"""What Grifo needs to know of a project's dbt_project.yml, without the seconds that starting dbt takes."""

import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from grifo.core.errors import UsageError

DBT_PROJECT_FILE = "dbt_project.yml"
# `grifo init --existing` sets it, and macros/placement.sql reads it too.
ADOPTED_VARIABLE = "grifo_existing_project"


@dataclass(frozen=True)
class DbtProject:
    root: Path
    settings: dict[str, Any]

    @property
    def name(self) -> str:
        return str(self.settings.get("name"))

    @property
    def is_adopted(self) -> bool:
        """Whether it had models, schemas and targets of its own before it had Grifo."""
        variables = self.settings.get("vars")
        return isinstance(variables, dict) and bool(variables.get(ADOPTED_VARIABLE))

    @property
    def packages_folder(self) -> Path:
        return self.root / rendered(self.settings.get("packages-install-path", "dbt_packages"))

    @property
    def models_folder(self) -> str:
        return rendered((self.settings.get("model-paths") or ["models"])[0])

    @property
    def macro_folders(self) -> list[Path]:
        return [self.root / rendered(folder) for folder in self.settings.get("macro-paths") or ["macros"]]

    @property
    def profile_name(self) -> str:
        return _dbt_variable("PROFILE") or rendered(self.settings.get("profile"))

    @property
    def profiles_file(self) -> Path:
        """The one that dbt reads when it starts in the project's folder."""
        own = self.root / "profiles.yml"
        if folder := _dbt_variable("PROFILES_DIR"):
            return self.root / folder / own.name
        return own if own.exists() else Path.home() / ".dbt" / own.name


def read_dbt_project(root: Path) -> DbtProject:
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
    return DbtProject(root, settings)


def is_adopted(root: Path) -> bool:
    """A project that only loads needs no dbt_project.yml."""
    return (root / DBT_PROJECT_FILE).exists() and read_dbt_project(root).is_adopted


def _dbt_variable(name: str) -> str | None:
    return os.environ.get(f"DBT_ENGINE_{name}") or os.environ.get(f"DBT_{name}")


def rendered(value: object, place: str = DBT_PROJECT_FILE) -> str:
    """A setting can be Jinja that reads environment variables."""
    from jinja2 import TemplateError
    from jinja2.sandbox import SandboxedEnvironment

    try:
        return SandboxedEnvironment().from_string(str(value)).render(env_var=partial(_env_var, place))
    except TemplateError:
        message = f"Grifo cannot work out '{value}'. Write it as plain text, or with env_var()."
        raise UsageError(message, place=place) from None


def _env_var(place: str, name: str, default: str | None = None) -> str:
    if (value := os.environ.get(name, default)) is None:
        raise UsageError(f"It needs the environment variable {name}. Set it.", place=place)
    return value
