"""How many seeded faults the audit finds in the right column, and how often it alarms on a clean load."""

import argparse
import os
import tempfile
import time
from pathlib import Path

import feeds
from replay import WARM_UP, Score, replay

DETECTORS = ("grifo", "zscore")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, help="folders of CSV files with a date in their names")
    parser.add_argument("--hours", type=Path, help="the bike-sharing data's hour.csv, replayed by week")
    parser.add_argument("--generated", nargs="*", choices=feeds.GENERATORS, default=[], help="feeds to make up")
    parser.add_argument("--date-format", default="%Y-%m-%d", help="of the file names")
    parser.add_argument("--typed", action="store_true", help="declare the columns' types in the YAML")
    parser.add_argument("--every", type=int, default=2, help=f"damage every Nth file after the first {WARM_UP}")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true", help="list each miss and false alarm")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        made = Path(scratch, "feeds")
        folders = [feeds.split_by_week(given.hours, made / "bike-sharing")] if given.hours else []
        folders += [feeds.generate(name, given.seed, made / name) for name in given.generated]
        for file in made.rglob("*.csv"):
            os.utime(file, (time.time() - 3600,) * 2)
        if not (folders := given.folders + folders):
            parser.error("name a folder, --hours or --generated")
        options = {"every": given.every, "seed": given.seed, "date_format": given.date_format, "typed": given.typed}
        scores = {feed.name: replay(feed, Path(scratch, str(place)), **options) for place, feed in enumerate(folders)}
    print(report(scores))
    for name, score in scores.items() if given.verbose else ():
        print(*(f"{name}: {note}" for note in score.notes), sep="\n")


def report(scores: dict[str, Score]) -> str:
    """A Markdown table. Each cell has Grifo's share, then the z-score's."""
    groups = {name: [score] for name, score in scores.items()} | {"all": list(scores.values())}
    kinds = list(dict.fromkeys(kind for score in scores.values() for kind in score.faults))

    def found(group: list[Score], kinds: list[str], digits: int = 0) -> str:
        total = sum(score.faults[kind] for score in group for kind in kinds)
        hits = (sum(score.found[detector][kind] for score in group for kind in kinds) for detector in DETECTORS)
        return " / ".join(f"{count / total:.{digits}%}" for count in hits) if total else "none"

    def false_alarms(group: list[Score]) -> str:
        total = sum(score.clean_loads for score in group) or 1
        return " / ".join(f"{sum(one.false_alarms[name] for one in group) / total:.1%}" for name in DETECTORS)

    rows = [
        ["Grifo / z-score", *groups],
        ["---"] * (len(groups) + 1),
        *([kind, *(found(group, [kind]) for group in groups.values())] for kind in kinds),
        ["**Faults found**", *(found(group, kinds, 1) for group in groups.values())],
        ["**False alarms**", *map(false_alarms, groups.values())],
        ["Faults", *(f"{sum(score.faults.total() for score in group):,}" for group in groups.values())],
        ["Clean loads", *(f"{sum(score.clean_loads for score in group):,}" for group in groups.values())],
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


if __name__ == "__main__":
    main()
