"""Each of these gives a shop some work, kills the command that does it, and then does what a user would do next."""

import os
import signal
import time
from contextlib import suppress

from faults.victim import Victim


def kill_ingest(shop, at):
    # Columns come back, but that kill needs one which the table has never had.
    shop.deliver(extra_column="unseen" if at == "add columns" else f"extra_{len(shop.files) % 40}")
    shop.deliver(rows=1)
    return kill_command(shop, at, "ingest")


def kill_release(shop, at):
    return _kill_decision(shop, at, "release", "released")


def kill_discard(shop, at):
    return _kill_decision(shop, at, "discard", "discarded")


def kill_replay(shop, at):
    shop.deliver()
    shop.project.ingest()
    return kill_command(shop, at, "replay", "Orders")


def kill_retract(shop, at):
    name = shop.deliver()
    batch = shop.project.ingest()[0]["batch_id"]
    # After a compaction the batch shares its file, which must be written anew.
    shop.project.grifo("maintain", "Orders")
    retract = ("retract", batch, "--reason", "Wrong.")
    step = kill_command(shop, at, *retract)
    if shop.project.values(f"select count(*) from sales_shop.orders where _batch_id = '{batch}'") != [0]:
        shop.project.grifo(*retract)
    shop.files[name]["fate"] = "retracted"
    return step


def kill_dbt(shop, nodes):
    """Kills `grifo run` and its dbt once that many nodes have ended."""
    shop.deliver()
    log = shop.project.root / "logs/dbt.log"
    log.unlink(missing_ok=True)
    running = shop.project.spawn("run", start_new_session=True)
    while running.poll() is None and not (log.exists() and log.read_text().count("Finished running node") >= nodes):
        time.sleep(0.02)
    with suppress(ProcessLookupError):
        os.killpg(running.pid, signal.SIGKILL)
    running.communicate()
    shop.project.grifo("run", "--resume")
    return "dbt" if running.returncode == -signal.SIGKILL else None


def _kill_decision(shop, at, command, fate):
    name = shop.deliver(rows=1)
    shop.project.ingest(expect=3)
    decide = ("quarantine", command, shop.held_batch(name), "--reason", "Checked.")
    step = kill_command(shop, at, *decide)
    if shop.held_batch(name):
        shop.project.grifo(*decide)
    shop.files[name]["fate"] = fate
    return step


def kill_command(shop, at, *command):
    """Returns the step after which the command died, or None if it had fewer."""
    victim = Victim(shop.project, *command, at=at)
    status = victim.end()
    assert status in (0, 3, -signal.SIGKILL), victim.output
    assert shop.project.grifo("ingest", expect=None).status in (0, 3)
    return victim.steps[-1] if status == -signal.SIGKILL else None
