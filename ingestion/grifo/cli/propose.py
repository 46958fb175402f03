import shlex
from pathlib import Path

import click

from grifo.api.project import open_project
from grifo.cli.options import env_option, format_option
from grifo.cli.output import printable, report, say
from grifo.transform.silver import silver_folder


@click.command("propose")
@click.argument("finding")
@click.option("--apply", "should_apply", is_flag=True, help="Write the edit, and suggest a commit message.")
@env_option
@format_option
def command(finding: str, should_apply: bool, env: str | None, output_format: str) -> None:
    """Print the smallest YAML edit that answers a finding. Comments and layout stay as they are."""
    proposal = open_project(env=env).propose(finding, apply=should_apply)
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
        paragraphs = [part for text in proposal.commit_message.split("\n\n") for part in ("-m", text)]
        changed = shlex.join([proposal.file, silver_folder(Path()).parent.as_posix()])
        say(f"\nWritten. Review it, then:\n  grifo generate\n  git add {changed}")
        say(f"  {shlex.join(['git', 'commit', *paragraphs])}")
        if proposal.entity_to_replay:
            say(f"  grifo replay {shlex.quote(proposal.entity_to_replay)}")
        if proposal.held_batch_id:
            say(f"  grifo quarantine recheck {proposal.held_batch_id}")
