import click

from grifo.api.project import open_project
from grifo.cli.options import env_option, format_option
from grifo.cli.output import report, say
from grifo.core.wording import counted

_SHOWN = ("entity_id", "status", "last_run_at", "rows_landed", "last_published_at", "held", "late_by", "next_run_at")
_COLUMNS = (*_SHOWN, "is_late", "run_id", "message", "locked_by", "disable_reason")


@click.command("status")
@click.argument("selectors", nargs=-1)
@env_option
@format_option
def command(selectors: tuple[str, ...], env: str | None, output_format: str) -> None:
    """Show, for each entity, how its last load ended, what is held, whether it is late and when it is next due."""
    statuses = open_project(env=env).status(*selectors)
    report(statuses, output_format, _COLUMNS, table_columns=_SHOWN)
    for entity in statuses:
        if entity.status == "failed":
            say(f"{entity.entity_id} failed: {entity.message}")
        elif entity.status == "interrupted":
            say(f"{entity.entity_id} was interrupted. The next load finishes what run {entity.locked_by} left.")
        elif entity.disable_reason:
            say(f"{entity.entity_id} is disabled: {entity.disable_reason}")
    if held := sum(entity.held for entity in statuses):
        say(f"{counted(held, 'batch', 'batches')} held: grifo quarantine list")
