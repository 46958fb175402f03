import click

from grifo.api.project import open_project
from grifo.cli.graph_report import end_with_steps
from grifo.cli.options import env_option, format_option, log_format_option
from grifo.cli.output import report
from grifo.cli.progress import watched

_NOTHING_LEFT = "There is nothing to resume: every step completed."


@click.command("run")
@click.argument("selectors", nargs=-1)
@click.option("--resume", is_flag=True, help="Run only what earlier runs failed, skipped or never reached.")
@click.option("--dry-run", is_flag=True, help="Show the plan, and do nothing.")
@env_option
@format_option
@log_format_option
def command(
    selectors: tuple[str, ...], resume: bool, dry_run: bool, env: str | None, output_format: str, log_format: str
) -> None:
    """Run the graph: the loads, Silver, the marts, the tasks of entities/_tasks.yml, and always Gold.

    A selector names entities, as for ingest, or a task. What comes after them runs too.
    """
    if dry_run:
        steps = open_project(env=env).steps(*selectors, resume=resume)
        rows = [vars(step) | {"step": step.name, "depends_on": [*step.needs, *step.after]} for step in steps]
        report(rows, output_format, ("step", "type", "layer", "depends_on"), or_else=_NOTHING_LEFT)
        return
    with watched(env, log_format) as project:
        result = project.run(*selectors, resume=resume)
    end_with_steps(result, output_format, log_format, idle=_NOTHING_LEFT)
