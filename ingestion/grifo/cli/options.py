"""Options that many commands share."""

import click


def _remember(context: click.Context, _: click.Parameter, env: str | None) -> str | None:
    """For the commands that this one suggests."""
    context.meta["env"] = env
    return env


env_option = click.option(
    "--env", callback=_remember, help="An environment of grifo.yml. Default: GRIFO_ENV, else the file's default."
)
format_option = click.option(
    "--format", "output_format", type=click.Choice(["table", "json", "csv"]), default="table", help="How to report."
)
reason_option = click.option("--reason", required=True, help="Why; it is recorded.")
log_format_option = click.option(
    "--log-format",
    type=click.Choice(["text", "json"]),
    default="text",
    help="With json, standard error has one JSON line for each attempt or remark.",
)
