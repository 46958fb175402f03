"""Sources other than CSV and PostgreSQL."""

import os
import shutil
import sqlite3
from contextlib import closing
from urllib.parse import quote_plus

import duckdb
import openpyxl

from speed.orders import orders, settle, write_csv, write_project
from speed.timing import GRIFO, PROGRAMS, judge, race

JSON_ROWS = 2_000_000
PARENTS = 1_000_000
TABLE_ROWS = 500_000
DICTS = 100_000
SHEET_ROWS = 50_000

_SNAPSHOT = {"name": "Orders", "table": "orders", "load": {"mode": "snapshot"}}
_TABLE = """create table orders (
    order_id bigint, customer_id bigint, ordered_at datetime, ship_date date, status varchar(10), country varchar(2),
    sku varchar(10), quantity bigint, amount decimal(18, 2), discount double, email varchar(50), note varchar(200)
)"""


def _write_json(path, select):
    duckdb.execute(f"copy ({select}) to '{path}' (format json)")
    settle(path)
    return path


def json_lines(bench):
    file = _write_json(bench.folder / "orders.jsonl", orders(JSON_ROWS))
    write_project(bench.folder / "grifo", [{"name": "Orders", "path": str(file)}])
    floor, _, grifo = bench.trio("jsonl", file, JSON_ROWS)
    race(f"JSON Lines, {JSON_ROWS:,} rows, {file.stat().st_size / 1e6:.0f} MB", bench.rounds, floor, grifo)
    judge("Grifo over the floor", grifo.seconds / floor.seconds, at_most=3)


def json_children(bench):
    lines = "[{line: k, sku: sku, quantity: quantity + k, price: amount} for k in [1, 2, 3]]"
    file = _write_json(bench.folder / "orders.jsonl", f"select *, {lines} as lines from ({orders(PARENTS)})")
    flat = bench.contender("CSV", [GRIFO, "ingest"], PARENTS)
    write_project(flat.folder, [{"name": "Orders", "path": str(write_csv(bench.folder / "orders.csv", PARENTS))}])

    nested = bench.contender("JSON with items", [GRIFO, "ingest"], 4 * PARENTS)
    types = {"line": "integer", "sku": "string", "quantity": "integer", "price": "decimal(18,2)"}
    columns = [{"name": name, "type": data_type} for name, data_type in types.items()]
    child = {"name": "Lines", "parent": "Orders", "records": "lines", "columns": columns, "rules": []}
    write_project(nested.folder, [{"name": "Orders", "path": str(file), "primary_key": ["order_id"]}, child])
    race(f"{PARENTS:,} records, with three child items each", bench.rounds, flat, nested)
    judge("JSON over CSV", nested.seconds / flat.seconds, at_most=4)


def _against_dlt(bench, title, kind, source, rows):
    _, dlt, grifo = bench.trio(kind, source, rows)
    race(f"{title}, {rows:,} rows", bench.rounds, dlt, grifo)
    judge("dlt over Grifo", dlt.seconds / grifo.seconds, at_least=2)


def odbc(bench):
    from support.databases import mariadb_server

    file = bench.folder / "orders.csv"
    duckdb.sql(orders(TABLE_ROWS)).write_csv(str(file), sep="\t", na_rep=r"\N", header=False)
    bench.folder.chmod(0o755)
    with mariadb_server() as server:
        server.run(_TABLE, f"load data infile '{file}' into table orders")
        os.environ["BENCH_ODBC"] = server.odbc
        config = {"source_type": "relational", "connection": {"odbc": "${BENCH_ODBC}"}}
        write_project(bench.folder / "grifo", [_SNAPSHOT], config)
        url = f"mysql+pyodbc:///?odbc_connect={quote_plus(server.odbc)}"
        _against_dlt(bench, "MariaDB through ODBC", "odbc", url, TABLE_ROWS)


def sqlite(bench):
    file = bench.folder / "shop.db"
    as_stored = "ordered_at::varchar as ordered_at, ship_date::varchar as ship_date, amount::double as amount"
    rows = duckdb.sql(f"select * replace ({as_stored}) from ({orders(TABLE_ROWS)})").fetchall()
    with closing(sqlite3.connect(file)) as database, database:
        database.execute(_TABLE)
        database.executemany(f"insert into orders values ({', '.join('?' * len(rows[0]))})", rows)
    config = {"source_type": "relational", "connection": {"url": f"sqlite:///{file}"}}
    write_project(bench.folder / "grifo", [_SNAPSHOT], config)
    _against_dlt(bench, "SQLite", "sqlite", f"sqlite:///{file}", TABLE_ROWS)


def dicts(bench):
    file = _write_json(bench.folder / "orders.jsonl", orders(DICTS))
    entity = {"name": "Orders", "function": "order_dicts:orders", "params": {"path": str(file)}}
    write_project(bench.folder / "grifo", [entity | {"load": {"mode": "snapshot"}}], {"source_type": "python"})
    shutil.copy(PROGRAMS / "order_dicts.py", bench.folder / "grifo")
    _against_dlt(bench, "Python dicts", "dicts", file, DICTS)


def xlsx(bench):
    file, rows, book = bench.folder / "orders.xlsx", duckdb.sql(orders(SHEET_ROWS)), openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in (rows.columns, *rows.fetchall()):
        sheet.append(row)
    book.save(file)
    settle(file)
    write_project(bench.folder / "grifo", [{"name": "Orders", "path": str(file)}])
    _, dlt, grifo = bench.trio("xlsx", file, SHEET_ROWS)
    tuned = bench.contender("dlt, fastexcel", [*dlt.command[:-2], "fastexcel", file], SHEET_ROWS)
    race(f"xlsx, {SHEET_ROWS:,} rows", bench.rounds, dlt, tuned, grifo)
    judge("dlt over Grifo", dlt.seconds / grifo.seconds, at_least=2)
    judge("dlt with Grifo's own reader over Grifo", tuned.seconds / grifo.seconds, at_least=2)
