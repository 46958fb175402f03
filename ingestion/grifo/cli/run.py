import sys
from pathlib import Path

import click

from grifo.cli.graph_report import conclude
from grifo.cli.options import env_option, format_option, log_format_option
from grifo.cli.output import report, say
from grifo.cli.progress import progress
from grifo.core.errors import UsageError
from grifo.govern.deploy import open_project
from grifo.govern.history import sync_history
from grifo.lake.lakehouse import Lake
from grifo.load.ingest import retire_removed_entities
from grifo.load.run import Run
from grifo.operate.backlog import Backlog
from grifo.operate.execute import execute
from grifo.operate.graph import plan, select_steps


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
    project = open_project(Path.cwd(), env)
    steps = plan(project, select_steps(project, selectors))
    if resume:
        if selectors:
            raise UsageError("--resume chooses the steps itself. Leave out the selectors.")
        unfinished = Backlog(Lake.of(project.root, project.environment).metadata).steps() & steps.keys()
        if not unfinished:
            if output_format != "table":
                report([], output_format, ("step",))
            say("There is nothing to resume: every step completed.")
            return
        steps = plan(project, unfinished, with_neighbours=False)
    if dry_run:
        rows = [
            {"step": step.name, "type": step.type, "layer": step.layer, "depends_on": [*step.needs, *step.after]}
            for step in steps.values()
        ]
        report(rows, output_format, ("step", "type", "layer", "depends_on"))
        return
    with progress(log_format, project.environment) as observer, Run(project, "run", observer) as run:
        run.remarks += sync_history(project, run.lake, run.id)
        if not selectors:
            retire_removed_entities(run)
        results = execute(run, steps)
    sys.exit(conclude(run, results, output_format, log_format))
