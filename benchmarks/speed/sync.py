"""`mode: sync` on PostgreSQL, against a bare copy of the same table."""

import os
import socket
import threading
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import count

import duckdb

from speed.orders import orders, write_project
from speed.timing import GRIFO, Contender, call, judge, race

ROWS = 2_000_000


@contextmanager
def _synced(bench, rows):
    """A server with so many orders, and the floor, dlt and Grifo to load them."""
    from support.databases import postgres_server

    with postgres_server() as server:
        with server.connect() as connection, connection.cursor() as cursor:
            cursor.adbc_ingest("orders", duckdb.sql(orders()).to_arrow_reader())
            cursor.execute("alter table orders alter amount type numeric(18, 2), set unlogged")
            cursor.adbc_ingest("orders", duckdb.sql(orders(rows)).to_arrow_reader(), mode="append")
        server.run("alter table orders add primary key (order_id)", "vacuum analyze")
        os.environ["BENCH_URL"] = server.url
        entity = {"name": "Orders", "table": "orders", "primary_key": ["order_id"], "load": {"mode": "sync"}}
        write_project(
            bench.folder / "grifo", [entity], {"source_type": "relational", "connection": {"url": "${BENCH_URL}"}}
        )
        yield server, *bench.trio("postgres", server.url, rows)


def _changing(server, first, rows):
    """Grifo again, after one row in a thousand has changed, from all over the table."""
    rounds = count(1)

    def change():
        number = next(rounds)
        server.run(f"update orders set customer_id = customer_id + 1 where order_id % 1000 = {number}")
        return rows + number * rows // 1000

    return Contender("grifo, changed", first.folder, first.command, change)


def sync(bench):
    with _synced(bench, ROWS) as (server, floor, dlt, first):
        race("PostgreSQL, 2M rows: the first load", bench.rounds, floor, first)
        judge("Grifo over the floor", first.seconds / floor.seconds, at_most=2)

        floor, changed = replace(floor, times=[], cpu_times=[]), _changing(server, first, ROWS)
        race("One row in a thousand changed", bench.rounds, floor, dlt, changed)
        judge("Grifo over the floor", changed.seconds / floor.seconds, at_most=1.25)
        judge("dlt over Grifo", dlt.seconds / changed.seconds, at_least=2)

        with _metered(server) as (url, sent):
            floor.prepare()
            call(floor.folder, *floor.command[:-1], url)
            whole, os.environ["BENCH_URL"] = sum(sent), url
            call(first.folder, GRIFO, "ingest")
        print(f"\nNothing changed: the server sent {sum(sent) - whole:,} bytes, and {whole:,} for the floor")
        judge("Per cent of the table's bytes", 100 * (sum(sent) - whole) / whole, at_most=1)
        os.environ["BENCH_URL"] = server.url
        call(first.folder, GRIFO, "reconcile")


def sync_scale(bench):
    measured = []
    for rows in (ROWS, 10 * ROWS):
        with _synced(bench, rows) as (server, _, _, first):
            measured.append((first, _changing(server, first, rows)))
            for contender in measured[-1]:
                race(f"PostgreSQL, {rows:,} rows", min(bench.rounds, 3), contender)
    for small, large in zip(*measured, strict=True):
        judge(f"{large.name}: 20M over 2M", large.seconds / small.seconds, at_most=11)
        judge("MB at 20M", large.megabytes, at_most=1000)


@contextmanager
def _metered(server):
    """A relay in front of the server. Gives its URL, and the sizes of all that the server has sent through it."""
    sent = []

    def relay(source, target, sizes):
        with suppress(OSError):
            while data := source.recv(2**20):
                sizes.append(len(data))
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    def accept():
        with suppress(OSError):
            while client := listener.accept()[0]:
                upstream = socket.create_connection(("127.0.0.1", server.port))
                for ends in ((client, upstream, []), (upstream, client, sent)):
                    threading.Thread(target=relay, args=ends, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield replace(server, port=listener.getsockname()[1]).url, sent
