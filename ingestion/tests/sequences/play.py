"""Plays seeds. In each round every entity takes one step, and then all share the checks and one build."""

import argparse
import os
import tempfile
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from grifo.core import clock
from sequences.checks import CHECKS, silver_equals_the_model
from sequences.feeds import KINDS
from sequences.game import Game
from sequences.steps import STEPS, release, verify
from support.dbt import new_project
from support.silver import silver_builds

START, ROUND = datetime(2026, 6, 1, 1, tzinfo=UTC), timedelta(hours=8)


def play(root, seed, rounds, files=tuple(KINDS)):
    """Prints each step as it begins. Returns how often each was played."""
    project, played = new_project(root), Counter()
    with (
        patch.dict(os.environ, GRIFO_HASH_KEY="0123456789abcdef" * 4),
        silver_builds(project) as silver,
        # An erasure would start a dbt process of its own.
        patch("grifo.warehouse.builds.Dbt", lambda _: SimpleNamespace(run=silver.dbt.run, close=lambda: None)),
    ):
        game = Game(project, silver, seed)
        game.feeds = [KINDS[file](game, file) for file in files]
        for feed in game.feeds:
            feed.save()
        with clock.simulated(START):
            _deliver(game, game.feeds)
        for number in range(1, rounds + 1):
            with clock.simulated(START + number * ROUND):
                _play_round(game, played, f"seed {seed}, round {number}")
        with clock.simulated(START + (rounds + 1) * ROUND):
            _finish(game)
    return played


def _play_round(game, played, title):
    for feed in list(game.feeds):
        step = _next_step(game, feed, played)
        print(f"{title}: {feed.id} {step.play.__name__}", flush=True)
        played[step.play.__name__] += 1
        step.play(game, feed)
    _deliver(game, [feed for feed in game.feeds if game.chance.random() < 0.6])
    for check in CHECKS:
        check(game)


def _next_step(game, feed, played):
    """A step grows less likely each time it is played, so that a short game has them all."""
    possible = [step for step in STEPS if step.when(feed)]
    least = min(played[step.play.__name__] / step.weight for step in possible)
    weights = [step.weight / 20 ** (played[step.play.__name__] / step.weight - least) for step in possible]
    return game.chance.choices(possible, weights)[0]


def _deliver(game, feeds):
    for feed in feeds:
        feed.change()
    game.load(feeds)


def _finish(game):
    for feed in game.feeds:
        while feed.model.with_status("held"):
            release(game, feed)
    silver_equals_the_model(game)
    incremental = game.silver.tables()
    silver_equals_the_model(game, build=("run", "--full-refresh"))
    assert game.silver.tables() == incremental
    for feed in game.feeds:
        verify(game, feed)
    assert game.merged, "rebuilding every time would prove little"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", type=int, nargs="+")
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the projects")
    options = parser.parse_args()
    for seed in options.seeds:
        with tempfile.TemporaryDirectory() as folder:
            play((options.keep or Path(folder)).resolve() / f"seed{seed}", seed, options.rounds)


if __name__ == "__main__":
    main()
