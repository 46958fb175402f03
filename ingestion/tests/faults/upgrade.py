"""A shop that the last release loaded and whose raw it expired, and a kill of the load that upgrades its journal."""

import time

from faults.kills import kill_command
from faults.shop import Shop
from release.released import RELEASES, ReleasedWorkspace, check_out
from support.workspace import Workspace


def released_shop(project):
    checkout = check_out(RELEASES[max(RELEASES)], project.root / "release")
    shop = Shop(ReleasedWorkspace(project.root / "shop", checkout))
    shop.project.write("grifo.yml", "environments: {dev: {raw_retention: 1s}}")
    shop.deliver()
    shop.deliver()
    shop.project.ingest()
    time.sleep(1)
    shop.project.grifo("maintain", "Orders")
    assert len(list(shop.lake.glob("bronze/Files/raw/**/*.csv"))) == 1
    shop.project = Workspace(shop.project.root)
    return shop


def kill_upgrade(released, at):
    """In a copy, since a journal is upgraded once. The replay fails unless the expired file is known as such."""
    shop = released.copy_to(released.project.root.with_name(f"killed after {at}"))
    shop.deliver()
    step = kill_command(shop, at, "ingest")
    for cache in shop.lake.glob("bronze/Files/batches/*/*/[a-z]*.json"):
        cache.unlink()
    shop.project.grifo("replay", "Orders")
    shop.check()
    return step
