import shlex
from pathlib import Path

import click

from grifo.cli.options import env_option, format_option
from grifo.cli.output import printable, report, say
from grifo.config.project import load_project
from grifo.govern.evidence import find_evidence
from grifo.govern.propose import propose


@click.command("propose")
@click.argument("finding")
@click.option("--apply", "should_apply", is_flag=True, help="Write the edit, and suggest a commit message.")
@env_option
@format_option
def command(finding: str, should_apply: bool, env: str | None, output_format: str) -> None:
    """Print the smallest YAML edit that answers a finding. Comments and layout stay as they are."""
    project = load_project(Path.cwd(), env)
    evidence = find_evidence(project, finding)
    proposal = propose(project, evidence)
    if should_apply and proposal.diff:
        target = (project.root / proposal.file).resolve()
        draft = target.with_name(f".{target.name}")
        draft.write_bytes(proposal.after.encode())
        draft.replace(target)
    if output_format != "table":
        row = {"file": proposal.file, "diff": proposal.diff, "commit_message": proposal.commit_message}
        report([row | {"applied": should_apply}] if proposal.diff else [], output_format, (*row, "applied"))
    elif proposal.diff:
        click.echo(printable(proposal.diff))
    if not proposal.diff:
        say("The YAML already answers this finding.")
    elif not should_apply:
        say(f"\nTo write it: grifo propose {evidence.id} --apply")
    else:
        paragraphs = [part for text in proposal.commit_message.split("\n\n") for part in ("-m", text)]
        say(f"\nWritten. Review it, then:\n  grifo generate\n  git add {shlex.quote(proposal.file)} models")
        say(f"  {shlex.join(['git', 'commit', *paragraphs])}")
        if evidence.batch and evidence.batch.status == "held":
            say(f"  grifo quarantine recheck {evidence.batch.id}")
