"""The workflow that `grifo init` writes, with its commands run in a fresh clone of the new project."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from support.dbt import new_project

WORKFLOW = ".github/workflows/pull-request.yml"


@pytest.mark.slow
def test_it_passes_and_its_lint_finds_a_fault(tmp_path):
    project, clone, summary = new_project(tmp_path / "project"), tmp_path / "clone", tmp_path / "summary.md"
    example = (project.root / "entities/Sales_Shop.yml.example").read_text()
    kept = [line for line in example.splitlines() if not line.endswith(("optional.", "from it.", "#"))]
    project.write("entities/Sales_Shop.yml", "\n".join(kept).replace("\n    # ", "\n    "))
    project.write("models/marts/dim_dates.sql", "select count(*) as orders from {{ ref('sales_shop__orders') }}\n")
    project.grifo("generate")
    project.git("init", "-q")
    project.git("add", "-A")
    project.commit()
    project.git("clone", "-q", ".", str(clone))

    workflow = yaml.safe_load((clone / WORKFLOW).read_text())
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = os.environ | workflow["env"] | {"PATH": path, "GITHUB_STEP_SUMMARY": str(summary)}

    def run(command):
        shell = ["bash", "-eo", "pipefail", "-c", command]
        return subprocess.run(shell, cwd=clone, env=variables, capture_output=True, text=True)

    install, *commands = (step["run"] for step in workflow["jobs"]["check"]["steps"] if "run" in step)
    assert install.startswith("pip install")
    for command in commands:
        done = run(command)
        assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
    assert "Sales_Shop.Orders" in summary.read_text()

    (clone / "models/marts/loud.sql").write_text("SELECT 1 AS one\n")
    assert "CP01" in run("sqlfluff lint models/marts/loud.sql").stdout


def test_a_repository_keeps_its_own_checks(project):
    for name in (WORKFLOW, ".sqlfluff", "requirements.txt"):
        project.write(name, "mine")
    project.grifo("init", ".")
    assert {(project.root / name).read_text() for name in (WORKFLOW, ".sqlfluff", "requirements.txt")} == {"mine"}
