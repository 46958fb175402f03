"""Connects through ODBC, and steers round what PostgreSQL, MariaDB and their drivers change unasked."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyodbc

from grifo.core.errors import GrifoError
from grifo.core.sql import subquery
from grifo.extract.databases.arrow import TEXT, UNSIZED_DECIMAL, UTC_TIME, Chunk, decimal_type, fetched
from grifo.extract.databases.database import Answer, Database, Table, cursor_index
from grifo.extract.databases.failures import explained
from grifo.extract.databases.hashing import HASH_BITS
from grifo.extract.databases.odbc import ODBC_ERRORS, Odbc, SqlServer
from grifo.extract.databases.postgres import Postgres
from grifo.extract.window import Window

# Without these, each of the two drivers holds the whole answer in memory.
_STREAMING = {
    "PostgreSQL": "UseDeclareFetch=1;Fetch=10000;BoolsAsChar=0;LFConversion=0",
    **dict.fromkeys(("MariaDB", "MySQL"), "NO_CACHE=1;FORWARDONLY=1;CHARSET=utf8mb4"),
}
# A server can have a default for each of these, which would change or cut what is read. Only MariaDB runs /*M! */.
_MARIADB_SETTINGS = """
    set character_set_client = utf8mb4, character_set_connection = utf8mb4, character_set_results = utf8mb4,
        time_zone = '+00:00', sql_select_limit = 18446744073709551615, group_concat_max_len = 1073741824,
        max_sort_length = greatest(@@max_sort_length, 1024), max_error_count = 65535, sql_notes = 0,
        sql_mode = replace(@@sql_mode, 'PAD_CHAR_TO_FULL_LENGTH', '')
        /*M!100304 , max_recursive_iterations = greatest(@@max_recursive_iterations, 1000000),
        system_versioning_asof = default */
"""
# The warnings of a cut group_concat, a value above max_allowed_packet, and a query that stopped at a limit.
_CUT_SHORT = (1260, 1301, 1931)
_WHOLE_TABLE = re.compile(r"(?:select .* from \()?select \* from ((?:`(?:[^`]|``)+`\.?)+)(?:\n\) source where .*)?")
_LAST_ORDER = re.compile(r".*\b(order\s+by\b.*?)(?:\b(?:limit|offset)\s+\d.*|\bfetch\s.*)?", re.IGNORECASE | re.DOTALL)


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
    _MARK = _SECOND_MARK = "?"

    def __init__(self, connection: pyodbc.Connection) -> None:
        self.connection = connection
        connection.autocommit = False

    def _describe(self, select: str) -> list[tuple[str, pa.DataType]]:
        columns = self.connection.execute(f"select * from {subquery(select)} limit 0").description
        # A numeric with no size is described as (28, 6). The ANSI driver pads a name that is not ASCII.
        return [(c[0].rstrip("\0"), UNSIZED_DECIMAL if c[4:6] == (28, 6) else decimal_type(*c[4:6])) for c in columns]

    def _reading(self, cell: str, kind: str, decimal: pa.DataType) -> tuple[str, pa.DataType]:
        sql, data_type = super()._reading(cell, kind, decimal)
        if kind == "timestamptz":
            return f"({cell} at time zone 'UTC')::text || 'Z'", data_type
        return f"{sql}::text" if kind in ("date", "timestamp") else sql, data_type

    def _stream(self, sql: str) -> Iterator[Chunk]:
        return fetched(self.connection.execute(sql))


class OdbcMariaDb(Odbc):
    """The driver gives a large `int unsigned` as negative and a zero date as null, and fails on a time of 24 hours."""

    _LIMIT = " limit {}"

    def __init__(self, connection: pyodbc.Connection) -> None:
        super().__init__(connection)
        # Read as wide characters, a text ends at its first NUL.
        connection.setdecoding(pyodbc.SQL_WCHAR, "utf-8", ctype=pyodbc.SQL_CHAR)
        connection.execute(_MARIADB_SETTINGS)
        connection.execute("set session transaction isolation level repeatable read")

    def _tables(self, with_keys: bool) -> list[Table]:
        """A MERGE table does not enforce its key across the tables that it joins."""
        sql = (
            "select table_name from information_schema.tables where table_schema = database() and engine = 'MRG_MyISAM'"
        )
        merged = {name for (name,) in self.connection.execute(sql)}
        tables = super()._tables(with_keys)
        return [replace(table, primary_key=()) if table.name in merged else table for table in tables]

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
            # In Oracle mode, concat skips a null.
            text = f"if({cell} is null, null, concat({cell}, 'Z'))" if name in instants else f"cast({cell} as char)"
            # Arrow reads a decimal from its text far quicker than Python does.
            is_printed = kind in (int, date, datetime, time) or (kind is Decimal and name not in as_text)
            items.append(text if is_printed else cell)
            fields.append(pa.field(name, TEXT if name in as_text else data_type))
        sql = f"select {', '.join(items)} from {self._in_order(select, condition)}"
        return fields, self._stream(sql, values)

    def _hash_sql(self, fields: Sequence[pa.Field]) -> str:
        """Bytes are hashed, since a collation takes `a` for `A`. A float is printed in full only as a double."""

        def text(field: pa.Field) -> str:
            cell = self.quote(field.name)
            if field.type in (TEXT, pa.binary(), pa.bool_()):
                return f"md5(cast({cell} as binary))"
            return f"concat({cell}{' + 0e0' * pa.types.is_floating(field.type)})"

        cells = ", ".join(f"ifnull({text(field)}, 'n')" for field in fields)
        return f"cast(conv(left(md5(concat_ws(',', {cells})), {HASH_BITS // 4}), 16, 10) as signed)"

    def _describe(self, select: str) -> Sequence[Any]:
        # Without a terminator, the driver now and then reads past the end of a very long statement.
        with closing(self.connection.execute(f"select * from {subquery(select)} where 1 = 0\0")) as cursor:
            return list(cursor.description)

    def _in_order(self, select: str, condition: str) -> str:
        """What follows `from`. MariaDB ignores a subquery's order, unless the statement calls rownum()."""
        if select.startswith("select * from `") and _WHOLE_TABLE.fullmatch(select):
            # A view has an order too.
            return f"{select.removeprefix('select * from ')} {condition}"
        if not (order := _LAST_ORDER.fullmatch(select)):
            return f"{subquery(select)} {condition}"
        if re.search(r"\b(union|intersect|except)\b", select, re.IGNORECASE):
            # Even then it ignores a union's. That can name only the result's columns, so it also works outside.
            outside = f"select * from {subquery(select)} {order[1]}"
            with suppress(pyodbc.Error):
                self._describe(outside)
                select = outside
        return f"{subquery(select)} where ({condition.removeprefix('where ') or 'true'}) /*M!100601 and rownum() > 0 */"

    def _stream(self, sql: str, values: list[object]) -> Iterator[Chunk]:
        yield from fetched(self.connection.execute(f"{sql}\0", *values))
        if cuts := [text for _, code, text in self.connection.execute("show warnings") if code in _CUT_SHORT]:
            message = (
                "The database cut the result short at a limit, so nothing landed. Raise its max_allowed_packet, end "
                "the query's recursion within a million steps, or remove its LIMIT ROWS EXAMINED."
            )
            raise GrifoError(message, code="result_cut", detail=cuts[0])

    def _timestamp_columns(self, select: str) -> set[str]:
        """A TIMESTAMP is an instant and a DATETIME is not, but only a table's definition tells them apart."""
        if not (table := _WHOLE_TABLE.fullmatch(select)):
            return set()
        return {row[0] for row in self.connection.execute(f"show columns from {table[1]} where type like 'timestamp%'")}
