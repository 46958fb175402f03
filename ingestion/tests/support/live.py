"""A live table in SQLite, PostgreSQL or MariaDB, read with the database's own driver and no code of Grifo's."""

import sqlite3
from contextlib import closing

import pytest

from support.databases import mariadb_server, postgres_server

KINDS = ("sqlite", "postgres", "postgres odbc", "mariadb odbc")


@pytest.fixture(scope="module")
def postgres():
    with postgres_server() as server:
        yield server


@pytest.fixture(scope="module")
def mariadb():
    with mariadb_server() as server:
        yield server


@pytest.fixture
def live(request, project, monkeypatch):
    kind = getattr(request, "param", "sqlite")
    source = Live(project, kind, None if kind == "sqlite" else request.getfixturevalue(kind.split()[0]))
    monkeypatch.setenv("SHOP", source.address)
    source.run(*(f"drop table if exists {name}" for name in ("refunds", "orders", "customers", "backup", "events")))
    return source


def on(*kinds):
    return pytest.mark.parametrize("live", kinds, indirect=True)


class Live:
    def __init__(self, project, kind, server=None):
        self.project, self.kind, self.server = project, kind, server
        self.key = "odbc" if "odbc" in kind else "url"
        self.address = getattr(server, self.key) if server else "sqlite:///shop.db"
        self.config = {"source_type": "relational", "connection": {self.key: "${SHOP}"}}
        project.yaml("_scheduler.yml", "retry_policy: {max_attempts: 2, backoff: 0s}")

    def declare(self, load=None, key=("id",), **entity):
        read = {} if "query" in entity else {"table": "orders"}
        self.project.declare(config=self.config, primary_key=list(key), load=load or {"mode": "sync"}, **read | entity)

    def run(self, *statements):
        if self.server:
            self.server.run(*statements)
            return
        with closing(sqlite3.connect(self.project.root / "shop.db")) as connection:
            connection.executescript(";".join(statements))

    def insert(self, table, rows):
        self.run(f"insert into {table} values {', '.join(map(repr, rows))}".replace("None", "null").replace(",)", ")"))

    def rows(self, query):
        with closing(self._connect()) as connection, closing(connection.cursor()) as cursor:
            cursor.execute(query)
            return [tuple(row) for row in cursor.fetchall()]

    def load(self, *arguments, expect=0):
        return [(row["status"], row["rows_landed"]) for row in self.project.ingest(*arguments, expect=expect)]

    def reconcile(self, *arguments, expect=0):
        (row,) = self.project.grifo("reconcile", *arguments, "--format", "json", expect=expect).rows
        return row["source_rows"], row["missing"], row["changed"], row["extra"], row["status"]

    def _connect(self):
        if self.kind == "mariadb odbc":
            import pyodbc

            return pyodbc.connect(self.server.odbc)
        return self.server.connect() if self.server else sqlite3.connect(self.project.root / "shop.db")
