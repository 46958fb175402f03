import os
import webbrowser
from pathlib import Path

import click

from grifo.cli.options import env_option
from grifo.cli.output import say
from grifo.config.environment import load_environment
from grifo.console.build import CONSOLE_FILE, write_console


@click.command("console")
@click.option(
    "--output", metavar="FILE", type=click.Path(dir_okay=False, path_type=Path), help="Only write it, to this file."
)
@env_option
def command(output: Path | None, env: str | None) -> None:
    """Build the console from Gold alone, as console.html, and open it. It works offline and holds no row value."""
    root, target = Path.cwd(), output or Path(CONSOLE_FILE)
    is_default = not (env or os.environ.get("GRIFO_ENV"))
    # The entity YAML is not read, so a fault in it does not take the console away.
    built_at = write_console(root, load_environment(root, env), target, is_default_environment=is_default)
    say(f"Wrote {target}, from Gold as it was built at {built_at:%Y-%m-%d %H:%M} UTC.")
    if not output and not webbrowser.open(target.resolve().as_uri()):
        say("No browser could be started here. Open the file in one.")
