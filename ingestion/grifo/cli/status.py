import click

from grifo.api.project import Project, open_project
from grifo.cli.options import env_option, format_option
from grifo.cli.output import report, say
from grifo.core.errors import GrifoError
from grifo.core.wording import counted

MOST_ITEMS = 20

_SHOWN = ("entity_id", "status", "last_run_at", "rows_landed", "last_published_at", "held", "late_by", "next_run_at")
_COLUMNS = (*_SHOWN, "is_late", "run_id", "message", "locked_by", "disable_reason")


@click.command("status")
@click.argument("selectors", nargs=-1)
@env_option
@format_option
def command(selectors: tuple[str, ...], env: str | None, output_format: str) -> None:
    """Show, for each entity, how its last load ended, what is held, whether it is late and when it is next due.

    Below that is what needed attention when Gold was last built, as in the console.
    """
    project = open_project(env=env)
    statuses = project.status(*selectors)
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
    if output_format == "table":
        _say_attention(project, selectors)


def _say_attention(project: Project, selectors: tuple[str, ...]) -> None:
    try:
        items = project.attention(*selectors)
    except GrifoError as error:
        say(f"\nWhat needs attention is not known. {error.message}")
        return
    if not items:
        say("\nNothing needed attention when Gold was last built.")
        return
    say(f"\n{counted(len(items), 'thing')} needed attention at Gold's build of {items[0].built_at:%Y-%m-%d %H:%M} UTC:")
    for item in items[:MOST_ITEMS]:
        what = ": ".join(filter(None, (item.entity_id, item.summary, item.subject)))
        say(f"  {what}. It clears when {item.clears_when}. Next: {item.next_command}")
    if len(items) > MOST_ITEMS:
        say(f"  And {len(items) - MOST_ITEMS:,} more, in the console and in gold.fct_attention.")
