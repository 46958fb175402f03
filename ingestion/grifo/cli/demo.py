import shlex
import sys
from pathlib import Path

import click

from grifo.cli.output import say
from grifo.cli.progress import progress
from grifo.console.build import CONSOLE_FILE, write_console
from grifo.demo.outcome import catches
from grifo.demo.play import play
from grifo.demo.story import CENTS, DAYS


@click.command("demo")
@click.argument("folder", metavar="[DIR]", default="demo", type=click.Path(file_okay=False, path_type=Path))
def command(folder: Path) -> None:
    """Play four weeks of a small company through Grifo, in DIR (default: demo), which must be new or empty."""
    with progress() as observer:
        project = play(folder, observer.step)
        write_console(project.root, project.environment, project.root / CONSOLE_FILE)
    found = catches(project)
    caught = [catch for catch in found if catch.is_caught]
    click.echo(f"\nIn {DAYS} days of a small coffee company, Grifo caught {len(caught)} of {len(found)} incidents:\n")
    width = max(len(catch.incident.entity_id) for catch in found)
    for catch in found:
        incident, note = catch.incident, "" if catch.is_caught else " (MISSED)"
        click.echo(f"  day {incident.day + 1:2}  {incident.entity_id:{width}}  {incident.story}{note}")
    cents = next((catch.finding_id for catch in caught if catch.incident.day == CENTS), "FINDING")
    click.echo(f"\nAfter `cd {shlex.quote(str(folder))}`, try:\n")
    for line, purpose in (
        ("grifo console", f"open the console, {CONSOLE_FILE}"),
        (f"grifo explain {cents}", "see how the cents were noticed"),
        ("grifo quarantine list", "see the batch that waits for you"),
    ):
        click.echo(f"  {line:32}# {purpose}")
    if len(caught) < len(found):
        say("\nAn incident was missed, which is a fault in Grifo.")
        sys.exit(1)
