import re
import sys
from collections.abc import Iterator
from dataclasses import fields

import click

from grifo.api.project import RECENT_BATCHES
from grifo.cli.options import env_option
from grifo.cli.output import printable, report, say
from grifo.cli.progress import watched
from grifo.core.wording import counted, some_of
from grifo.govern.plan import EntityPlan, Plan

_SHOWN = ("entity_id", "change", "needs_replay", "batches_judged", "batches_held")
_NAMES_SHOWN = 30
_CODE_OR_MARKUP = re.compile(r"(`[^`\n]+`)|([\\`*\[\]<>&|~@#$])")


@click.command("plan")
@click.option(
    "--batches",
    type=click.IntRange(0),
    default=RECENT_BATCHES,
    show_default=True,
    help="How many of each changed entity's newest batches to judge again.",
)
@env_option
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["table", "json", "markdown"]),
    default="table",
    help="How to report. Markdown suits a pull request.",
)
def command(batches: int, env: str | None, output_format: str) -> None:
    """Compare the folder's YAML with what the environment last ran. It writes nothing, and shows no row value.

    The exit status is 3 if the YAML would hold a batch or break something.
    """
    with watched(env) as project:
        plan = project.plan(batches=batches)
    if output_format == "json":
        report(plan.entities, "json", [field.name for field in fields(EntityPlan)])
        say(*plan.remarks, _conclusion(plan))
    elif output_format == "markdown":
        click.echo(printable("\n".join(_markdown(plan))))
    else:
        report(map(_row, plan.entities), "table", _SHOWN, or_else="")
        for entity in plan.entities:
            lines = [f"! {problem}" for problem in entity.problems] + [f"- {note}" for note in _notes(entity)]
            if lines:
                click.echo(printable("\n  ".join([f"\n{entity.entity_id}", *lines])))
        click.echo("\n".join([*([""] if plan.entities else []), *plan.remarks, _conclusion(plan)]))
    sys.exit(plan.exit_status)


def _row(entity: EntityPlan) -> dict[str, object]:
    return vars(entity) | {"needs_replay": "yes" if entity.needs_replay else "no"}


def _notes(entity: EntityPlan) -> Iterator[str]:
    yield from entity.notes
    for what, names in (("Models", entity.models), ("Exposures", entity.exposures)):
        if names:
            yield f"{what} downstream: {some_of([f'`{name}`' for name in names], _NAMES_SHOWN)}."


def _conclusion(plan: Plan) -> str:
    if not plan.entities:
        return f"Nothing would change: '{plan.environment}' last ran this YAML."
    changes = f"{counted(len(plan.entities), 'entity', 'entities')} would change, and {plan.unchanged:,} would not."
    problems = sum(len(entity.problems) for entity in plan.entities)
    return f"{changes} " + (f"{counted(problems, 'problem')}." if problems else "Nothing would be held or broken.")


def _markdown(plan: Plan) -> Iterator[str]:
    yield f"## Grifo plan for {_as_text(plan.environment)}\n\n{_as_text(_conclusion(plan))}"
    if plan.entities:
        yield "\n| Entity | Change | Needs a replay | Recent batches held | Problems |\n|---|---|---|---|---|"
    entities = sorted(plan.entities, key=lambda entity: not entity.problems)
    for entity in entities:
        held = f"{entity.batches_held} of {entity.batches_judged}" if entity.batches_judged else "none judged"
        cells = (f"`{entity.entity_id}`", entity.change, _row(entity)["needs_replay"], held, len(entity.problems))
        yield "| " + " | ".join(str(cell).replace("|", "\\|") for cell in cells) + " |"
    for entity in entities:
        lines = [f"- **Problem:** {_as_text(problem)}" for problem in entity.problems]
        if lines := lines + [f"- {_as_text(note)}" for note in _notes(entity)]:
            yield "\n".join([f"\n### {_as_text(f'`{entity.entity_id}`')}\n", *lines])
    yield from (f"\n> {_as_text(remark)}" for remark in plan.remarks)


def _as_text(sentence: str) -> str:
    """Code spans stay. No other text from the YAML may become a link, a tag or a mention."""
    return _CODE_OR_MARKUP.sub(lambda found: found[1] or f"\\{found[2]}", " ".join(sentence.split()))
