import math
from datetime import UTC, date, datetime, time
from decimal import Decimal
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest

from grifo.core.engine import connect
from support.reading import parquet, read, refusal

KEPT = {
    "small": (pa.array([7], pa.int8()), "integer", 7),
    "unsigned": (pa.array([2**64 - 1], pa.uint64()), "decimal(20,0)", 2**64 - 1),
    "single": (pa.array([0.1], pa.float32()), "float", 0.1),
    "price": (pa.array([Decimal("1234.567")]), "decimal(7,3)", Decimal("1234.567")),
    "zip": (pa.array(["007"]), "string", "007"),
    "flag": (pa.array([True]), "boolean", True),
    "day": (pa.array([date(1, 1, 1)]), "date", date(1, 1, 1)),
    "clock": (pa.array([time(4, 14)]), "string", "04:14:00"),
    "nanos": (pa.array([1999], pa.timestamp("ns", "UTC")), "timestamp", datetime(1970, 1, 1, 0, 0, 0, 1, UTC)),
    "local": (pa.array([0], pa.timestamp("us")), "timestamp", datetime(1970, 1, 1, 6, tzinfo=UTC)),
    "bytes": (pa.array([b"\xff"]), "binary", b"\xff"),
    "nested": (pa.array([{"a": [1]}]), "json", '{"a":[1]}'),
}


def test_columns_keep_their_types():
    reading = read(parquet(**{name: kept[0] for name, kept in KEPT.items()}), timezone="America/Mexico_City")
    found = {name: (column.type, reading.records[0][name]) for name, column in reading.columns.items()}
    assert found == {name: kept[1:] for name, kept in KEPT.items()}


def test_an_empty_column_states_no_type():
    column = read(parquet(id=[1], note=pa.nulls(1))).columns["note"]
    assert (column.type, column.source_type) == ("string", None)


@pytest.mark.parametrize("later", ["007", 2.75, 2**63])
def test_a_value_that_misses_the_type_of_earlier_batches_is_rescued(later):
    values = pa.array([later], pa.uint64() if later == 2**63 else None)
    reading = read(parquet(v=values), known=read(parquet(v=[10])).columns)
    assert (reading.values, reading.rescued) == ([None], [{"v": str(later)}])


def test_files_of_one_batch_get_a_type_that_holds_them_all():
    files = parquet(name="a.parquet", v=[Decimal("1.5")]) | parquet(name="b.parquet", v=[Decimal("1234.567")])
    assert read(files).values == [Decimal("1.5"), Decimal("1234.567")]


def test_names_that_duckdb_would_change_or_hide():
    table = pa.table([[1], [2], [9]], names=["id", "ID", "file_row_number"])
    (record,) = read(parquet(table)).records
    assert (record["id"], record["id_2"], record["file_row_number"], record["_row_number"]) == (1, 2, 9, 1)


@pytest.mark.parametrize("damage", [lambda b: b[:-20], lambda b: b[:4] + bytes(60) + b[64:], lambda b: b""])
def test_a_damaged_file_is_refused(damage):
    (content,) = parquet(v=list(range(100))).values()
    assert "damaged" in refusal({"a.parquet": damage(content)}).message


def test_what_t_sql_cannot_hold_is_rescued_and_its_neighbours_are_exact():
    floats = [0.1 + 0.2, 1e300, 5e-324, 1234567890123456.0, 1.2345678901234568e17, -1e-7]
    reading = read(parquet(v=[*floats, math.nan, -math.inf], w=pa.array([0.1] * 7 + [math.inf], pa.float32())))
    assert reading.rows == list(zip([*floats, None, None], [0.1] * 7 + [None], strict=True))
    assert reading.rescued == [{"v": "nan"}, {"v": "-inf", "w": "inf"}]
    assert [(note.column, note.affected_rows) for note in reading.notes] == [("v", 2), ("w", 1)]


@pytest.mark.parametrize("zone", ["UTC", "Europe/Madrid"])
def test_times_outside_the_calendar_are_rescued(tmp_path, zone):
    days = "unnest(['2024-01-31', 'infinity', '-infinity', '12000-01-01', '0044-03-15 (BC)'])"
    times = "day::date as d, day::timestamp as t, day::timestamptz as z, try_cast(day as timestamp_ns) as n"
    connect().execute(f"copy (select {times} from {days} as days(day)) to '{tmp_path / 'a.parquet'}'")
    reading = read({"a.parquet": (tmp_path / "a.parquet").read_bytes()}, timezone=zone)
    local = datetime(2024, 1, 31, tzinfo=ZoneInfo(zone))
    assert reading.rows == [(date(2024, 1, 31), local, datetime(2024, 1, 31, tzinfo=UTC), local)] + [(None,) * 4] * 4
    assert [rescued["d"] for rescued in reading.rescued] == ["infinity", "-infinity", "12000-01-01", "0044-03-15 (BC)"]


def test_a_local_time_that_never_was_is_rescued():
    times = [datetime.fromisoformat(text) for text in ("2024-03-31 02:30", "2024-03-31 03:30:00.000001")]
    reading = read(parquet(v=times), timezone="Europe/Madrid")
    assert reading.values == [None, datetime(2024, 3, 31, 1, 30, 0, 1, UTC)]
    assert reading.rescued == [{"v": "2024-03-31 02:30:00"}]
