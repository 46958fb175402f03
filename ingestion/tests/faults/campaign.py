"""Kills Grifo, cuts its power, harms its files and fails its storage, and checks after each fault.

It strikes each named kill point once, and then at seeded random.
"""

import argparse
import random
import tempfile
from collections import Counter

from faults import damage
from faults.gold import assert_equal_to_a_full_refresh
from faults.kills import kill_dbt
from faults.mirror import Mirror
from faults.points import KILLS, loaded_shop, strike_every_point
from faults.register import Register
from faults.shop import Shop
from faults.synced import Synced
from support.workspace import Workspace

# The check reads all that a shop has, so each shop takes only this many faults.
FAULTS_PER_SHOP = 25


def kill(shop, chance):
    one = chance.choice(KILLS[loaded_shop])
    return one.strike(shop, chance.randrange(1, one.beyond)) and one.name


def cut_power(shop, chance):
    return damage.cut_power(shop, chance, chance.randrange(1, KILLS[loaded_shop][0].beyond)) and "power cut"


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


def kill_apart(_, chance):
    """In a project of its own, since a shop's YAML and rows never change."""
    make_subject, one = chance.choice([(make, one) for make in (Mirror, Synced, Register) for one in KILLS[make]])
    with tempfile.TemporaryDirectory() as folder:
        return one.strike(make_subject(Workspace(folder)), chance.randrange(1, one.beyond)) and one.name


FAULTS = {kill: 6, kill_apart: 5, cut_power: 3, harm_file: 6, roll_back: 2, fail_storage: 4}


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
    tally = Counter()
    for make_subject in KILLS:
        with tempfile.TemporaryDirectory() as folder:
            tally.update(strike_every_point(make_subject, Workspace(folder), options.seed))
    tally += play(options.faults, options.seed, options.dbt_kills)
    for kind, count in sorted(tally.items()):
        print(f"{count:4d}  {kind}")
    print(f"{tally.total()} faults: no row lost or doubled, and every check passed.")


if __name__ == "__main__":
    main()
