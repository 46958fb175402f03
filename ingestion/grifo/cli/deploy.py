import sys

import click

from grifo.api.project import open_project
from grifo.cli.options import env_option, format_option
from grifo.cli.output import report, say


@click.command("deploy")
@click.option("--commit", "revision", metavar="REVISION", help="Deploy this commit and not HEAD, as in a rollback.")
@click.option("--check", is_flag=True, help="Change nothing; fail if what is deployed differs from git.")
@env_option
@format_option
def command(revision: str | None, check: bool, env: str | None, output_format: str) -> None:
    """Validate the committed YAML, then publish all of it at once to the environment's lakehouse.

    An environment with `config: deployed` in grifo.yml runs on what was deployed, not on the folder.
    One with `fabric` also gets the rest of the commit, and this release of Grifo, for the notebook.
    """
    project = open_project(env=env)
    if not check:
        deployed = project.deploy(revision)
        say(*deployed.remarks)
        report([deployed], output_format, ("environment", "config_version", "commit_hash", "files"))
        return
    drift = project.deployment_drift(revision)
    rows = [{"file": file, "difference": how} for file, how in drift.differences]
    report(rows, output_format, ("file", "difference"), or_else="")
    truth = "git" if drift.commit_hash else "the folder"
    verdict = f"differs from {truth}: see runbook CFG-SYNC-01" if rows else f"matches {truth}"
    say(f"'{project.environment.name}' {verdict}.{'' if drift.commit_hash else ' No git commit holds its YAML.'}")
    sys.exit(1 if rows else 0)
