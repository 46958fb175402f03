"""Makes the edits, has dbt confirm that the project's own nodes are as they were, and takes all back if not."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import yaml

from grifo.adopt.comparison import harms
from grifo.adopt.profile import Profile, plugin_edit, read_profile
from grifo.config.environment import PROJECT_FILE, load_environments
from grifo.config.file_edits import Edit, editing, read_text, read_yaml, with_lines
from grifo.config.json_schema import write_json_schema
from grifo.config.project import ENTITIES_FOLDER, read_config_files
from grifo.config.yaml_edit import Plain, put
from grifo.core.errors import UsageError
from grifo.transform.dbt_project import ADOPTED_VARIABLE, DBT_PROJECT_FILE, DbtProject, read_dbt_project
from grifo.transform.package import install_package
from grifo.transform.package_list import LOCAL_PACKAGE, package_edits
from grifo.transform.placement import parse_manifest
from grifo.transform.runner import process_variables
from grifo.transform.scaffold import EXAMPLE, TEMPLATE
from grifo.transform.silver_files import ADOPTED_SILVER

_OWN_MODELS_FIRST = "require_ref_searches_node_package_before_root"
_ENVIRONMENTS_HEADER = """\
# One environment for each dbt target. The target's profile gives the warehouse, and this file the lake.
# Grifo's commands take --env, and dbt takes --target. Both read GRIFO_ENV.
"""


@dataclass(frozen=True)
class Adoption:
    """`changes` has each path with what was done to it, and `remarks` what is left for a person to do."""

    changes: list[tuple[Path, str]]
    remarks: list[str]


def adopt_project(folder: str | os.PathLike[str] = ".", notify: Callable[[str], None] = lambda step: None) -> Adoption:
    """`grifo init --existing`. A second time, it adds only what is missing, as to another developer's profile."""
    root = Path(folder).resolve()
    project = read_dbt_project(root)
    profile = read_profile(project)
    before = None
    if not project.is_adopted:
        _refuse_taken_names(project)
        notify("Parsing the project as it is")
        before = parse_manifest(root, process_variables(root))
    edits = [edit for edit in _edits(project, profile) if edit.after != edit.before]
    with ExitStack() as undoing:
        for new in _new_folders(root / LOCAL_PACKAGE, project.packages_folder / "grifo", root / ENTITIES_FOLDER):
            undoing.callback(shutil.rmtree, new, ignore_errors=True)
        for edit in edits:
            undoing.callback(edit.undo)
            edit.apply()
        changes = [(edit.path, edit.what) for edit in edits]
        if install_package(root):
            changes.append((root / LOCAL_PACKAGE, "Grifo's dbt package, which is also installed"))
        if before:
            notify("Parsing it with Grifo, to compare")
            after = parse_manifest(root, process_variables(root))
            if harm := next(harms(before, after, project.name), None):
                raise UsageError(f"{harm} Nothing was changed.", place=DBT_PROJECT_FILE)
        undoing.pop_all()
    if before:
        write_json_schema(root)
        changes.append((root / "entities.schema.json", "Completes entity files in an editor"))
    return Adoption(changes, list(_remarks(root, profile, edits)))


def _refuse_taken_names(project: DbtProject) -> None:
    root = project.root
    if project.name == "grifo" or (root / "macros/grifo.sql").exists():
        raise UsageError("This is a Grifo project already. `grifo generate` brings it up to date.")
    is_foreign = read_config_files(root) and not (root / PROJECT_FILE).exists()
    for name, is_taken in ((ENTITIES_FOLDER, is_foreign), (LOCAL_PACKAGE, (root / LOCAL_PACKAGE).exists())):
        if is_taken:
            raise UsageError("Grifo needs this folder for files of its own. Rename it, and run this again.", place=name)


def _new_folders(*folders: Path) -> set[Path]:
    return {path for folder in folders for path in (folder, *folder.parents) if not os.path.lexists(path)}


def _edits(project: DbtProject, profile: Profile) -> Iterator[Edit]:
    root = project.root
    yield _project_edit(project)
    yield from package_edits(root, f"{ADOPTED_SILVER}/")
    yield plugin_edit(profile)
    yield _environments_edit(root, profile)
    ignored = read_text(root / ".gitignore")
    lines = ("/lake/", "/console.html", "*.duckdb.lock")
    yield Edit(root / ".gitignore", ignored, with_lines(ignored, *lines), "Keeps the lake and the console out of git")
    if not project.is_adopted and not (root / EXAMPLE).exists():
        yield Edit(root / EXAMPLE, None, (TEMPLATE / EXAMPLE).read_text(encoding="utf-8"), "A source to copy")


def _project_edit(project: DbtProject) -> Edit:
    file = project.root / DBT_PROJECT_FILE
    before = after = read_text(file) or ""
    for block, key in (("flags", _OWN_MODELS_FIRST), ("vars", ADOPTED_VARIABLE)):
        if not (project.settings.get(block) or {}).get(key):
            with editing(file):
                after = put(after, (block, key), Plain("true"))
    return Edit(file, before, after, f"Sets the flag {_OWN_MODELS_FIRST}, and the variable {ADOPTED_VARIABLE}")


def _environments_edit(root: Path, profile: Profile) -> Edit:
    """Each has a lake of its own, so that a developer's loads never reach production's."""
    file = root / PROJECT_FILE
    before = read_text(file)
    declared = load_environments(root) if read_yaml(file).get("environments") else {}
    wanted = {
        name: {"target": name, "bronze": f"lake/{name}/bronze", "metadata": f"lake/{name}/metadata"}
        for name in map(str, profile.targets)
        if all(environment.target != name for environment in declared.values())
    }
    if declared:
        after = before or ""
        for name, keys in wanted.items():
            if name in declared and declared[name].target:
                raise UsageError(f"Add an environment with `target: {name}`, and run this again.", place=PROJECT_FILE)
            with editing(file):
                if name in declared:
                    after = put(after, ("environments", name, "target"), name)
                else:
                    after = put(after, ("environments", name), keys)
    else:
        default = {"default_environment": profile.default_target} if profile.default_target in wanted else {}
        after = _ENVIRONMENTS_HEADER + yaml.safe_dump(default | {"environments": wanted}, sort_keys=False)
    return Edit(file, before, after, f"An environment for each of these targets: {', '.join(wanted)}")


def _remarks(root: Path, profile: Profile, edits: list[Edit]) -> Iterator[str]:
    edited = {edit.path for edit in edits}
    if profile.file in edited and not profile.file.resolve().is_relative_to(root):
        yield "The profile is outside the project. Each other developer runs `grifo init --existing` once, for theirs."
    for environment in load_environments(root).values():
        if environment.target in profile.targets_of_type("fabric") and not environment.builds_on_fabric:
            yield (
                f"The target '{environment.target}' is on Fabric. Give '{environment.name}' its lakehouses and a "
                f"'fabric' block in {PROJECT_FILE}. Until then, give dbt `--exclude package:grifo` there."
            )
