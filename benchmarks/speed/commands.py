"""Commands other than a load, and a load among many files."""

import sys
from itertools import count

import duckdb

from speed.orders import orders, settle, write_csv, write_project
from speed.timing import GRIFO, PROGRAMS, Contender, call, judge, race

ROWS = 2_000_000
LOADED_FILES = (400, 4_000, 20_000)
REPLAYED_BATCHES = 300


def _loading(bench):
    grifo = bench.contender("ingest", [GRIFO, "ingest"], ROWS)
    write_project(grifo.folder, [{"name": "Orders", "path": str(write_csv(bench.folder / "orders.csv", ROWS))}])
    return grifo


def export(bench):
    loaded = _loading(bench)
    loaded.run()
    columns = ", ".join(duckdb.sql(orders()).columns)

    def writing(name, command, lines):
        def check():
            with (loaded.folder / "exported").open("rb") as file:
                if (found := sum(1 for _ in file)) != lines:
                    sys.exit(f"{name} wrote {found:,} lines of {lines:,}.")

        return Contender(name, loaded.folder, ["sh", "-c", '"$@" > exported', "sh", *command], check=check)

    for kind, lines in (("csv", ROWS + 1), ("json", ROWS + 2)):
        floor = writing("DuckDB's copy", [sys.executable, PROGRAMS / "bare_export.py", kind, columns], lines)
        grifo = writing(
            "grifo sql", [GRIFO, "sql", f"select {columns} from sales_shop0.orders", "--format", kind], lines
        )
        race(f"{ROWS:,} rows out as {kind}", bench.rounds, floor, grifo)
        judge("Grifo over DuckDB's copy", grifo.seconds / floor.seconds, at_most=3)


def discover(bench):
    loading = _loading(bench)
    drafting = Contender("discover", loading.folder, [GRIFO, "discover", bench.folder / "orders.csv"])
    race(f"Drafting the YAML of {ROWS:,} rows", bench.rounds, loading, drafting)
    judge("Drafting over loading", drafting.seconds / loading.seconds, at_most=1.5)


def among_files(bench):
    """The earlier files came in one batch. The case `age` has a batch for each."""

    def among(files):
        folder, numbers = bench.folder / f"among {files:,}", count(files)
        write_project(folder, [{"name": "Orders", "path": "data/*.jsonl", "batch": "per_run"}], contract={})
        (folder / "data").mkdir()

        def deliver(number):
            file = folder / f"data/{number}.jsonl"
            file.write_text(f'{{"order_id": {number}, "status": "open"}}\n')
            settle(file)
            return number + 1

        for number in range(files):
            deliver(number)
        call(folder, GRIFO, "ingest")
        return Contender(folder.name, folder, [GRIFO, "ingest"], lambda: deliver(next(numbers)))

    few, *many = map(among, LOADED_FILES)
    race("One new file among those that are loaded", bench.rounds, few, *many)
    for one in many:
        judge(f"{one.name.capitalize()} over {few.name}", one.seconds / few.seconds, at_most=1.5)


def replay(bench):
    def batches(number):
        folder = bench.folder / f"{number} of 100 rows"
        write_project(folder, [{"name": "Orders", "path": "data/*.csv"}])
        for at in range(number):
            write_csv(folder / f"data/{at:04d}.csv", 100, at * 100)
        call(folder, GRIFO, "ingest")
        return Contender(folder.name, folder, [GRIFO, "replay", "Orders"], lambda: number * 100)

    one, all_of_them = batches(1), batches(REPLAYED_BATCHES)
    race("Replay of small batches", bench.rounds, one, all_of_them)
    each = (all_of_them.cpu_seconds - one.cpu_seconds) / (REPLAYED_BATCHES - 1)
    judge("Milliseconds of CPU for each further batch", each * 1000, at_most=7)
