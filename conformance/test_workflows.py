"""actionlint checks the GitHub workflows."""

import shutil
import subprocess

from support import REPOSITORY


def lint(actionlint, root):
    command = [actionlint, *sorted(root.glob(".github/workflows/*.yml"))]
    return subprocess.run(command, cwd=root, capture_output=True, text=True)


def test_the_workflows_are_valid(actionlint):
    linted = lint(actionlint, REPOSITORY)
    assert linted.returncode == 0, linted.stdout + linted.stderr


def test_a_misspelt_input_is_found(actionlint, tmp_path):
    workflow = shutil.copytree(REPOSITORY / ".github", tmp_path / ".github") / "workflows/deploy-to.yml"
    workflow.write_text(workflow.read_text().replace("inputs.commit", "inputs.comit"))
    linted = lint(actionlint, tmp_path)
    assert linted.returncode == 1 and '"comit" is not defined' in linted.stdout
