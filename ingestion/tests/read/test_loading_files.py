"""What the reader finds must reach the user through `grifo ingest`."""

import os

import pyarrow as pa
import pytest

from grifo.core.names import snake_case
from grifo.read import naming
from support.reading import parquet

ORDERS = "sales_shop.orders"


def load(project, name, content, expect=0):
    project.write(f"data/{name}", content)
    return project.grifo("ingest", expect=expect)


def test_ragged_rows_are_held_with_their_lines(project):
    project.declare()
    result = load(project, "a.csv", "id,name\n1,a\n2,b\n3,c,x\n4,d,y\n5,e,z\n", expect=3)
    assert "data/a.csv, lines 4, 5, 6" in result.err


def test_a_broken_quote_is_held_whatever_the_tolerance(project):
    project.declare(format={"tolerance": 1})
    assert "quote" in load(project, "a.csv", 'id,name\n1,a\n2,"b\n3,c\n', expect=3).err


def test_what_is_ambiguous_is_held_with_the_key_that_settles_it(project):
    project.declare(columns=[{"name": "day", "type": "date"}, {"name": "amount", "type": "decimal(9,3)"}])
    result = load(project, "a.csv", 'day,amount\n01/02/2024,"1,234"\n', expect=3)
    assert "format.decimal" in result.err
    assert 'formats: ["%d/%m/%Y"]' in result.err


def test_leading_zeros_and_na_are_kept_after_a_file_that_cannot_be_read(project):
    project.declare()
    project.write("data/1.csv", b"zip,country\n\xff\n")
    project.write("data/2.csv", "zip,country\n123,NA\n")
    load(project, "3.csv", "\ufeffzip;country\r\n00123;NA\r\n", expect=1)
    assert project.tuples(f"select zip, country from {ORDERS} order by _batch_seq") == [("123", "NA"), ("00123", "NA")]
    assert [kind for kind, _ in project.findings() if kind != "pii_detected"] == ["load_failed"]


@pytest.mark.parametrize(
    "files",
    [
        {"1.json": '{"id":1,"note":null}', "2.json": '{"id":2,"note":"hi"}'},
        parquet(name="1.parquet", id=[1], note=pa.nulls(1)) | parquet(name="2.parquet", id=[2], note=["hi"]),
    ],
    ids=["json", "parquet"],
)
def test_a_column_that_starts_empty_changes_no_type(project, files):
    project.declare(path="data/*")
    for name, content in files.items():
        load(project, name, content)
    assert project.values(f"select note from {ORDERS} order by id") == [None, "hi"]
    assert project.findings() == []


def test_a_retyped_column_is_never_cast_silently(project):
    project.declare(path="data/*")
    for number, value in enumerate([10, "007", 2.75]):
        load(project, f"{number}.parquet", parquet(v=[value])["orders.parquet"])
    rows = project.tuples(f"select v, _rescued from {ORDERS} order by _batch_seq")
    assert rows == [(10, None), (None, '{"v":"007"}'), (None, '{"v":"2.75"}')]
    assert project.findings().count(("type_changed", "v")) == 2


def test_extreme_dates_keep_their_years(project):
    project.declare(columns=[{"name": "moment", "type": "timestamp"}])
    load(project, "a.csv", "moment\n0001-01-01\n2024-05-01\n9999-12-31 23:59:59.9999999\n")
    assert project.values(f"select year(moment) from {ORDERS} order by 1") == [1, 2024, 9999]


def test_any_text_is_reported_under_an_ascii_locale(project):
    project.declare()
    load(project, "a.csv", "city\nKöln\n")
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    query = project.spawn("sql", f"select city from {ORDERS}", "--format", "csv", env=ascii_only, encoding="utf-8")
    assert query.communicate()[0] == "city\nKöln\n"


def test_long_text_lands_whole_with_a_warning(project):
    project.declare(columns=[{"name": "long"}])
    result = load(project, "a.csv", f"short,long\n{'x' * 8000},{'x' * 9000}\n")
    assert project.values(f"select length(long) from {ORDERS}") == [9000]
    assert project.findings() == [("contract_violation", "long")]
    assert "8,000 bytes" in result.err


@pytest.mark.parametrize("file_format", [{"delimiter": '";'}, {"encoding": "ansi-x"}, {"encoding": "hex"}])
def test_a_format_that_cannot_work_is_a_fault_of_the_yaml(project, file_format):
    project.declare(format=file_format)
    assert f"'{next(iter(file_format))}' must be" in project.grifo("validate", expect=2).err


@pytest.mark.parametrize("delimiter", ["\t", "\\t", "tab"])
def test_a_tab_can_be_written_in_any_way(project, delimiter):
    project.declare(format={"delimiter": delimiter})
    load(project, "a.csv", "a,x\tb\n1,2\t3\n")
    assert project.tuples(f"select a_x, b from {ORDERS}") == [("1,2", "3")]


def test_values_that_t_sql_lacks_are_told_once_and_the_remedy_keeps_them(project):
    project.declare(path="data/*")
    result = load(
        project, "a.parquet", parquet(v=[1.5, float("nan")], n=pa.array([1, 2**64 - 1], pa.uint64()))["orders.parquet"]
    )
    assert project.findings() == [("contract_violation", "v")]
    assert "declare it as a string" in result.err
    project.grifo("maintain")
    project.declare(path="data/*", columns=[{"name": "v", "type": "string"}])
    project.grifo("replay", "Orders", "--reason", "to keep NaN")
    assert project.tuples(f"select v, n::varchar from {ORDERS} order by n") == [("1.5", "1"), ("nan", str(2**64 - 1))]


def test_a_declared_key_that_no_record_ever_had_holds_a_batch_large_enough_to_tell(project):
    project.declare(path="data/*", columns=[{"name": "id"}, {"name": "rare"}, {"name": "amuont"}])
    load(project, "1.jsonl", '{"id": 0, "rare": 1, "amount": 1}\n{"id": 1, "amount": 1}\n')
    load(project, "2.jsonl", '{"id": 2, "amount": 1}')
    load(project, "3.jsonl", "".join(f'{{"id": {number}, "amount": 1}}\n' for number in range(100)), expect=3)
    assert project.findings() == [("column_removed", "amuont")]


def test_a_replay_reads_each_batch_with_the_names_and_the_order_of_dates_that_it_had(project):
    project.declare(columns=[{"name": "day", "type": "date"}])
    project.write("data/1.csv", "day,Margin %\n13/02/2024,1\n")
    project.write("data/2.csv", "day,Margin $\n01/02/2024,2\n")
    load(project, "3.csv", "day,Margin %\n02/13/2024,3\n")
    assert ("format_changed", "day") in project.findings()
    query = f"select day::varchar, margin, margin_2 from {ORDERS} order by _batch_seq"
    rows = [("2024-02-13", "1", None), ("2024-02-01", None, "2"), ("2024-02-13", "3", None)]
    assert project.tuples(query) == rows
    project.grifo("replay", "Orders", "--reason", "to see that nothing moves")
    assert project.tuples(query) == rows


def test_declaring_a_column_does_not_take_its_marks_away(project):
    project.declare()
    load(project, "1.csv", "ผู้ซื้อ\na\n")
    project.declare(columns=[{"name": "ผู้ซื้อ"}])
    load(project, "2.csv", "ผู้ซื้อ\nb\n")
    assert project.values(f"select ผู้ซื้อ from {ORDERS} order by 1") == ["a", "b"]


@pytest.mark.slow
def test_two_million_ragged_lines_are_held_in_under_a_gigabyte(project):
    project.declare()
    project.write("data/a.csv", "id,name\n" + "".join(f"{number},a,x\n" for number in range(2_000_000)))
    with project.spawn("ingest") as running:
        errors = running.stderr.read()
        _, status, usage = os.wait4(running.pid, 0)
    assert (os.waitstatus_to_exitcode(status), "2,000,000 records" in errors) == (3, True)
    assert usage.ru_maxrss < 2**20


def test_columns_that_landed_under_looser_names_keep_them_through_a_load_and_a_replay(project, monkeypatch):
    project.declare()
    with monkeypatch.context() as earlier_naming:
        earlier_naming.setattr(naming, "snake_case_with_marks", snake_case)
        earlier_naming.setattr(naming, "meaning_of", snake_case)
        project.write("data/1.csv", "ผู้ซื้อ,Price\na,1\n")
        load(project, "2.csv", "ผู้ซื้อ,Price ($)\nb,2\n")
    load(project, "3.csv", "ผู้ซื้อ,Price ($)\nc,3\n")
    project.grifo("replay", "Orders", "--reason", "to see that nothing moves")
    rows = project.sql(f"select columns('^[^_]') from {ORDERS} order by _batch_seq")
    assert rows == [{"ผ_ซ_อ": buyer, "price": price} for buyer, price in ("a1", "b2", "c3")]


def test_columns_in_folders_do_not_vouch_for_a_missing_header(project):
    project.declare(path="data/**/*.csv", columns=[{"name": name} for name in ("year", "month", "region")])
    load(project, "year=2024/month=1/region=N/a.csv", "patient,diagnosis\nCc Dd,flu\n")
    result = load(project, "year=2024/month=2/region=N/a.csv", "Aa Bb,asthma\nEe Ff,flu\n", expect=3)
    assert "header seems to be missing" in result.err
    assert "asthma" not in str(project.sql("from control.findings") + project.sql("from catalog.columns"))
