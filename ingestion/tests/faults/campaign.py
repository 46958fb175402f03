"""Kills Grifo at seeded random steps of one project's life, and checks the project after each kill."""

import argparse
import random
import tempfile
from collections import Counter

from faults.gold import assert_equal_to_a_full_refresh
from faults.kills import kill_dbt, kill_discard, kill_ingest, kill_release, kill_replay
from faults.shop import Shop
from support.workspace import Workspace

# Each with a number that none of its runs has more steps than.
KILLS = [(kill_ingest, 28), (kill_ingest, 28), (kill_release, 14), (kill_discard, 8), (kill_replay, 24)]
KILLS_PER_BUILD = 20


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    chance, tally = random.Random(options.seed), Counter()
    with tempfile.TemporaryDirectory() as folder:
        shop = Shop(Workspace(folder))
        shop.project.grifo("init", ".")
        shop.project.grifo("generate")
        while tally.total() < options.kills:
            is_build = (tally.total() + 1) % KILLS_PER_BUILD == 0
            kill, most = (kill_dbt, 70) if is_build else chance.choice(KILLS)
            if step := kill(shop, chance.randint(1, most)):
                tally[kill.__name__.removeprefix("kill_"), step] += 1
            shop.check()
            if is_build:
                assert_equal_to_a_full_refresh(shop.project)
                print(f"{tally.total()} kills", flush=True)
    for (command, step), count in sorted(tally.items()):
        print(f"{count:4d}  {command}, after {step}")
    print(f"{tally.total()} kills and {len(shop.files)} files: no row lost or doubled, and every check passed.")


if __name__ == "__main__":
    main()
