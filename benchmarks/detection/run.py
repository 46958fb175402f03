"""How many planted faults the detector finds in the right column, and how often it alarms on a clean load."""

import argparse
import tempfile
from collections.abc import Collection, Sequence
from pathlib import Path

from feeds import GROUPS, folder_feed
from profiles import profiled
from replay import Score, ingested, replay

from grifo.audit.shifts import limits

DETECTORS = ("grifo", "zscore")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("feeds", nargs="+", help=f"{', '.join(GROUPS)}, or a folder of files named YYYY-MM-DD.csv")
    parser.add_argument("--data", type=Path, default=Path(), help="holds the public files and the data packages")
    parser.add_argument("--cache", type=Path, help="keeps each feed's files and profiles for the next run")
    parser.add_argument("--seed", type=int, default=0, help="draws the faults")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=NUMBER", help="of audit/shifts/limits.py")
    parser.add_argument("--ingest", action="store_true", help="count false alarms by running grifo ingest")
    parser.add_argument("--verbose", action="store_true", help="list each miss and false alarm")
    given = parser.parse_args()
    if given.set and (given.ingest or "held-out" in given.feeds):
        parser.error("--set is for tuning, so it goes with neither --ingest nor held-out")
    for name, _, number in (setting.partition("=") for setting in given.set):
        if not isinstance(getattr(limits, name, None), int | float):
            parser.error(f"limits.py has no number {name}")
        setattr(limits, name, int(number) if number.isdigit() else float(number))
    folders = {name: Path(name).resolve() for name in given.feeds}
    feeds = [feed for name, path in folders.items() for feed in GROUPS.get(name) or [folder_feed(path.name, path)]]
    scores = {}
    with tempfile.TemporaryDirectory() as scratch:
        cache = given.cache or Path(scratch)
        for feed in feeds:
            profiles = profiled(feed, data=given.data, cache=cache, seed=given.seed)
            score = scores[feed.name] = replay(profiles)
            if given.ingest:
                loads = ingested(cache / feed.name, profiles.holidays)
                score.false_alarms["grifo"] = sum(map(bool, loads))
                score.notes += [f"grifo ingest, {one.check}: {one.message}" for findings in loads for one in findings]
    print(report(scores))
    for name, score in scores.items() if given.verbose else ():
        print(*(f"{name}: {note}" for note in score.notes), sep="\n")


def report(scores: dict[str, Score]) -> str:
    """Two Markdown tables, by feed and by kind of fault. A cell has Grifo's share, then the z-score's."""
    everything = list(scores.values())
    kinds = sorted({kind for score in everything for kind in score.faults})
    groups = {name: [score] for name, score in scores.items()} | {"**All**": everything}
    by_feed = [[name, *_false_alarms(group), *_found(group, kinds)] for name, group in groups.items()]
    by_kind = [[kind, *_found(everything, [kind])] for kind in kinds]
    return "\n\n".join(
        (
            _table(["Grifo / z-score", "Clean loads", "False alarms", "Faults", "Found"], by_feed),
            _table(["Grifo / z-score", "Faults", "Found"], by_kind),
        )
    )


def _false_alarms(scores: Sequence[Score]) -> tuple[str, str]:
    counts = [sum(score.false_alarms[detector] for score in scores) for detector in DETECTORS]
    return _shares(counts, total=sum(score.clean_loads for score in scores))


def _found(scores: Sequence[Score], kinds: Collection[str]) -> tuple[str, str]:
    counts = [sum(score.found[detector][kind] for score in scores for kind in kinds) for detector in DETECTORS]
    return _shares(counts, total=sum(score.faults[kind] for score in scores for kind in kinds))


def _shares(counts: Sequence[int], *, total: int) -> tuple[str, str]:
    return f"{total:,}", " / ".join(f"{count / total:.1%}" for count in counts)


def _table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


if __name__ == "__main__":
    main()
