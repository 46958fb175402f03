from pathlib import Path

import click

from grifo.cli.options import env_option, format_option
from grifo.cli.output import report, say
from grifo.core.wording import counted
from grifo.govern.deploy import open_project
from grifo.operate.status import entity_statuses

_SHOWN = ("entity_id", "status", "last_run_at", "rows_landed", "last_published_at", "held", "late_by", "next_run_at")
_COLUMNS = (*_SHOWN, "is_late", "run_id", "message", "locked_by", "disable_reason")


@click.command("status")
@click.argument("selectors", nargs=-1)
@env_option
@format_option
def command(selectors: tuple[str, ...], env: str | None, output_format: str) -> None:
    """Show, for each entity, how its last load ended, what is held, whether it is late and when it is next due."""
    project = open_project(Path.cwd(), env)
    rows = list(entity_statuses(project, project.select(selectors)))
    report(rows, output_format, _COLUMNS, table_columns=_SHOWN)
    for row in rows:
        if row["status"] == "failed":
            say(f"{row['entity_id']} failed: {row['message']}")
        elif row["status"] == "interrupted":
            say(f"{row['entity_id']} was interrupted. The next load finishes what run {row['locked_by']} left.")
        elif row["disable_reason"]:
            say(f"{row['entity_id']} is disabled: {row['disable_reason']}")
    if held := sum(row["held"] for row in rows):
        say(f"{counted(held, 'batch', 'batches')} held: grifo quarantine list")
