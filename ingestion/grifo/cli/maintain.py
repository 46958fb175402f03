import sys
from dataclasses import asdict, fields
from pathlib import Path

import click

from grifo.cli.options import env_option, format_option
from grifo.cli.output import report
from grifo.cli.progress import progress
from grifo.govern.deploy import open_project
from grifo.load.run import Run
from grifo.operate.maintain import Upkeep, maintain


@click.command("maintain")
@click.argument("selectors", nargs=-1)
@click.option("--verify", is_flag=True, help="Also check every raw file against its hash.")
@env_option
@format_option
def command(selectors: tuple[str, ...], verify: bool, env: str | None, output_format: str) -> None:
    """Compact, checkpoint and vacuum the Delta tables. It is safe beside a running load.

    Raw files are deleted only if the environment has a raw_retention. With no selector the control tables are done too.
    """
    project = open_project(Path.cwd(), env)
    with progress() as observer, Run(project, "maintain", observer) as run:
        results = list(maintain(run, project.select(selectors), with_metadata=not selectors, verify=verify))
        status = "failed" if any(result.status == "failed" for result in results) else "succeeded"
        run.log_activity(run.started_at, task_name="maintain", activity="task", layer="other", status=status)
    report(map(asdict, results), output_format, [field.name for field in fields(Upkeep)])
    sys.exit(status == "failed")
