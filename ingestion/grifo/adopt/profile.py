"""The project's dbt profile: its targets, and the plugin through which DuckDB sees the lake."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from grifo.config.file_edits import Edit, read_text, read_yaml
from grifo.config.yaml_edit import put_through_aliases
from grifo.core.errors import UsageError
from grifo.transform.dbt_project import DbtProject, rendered

PLUGIN = {"module": "grifo.transform.lake_plugin"}

_NOT_A_FILE = re.compile(r"(?i)(md|motherduck|ducklake):|\w+://")


@dataclass(frozen=True)
class Profile:
    file: Path
    name: str
    default_target: str
    targets: dict[str, dict[str, Any]]

    def targets_of_type(self, adapter: str) -> list[str]:
        return [name for name, target in self.targets.items() if target.get("type") == adapter]


def read_profile(project: DbtProject) -> Profile:
    """Every target must suit Grifo, since `dbt build` builds the package on each."""
    file, name = project.profiles_file, project.profile_name
    profile = read_yaml(file).get(name)
    targets = profile.get("outputs") if isinstance(profile, dict) else None
    if not profile or not isinstance(targets, dict) or not all(isinstance(keys, dict) for keys in targets.values()):
        message = f"It has no profile '{name}' with 'outputs'. If that is in another folder, set DBT_PROFILES_DIR."
        raise UsageError(message, place=str(file))
    for target, keys in targets.items():
        if kind := _unsupported(keys):
            raise UsageError(
                f"The target '{target}' is {kind}, and Grifo builds only in a DuckDB file or a Fabric Warehouse. "
                "Take that target out of the profile, or give Grifo a project of its own with `grifo init DIR`.",
                place=str(file),
            )
    return Profile(file, name, rendered(profile.get("target", "default"), place=str(file)), targets)


def plugin_edit(profile: Profile) -> Edit:
    """A YAML alias may carry the plugin further. It does nothing in a project that does not use Grifo."""
    before = after = read_text(profile.file) or ""
    for target in profile.targets_of_type("duckdb"):
        plugins = yaml.safe_load(after)[profile.name]["outputs"][target].get("plugins") or []
        if not any(map(_is_ours, plugins)):
            after = put_through_aliases(after, (profile.name, "outputs", target, "plugins", len(plugins)), PLUGIN)
            if not _adds_only_the_plugin(before, after):
                raise UsageError(
                    f"Grifo cannot edit the target '{target}' safely. Add `- module: {PLUGIN['module']}` to its "
                    "'plugins', and run this again.",
                    place=str(profile.file),
                )
    return Edit(profile.file, before, after, f"The DuckDB targets of '{profile.name}' load Grifo's plugin")


def _unsupported(target: dict[str, Any]) -> str | None:
    if target.get("type") not in ("duckdb", "fabric"):
        return f"of type {target.get('type')}"
    if target.get("remote") or _NOT_A_FILE.match(str(target.get("path"))):
        return "a remote DuckDB"
    if target.get("database") in [attached.get("alias", "") for attached in target.get("attach") or []]:
        return "an attached database"
    return None


def _is_ours(plugin: object) -> bool:
    return isinstance(plugin, dict) and plugin.get("module") == PLUGIN["module"]


def _adds_only_the_plugin(before: str, after: str) -> bool:
    try:
        return bool(_without_plugin(yaml.safe_load(after)) == _without_plugin(yaml.safe_load(before)))
    except yaml.YAMLError:
        return False


def _without_plugin(data: Any) -> Any:
    if isinstance(data, list):
        return [_without_plugin(item) for item in data if not _is_ours(item)]
    if isinstance(data, dict):
        cleaned = {key: _without_plugin(value) for key, value in data.items()}
        return {key: value for key, value in cleaned.items() if value or key != "plugins"}
    return data
