"""Packs all that the notebook needs, since its session starts with an empty disk: the project, and Grifo itself."""

import io
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

import yaml

import grifo
from grifo.config.environment import PROJECT_FILE, Environment
from grifo.config.git import git
from grifo.config.project import Project
from grifo.config.yaml_text import YamlText
from grifo.core.errors import UsageError
from grifo.fabric.wheels import store_wheels
from grifo.lake.lakehouse import Lakehouse
from grifo.transform.dbt_project import DBT_PROJECT_FILE
from grifo.transform.package import PARTS, package_folder, shipped
from grifo.transform.package_list import LOCAL_PACKAGE

MAX_PROJECT_BYTES = 100 * 2**20

# Without git, nothing else tells the project from the data and secrets that lie beside it.
_WITHOUT_GIT = "dbt_project.yml profiles.yml package-lock.yml entities models macros seeds snapshots sources tests"
_PACKAGE_LISTS = ("packages.yml", "dependencies.yml")

File = tuple[str, bytes, bool]


def bundle_key(environment_name: str) -> str:
    """Kept in Bronze, since whoever can replace the bundle can read every row, and its seeds may hold row values."""
    return f"Files/notebook/{environment_name}.zip"


def publish_bundle(config: Project, bronze: Lakehouse, commit: str | None) -> list[str]:
    """Returns warnings."""
    root, environment = config.root, config.environment
    packages = _fetched_packages(root)
    project = {file[0]: file for file in (*_project_files(root, commit), *_files(root, *packages))}
    project[PROJECT_FILE] = PROJECT_FILE, _notebook_settings(root, environment), False
    if environment.builds_on_fabric and not {DBT_PROJECT_FILE, "profiles.yml"} <= project.keys():
        raise UsageError(f"The notebook needs {DBT_PROJECT_FILE} and profiles.yml. Commit them, and deploy again.")
    if sum(len(content) for _, content, _ in project.values()) > MAX_PROJECT_BYTES:
        raise UsageError("The project's files exceed 100 MB. Mark data folders `export-ignore` in .gitattributes.")
    files = [
        ("kernel.py", Path(__file__).with_name("kernel.py").read_bytes(), False),
        ("site/notebookutils.py", Path(__file__).with_name("own_notebookutils.py").read_bytes(), False),
        ("wheels.txt", store_wheels(config, bronze).encode(), False),
        *((f"project/{name}", content, runs) for name, content, runs in project.values()),
        *((f"site/grifo/{name}", content, runs) for name, content, runs in _grifo_files()),
    ]
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as bundle:
        for name, content, runs in sorted(files):
            member = zipfile.ZipInfo(name)
            member.external_attr = (0o755 if runs else 0o644) << 16
            bundle.writestr(member, content, zipfile.ZIP_DEFLATED)
    bronze.write(bundle_key(environment.name), packed.getvalue())
    if len(packages) < sum(_declared_packages(project[name][1]) for name in _PACKAGE_LISTS if name in project):
        return ["The notebook cannot run dbt without the project's packages. Run `dbt deps`, and deploy again."]
    return []


def _project_files(root: Path, commit: str | None) -> Iterator[File]:
    if commit:
        with tarfile.open(fileobj=io.BytesIO(git(root, "archive", commit) or b"")) as archive:
            for member in archive:
                if member.isfile() and (file := archive.extractfile(member)):
                    yield member.name, file.read(), bool(member.mode & 0o100)
    else:
        yield from _files(root, *_WITHOUT_GIT.split(), *_PACKAGE_LISTS)


def _fetched_packages(root: Path) -> list[str]:
    """The folders that `dbt deps` made; a local package's is a link. Grifo installs its own before each build."""
    own = (package_folder(root) if (root / DBT_PROJECT_FILE).exists() else None) or root / "dbt_packages/grifo"
    fetched = (folder for folder in own.parent.glob("*") if folder.is_dir() and folder != own)
    return [folder.relative_to(root).as_posix() for folder in fetched if folder.is_relative_to(root)]


def _declared_packages(listing: bytes) -> int:
    try:
        return sum(package.get("local") != LOCAL_PACKAGE for package in yaml.safe_load(listing)["packages"])
    except (yaml.YAMLError, KeyError, TypeError, AttributeError):  # dbt tells of a fault in its own file.
        return 0


def _notebook_settings(root: Path, environment: Environment) -> bytes:
    """Only this environment, which signs in as the notebook and runs the deployed YAML."""
    declared = YamlText((root / PROJECT_FILE).read_bytes()).data["environments"][environment.name]
    storage_address = {key: value for key, value in (declared.get("credential") or {}).items() if key == "endpoint"}
    settings = declared | {"config": "deployed", "credential": {"type": "notebook"} | storage_address}
    return yaml.safe_dump({"environments": {environment.name: settings}}).encode()


def _grifo_files() -> Iterator[File]:
    """As a wheel has them, also from an editable install."""
    yield from (file for file in _files(Path(grifo.__file__).parent, ".") if not file[0].startswith("dbt_package/"))
    for name, content, runs in _files(shipped(""), *PARTS, PROJECT_FILE, "profiles.yml"):
        yield f"dbt_package/{name}", content, runs


def _files(folder: Path, *parts: str) -> Iterator[File]:
    for path in (path for part in parts for path in (folder / part, *(folder / part).rglob("*"))):
        if path.is_file() and not {"__pycache__", ".git"} & set(path.relative_to(folder).parts):
            yield path.relative_to(folder).as_posix(), path.read_bytes(), False
