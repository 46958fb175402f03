import csv
import json
import math
from datetime import UTC
from unittest.mock import ANY

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support import shared
from support.reading import read, refusal


def read_public(path, **declaration):
    return read({path.name: path.read_bytes()}, **declaration)


def parsed_by_python(path, encoding="utf-8-sig", delimiter=","):
    with path.open(encoding=encoding, newline="") as text:
        return [tuple(row) for row in csv.reader(text, delimiter=delimiter) if "".join(row).strip()]


def as_text(reading):
    return [tuple(value or "" for value in row) for row in reading.rows]


def test_csv_spectrum_matches_its_json():
    paths = sorted(shared("data/csv-spectrum/csvs").iterdir())
    assert len(paths) == 11
    for path in paths:
        reading = read_public(path)
        names = [column.source_name for column in reading.columns.values()]
        expected = json.loads(shared(f"data/csv-spectrum/json/{path.stem}.json").read_bytes())
        assert [dict(zip(names, row, strict=True)) for row in reading.rows] == expected, path.name


def test_the_jhu_files_lose_no_row_and_raise_nothing():
    paths = sorted(shared("data/jhu-covid-daily").glob("*.csv"))
    assert len(paths) == 79
    for path in paths:
        header, *rows = parsed_by_python(path)
        reading = read_public(path)
        assert tuple(column.source_name for column in reading.columns.values()) == header
        assert (as_text(reading), reading.rejects.count, reading.notes) == (rows, 0, ()), path.name


def example(name):
    return shared(f"data/csvkit-examples/{name}")


def test_csvkit_text_files_match_pythons_parser():
    special = ("bad", "test_latin1", "test_utf16", "Datagov", "FY09")
    paths = [path for path in example("").rglob("*.[ct]sv") if not path.name.startswith(special)]
    assert len(paths) == 15
    for path in paths:
        rows = parsed_by_python(path, delimiter="\t" if path.suffix == ".tsv" else ",")
        assert as_text(read_public(path)) == rows[1:], path.name


@pytest.mark.parametrize("name", ["Datagov_FY10_EDU_recp_by_State.csv", "FY09_EDU_Recipients_by_State.csv"])
def test_csvkit_reports_lose_only_their_titles_and_margins(name):
    path = example(f"realdata/{name}")
    rows = parsed_by_python(path)
    header = next(index for index, row in enumerate(rows) if row[0] == "State Name")
    assert as_text(read_public(path)) == [row[:9] for row in rows[header + 1 :]]


@pytest.mark.parametrize(
    ("name", "encoding"), [("latin1", "latin-1"), ("utf16_big", "utf-16"), ("utf16_little", "utf-16")]
)
def test_csvkit_encodings_are_refused_until_named(name, encoding):
    path = example(f"test_{name}.csv")
    assert "format.encoding" in refusal({path.name: path.read_bytes()}).message
    assert as_text(read_public(path, format={"encoding": encoding})) == parsed_by_python(path, encoding)[1:]


def test_csvkit_ragged_lines_are_named():
    assert read_public(example("bad.csv")).rejects.place == "bad.csv, lines 2, 3"


TYPES = {"text": "string", "date": "date", "integer": "integer", "boolean": "boolean", "float": "float"}


@pytest.mark.parametrize(
    ("name", "converted", "file_format"),
    [
        ("test.xlsx", "testxlsx", {}),
        ("test_skip_lines.xlsx", "testxlsx", {}),
        ("sheets.xlsx", "sheetsxlsx", {"sheet": "data"}),
        ("testjson.json", "testjson", {}),
        ("testjson_nested.json", "testjson_nested", {}),
        ("testjson_multiline.json", "testjson_multiline", {}),
    ],
)
def test_csvkit_workbooks_and_json_match_their_conversions(name, converted, file_format):
    types = TYPES | {"datetime": "timestamp", "a": "integer", "b": "integer", "d": "integer"}
    columns = [{"name": column, "type": data_type} for column, data_type in types.items()]
    readings = (
        read_public(example(name), columns=columns, format=file_format),
        read_public(example(f"{converted}_converted.csv"), columns=columns),
    )
    found, expected = ([[record[column] for column in types] for record in each.records] for each in readings)
    assert sorted(found, key=str) == sorted(expected, key=str) != []
    assert not readings[0].rescued


def test_csvkit_real_workbook():
    reading = read_public(example("realdata/ne_1033_data.xlsx"))
    assert (len(reading.rows), len(reading.columns), reading.records[0]["ship_date"]) == (1036, 14, "2008-07-11")


def as_bronze_holds(scalar, *, is_nested=False):
    """A value as Arrow reads it, or None where T-SQL has no such value."""
    kind = scalar.type
    if not scalar.is_valid:
        return None
    if pa.types.is_map(kind):
        return {
            str(key): as_bronze_holds(item, is_nested=True) for key, item in (pair.values() for pair in scalar.values)
        }
    if pa.types.is_list(kind):
        return [as_bronze_holds(item, is_nested=True) for item in scalar.values]
    if pa.types.is_struct(kind):
        return {name: as_bronze_holds(item, is_nested=True) for name, item in scalar.items()}
    if pa.types.is_timestamp(kind):
        if is_nested:
            return ANY  # JSON has no times, so their spelling is the reader's own
        is_in_the_calendar = -62_135_596_800 * 10**6 <= scalar.value < 253_402_300_800 * 10**6
        return scalar.as_py().replace(tzinfo=UTC) if is_in_the_calendar else None
    if pa.types.is_floating(kind):
        number = scalar.as_py() if kind == pa.float64() else float(str(scalar.cast(pa.float32()).cast(pa.string())))
        return number if math.isfinite(number) else None
    return scalar.as_py()


def test_parquet_testing_files_read_as_pyarrow_reads_them():
    paths = sorted(shared("data/parquet-testing").glob("*.parquet"))
    assert len(paths) == 31
    for path in paths:
        table, reading = pq.read_table(path, coerce_int96_timestamp_unit="us"), read_public(path)
        assert [column.source_name for column in reading.columns.values()] == table.column_names, path.name
        for column, cells in zip(reading.columns.values(), table.columns, strict=True):
            found = [record[column.name] for record in reading.records]
            if column.type == "json":
                found = [text and json.loads(text) for text in found]
            expected = [as_bronze_holds(cell) for cell in cells]
            assert found == expected, (path.name, column.name)
            assert sum(column.name in rescued for rescued in reading.rescued) == expected.count(None) - cells.null_count
