"""The company's systems: each day they write their files and add to their database."""

import os
import sqlite3
import time
from contextlib import closing
from datetime import date
from pathlib import Path

from grifo.core.engine import Connection
from grifo.core.sql import literal
from grifo.demo.story import FAULTS, RATE_DAYS

DATABASE = "data/crm.sqlite"

_CSV = ("csv", "format csv")
_FILES = {
    "orders_mx": _CSV,
    "orders_es": ("csv", "format csv, delimiter ';'"),
    "shipments": _CSV,
    "stock": _CSV,
    "invoices": _CSV,
    "rates": _CSV,
    "tickets": ("jsonl", "format json"),
}


class Sources:
    def __init__(self, root: Path, connection: Connection) -> None:
        self._root = root
        self._connection = connection
        connection.execute(Path(__file__).with_name("sources.sql").read_text(encoding="utf-8"))

    def deliver(self, day: int, on: date) -> None:
        for source, (ending, options) in _FILES.items():
            if source != "rates" or day in RATE_DAYS:
                path = self._root / "data" / source / f"{source}_{on}.{ending}"
                path.parent.mkdir(parents=True, exist_ok=True)
                self._connection.execute(f"copy ({_query(source, day)}) to {literal(path)} ({options})")
                # A load waits for a file that was written this very moment.
                os.utime(path, (time.time() - 60,) * 2)
        with closing(sqlite3.connect(self._root / DATABASE)) as crm, crm:
            crm.execute("create table if not exists deals (deal_id integer, segment text, status text, kilos integer)")
            deals = self._connection.execute(_query("deals", day)).fetchall()
            crm.executemany("insert into deals values (?, ?, ?, ?)", deals)


def _query(source: str, day: int) -> str:
    sent = next((fault.query for fault in FAULTS if fault.source == source and day in fault.days), "from good")
    return f"with good as (from {source}({day})) {sent}"
