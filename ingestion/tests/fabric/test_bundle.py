"""The deploy workflow ships all that the notebook runs. test_notebook.py runs a bundle."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import yaml

from support import REPOSITORY


def workflow(name):
    return yaml.load((REPOSITORY / ".github/workflows" / name).read_text(), yaml.BaseLoader)


def bundled(project):
    with zipfile.ZipFile(project.root / "lake/bronze_db.Lakehouse/Files/notebook/prod.zip") as bundle:
        return {name.removeprefix("project/"): bundle.read(name) for name in bundle.namelist()}


@pytest.fixture
def with_package(tenant):
    project = tenant.project
    project.declare()
    project.write("dbt_project.yml", "name: own")
    project.write("packages.yml", "packages: [{local: vendor/tools}]")
    project.write("vendor/tools/dbt_project.yml", "name: tools")
    project.write("vendor/tools/macros/rate.sql", "first")
    project.commit()
    project.git("add", "-A")
    project.commit()
    return project


def test_any_file_is_bundled_so_any_change_is_deployed(tenant):
    tenant.project.declare()
    tenant.project.commit()
    tenant.project.write("any/folder/task.py", "")
    tenant.project.git("add", "any")
    tenant.project.commit()
    tenant.project.grifo("deploy")
    assert "any/folder/task.py" in bundled(tenant.project)
    assert workflow("deploy.yml")["on"]["push"] == {"branches": ["main"]}


def test_the_workflow_s_steps_bundle_the_packages_of_the_commit_rolled_back_to(with_package, tmp_path):
    project = with_package
    first = project.git("rev-parse", "HEAD")
    project.write("vendor/tools/macros/rate.sql", "second")
    project.git("commit", "-am", "Change the package")
    steps = [step["run"] for step in workflow("deploy-to.yml")["jobs"]["deploy"]["steps"] if "run" in step]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = os.environ | {"COMMIT": first, "RUNNER_TEMP": str(tmp_path), "PATH": path}
    for step in steps:
        if not step.startswith("pip install"):
            subprocess.run(["bash", "-ec", step], cwd=project.root, env=variables, check=True)
    assert bundled(project)["dbt_packages/tools/macros/rate.sql"] == b"first"


@pytest.mark.parametrize("folder", ["dbt_packages", "lib/dbt"])
def test_a_deploy_tells_of_packages_that_were_not_fetched(with_package, folder):
    project = with_package
    project.write("dbt_project.yml", f"name: own\npackages-install-path: {folder}")
    project.write(f"{folder}/grifo/dbt_project.yml", "name: grifo")
    assert "Run `dbt deps`" in project.grifo("deploy").err
    shutil.copytree(project.root / "vendor/tools", project.root / folder / "tools")
    assert "dbt deps" not in project.grifo("deploy").err
    assert {name.split("/")[-2] for name in bundled(project) if name.startswith(f"{folder}/")} == {"tools", "macros"}
