"""Every command that is killed, and the steps after which it must be. A step that is no longer reached fails."""

import random
from collections.abc import Callable
from typing import NamedTuple

from faults.kills import kill_discard, kill_ingest, kill_release, kill_replay, kill_retract
from faults.mirror import Mirror, kill_full_refresh, kill_scan
from faults.register import Register, kill_drop, kill_erase, kill_expiry, kill_rename
from faults.shop import Shop
from faults.synced import Synced, kill_comparison, kill_first_load, kill_repair
from faults.upgrade import kill_upgrade, released_shop

CONTROL_WRITES = ["pipeline_log", "activity_log", "findings", "quarantine", "column_profiles", "publications"]


class Kill(NamedTuple):
    """`strike` takes a subject and a step. A random kill comes after a step with a number below `beyond`."""

    strike: Callable
    beyond: int
    points: list[str]

    @property
    def name(self):
        return self.strike.__name__.replace("kill_", "kill of ")


def loaded_shop(project):
    """Only the first load creates a table, so that kill comes here."""
    shop = Shop(project)
    assert kill_ingest(shop, "create table") == "create table"
    shop.load_hold_and_release()
    return shop


# By the function that makes their subject from an empty project.
KILLS = {
    loaded_shop: [
        Kill(
            kill_ingest,
            56,
            [
                *("lock", "raw", "manifest", "verdict", "add columns", "publishing", "data file", "delta commit"),
                *("committed", "stamped", *(f"control.{table}" for table in CONTROL_WRITES)),
                *("catalog.columns", "checkpoint"),
            ],
        ),
        Kill(kill_release, 38, ["resolution", "delta commit"]),
        Kill(kill_discard, 20, ["resolution"]),
        Kill(kill_replay, 40, ["replaying", "data file", "delta commit"]),
        Kill(kill_retract, 26, ["data file", "retracting", "delta commit", "committed", "control.corrections"]),
    ],
    Mirror: [
        Kill(kill_scan, 50, ["raw", "manifest", "verdict", "delta commit", "compared", "control.corrections"]),
        Kill(kill_full_refresh, 50, ["lock", "refreshing", "raw", "manifest", "delta commit", "control.corrections"]),
    ],
    Synced: [
        Kill(kill_first_load, 70, ["plan of ranges", "half a range", "range", "raw", "manifest", "hashes", "listed"]),
        Kill(kill_comparison, 56, ["delta commit", "deleted", "hashes", "compared", "control.reconciliations"]),
        Kill(kill_repair, 70, ["manifest", "compared"]),
    ],
    Register: [
        Kill(kill_erase, 54, ["erasing", "values", "raw", "replaced", "removing", "delta commit", "deleted", "erased"]),
        Kill(kill_rename, 165, ["described", "ended", "copy", "deleted", "purged"]),
        Kill(kill_drop, 50, ["ended", "deleted", "blank", "purged"]),
        Kill(kill_expiry, 24, ["expired", "deleted"]),
    ],
    released_shop: [Kill(kill_upgrade, 42, ["checkpoint", "upgraded", "deleted"])],
}


def strike_every_point(make_subject, project, seed):
    """Returns the name of each kill that struck."""
    subject, kills = make_subject(project), KILLS[make_subject]
    for kill in kills:
        assert not kill.strike(subject, kill.beyond), f"Random kills miss the last steps. Raise `beyond`: {kill.name}"
    series = [(kill, step) for kill in kills for step in kill.points]
    random.Random(seed).shuffle(series)
    for kill, step in series:
        assert kill.strike(subject, step) == step
        # The kills of any other subject end with its check.
        if make_subject is loaded_shop:
            subject.check()
    return [kill.name for kill, _ in series]
