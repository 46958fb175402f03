"""A SQLite table that a test changes, read in delta mode into sales_shop.orders."""

import sqlite3
from contextlib import closing

CONFIG = {"source_type": "relational", "connection": {"url": "sqlite:///shop.db"}}


class OrdersTable:
    def __init__(self, project, deletes=None, **entity):
        self.project = project
        self.run("create table orders (id integer primary key, changed integer, note text)")
        load = {"mode": "delta", "cursor": "changed"} | ({"deletes": deletes} if deletes else {})
        project.declare(config=CONFIG, table="orders", primary_key=["id"], load=load, **entity)

    def run(self, sql):
        with closing(sqlite3.connect(self.project.root / "shop.db")) as connection:
            connection.executescript(sql)

    def put(self, ids, changed, note="a"):
        self.run(f"insert or replace into orders values {', '.join(repr((key, changed, note)) for key in ids)}")

    def delete(self, ids):
        self.run(f"delete from orders where id in ({', '.join(map(str, ids))})")


def standings(project):
    """What control.deliveries last said of each file, in the order of extraction."""
    return project.values("""
        select arg_max(status, (generation, version_number)) from control.deliveries
        group by bronze_table, batch_seq, file_number order by bronze_table, batch_seq, file_number
    """)
