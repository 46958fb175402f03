"""`grifo deploy` stores the notebook's dependencies, and the kernel installs them with no package index."""

import subprocess
import tempfile
import zipfile
from importlib import metadata
from pathlib import Path

import pytest

from grifo.fabric import kernel, wheels
from support.fabric.modules import notebookutils
from support.workspace import load_project


def write_wheel(folder, version, tag):
    with zipfile.ZipFile(folder / f"tiny-{version}-{tag}.whl", "w") as wheel:
        wheel.writestr("tiny.py", f"print('{version}')")
        info = f"tiny-{version}.dist-info"
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: tiny\nVersion: {version}\n")
        wheel.writestr(f"{info}/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n")
        wheel.writestr(f"{info}/RECORD", "")


def test_what_a_dependency_needs_is_pinned_too_and_only_for_linux(project):
    pins = dict(pin.split("==") for pin in wheels.requirements(load_project(project.root)))
    assert {"dbt-common", "jinja2", "markupsafe", "mssql-python", "cryptography", "urllib3"} <= pins.keys()
    assert not {"grifo", "pytest", "pywin32", "openlineage-python"} & pins.keys()
    assert all(metadata.version(name) == version for name, version in pins.items())


def test_only_a_new_version_is_fetched_and_old_archives_go(tenant, monkeypatch):
    folder = tenant.project.root / "lake/bronze_db.Lakehouse/Files/notebook/prod-wheels"
    tenant.project.declare()
    stored = []
    for version in (1, 1, 2, 3, 4):
        monkeypatch.setattr(wheels, "requirements", lambda _, version=version: [f"tiny=={version}"])
        tenant.project.grifo("deploy")
        stored.append({(file.name, file.stat().st_mtime_ns) for file in folder.iterdir()})
    assert stored[0] == stored[1] and not stored[0] & stored[-1]
    assert list(map(len, stored)) == [1, 1, 2, 3, 3]


@pytest.mark.slow
def test_the_real_pip_fetches_at_a_deploy_and_installs_once_the_index_is_gone(project, tmp_path, monkeypatch):
    (index := tmp_path / "index").mkdir()
    write_wheel(index, "1.0", "py3-none-any")
    write_wheel(index, "2.0", "py3-none-any")
    write_wheel(index, "3.0", "py3-none-win_amd64")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(index))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    project.write("grifo.yml", "environments: {prod: {fabric: {workspace_id: aaaaaaaa-0000-4000-8000-000000000001}}}")
    project.declare()
    bundle = project.root / "lake/bronze/Files/notebook/prod.zip"

    monkeypatch.setattr(wheels, "requirements", lambda _: ["tiny==3.0"])
    assert "Nothing was deployed" in project.grifo("deploy", expect=1).err and not bundle.exists()
    monkeypatch.setattr(wheels, "requirements", lambda _: ["tiny==1.0"])
    project.grifo("deploy")

    index.rename(tmp_path / "gone")
    home = kernel._unpack(notebookutils, Path(bundle), {"bundle": str(bundle)})
    assert subprocess.check_output([home / "venv/bin/python", "-c", "import tiny"], text=True) == "1.0\n"
