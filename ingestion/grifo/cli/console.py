import webbrowser
from pathlib import Path

import click

from grifo.api.project import open_project
from grifo.cli.options import env_option
from grifo.cli.output import say
from grifo.console.build import CONSOLE_FILE


@click.command("console")
@click.option(
    "--output", metavar="FILE", type=click.Path(dir_okay=False, path_type=Path), help="Only write it, to this file."
)
@env_option
def command(output: Path | None, env: str | None) -> None:
    """Build the console from Gold alone, as console.html, and open it. It works offline and holds no row value."""
    target = output or Path(CONSOLE_FILE)
    built_at = open_project(env=env).console(target)
    say(f"Wrote {target}, from Gold as it was built at {built_at:%Y-%m-%d %H:%M} UTC.")
    if not output and not webbrowser.open(target.resolve().as_uri()):
        say("No browser could be started here. Open the file in one.")
