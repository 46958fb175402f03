from itertools import groupby

import click

from grifo.api.project import Project, open_project
from grifo.cli.options import env_option, format_option
from grifo.cli.output import report, say
from grifo.core.errors import GrifoError
from grifo.core.wording import counted, some_of
from grifo.operate.status import AttentionItem

MOST_ITEMS = 20
MOST_ENTITIES = 3

_SHOWN = ("entity_id", "status", "last_run_at", "rows_landed", "last_published_at", "held", "late_by", "next_run_at")
_COLUMNS = (*_SHOWN, "is_late", "run_id", "message", "locked_by", "disable_reason", "last_equal_at")


@click.command("status")
@click.argument("selectors", nargs=-1)
@env_option
@format_option
def command(selectors: tuple[str, ...], env: str | None, output_format: str) -> None:
    """Show, for each entity, how its last load ended, what is held, whether it is late and when it is next due.

    Below that is what needs attention now, each with the command that most likely fits.
    """
    project = open_project(env=env)
    statuses = project.status(*selectors)
    compared = ["last_equal_at"] if any(entity.last_equal_at for entity in statuses) else []
    report(statuses, output_format, _COLUMNS, table_columns=(*_SHOWN, *compared))
    for entity in statuses:
        if entity.status == "failed":
            say(f"{entity.entity_id} failed: {entity.message}")
        elif entity.status == "interrupted":
            say(f"{entity.entity_id} was interrupted. The next load finishes what run {entity.locked_by} left.")
        elif entity.disable_reason:
            say(f"{entity.entity_id} is disabled: {entity.disable_reason}")
    if output_format == "table":
        _say_attention(project, selectors)


def _say_attention(project: Project, selectors: tuple[str, ...]) -> None:
    try:
        items = project.attention(*selectors)
    except GrifoError as error:
        say(f"\nWhat needs attention is not known. {error.message}")
        return
    # A dbt node has a row for each entity that it reads.
    groups = [list(alike) for _, alike in groupby(items, _identity)]
    say(
        f"\n{counted(len(groups), 'thing needs', 'things need')} attention:" if groups else "\nNothing needs attention."
    )
    for item, *others in groups[:MOST_ITEMS]:
        about = some_of([one.entity_id for one in (item, *others) if one.entity_id], MOST_ENTITIES)
        is_titled = item.title and item.attention_type in ("held", "pii", "finding")
        names = (item.title, item.column_name) if is_titled else (item.subject,)
        what = ": ".join(filter(None, (about, item.summary, *names)))
        say(f"\n  {what}. {item.message or ''}".rstrip())
        say(f"  It clears when {item.clears_when}. {item.purpose}:", f"    {item.next_command}")
        if item.finding_id:
            say(f"  For the evidence and the other choices: grifo explain {item.finding_id}")
    if len(groups) > MOST_ITEMS:
        say(f"\n  And {len(groups) - MOST_ITEMS:,} more, in the console and in gold.fct_attention.")


def _identity(item: AttentionItem) -> object:
    return (item.summary, item.subject) if item.attention_type == "task" else id(item)
