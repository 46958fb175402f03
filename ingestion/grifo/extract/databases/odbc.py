"""Any database that has an ODBC driver. SQL Server's own types follow the documentation of its driver."""

import struct
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyodbc

from grifo.core.sql import subquery
from grifo.extract.databases.arrow import LOCAL_TIME, TEXT, UTC_TIME, Chunk, decimal_type, fetched
from grifo.extract.databases.database import (
    Answer,
    Bound,
    Database,
    Definition,
    Table,
    bounds_as,
    cursor_index,
    definition_of,
    where,
)
from grifo.extract.databases.hashing import HASH_BITS
from grifo.extract.window import Window

# pyodbc raises ValueError for a value that Python cannot hold, such as text in a wrong encoding.
ODBC_ERRORS = (pyodbc.Error, ValueError)
SQL_SS_UDT = -151
SQL_SS_TIMESTAMPOFFSET = -155

_TYPES = {
    **{int: pa.int64(), float: pa.float64(), bool: pa.bool_(), date: pa.date32(), datetime: LOCAL_TIME},
    **dict.fromkeys((bytes, bytearray), pa.binary()),
}
_SYSTEM_SCHEMAS = ("sys", "information_schema")
# Under locking READ COMMITTED, a scan can miss or repeat a row that moves while it runs.
_READ_A_SNAPSHOT = """
    if exists (
        select 1 from sys.databases
        where name = db_name() and snapshot_isolation_state = 1 and is_read_committed_snapshot_on = 0
    ) set transaction isolation level snapshot
"""

pyodbc.pooling = False
# A UUID is then written in lower case, as every other database writes it.
pyodbc.native_uuid = True


class Odbc(Database):
    driver_errors = ODBC_ERRORS
    _LIMIT = ""
    _SINGLE_PRECISION: tuple[int, ...] = (7,)

    def __init__(self, connection: pyodbc.Connection) -> None:
        self.connection = connection
        self._mark = connection.getinfo(pyodbc.SQL_IDENTIFIER_QUOTE_CHAR).strip() or '"'

    def quote(self, name: str) -> str:
        return f"{self._mark}{name.replace(self._mark, self._mark * 2)}{self._mark}"

    def _tables(self, with_keys: bool) -> list[Table]:
        cursor, tables = self.connection.cursor(), []
        catalog = self.connection.getinfo(pyodbc.SQL_DATABASE_NAME) or None
        for _, schema, name, *_ in cursor.tables(catalog=catalog, tableType="TABLE,VIEW").fetchall():
            if (schema or "").lower() not in _SYSTEM_SCHEMAS:
                key = cursor.primaryKeys(name, catalog, schema).fetchall() if with_keys else []
                tables.append(Table(schema or None, name, tuple(row[3] for row in sorted(key, key=lambda row: row[4]))))
        return tables

    def _definition(self, table: Table) -> Definition:
        cursor, catalog = self.connection.cursor(), self.connection.getinfo(pyodbc.SQL_DATABASE_NAME) or None

        def own(rows: Sequence[Any]) -> list[Any]:
            """The driver takes a name for a pattern, in which _ stands for any letter."""
            return [row for row in rows if (row[1] or None, row[2]) == (table.schema, table.name)]

        columns = own(cursor.columns(table.name, catalog, table.schema).fetchall())
        about = own(cursor.tables(table.name, catalog, table.schema).fetchall())
        links = cursor.foreignKeys(foreignTable=table.name, foreignCatalog=catalog, foreignSchema=table.schema)
        return definition_of(
            [(row[3], row[10] == pyodbc.SQL_NO_NULLS, row[11]) for row in columns],
            # A key that points into another database has no entity to reference.
            [(row[11], row[1], row[2], row[7], row[3]) for row in links.fetchall() if row[0] == row[4]],
            # MariaDB gives this word as the comment of every view.
            comment=next((row[4] for row in about if row[4] != "VIEW"), None),
        )

    def _answer(self, select: str, window: Window | None, as_text: Collection[str]) -> Answer:
        values: list[object] = []
        # Without a window the query runs as written, since SQL Server allows no `with` or `order by` in a subquery.
        if window:
            columns = self._describe(select)
            column = columns[cursor_index(window, [column[0] for column in columns])]
            condition, values = self._condition(window, column[0], self._cursor_type(column))
            select = f"select * from {subquery(select)} {condition}"
        cursor = self.connection.execute(select, *values)
        columns, chunks = cursor.description or (), fetched(cursor)
        if not columns:
            raise ValueError("The statement returns no rows.")
        first = next(chunks, None)
        fields = [
            pa.field(column[0], TEXT if column[0] in as_text else self._type(column, first[index] if first else ()))
            for index, column in enumerate(columns)
        ]
        return fields, _rejoined(first, chunks)

    def _describe(self, select: str) -> Sequence[Any]:
        with closing(self.connection.execute(f"select * from {subquery(select)} where 1 = 0")) as cursor:
            return list(cursor.description)

    def _condition(self, window: Window, name: str, data_type: pa.DataType) -> tuple[str, list[object]]:
        bounds = bounds_as(window, data_type)
        condition = where(window, self.quote(name), [f"{operator} ?" for operator, _ in bounds])
        return condition, [self._parameter(value) for _, value in bounds]

    def _parameter(self, value: Bound) -> object:
        return value

    def _cursor_type(self, column: Any) -> pa.DataType:
        return self._type(column, ())

    def _type(self, column: Any, sample: Sequence[object]) -> pa.DataType:
        """`column` is an item of the cursor's description, and `sample` has its first values."""
        _, kind, _, _, precision, scale, _ = column
        if kind is Decimal:
            return decimal_type(precision, scale)
        return pa.float32() if kind is float and precision in self._SINGLE_PRECISION else _TYPES.get(kind, TEXT)


class SqlServer(Odbc):
    _SINGLE_PRECISION = (7, 24)
    # The one spelling of a day that means the same in every language.
    _DAY = "'{:%Y%m%d}'"

    def __init__(self, connection: pyodbc.Connection) -> None:
        super().__init__(connection)
        connection.add_output_converter(SQL_SS_TIMESTAMPOFFSET, read_datetimeoffset)
        connection.add_output_converter(SQL_SS_UDT, lambda value: value)
        connection.execute(_READ_A_SNAPSHOT)

    def _hash_sql(self, fields: Sequence[pa.Field]) -> str:
        cells = (
            f"coalesce(0x01 + hashbytes('SHA2_256', cast({self.quote(field.name)} as varbinary(max))), 0x00)"
            for field in fields
        )
        row = f"cast(0x00 as varbinary(max)) + {' + '.join(cells)}"
        return f"cast(substring(hashbytes('SHA2_256', {row}), 1, {HASH_BITS // 8}) as bigint)"

    def _parameter(self, value: Bound) -> object:
        # pyodbc drops a parameter's zone, and the server reads this text as a datetimeoffset.
        return value.isoformat() if isinstance(value, datetime) and value.tzinfo else value

    def _cursor_type(self, column: Any) -> pa.DataType:
        return UTC_TIME if (column[1], column[4]) == (str, 26) else self._type(column, ())

    def _type(self, column: Any, sample: Sequence[object]) -> pa.DataType:
        """The driver describes datetimeoffset(n) as text of length 27 + n and scale n. For n = 0, the values decide."""
        _, kind, _, _, precision, scale, _ = column
        if kind is str and ((scale and precision == 27 + scale) or datetime in set(map(type, sample))):
            return UTC_TIME
        return super()._type(column, sample)


def read_datetimeoffset(value: bytes | None) -> datetime | None:
    """From a SQL_SS_TIMESTAMPOFFSET_STRUCT. The seventh digit is cut, since rounding could leave the year 9999."""
    if value is None:
        return None
    year, month, day, hour, minute, second, nanoseconds, hours, minutes = struct.unpack("<h5HI2h", value)
    local = datetime(year, month, day, hour, minute, second, nanoseconds // 1000, UTC)
    return local - timedelta(hours=hours, minutes=minutes)


def _rejoined(first: Chunk | None, rest: Iterator[Chunk]) -> Iterator[Chunk]:
    if first:
        yield first
        yield from rest
