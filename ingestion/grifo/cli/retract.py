import click

from grifo.cli.options import env_option, format_option, reason_option
from grifo.cli.progress import watched
from grifo.cli.summary import end_with_batches


@click.command("retract")
@click.argument("batch")
@reason_option
@click.option("--refetch", is_flag=True, help="In delta mode, ask the source for the batch's rows again.")
@env_option
@format_option
def command(batch: str, reason: str, refetch: bool, env: str | None, output_format: str) -> None:
    """Take a published batch out of Bronze, as if it had been discarded. What it superseded counts again.

    Its raw files stay, and `grifo quarantine release` publishes it again. Silver follows at the next build.
    """
    with watched(env) as project:
        result = project.retract(batch, reason=reason, refetch=refetch)
    end_with_batches(result, output_format)
