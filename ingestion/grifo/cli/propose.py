import shlex
from collections.abc import Iterator

import click

from grifo.api.project import Project, open_project
from grifo.cli.options import env_option, format_option
from grifo.cli.output import printable, report, say
from grifo.govern.propose import Proposal
from grifo.transform.silver import silver_folder


@click.command("propose")
@click.argument("finding")
@click.option("--apply", "should_apply", is_flag=True, help="Write the edit, and suggest a commit message.")
@env_option
@format_option
def command(finding: str, should_apply: bool, env: str | None, output_format: str) -> None:
    """Print the smallest YAML edit that answers a finding. Comments and layout stay as they are."""
    project = open_project(env=env)
    proposal = project.propose(finding, apply=should_apply)
    if output_format != "table":
        row = {"file": proposal.file, "diff": proposal.diff, "commit_message": proposal.commit_message}
        report([row | {"applied": should_apply}] if proposal.diff else [], output_format, (*row, "applied"))
    elif proposal.diff:
        click.echo(printable(proposal.diff))
    if not proposal.diff:
        say("The YAML already answers this finding.")
    elif not should_apply:
        say(f"\nTo write it: grifo propose {proposal.finding_id} --apply")
    else:
        say("\nWritten. Review it, then:", *(f"  {shlex.join(words)}" for words in _next_steps(project, proposal)))


def _next_steps(project: Project, proposal: Proposal) -> Iterator[list[str]]:
    yield ["grifo", "generate"]
    models = silver_folder(project.root).parent
    # Git refuses a path that does not exist, and only an entity with columns has a model.
    has_models = (project.root / models).exists() or any(entity.columns for entity in project.folder_config().entities)
    yield ["git", "add", proposal.file, *([models.as_posix()] if has_models else [])]
    yield ["git", "commit", *(part for text in proposal.commit_message.split("\n\n") for part in ("-m", text))]
    if project.environment.config == "deployed":
        yield ["grifo", "deploy"]
    if proposal.entity_to_replay:
        yield ["grifo", "replay", proposal.entity_to_replay]
    if proposal.held_batch_id:
        yield ["grifo", "quarantine", "recheck", proposal.held_batch_id]
    yield ["grifo", "run"]
