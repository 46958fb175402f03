from pathlib import Path

import click

from grifo.cli.options import env_option, format_option, reason_option
from grifo.cli.output import report, say
from grifo.config.environment import load_environment
from grifo.core.errors import UsageError, did_you_mean
from grifo.lake.control import ControlLog
from grifo.lake.lakehouse import Lake
from grifo.lake.locks import force_release, open_leases

_COLUMNS = ("lock_key", "run_id", "state", "host", "pid", "actor", "acquired_at", "expires_at")


@click.group("locks")
def command() -> None:
    """List or release locks. The next run takes over a dead owner's lock, so only a hung run needs a person."""


@command.command("list")
@env_option
@format_option
def list_locks(env: str | None, output_format: str) -> None:
    """Show who holds each lock, and whether that run is alive."""
    rows = [
        {"lock_key": lease.key, "state": "dead" if lease.why_dead() else "live"}
        | {name: getattr(lease, name) for name in _COLUMNS if hasattr(lease, name)}
        for lease in open_leases(_lake(env).bronze)
    ]
    if rows or output_format != "table":
        report(rows, output_format, _COLUMNS)
    else:
        say("No lock is held.")


@command.command()
@click.argument("key")
@reason_option
@env_option
def release(key: str, reason: str, env: str | None) -> None:
    """Take a lock away from its owner, which can then publish nothing more."""
    lake = _lake(env)
    leases = {lease.key.lower(): lease for lease in open_leases(lake.bronze)}
    if not (lease := leases.get(key.lower())):
        hint = did_you_mean(key, (lease.key for lease in leases.values())) or " `grifo locks list` shows them."
        raise UsageError(f"Nobody holds a lock called '{key}'.{hint}")
    control = ControlLog(lake.metadata)
    force_release(lake.bronze, control, lease, reason)
    control.flush()
    say(f"Released {lease.key} from run {lease.run_id}.")


def _lake(env: str | None) -> Lake:
    """A fault in the entity YAML must not stand between a person and a lock."""
    return Lake.of(Path.cwd(), load_environment(Path.cwd(), env))
