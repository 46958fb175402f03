"""Kills Grifo, cuts its power, harms its files and fails its storage, at seeded random, and checks after each fault."""

import argparse
import random
import tempfile
from collections import Counter

from faults import damage
from faults.gold import assert_equal_to_a_full_refresh
from faults.kills import kill_dbt, kill_discard, kill_ingest, kill_release, kill_replay, kill_retract
from faults.mirror import Mirror, kill_full_refresh, kill_scan
from faults.register import Register, kill_drop, kill_erase, kill_rename
from faults.shop import Shop
from support.workspace import Workspace

# Each with a number that none of its runs has more steps than.
KILLS = [
    (kill_ingest, 28),
    (kill_ingest, 28),
    (kill_release, 14),
    (kill_discard, 8),
    (kill_replay, 24),
    (kill_retract, 14),
]
# The check reads all that a shop has, so each shop takes only this many faults.
FAULTS_PER_SHOP = 25


def kill(shop, chance):
    command, most = chance.choice(KILLS)
    return command(shop, chance.randint(1, most)) and command.__name__.replace("kill_", "kill of ")


def cut_power(shop, chance):
    return damage.cut_power(shop, chance, chance.randint(1, 26)) and "power cut"


def harm_file(shop, chance):
    kind, harm = chance.choice(sorted(damage.FILES)), chance.choice(sorted(damage.HARMS))
    damage.harm_file(shop, chance, kind, harm)
    return f"{kind} {harm}"


def roll_back(shop, chance):
    damage.roll_back(shop, chance, kind := chance.choice(sorted(damage.FOLDERS)))
    return f"{kind} rolled back"


def fail_storage(shop, chance):
    lasting = chance.random() < 0.5
    has_failed = damage.fail_storage(shop, chance, chance.randint(1, 110), lasting=lasting)
    return has_failed and f"storage failing {'for good' if lasting else 'once'}"


def kill_mirror(_, chance):
    """In a project of its own, since a shop's rows never change."""
    command = chance.choice([kill_scan, kill_full_refresh])
    with tempfile.TemporaryDirectory() as folder:
        step = command(Mirror(Workspace(folder)), chance.randint(1, 22))
    return step and command.__name__.replace("kill_", "kill of ")


def kill_register(_, chance):
    """In a project of its own, since it changes the YAML and takes rows out of their batches."""
    command, most = chance.choice([(kill_erase, 34), (kill_erase, 34), (kill_rename, 90), (kill_drop, 44)])
    with tempfile.TemporaryDirectory() as folder:
        step = command(Register(Workspace(folder)), chance.randint(1, most))
    return step and command.__name__.replace("kill_", "kill of ")


FAULTS = {kill: 6, kill_mirror: 2, kill_register: 3, cut_power: 3, harm_file: 6, roll_back: 2, fail_storage: 4}


def play(faults, seed, dbt_kills=0):
    """Returns how many faults of each kind struck. One that came too late for its command is not counted."""
    chance, tally = random.Random(seed), Counter()
    while tally.total() < faults:
        with tempfile.TemporaryDirectory() as folder:
            shop, goal = Shop(Workspace(folder)), min(faults, tally.total() + FAULTS_PER_SHOP)
            shop.load_hold_and_release()
            while tally.total() < goal:
                (fault,) = chance.choices(list(FAULTS), list(FAULTS.values()))
                tally.update(filter(None, [fault(shop, chance)]))
                shop.check()
            if tally["kill of dbt"] < dbt_kills:
                shop.project.grifo("init", ".")
                shop.project.grifo("generate")
                tally["kill of dbt"] += bool(kill_dbt(shop, chance.randint(1, 70)))
                shop.check()
                assert_equal_to_a_full_refresh(shop.project)
        print(f"{tally.total()} faults", flush=True)
    return tally


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", "--kills", type=int, default=1000)
    parser.add_argument("--dbt-kills", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    tally = play(options.faults, options.seed, options.dbt_kills)
    for kind, count in sorted(tally.items()):
        print(f"{count:4d}  {kind}")
    print(f"{tally.total()} faults: no row lost or doubled, and every check passed.")


if __name__ == "__main__":
    main()
