"""One function for each line of the table in docs/performance.md."""

import os
import sys
from contextlib import chdir
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import duckdb

from grifo import open_project
from speed.cluster import spark
from speed.commands import among_files, discover, export, replay
from speed.history import History
from speed.orders import orders, write_csv, write_project
from speed.scheduled_runs import run_all, run_among, run_history, run_one, run_versions
from speed.shapes import long_rows, small_files, wide
from speed.sources import dicts, json_children, json_lines, odbc, sqlite, xlsx
from speed.sync import sync, sync_scale
from speed.timing import DBT, GRIFO, PROGRAMS, Contender, call, emptied, judge, race

LARGE = 2_000_000


@dataclass(frozen=True)
class Bench:
    folder: Path
    peers: Path
    rounds: int

    def contender(self, name, command, rows):
        return Contender(name, self.folder / name, command, emptied(self.folder / name, rows))

    def trio(self, kind, source, rows):
        """The floor, dlt and Grifo, each starting every round with an empty lake."""
        return (
            self.contender("floor", [sys.executable, PROGRAMS / "floor.py", kind, source], rows),
            self.contender("dlt", [self.peers, PROGRAMS / "with_dlt.py", kind, source], rows),
            self.contender("grifo", [GRIFO, "ingest"], rows),
        )

    def large_load(self, title, kind, source, faster):
        floor, dlt, grifo = self.trio(kind, source, LARGE)
        soda = Contender("soda", dlt.folder, [self.peers, PROGRAMS / "with_soda.py"])
        race(title, self.rounds, floor, dlt, soda, grifo)
        judge("Grifo over the floor", grifo.seconds / floor.seconds, at_most=2)
        judge("dlt then Soda over Grifo", (dlt.seconds + soda.seconds) / grifo.seconds, at_least=faster)
        return grifo


def csv(bench):
    file = write_csv(bench.folder / "orders.csv", LARGE)
    write_project(bench.folder / "grifo", [{"name": "Orders", "path": str(file)}])
    grifo = bench.large_load(f"CSV, 2M rows, {file.stat().st_size / 1e6:.0f} MB", "csv", file, faster=2)
    judge("Grifo's MB", grifo.megabytes, at_most=700)


def postgres(bench):
    from support.databases import postgres_server

    with postgres_server() as server:
        with server.connect() as connection, connection.cursor() as cursor:
            cursor.adbc_ingest("made", duckdb.sql(orders(LARGE)).to_arrow_reader())
        server.run(
            "alter table made alter amount type numeric(18, 2)", "alter table made rename to orders", "vacuum analyze"
        )
        os.environ["BENCH_URL"] = server.url
        config = {"source_type": "relational", "connection": {"url": "${BENCH_URL}"}}
        write_project(
            bench.folder / "grifo", [{"name": "Orders", "table": "orders", "load": {"mode": "snapshot"}}], config
        )
        bench.large_load("PostgreSQL, 2M rows", "postgres", server.url, faster=1.5)


def _hundred_entities(bench):
    files = [write_csv(bench.folder / f"data/orders{n}/day.csv", 100, n * 100) for n in range(100)]
    write_project(bench.folder / "grifo", [{"name": file.parent.name, "path": str(file)} for file in files])


def many(bench):
    _hundred_entities(bench)
    floor, dlt, grifo = bench.trio("folders", bench.folder / "data", 100 * 100)
    race("100 entities of 100 rows", bench.rounds, floor, dlt, grifo)
    judge("Grifo over dlt", grifo.seconds / dlt.seconds, at_most=1)
    dlt, grifo = (Contender(one.name, one.folder, one.command, lambda: 100 * 100) for one in (dlt, grifo))
    race("Those 100, nothing new", bench.rounds, dlt, grifo)
    judge("dlt over Grifo", dlt.seconds / grifo.seconds, at_least=3)


def scale(bench):
    small, large = (bench.contender(f"{rows:,} rows", [GRIFO, "ingest"], rows) for rows in (LARGE, 10 * LARGE))
    for contender, rows in ((small, LARGE), (large, 10 * LARGE)):
        write_csv(contender.folder / "orders.csv", rows)
        write_project(contender.folder, [{"name": "Orders", "path": "orders.csv"}])
    race("Ten times the rows", min(bench.rounds, 3), small, large)
    judge("20M over 2M", large.seconds / small.seconds, at_most=11)
    judge("MB at 20M", large.megabytes, at_most=1500)


def age(bench):
    """Each earlier load was a run of its own, with no upkeep between them, and its file is still in the folder."""

    def aged(loads):
        folder, numbers = bench.folder / f"load {loads}", count(1)
        write_project(folder, [{"name": "Orders", "path": "data/*.csv"}])

        def deliver():
            number = next(numbers)
            write_csv(folder / f"data/{number}.csv", 100, number * 100)
            return number * 100

        with chdir(folder):
            project = open_project(folder)
            for _ in range(loads - 1):
                deliver()
                project.ingest()
        return Contender(folder.name, folder, [GRIFO, "ingest"], deliver)

    young, old = aged(10), aged(1000)
    race("An entity's later loads", bench.rounds, young, old)
    judge("The 1,000th over the 10th", old.seconds / young.seconds, at_most=1.3)


def gold(bench):
    empty, full = bench.folder / "empty", bench.folder / "a new day"
    for folder in (empty, full):
        call(bench.folder, GRIFO, "init", folder)
    columns = ", ".join(f"hash(n, {number}) % 1000 as column_{number}" for number in range(20))
    duckdb.sql(f"select {columns} from range(100) as numbers (n)").write_csv(str(full / "day.csv"))
    write_project(full, [{"name": f"Orders{n}", "path": "day.csv"} for n in range(500)], contract={})
    call(full, GRIFO, "ingest")
    history, days = History(full), count(1)
    history.add_days(-364, -1)
    for folder in (empty, full):
        call(folder, DBT, "build")
    idle = Contender(empty.name, empty, [DBT, "build"])
    busy = Contender(full.name, full, [DBT, "build"], lambda: history.add_days(day := next(days), day))
    race("dbt build of Gold, 500 entities x 365 days x 20 columns", bench.rounds, idle, busy)
    with duckdb.connect(full / "warehouse.duckdb") as warehouse:
        [(rows,)] = warehouse.sql("select count(*) from gold.fct_quality_metrics").fetchall()
    if rows != 500 * 20 * (365 + bench.rounds):
        sys.exit(f"Gold has {rows:,} quality rows.")
    judge("A new day over the empty project", busy.seconds / idle.seconds, at_most=2)


def startup(bench):
    _hundred_entities(bench)
    helping, validating = (
        Contender(f"grifo {word}", bench.folder / "grifo", [GRIFO, word]) for word in ("--help", "validate")
    )
    race("Start-up, with 100 entities", bench.rounds, helping, validating)
    judge("Seconds for --help", helping.seconds, at_most=0.3)
    judge("Seconds for validate", validating.seconds, at_most=1)


CASES = {
    case.__name__: case
    for case in (
        *(csv, postgres, sync, sync_scale, wide, long_rows, small_files, many, scale, age, startup),
        *(json_lines, json_children, odbc, sqlite, dicts, xlsx, export, discover, among_files, replay),
        *(gold, run_one, run_among, run_history, run_versions, run_all, spark),
    )
}
