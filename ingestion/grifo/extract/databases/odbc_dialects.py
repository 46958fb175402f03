"""Connects through ODBC, and steers round the values that the drivers of PostgreSQL and MariaDB change unasked."""

import re
from collections.abc import Collection, Iterator
from datetime import date, datetime, time

import pyarrow as pa
import pyodbc

from grifo.extract.databases.arrow import TEXT, UNSIZED_DECIMAL, UTC_TIME, Chunk, decimal_type, fetched
from grifo.extract.databases.database import Answer, Database, cursor_index, subquery
from grifo.extract.databases.failures import explained
from grifo.extract.databases.odbc import ODBC_ERRORS, Odbc, SqlServer
from grifo.extract.databases.postgres import Postgres
from grifo.extract.window import Window

# Without these, each of the two drivers holds the whole answer in memory.
_STREAMING = {
    "PostgreSQL": "UseDeclareFetch=1;Fetch=10000;BoolsAsChar=0;LFConversion=0",
    **dict.fromkeys(("MariaDB", "MySQL"), "NO_CACHE=1;FORWARDONLY=1;CHARSET=utf8mb4"),
}


def connect_odbc(address: str, timeout: int) -> Database:
    with explained(ODBC_ERRORS):
        connection = pyodbc.connect(address, timeout=timeout, autocommit=True)
        product = connection.getinfo(pyodbc.SQL_DBMS_NAME)
        if product not in _STREAMING:
            return SqlServer(connection) if "SQL Server" in product else Odbc(connection)
        connection.close()
        connection = pyodbc.connect(f"{address.rstrip('; ')};{_STREAMING[product]}", timeout=timeout, autocommit=True)
        connection.setdecoding(pyodbc.SQL_CHAR, "utf-8")
        return OdbcPostgres(connection) if product == "PostgreSQL" else OdbcMariaDb(connection)


class OdbcPostgres(Postgres):
    """The driver drops a timestamp's zone and turns `infinity` into a date, so times are read as text."""

    driver_errors = ODBC_ERRORS
    _MARK = "?"

    def __init__(self, connection: pyodbc.Connection) -> None:
        self.connection = connection
        connection.autocommit = False

    def _describe(self, select: str) -> list[tuple[str, pa.DataType]]:
        columns = self.connection.execute(f"select * from {subquery(select)} limit 0").description
        # A numeric with no size is described as (28, 6).
        return [(c[0], UNSIZED_DECIMAL if c[4:6] == (28, 6) else decimal_type(*c[4:6])) for c in columns]

    def _reading(self, cell: str, kind: str, decimal: pa.DataType) -> tuple[str, pa.DataType]:
        sql, data_type = super()._reading(cell, kind, decimal)
        if kind == "timestamptz":
            return f"({cell} at time zone 'UTC')::text || 'Z'", data_type
        return f"{sql}::text" if kind in ("date", "timestamp") else sql, data_type

    def _stream(self, sql: str) -> Iterator[Chunk]:
        return fetched(self.connection.execute(sql))


class OdbcMariaDb(Odbc):
    """The driver gives a large `int unsigned` as negative and a zero date as null, and fails on a time of 24 hours."""

    def __init__(self, connection: pyodbc.Connection) -> None:
        super().__init__(connection)
        connection.execute("set time_zone = '+00:00'")

    def _answer(self, select: str, window: Window | None, as_text: Collection[str]) -> Answer:
        columns, instants = self._describe(select), self._timestamp_columns(select)
        types = [UTC_TIME if column[0] in instants else self._type(column, ()) for column in columns]
        condition, values = "", list[object]()
        if window:
            index = cursor_index(window, [column[0] for column in columns])
            condition, values = self._condition(window, columns[index][0], types[index])
        items, fields = [], []
        for (name, kind, *_), data_type in zip(columns, types, strict=True):
            cell = self.quote(name)
            text = f"concat({cell}, 'Z')" if name in instants else f"cast({cell} as char)"
            items.append(text if kind in (int, date, datetime, time) else cell)
            fields.append(pa.field(name, TEXT if name in as_text else data_type))
        sql = f"select {', '.join(items)} from {subquery(select)} {condition}"
        return fields, fetched(self.connection.execute(sql, *values))

    def _timestamp_columns(self, select: str) -> set[str]:
        """A TIMESTAMP is an instant and a DATETIME is not, but only a table's definition tells them apart."""
        if not (table := re.fullmatch(r"select \* from ((?:`(?:[^`]|``)+`\.?)+)", select)):
            return set()
        return {row[0] for row in self.connection.execute(f"show columns from {table[1]} where type like 'timestamp%'")}
