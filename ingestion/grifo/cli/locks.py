import click
from msgspec import structs

from grifo.api.project import open_project
from grifo.cli.options import env_option, format_option, reason_option
from grifo.cli.output import report, say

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
        structs.asdict(lease) | {"lock_key": lease.key, "state": "dead" if lease.why_dead() else "live"}
        for lease in open_project(env=env).locks()
    ]
    report(rows, output_format, _COLUMNS, or_else="No lock is held.")


@command.command()
@click.argument("key")
@reason_option
@env_option
def release(key: str, reason: str, env: str | None) -> None:
    """Take a lock away from its owner, which can then publish nothing more."""
    lease = open_project(env=env).release_lock(key, reason=reason)
    say(f"Released {lease.key} from run {lease.run_id}.")
