import click

from grifo.cli.options import env_option, format_option, reason_option
from grifo.cli.output import report, say
from grifo.cli.progress import watched


@click.command("drop")
@click.argument("entity")
@reason_option
@env_option
@format_option
def command(entity: str, reason: str, env: str | None, output_format: str) -> None:
    """Delete for good all that a removed entity stored: raw files, Bronze, held batches and Silver.

    Remove the entity from the YAML first. Its rows in the control tables and in Gold stay; they hold no values.
    """
    with watched(env) as project:
        result = project.drop(entity, reason=reason)
    say(*result.remarks)
    report([result], output_format, ("run_id", "entity_id", "rows_dropped", "silver_tables"))
