import click

from grifo.cli.graph_report import end_with_steps
from grifo.cli.options import env_option, format_option, log_format_option
from grifo.cli.progress import watched


@click.command("tick")
@env_option
@format_option
@log_format_option
def command(env: str | None, output_format: str, log_format: str) -> None:
    """Run what entities/_scheduler.yml says is due, and report what is late. Call it every few minutes."""
    with watched(env, log_format) as project:
        result = project.tick()
    end_with_steps(result, output_format, log_format, idle="Nothing is due.")
