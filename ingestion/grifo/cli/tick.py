import sys
from pathlib import Path

import click

from grifo.cli.graph_report import conclude
from grifo.cli.options import env_option, format_option, log_format_option
from grifo.cli.progress import progress
from grifo.govern.deploy import open_project
from grifo.govern.history import sync_history
from grifo.load.ingest import retire_removed_entities
from grifo.load.run import Run
from grifo.operate.execute import execute
from grifo.operate.graph import plan
from grifo.operate.tick import claimed_loads, notice_late_entities


@click.command("tick")
@env_option
@format_option
@log_format_option
def command(env: str | None, output_format: str, log_format: str) -> None:
    """Run what entities/_scheduler.yml says is due, and report what is late. Call it every few minutes."""
    project = open_project(Path.cwd(), env)
    results = []
    with (
        progress(log_format, project.environment) as observer,
        Run(project, "tick", observer) as run,
        claimed_loads(run) as claimed,
    ):
        due = {entity.id for claim in claimed if claim.load.enabled for entity in claim.entities}
        is_newly_late = notice_late_entities(run, [entity for entity in project.entities if entity.id not in due])
        if due or is_newly_late:
            run.remarks += sync_history(project, run.lake, run.id)
            retire_removed_entities(run)
            results = execute(run, plan(project, due, with_neighbours=bool(due)))
    sys.exit(conclude(run, results, output_format, log_format))
