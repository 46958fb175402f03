import click

from grifo.api.project import REPLAY_REASON
from grifo.cli.options import env_option, format_option
from grifo.cli.output import report, say
from grifo.cli.progress import watched


@click.command("replay")
@click.argument("selector", metavar="ENTITY")
@click.option("--reason", default=REPLAY_REASON, help="Why; it is recorded.")
@env_option
@format_option
def command(selector: str, reason: str, env: str | None, output_format: str) -> None:
    """Rebuild an entity's Bronze table from raw, with the types and rules that the YAML has now.

    Each batch keeps its decision. The old table stands until one commit replaces it.
    """
    with watched(env) as project:
        result = project.replay(selector, reason=reason)
    say(*result.remarks)
    report([result], output_format, ("run_id", "entity_id", "generation", "batches", "rows_landed", "rows_invalid"))
    if invalid := result.rows_invalid:
        say(f"Rows that break the contract: {invalid:,}. They are marked in _violations, and go to Silver's rejects.")
