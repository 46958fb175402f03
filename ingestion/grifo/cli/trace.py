from dataclasses import fields

import click

from grifo.api.project import open_project
from grifo.cli.options import env_option, format_option
from grifo.cli.output import printable, report
from grifo.core.errors import GrifoError
from grifo.govern.trace import Origin


@click.command("trace")
@click.argument("target")
@click.argument("key", nargs=-1)
@env_option
@format_option
def command(target: str, key: tuple[str, ...], env: str | None, output_format: str) -> None:
    """Follow a finding, a batch or a Silver key to its run, its YAML commit and its raw file, whose hash is checked.

    \b
    grifo trace FINDING
    grifo trace BATCH
    grifo trace ENTITY KEY...    (a value for each column of the primary key)
    """
    origins = open_project(env=env).trace(target, *key)
    if output_format == "table":
        lines = ([f"{name:<20} {value}" for name, value in vars(row).items() if value is not None] for row in origins)
        click.echo(printable("\n\n".join(map("\n".join, lines))))
    else:
        report(origins, output_format, [field.name for field in fields(Origin)])
    for origin in origins:
        if origin.hash_check not in (None, "verified", "expired"):
            message = f"The raw file could not be verified ({origin.hash_check}). Restore it from a backup."
            raise GrifoError(message, place=origin.raw_file or "")
