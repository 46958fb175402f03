import sys
import uuid
from pathlib import Path

import click

from grifo.cli.options import env_option, format_option
from grifo.cli.output import report, say
from grifo.config.environment import load_environment
from grifo.config.project import parse_project, read_config_files
from grifo.core.errors import UsageError
from grifo.core.names import stable_id
from grifo.fabric.bundle import publish_bundle
from grifo.govern.deploy import committed_config, current_deployment, deploy, differences
from grifo.govern.history import sync_history
from grifo.lake.lakehouse import Lake

_DRIFT = {"extra": "deployed, and not in {}", "missing": "in {}, and not deployed", "changed": "differs from {}"}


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
    root = Path.cwd()
    environment = load_environment(root, env)
    lake = Lake.of(root, environment)
    commit, files = committed_config(root, revision)
    edited = [] if revision else [file for file, _ in differences(read_config_files(root), files)]
    if check:
        deployed = current_deployment(lake.metadata, environment)
        truth = "git" if commit else "the folder"
        found = differences(deployed.files if deployed else {}, files)
        drift = [(file, _DRIFT[how].format(truth)) for file, how in found]
        drift += [(file, "edited, and not committed") for file in edited]
        if drift or output_format != "table":
            report([{"file": file, "difference": how} for file, how in drift], output_format, ("file", "difference"))
        verdict = f"differs from {truth}: see runbook CFG-SYNC-01" if drift else f"matches {truth}"
        say(f"'{environment.name}' {verdict}.{'' if commit else ' No git commit holds its YAML.'}")
        sys.exit(1 if drift else 0)
    if edited:
        parse_project(root, environment, read_config_files(root))
        raise UsageError("The file has changes that are not committed. Commit them, and deploy again.", place=edited[0])
    project = parse_project(root, environment, files)
    if environment.fabric:
        publish_bundle(root, lake.bronze, environment, commit)
    deployment = deploy(lake.metadata, environment, commit, files)
    for caveat in sync_history(project, lake, stable_id(uuid.uuid4())):
        say(caveat)
    row = {"environment": environment.name, "config_version": project.config_version, "commit_hash": commit}
    report([row | {"files": len(deployment.files)}], output_format, (*row, "files"))
