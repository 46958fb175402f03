"""Files of awkward shapes: very wide, with rows that grow long, and many small ones."""

import duckdb

from speed.orders import settle, write_csv, write_project
from speed.timing import GRIFO, judge, race

SMALL_FILES = 300


def _loading(bench, name, select, rows):
    """A project with one file and no contract."""
    contender = bench.contender(name, [GRIFO, "ingest"], rows)
    write_project(contender.folder, [{"name": "Readings", "path": "day.csv"}], contract={})
    duckdb.sql(select).write_csv(str(contender.folder / "day.csv"))
    settle(contender.folder / "day.csv")
    return contender


def wide(bench):
    """Both files have 27M numbers under 1,000, so both are 105 MB."""

    def numbers(columns):
        cells = ", ".join(f"hash(n, {number}) % 1000 as column_{number}" for number in range(columns))
        rows = 27_000_000 // columns
        return _loading(bench, f"{columns} columns", f"select {cells} from range({rows}) as numbers (n)", rows)

    narrow, broad = numbers(12), numbers(900)
    race("The same 105 MB, narrow and wide", bench.rounds, narrow, broad)
    judge("Wide over narrow", broad.seconds / narrow.seconds, at_most=3)


def long_rows(bench):
    note = "case when n < 3000 then 'short' else repeat(md5(n::varchar), 220) end"
    grifo = _loading(bench, "grifo", f"select n as id, {note} as note from range(23000) as numbers (n)", 23_000)
    race("3,000 short rows, then 20,000 of 7 KB", bench.rounds, grifo)
    judge("Grifo's MB", grifo.megabytes, at_most=700)


def small_files(bench):
    def files(count):
        contender = bench.contender(f"{count} of 100 rows", [GRIFO, "ingest"], count * 100)
        write_project(contender.folder, [{"name": "Orders", "path": "data/*.csv"}])
        for number in range(count):
            write_csv(contender.folder / f"data/{number:03d}.csv", 100, number * 100)
        return contender

    one, all_of_them = files(1), files(SMALL_FILES)
    race("Small files into one entity", bench.rounds, one, all_of_them)
    each = (all_of_them.cpu_seconds - one.cpu_seconds) / (SMALL_FILES - 1)
    judge("Milliseconds of CPU for each further file", each * 1000, at_most=56)
