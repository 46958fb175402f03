from pathlib import Path

import click

from grifo.cli.options import env_option, format_option
from grifo.cli.output import report, say
from grifo.cli.progress import progress
from grifo.govern.deploy import open_project
from grifo.load.replay import replay
from grifo.load.run import Run


@click.command("replay")
@click.argument("selector", metavar="ENTITY")
@click.option("--reason", default="Rebuilt under the current contract.", help="Why; it is recorded.")
@env_option
@format_option
def command(selector: str, reason: str, env: str | None, output_format: str) -> None:
    """Rebuild an entity's Bronze table from raw, with the types and rules that the YAML has now.

    Each batch keeps its decision. The old table stands until one commit replaces it.
    """
    project = open_project(Path.cwd(), env)
    entity = project.entity(selector)
    with progress("text", project.environment) as observer, Run(project, "replay", observer) as run:
        replayed = replay(run, entity, reason)
    counts = [landing.counts for landing in replayed.landings.values()]
    invalid = sum(count.invalid for count in counts)
    row = {"run_id": run.id, "entity_id": entity.id, "generation": replayed.generation, "batches": len(counts)}
    row |= {"rows_landed": sum(count.rows for count in counts), "rows_invalid": invalid}
    report([row], output_format, list(row))
    if invalid:
        say(f"Rows that break the contract: {invalid:,}. They are marked in _violations, and go to Silver's rejects.")
