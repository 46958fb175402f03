"""No SQL Server runs here. These are the descriptions and bytes that its driver's documentation gives."""

import struct
from datetime import UTC, date, datetime, time
from decimal import Decimal
from unittest.mock import Mock
from uuid import UUID

import msgspec
import pyarrow.parquet as pq
import pytest
import sqlglot

from grifo.config.entity import Entity
from grifo.extract.window import Window

odbc = pytest.importorskip("grifo.extract.databases.odbc", exc_type=ImportError)

GUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"


def offset(*parts):
    return odbc.read_datetimeoffset(struct.pack("<h5HI2h", *parts))


def server(columns, rows=()):
    """`columns` has each one's Python type, size and digits."""
    description = [(name, kind, None, size, size, digits, True) for name, (kind, size, digits) in columns.items()]
    connection = Mock(getinfo=lambda _: '"')
    connection.execute.return_value = Mock(description=description, fetchmany=Mock(side_effect=[list(rows), []]))
    return odbc.SqlServer(connection)


def test_types(tmp_path):
    last = datetime.max.replace(tzinfo=UTC)
    cases = {
        "datetimeoffset(7)": ((str, 34, 7), offset(9999, 12, 31, 23, 59, 59, 999_999_900, 0, 0), last),
        "datetimeoffset(0)": (
            (str, 26, 0),
            offset(2024, 5, 1, 4, 30, 0, 0, -3, -30),
            datetime(2024, 5, 1, 8, tzinfo=UTC),
        ),
        "datetime2(7)": ((datetime, 27, 7), *[last.replace(tzinfo=None)] * 2),
        "date": ((date, 10, 0), date.min, date.min),
        "time(7)": ((time, 16, 7), time(10, 0, 0, 5), "10:00:00.000005"),
        "money": ((Decimal, 19, 4), *[Decimal("-922337203685477.5808")] * 2),
        "decimal(38,38)": ((Decimal, 38, 38), *[Decimal("1e-38")] * 2),
        "bit": ((bool, 1, 0), True, True),
        "uniqueidentifier": ((UUID, 36, 0), UUID(GUID.upper()), GUID),
        "rowversion": ((bytearray, 8, 0), b"\0\1", b"\0\1"),
        "hierarchyid": ((str, 892, 0), b"\x5a\xc0", "\\x5ac0"),
        "nvarchar(26)": ((str, 26, 0), "2024-05-01", "2024-05-01"),
    }
    database = server({name: case[0] for name, case in cases.items()}, [[case[1] for case in cases.values()]])
    query = "with t as (select * from orders) select * from t order by 1"
    database.save(tmp_path / "out.parquet", query=query)
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == [{name: case[2] for name, case in cases.items()}]
    isolation, read = (call.args for call in database.connection.execute.call_args_list)
    assert "set transaction isolation level snapshot" in isolation[0]
    assert read == (query,)


@pytest.mark.parametrize(
    ("column", "bound"),
    [((str, 34, 7), "2024-05-01T08:00:00+00:00"), ((datetime, 23, 3), datetime.fromisoformat("2024-05-01 10:00"))],
)
def test_the_cursor_is_bound(tmp_path, column, bound):
    declared = {"name": "Orders", "source": {"name": "Sales_Erp"}, "timezone": "Europe/Madrid"}
    entity = msgspec.convert(declared | {"load": {"mode": "delta", "cursor": "changed_at"}}, Entity)
    database = server({"ChangedAt": column})
    window = Window(entity, datetime(2024, 5, 1, 8, tzinfo=UTC))
    database.save(tmp_path / "out.parquet", table="dbo.[Order Lines]", window=window)
    sql = 'select * from (select * from "dbo"."Order Lines"\n) source where "ChangedAt" >= ? or "ChangedAt" is null'
    database.connection.execute.assert_called_with(sql, bound)


def test_it_hashes_its_rows_in_t_sql():
    declared = {"name": "Orders", "source": {"name": "Sales_Erp"}, "table": "dbo.Orders", "primary_key": ["id"]}
    entity = msgspec.convert(declared | {"load": {"mode": "sync", "cursor": "changed_at"}}, Entity)
    database = server({"Id": (int, 19, 0), "ChangedAt": (datetime, 23, 3)})
    database.connection.execute.return_value.fetchmany = lambda _: []
    hashing = database.hashing(entity, (), datetime(2024, 5, 3, tzinfo=UTC))
    assert (hashing.position, hashing.scope) == ('"Id"', """"ChangedAt" >= '20240501' or "ChangedAt" is null""")
    for sql in (hashing.sums(1021), hashing.rows('"Id" in (1)'), hashing.hashes("1 = 1")):
        hashed = sqlglot.parse_one(sql, "tsql").find(sqlglot.exp.Substring)
        assert {column.name for column in hashed.find_all(sqlglot.exp.Column)} == {"Id", "ChangedAt"}
