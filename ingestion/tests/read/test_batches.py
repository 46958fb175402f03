import gzip

import pytest

from grifo.journal.records import LandedColumn
from grifo.read import limits
from support.reading import parquet, read, refusal, workbook


def test_names_are_snake_case_and_collisions_get_suffixes():
    reading = read("Close Date,Año,a b,a_b,,_rescued,select,金額\n1,2,3,4,5,6,7,8\n")
    assert list(reading.columns) == ["close_date", "ano", "a_b_2", "a_b", "column_5", "rescued", "select", "金額"]
    assert reading.columns["a_b_2"].source_name == "a b"


def test_a_suffix_does_not_depend_on_the_order_of_columns():
    first, second = read("Net %,Net €\n1,2\n"), read("Net €,Net %\n2,1\n")
    assert first.records == second.records


def names_over(*headers, **declaration):
    """The Bronze names of each header in turn, as batches of one entity."""
    known, found = {}, []
    for header in headers:
        columns = read(f"{header}\n", known=known, **declaration).columns
        present = {name: column for name, column in columns.items() if column.is_present}
        known |= present
        found.append(",".join(present))
    return found


def test_a_symbol_tells_two_columns_apart_across_files():
    headers = ["Margin %", "Margin $", "MARGIN ($)", "margin%", "Margin", "Margin $,Margin %", "%", "$"]
    names = ["margin", "margin_2", "margin_2", "margin", "margin_3", "margin_2,margin", "column_1", "column_1_2"]
    assert names_over(*headers) == names
    assert list(read({"a.csv": "Margin %\n1\n", "b.csv": "Margin $\n2\n"}).columns) == ["margin", "margin_2"]


def test_a_declared_column_keeps_to_the_symbol_that_it_was_given_or_first_met():
    assert names_over("Margin %", "Margin $", columns=[{"name": "margin"}]) == ["margin", "margin_2"]
    stated = [{"name": "margin", "source_names": ["Margin %"]}]
    assert names_over("Margin $", "margin (%)", columns=stated) == ["margin_2", "margin"]
    both = [{"name": "margin", "source_names": ["Margin %", "Margin $"]}]
    assert names_over("Margin $", "Margin %", columns=both) == ["margin", "margin"]


def test_names_in_any_script_keep_their_letters_and_marks():
    names = "ผู้ซื้อ,จำนวน,ग्राहक,விலை,שָׁלוֹם,ข้าว,ข่าว"
    assert names_over(names, "ग्राहक का नाम ❤️") == [names, "ग्राहक_का_नाम"]


def test_a_column_that_landed_without_its_marks_keeps_that_name():
    known = {"ผ_ซ_อ": LandedColumn("ผ_ซ_อ", "string", "ผู้ซื้อ")}
    assert [list(read(f"{name}\n", known=known).columns) for name in ("ผู้ซื้อ", "ผู้ซื้อ ")] == [["ผ_ซ_อ"]] * 2
    assert names_over("ผู้ซื้อ", columns=[{"name": "ผ_ซ_อ"}]) == names_over("ผู้ซื้อ", primary_key=["ผ_ซ_อ"]) == ["ผ_ซ_อ"]


def test_declared_columns_are_read_from_folders():
    files = parquet(name="Region=N%2FE/day=2024-01-31/a.parquet", id=[1]) | {
        "Region=__HIVE_DEFAULT_PARTITION__/day=soon/other=1/b.csv": "id\n2\n",
        "Region=S/day=2024-02-01/c.json": '{"id": 3}',
        "Region=it's/day=2024-02-02/d.json": '{"id": 4}',
        "Region=W/day=2024-02-03/e.csv": "id,region\n5,own\n",
    }
    reading = read(files, columns=[{"name": "region"}, {"name": "day", "type": "date"}])
    assert list(reading.columns) == ["id", "region", "day"]
    assert sorted((int(id), region, day and day.day) for id, region, day in reading.rows) == [
        (1, "N/E", 31),
        (2, None, None),
        (3, "S", 1),
        (4, "it's", 2),
        (5, "own", 3),
    ]
    assert reading.rescued == [{"day": "soon"}]
    headless = read({"region=N/a.csv": "1\n"}, format={"header": False}, columns=[{"name": "region"}, {"name": "id"}])
    assert (list(headless.columns), headless.rows) == (["id", "region"], [("1", "N")])


def test_source_names_map_in_any_case():
    columns = [{"name": "amount", "source_names": ["Importe"], "type": "integer"}, {"name": "stage"}]
    reading = read("id,IMPORTE\n1,5\n", columns=columns)
    assert (list(reading.columns), reading.rows) == (["id", "amount", "stage"], [("1", 5, None)])
    assert not reading.columns["stage"].is_present


@pytest.mark.parametrize("count", [2, 12])
def test_files_are_united_by_name(count):
    files = {f"{index}.csv": f"a,b\n{index},x\n" for index in range(count)} | {"last.jsonl": '{"c": "z", "a": 99}'}
    reading = read(files)
    assert reading.rows == [*((str(index), "x", None) for index in range(count)), ("99", None, "z")]
    assert [record["_file_index"] for record in reading.records] == list(range(count + 1))


@pytest.mark.parametrize("name", ["it's [1]*.csv", "a=1/b?.csv"])
def test_a_path_is_taken_literally(name):
    assert read({name: "a,b\n1,2\n"}).rows == [("1", "2")]


PAST_LIMITS = {
    "1,000 columns": {"a.csv": ",".join(f"c{number}" for number in range(1001))},
    "1,000 columns, ": {"a.jsonl": "".join(f'{{"k{number}": 1}}\n' for number in range(1001))},
    "100 levels": {"a.jsonl": '{"a":' * 101 + "1" + "}" * 101},
    "100 levels deep": {"a.json": "[" * 100_000},
    "30,000,000 cells": workbook(data=[["a", "b"], *[[]] * 40_000, {"ZZZ": 1}]),
}


@pytest.mark.parametrize("limit", PAST_LIMITS)
def test_input_past_a_limit_is_refused(limit):
    error = refusal(PAST_LIMITS[limit])
    assert error.code == "limit_exceeded"
    assert limit in error.message


@pytest.mark.parametrize(("name", "before", "after"), [("a.csv", "a,b\n1,", "\n"), ("a.jsonl", '{"a": "', '"}\n')])
def test_a_record_past_the_limit_is_refused(name, before, after):
    assert "16 MB" in refusal({name: before + "x" * (limits.MAX_RECORD_BYTES + 2**20) + after}).message


def test_input_at_a_limit_is_read():
    assert len(read({"a.jsonl": '{"a":' * 100 + "1" + "}" * 100}).rows) == 1
    assert len(read(",".join(f"c{number}" for number in range(1000))).columns) == 1000


def test_a_file_of_padding_is_not_unpacked_to_its_end(monkeypatch):
    monkeypatch.setattr(limits, "ANY_RATIO_BELOW_BYTES", 2**20)
    assert "500 times" in refusal({"a.csv.gz": gzip.compress(b"0" * 2**23)}).message


@pytest.mark.parametrize(
    ("name", "content", "remedy"),
    [
        ("secret.dat", "secret\n", "format.type"),
        ("secret.csv", b"PK\x03\x04secret\x00\x00a", "format.type"),
        ("secret.csv", b"secret,caf\xe9\n", "format.encoding"),
        ("secret.csv", '"secret,b\n1,2\n', "quote"),
        ("secret.csv.gz", gzip.compress(b"secret\n" * 9)[:-9], "sent again"),
        ("secret.json", '{"secret": secret}', "not valid JSON"),
        ("secret.parquet", "secret", "not Parquet"),
    ],
)
def test_a_refusal_gives_the_remedy_and_quotes_nothing(name, content, remedy):
    error = refusal({name: content})
    assert remedy in error.message
    assert "secret" not in error.message
    assert error.place.startswith(name)
