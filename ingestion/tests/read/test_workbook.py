import io
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import openpyxl
import pytest

from support.reading import read, refusal, workbook

TABLE = [["id", "name"], [1, "a"], [2, "b"]]
ROWS = [("1", "a"), ("2", "b")]


def test_cells_become_the_text_that_was_meant():
    cells = {
        "whole": (1234567890123456, "1234567890123456"),
        "sum": (0.1 + 0.2, "0.3"),
        "tiny": (0.000123456789012, "0.000123456789012"),
        "zip": ("00501", "00501"),
        "flag": (True, "true"),
        "day": (date(2024, 1, 2), "2024-01-02"),
        "moment": (datetime.fromisoformat("2024-01-02 23:15:07"), "2024-01-02 23:15:07"),
        "clock": (time(4, 14), "04:14:00"),
        "error": ("#DIV/0!", "#DIV/0!"),
    }
    reading = read(workbook(data=[list(cells), [cell for cell, _ in cells.values()]]))
    assert reading.rows == [tuple(text for _, text in cells.values())]


def test_a_placeholder_date_is_not_taken_for_a_duration():
    rows = [["day", "spent"], [date(1900, 1, 1), timedelta(hours=30)], [date(2024, 1, 2), timedelta(days=100)]]
    assert read(workbook(data=rows)).rows == [("1900-01-01", "30:00:00"), ("2024-01-02", "2400:00:00")]


def test_real_dates_and_numbers_need_no_format():
    columns = [{"name": "day", "type": "date", "formats": ["%m/%d/%Y"]}, {"name": "kg", "type": "decimal(9,3)"}]
    files = workbook(data=[["day", "kg"], [date(2024, 2, 1), 1.234]])
    for file_format in ({}, {"decimal": ","}):
        assert read(files, columns=columns, format=file_format).rows == [(date(2024, 2, 1), Decimal("1.234"))]


def test_numbers_typed_as_text_follow_their_locale():
    files = workbook(data=[["v", "w"], ["1.234,5", "x"], [20, "y"]])
    assert read(files, columns=[{"name": "v", "type": "decimal(9,2)"}]).values == [Decimal("1234.5"), 20]


@pytest.mark.parametrize(
    "rows",
    [
        [["Sales report"], [], *TABLE],
        [[], [], *([None, *row] for row in TABLE)],
        [*TABLE[:2], [], TABLE[2], [None, " "]],
    ],
    ids=["title", "margins", "empty rows"],
)
def test_the_table_is_found_on_its_sheet(rows):
    reading = read(workbook(data=rows))
    assert (list(reading.columns), reading.rows) == (["id", "name"], ROWS)


def test_a_sheet_without_a_header():
    assert read(workbook(data=TABLE[1:]), format={"header": False}).rows == ROWS


def test_the_sheet_is_chosen_only_where_one_stands_out():
    assert read(workbook(notes=[["Read me"]], data=TABLE)).rows == ROWS
    files = workbook(other=[["x", "y"], [8, 9]], Data=TABLE)
    assert "format.sheet" in refusal(files).message
    assert read(files, format={"sheet": "data"}).rows == ROWS
    assert read(files, columns=[{"name": "id"}]).rows == ROWS
    assert refusal(files, format={"sheet": "Sales"}).place == "orders.xlsx (sheets: other, Data)"


def test_a_formula_without_a_result_is_not_read_as_empty():
    assert "never calculated" in refusal(workbook(data=[*TABLE, [3, "=1+1"]])).message


def test_a_file_that_is_no_workbook_is_refused():
    assert "not an xlsx workbook" in refusal({"orders.xlsx": "id,name\n"}).message


def test_each_cell_is_read_by_its_own_format():
    cells = {
        "1901-06-02": date(1901, 6, 2),
        "30:00:00": (1.25, "[h]:mm"),
        "48000:00:00": (2000, "[h]:mm:ss"),
        "-12:00:00": (-0.5, "[Red][hh]:mm"),
        "60:00:00": (2.5, "[mm]:ss"),
        "00:01:23.75": (83.75 / 86400, "mm:ss.00"),
        "00:00:10": time(0, 0, 10),
        "00:00:10.001": (10.001 / 86400, "mm:ss.000"),
        "#VALUE!": (1e9, "yyyy-mm-dd"),
    }
    assert read(workbook(data=[["v", "w"], *([cell, 1] for cell in cells.values())])).values == list(cells)
    assert read(workbook(data=[["born"], [date(1901, 6, 2)], [date(1904, 1, 1)]])).values == [
        "1901-06-02",
        "1904-01-01",
    ]


def test_names_under_groups_follow_their_groups():
    def sheet(*groups):
        return workbook(
            data=[
                ["Store", groups[0], None, groups[1], None],
                [None, "Units", "Sales", "Units", "Sales"],
                ["North", *(number for group in groups for number in {"Plan": (1, 2), "Actual": (3, 4)}[group])],
            ]
        )

    first = read(sheet("Plan", "Actual"))
    assert list(first.columns) == ["store", "plan_units", "plan_sales", "actual_units", "actual_sales"]
    assert first.rows == [("North", "1", "2", "3", "4")]
    assert read(sheet("Actual", "Plan"), known=first.columns).records == first.records


def test_a_label_that_is_merged_downwards_is_in_each_of_its_rows_and_a_number_only_in_the_first():
    rows = [["region", "shop", "budget"], ["North", "a", 7], [None, "b"], [], ["South", "c", 9], [None, "d", 1]]
    files = workbook(notes=[["See the next sheet"]], **{"R&D": [[], *([None, *row] for row in rows)]})
    book, content = openpyxl.load_workbook(io.BytesIO(files["orders.xlsx"])), io.BytesIO()
    book["notes"].merge_cells("B6:B7")
    for cells in ("B3:B5", "D3:D4"):
        book["R&D"].merge_cells(cells)
    book.save(content)
    files = {"orders.xlsx": content.getvalue()}
    assert read(files).rows == [("North", "a", "7"), ("North", "b", None), ("South", "c", "9"), (None, "d", "1")]
    assert read(files, format={"merged_cells": "first"}).values == ["North", None, "South", None]
