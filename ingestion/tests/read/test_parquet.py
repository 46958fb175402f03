from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pytest

from support.reading import parquet, read, refusal

KEPT = {
    "small": (pa.array([7], pa.int8()), "integer", 7),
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
