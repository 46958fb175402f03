"""A seeded workload on real servers. After each run, Silver must equal the source, row by row.

The source is read with its own driver and Silver with plain SQL, so the comparison shares no code with Grifo's.
"""

import os
import random
import threading
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import count

import duckdb
import pytest
import yaml

from grifo.extract import ranges
from grifo.extract.databases.database import Database
from support.dbt import new_project
from support.live import Live
from support.silver import silver_builds

SEED = int(os.environ.get("GRIFO_SEED", "1"))
LOADS = {
    "Synced": {"mode": "sync"},
    "ByCursor": {"mode": "sync", "cursor": "updated_at"},
    "Delta": {"mode": "delta", "cursor": "updated_at", "deletes": {"scan_every": "1d"}},
}
TYPES = {"id": "integer", "code": "string", "amount": "decimal(9,2)", "note": "string", "updated_at": "timestamp"}


class Shop:
    """One table with two keys, a number and a text. Each method is one thing that happens to a live database."""

    def __init__(self, live, chance):
        self.live, self.chance, self.types = live, chance, dict(TYPES)
        self.ids, self.now = count(-40), datetime.fromisoformat("2024-01-01")
        self.time_type = "datetime(6)" if "maria" in live.kind else "timestamp"
        live.run(
            "create table orders (id integer primary key, code varchar(20) not null unique, amount decimal(9,2), "
            f"note varchar(20), updated_at {self.time_type})"
        )
        self.insert(400)

    def declare(self):
        entities = [
            {"name": name, "table": "orders", "primary_key": ["id" if name == "ByCursor" else "code"], "load": load}
            | {"columns": [{"name": column, "type": kind} for column, kind in self.types.items()]}
            for name, load in LOADS.items()
        ]
        entities.append(entities[0] | {"name": "ByNumber", "primary_key": ["id"]})
        text = yaml.dump({"config": self.live.config, "entities": entities}, Dumper=_NoAliases)
        self.live.project.yaml("Sales_Shop.yml", text)
        self.live.project.grifo("generate")

    def insert(self, rows=5, age=timedelta()):
        made = [
            (key := next(self.ids), f"c{key}x", self.chance.randrange(9999) / 100, self._time(age)) for _ in range(rows)
        ]
        self.live.insert("orders (id, code, amount, updated_at)", made)

    def update(self):
        self._set(f"amount = amount + 1, updated_at = '{self._time()}'")

    def late_commit(self):
        self.insert(2, age=timedelta(days=30))

    def quiet_update(self):
        self._set(f"note = {self.chance.choice(['null', *map(repr, ['', ' ', 'a', 'A', 'a ', 'ñ'])])}")

    def delete(self):
        self.live.run(f"delete from orders where {self._some()}")

    def change_keys(self):
        self._set("id = id + 1000000")
        self._set(f"code = upper(code), updated_at = '{self._time()}'")
        self._set("code = concat(code, ' ')")

    def back_up(self):
        self.live.run("drop table if exists backup", "create table backup as select * from orders")

    def restore(self):
        self.live.run("delete from orders", "insert into orders select * from backup")

    def add_column(self):
        self.live.run("alter table orders add column tier varchar(9) default 'bronze'")
        self.types["tier"] = "string"
        self.declare()

    def drop_column(self):
        self.live.run("alter table orders drop column tier")
        del self.types["tier"]
        self.declare()

    def widen_type(self):
        widen = "modify amount" if "maria" in self.live.kind else "alter amount type"
        self.live.run(f"alter table orders {widen} decimal(14,4)")
        self._set("amount = amount + 0.0001")
        self.types["amount"] = "decimal(14,4)"
        self.declare()
        for name in (*LOADS, "ByNumber"):
            self.live.project.grifo("replay", name)

    def trade(self):
        writes = [self.insert, self.update, self.late_commit, self.quiet_update, self.delete, self.change_keys]
        for write in self.chance.sample(writes, len(writes)):
            write()

    def _set(self, assignment):
        self.live.run(f"update orders set {assignment} where {self._some()}")

    def _some(self):
        ids = [key for (key,) in self.live.rows("select id from orders order by id")]
        return f"id in {tuple(self.chance.sample(ids, 2))}"

    def _time(self, age=timedelta()):
        self.now += timedelta(minutes=self.chance.randrange(1, 30))
        return str(self.now - age)


class _NoAliases(yaml.SafeDumper):
    def ignore_aliases(self, data):
        return True


def silver_rows(project, query):
    with duckdb.connect(project.root / "warehouse.duckdb", read_only=True) as warehouse:
        return [tuple(row.values()) for row in warehouse.sql(query).to_arrow_table().to_pylist()]


def plain(rows):
    """PostgreSQL's driver gives a numeric as text, and Silver's times have a zone."""
    alike = (
        (key, code, Decimal(amount), note, at.replace(tzinfo=None), *rest)
        for key, code, amount, note, at, *rest in rows
    )
    return sorted(alike, key=lambda row: row[0])


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["postgres", "mariadb odbc"])
def test_silver_equals_the_source_after_every_run(kind, tmp_path, request, monkeypatch):
    live = Live(new_project(tmp_path / "project"), kind, request.getfixturevalue(kind.split()[0]))
    monkeypatch.setenv("SHOP", live.address)
    monkeypatch.setattr(ranges, "ROWS_IN_A_RANGE", 150)
    shop, one_writer = Shop(live, random.Random(SEED)), threading.Lock()
    shop.declare()

    def load_while_writing(after):
        """With a write after each query of this kind. A quiet load then catches up."""
        query = getattr(Database, after)

        def and_write(*given):
            query(*given)
            with one_writer:
                shop.chance.choice([shop.update, shop.quiet_update, shop.insert, shop.delete])()

        with monkeypatch.context() as patch:
            patch.setattr(Database, after, and_write)
            live.project.ingest()

    days = [
        [lambda: load_while_writing("save_hashed")],
        [shop.trade, shop.back_up],
        [shop.trade],
        [shop.restore, shop.insert],
        [shop.add_column, shop.trade, lambda: load_while_writing("save_numbers")],
        [shop.drop_column, shop.widen_type, shop.trade],
    ]
    with silver_builds(live.project) as silver:
        for number, events in enumerate(days):
            for event in events:
                event()
            live.project.ingest()
            silver.build("run")
            columns = ", ".join(shop.types)
            expected = plain(live.rows(f"select {columns} from orders"))
            for table in ("synced", "by_cursor", "delta", "by_number"):
                found = plain(silver_rows(live.project, f"select {columns} from silver.sales_shop__{table}"))
                assert found == expected, f"{table} on day {number}"
    live.project.grifo("reconcile")
