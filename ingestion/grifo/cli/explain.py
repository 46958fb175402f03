import click

from grifo.api.project import open_project
from grifo.cli.options import env_option, format_option
from grifo.cli.output import printable, report
from grifo.transform.dependents import MANIFEST

_SECTIONS = {"history": "History, up to this finding", "values": "Offending values"}


@click.command("explain")
@click.argument("finding")
@click.option("--show-pii", is_flag=True, help="Show values that may be personal data, and the engine's own words.")
@env_option
@format_option
def command(finding: str, show_pii: bool, env: str | None, output_format: str) -> None:
    """Show a finding's history, the offending values and what to do next. It reads the Bronze lakehouse."""
    told = dict(vars(open_project(env=env).explain(finding, show_pii=show_pii)))
    if output_format != "table":
        report([told], output_format, list(told))
        return
    unknown = f"unknown until `dbt parse` has written {MANIFEST}"
    told["models"] = unknown if told["models"] is None else ", ".join(told["models"])
    told["exposures"] = ", ".join(told["exposures"] or ())
    for name, value in told.items():
        if value and name not in (*_SECTIONS, "next"):
            click.echo(printable(f"{name:<13} {value}"))
    for name, heading in _SECTIONS.items():
        if rows := told[name]:
            click.echo(f"\n{heading}")
            report(rows, "table", [*{key: None for row in rows for key in row if key != "is_masked"}])
    # Not as a table, which could wrap a command.
    if told["next"]:
        click.echo("\nWhat to do next, the likeliest first")
    for step in told["next"]:
        click.echo(printable(f"{step['purpose']}:\n  {step['command']}"))
