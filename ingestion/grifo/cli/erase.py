from typing import BinaryIO

import click

from grifo.cli.options import env_option, format_option, reason_option
from grifo.cli.output import report, say
from grifo.cli.progress import watched
from grifo.core.errors import UsageError

# The second erasure also clears a DuckDB file's free blocks of what a remedy has deleted.
STILL_THERE = "Still there. Follow each remedy, and then erase again:"


@click.command("erase", context_settings={"allow_extra_args": True})
@click.argument("entity")
@click.option("--where", multiple=True, metavar="COLUMN=VALUE", help="Whose rows. Repeat it for more values.")
@click.option(
    "--where-file", type=click.File("rb"), help="A file with one COLUMN=VALUE on each line; - is standard input."
)
@reason_option
@click.option("--anonymise", is_flag=True, help="Blank the person's PII columns, and keep the rows.")
@click.option("--lift", is_flag=True, help="Accept an erased key again, when the source has given it to someone else.")
@click.option("--dry-run", is_flag=True, help="Only say what would be removed.")
@env_option
@format_option
def command(
    entity: str,
    where: tuple[str, ...],
    where_file: BinaryIO | None,
    reason: str,
    anonymise: bool,
    lift: bool,
    dry_run: bool,
    env: str | None,
    output_format: str,
) -> None:
    """Remove a person for good from an entity and its children: raw files, Bronze, the journal and Silver.

    Their rows are dropped from later deliveries too. It cannot be undone, so try --dry-run first. It ends with a
    search of the lake and the warehouse, and exits with 3 if a value still stands somewhere.
    """
    # Click's own message would repeat the words, which are part of a value.
    if click.get_current_context().args:
        raise UsageError("The command has words that belong to no option. Put a value with spaces in quotes.")
    conditions = _conditions([*where, *(_lines(where_file) if where_file else ())])
    if lift:
        if anonymise or dry_run or len(dict(conditions)) < len(conditions):
            raise UsageError("--lift takes one --where for each column of the key, and no --anonymise or --dry-run.")
        with watched(env) as project:
            say(*project.lift_key(entity, dict(conditions), reason=reason).remarks)
        return
    if len(dict(conditions)) > 1:
        raise UsageError("An erasure finds people by one column. Run it once for each column.")
    with watched(env) as project:
        values = [value for _, value in conditions]
        result = project.erase(entity, conditions[0][0], values, reason=reason, anonymise=anonymise, dry_run=dry_run)
    say(*result.remarks, "Nothing was changed. This would be removed:" * dry_run)
    report(result.removed, output_format, ("entity_id", "place", "files", "rows"))
    say(STILL_THERE * bool(result.remaining), *(f"- {leftover}" for leftover in result.remaining))
    say("Not reached:", *(f"- {line}" for line in result.not_reached))
    click.get_current_context().exit(result.exit_status)


def _lines(file: BinaryIO) -> list[str]:
    content = file.read()
    try:
        text = content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError("The file is not UTF-8 text. Save it as UTF-8.", place="--where-file") from None
    return [line for line in text.splitlines() if line.strip()]


def _conditions(lines: list[str]) -> list[tuple[str, str]]:
    parts = [line.partition("=") for line in lines]
    if not parts or not all(equals for _, equals, _ in parts):
        raise UsageError("Say whose rows to erase with --where COLUMN=VALUE, or with such lines in --where-file.")
    return [(column.strip(), value) for column, _, value in parts]
