"""How many planted faults the detector finds in the right column, and how often it alarms on a clean load."""

import argparse
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from feeds import GROUPS, folder_feed
from profiles import profiled
from replay import Score, gravest, ingested, replay

from grifo.audit.shifts import limits

# The kinds of fault that each target is about, by their first word. The others are only in the table by kind.
WRITING = ("units", "nulls", "case", "padding", "zeros", "signs", "cut", "relabelled")
VOLUME, SEGMENT = ("volume",), ("segment",)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("feeds", nargs="+", help=f"{', '.join(GROUPS)}, or a folder of files named YYYY-MM-DD.csv")
    parser.add_argument("--data", type=Path, default=Path(), help="holds the public files and the data packages")
    parser.add_argument("--cache", type=Path, help="keeps each feed's files and profiles for the next run")
    parser.add_argument("--seed", type=int, default=0, help="draws the faults")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=NUMBER", help="of audit/shifts/limits.py")
    parser.add_argument("--clean-history", action="store_true", help="put no faults into the history")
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
            score = scores[feed.name] = replay(profiles, with_faulty_history=not given.clean_history)
            if given.ingest:
                loads = ingested(cache / feed.name, profiles.holidays)
                score.clean = Counter(map(gravest, loads))
                score.notes += [f"grifo ingest, {one.check}: {one.message}" for findings in loads for one in findings]
    print(report(scores))
    for name, score in scores.items() if given.verbose else ():
        print(*(f"{name}: {note}" for note in score.notes), sep="\n")


def report(scores: dict[str, Score]) -> str:
    """Two Markdown tables: by feed, and by kind of fault."""
    everything = list(scores.values())
    groups = {name: [score] for name, score in scores.items()} | {"**All**": everything}
    by_feed = [[name, *_of_feeds(group)] for name, group in groups.items()]
    faults, *levels = (_sum(everything, level) for level in ("faults", "noted", "warned", "held"))
    by_kind = [[kind, f"{n:,}", *(_share(one[kind], n) for one in levels)] for kind, n in sorted(faults.items())]
    header = ["Feed", "Clean loads", "Noted", "Warned or held", "Held", "Writing", "Volume", "Both", "Segments"]
    return f"{_table(header, by_feed)}\n\n{_table(['Fault', 'Faults', 'Found', 'Warned or held', 'Held'], by_kind)}"


def _of_feeds(scores: Sequence[Score]) -> list[str]:
    clean, faults, warned = (_sum(scores, name) for name in ("clean", "faults", "warned"))
    alarms = (clean["info"], clean["warning"] + clean["error"], clean["error"])
    cells = [f"{clean.total():,}", *(_share(count, clean.total()) for count in alarms)]
    for group in (WRITING, VOLUME, WRITING + VOLUME, SEGMENT):
        found, total = (sum(n for kind, n in one.items() if kind.startswith(group)) for one in (warned, faults))
        cells.append(f"{_share(found, total)} of {total:,}")
    return cells


def _sum(scores: Sequence[Score], name: str) -> Counter[str]:
    return sum((getattr(score, name) for score in scores), Counter())


def _share(count: int, total: int) -> str:
    return f"{count / total:.1%}" if total else "-"


def _table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


if __name__ == "__main__":
    main()
