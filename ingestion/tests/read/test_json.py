import gzip
import json
from decimal import Decimal

import pytest

from support.reading import read, refusal

RECORDS = [{"id": 1, "name": "Köln"}, {"name": None, "id": 2}]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
SAVED = {
    "a.json": json.dumps(RECORDS),
    "indented.json": json.dumps(RECORDS, indent=2, ensure_ascii=False).replace("\n", "\r\n"),
    "marked.json": "\ufeff" + json.dumps(RECORDS),
    "lines.json": LINES,
    "a.jsonl": LINES,
    "untidy.ndjson": "\ufeff" + LINES.replace("\n", "\r\n\r\n  \n").rstrip(),
    "mac.jsonl": LINES.replace("\n", "\r"),
    "array.jsonl": json.dumps(RECORDS),
    "a.jsonl.gz": gzip.compress(LINES.encode()),
}


@pytest.mark.parametrize("name", SAVED)
def test_each_way_of_saving_gives_the_same_text(name):
    reading = read({name: SAVED[name]})
    assert [(record["id"], record["name"]) for record in reading.records] == [("1", "Köln"), ("2", None)]
    assert reading.rejects.count == 0


def test_pages_are_united_by_name_and_numbered_each_from_one():
    pages = {"1": '{"data": {"items": [{"a": 1}, {"a": 2}]}}', "2": '{"data": {"items": null}}'}
    pages["3"] = '{"data": {"items": [{"b": 3}]}}'
    reading = read({f"{name}.json": page for name, page in pages.items()}, records="data.items")
    assert reading.rows == [("1", None), ("2", None), (None, "3")]
    assert [(record["_file_index"], record["_row_number"]) for record in reading.records] == [(0, 1), (0, 2), (2, 1)]


def test_a_wrong_records_path_is_refused():
    assert "no records at 'items'" in refusal({"a.json": '{"data": []}'}, records="items").message


def test_no_number_is_rounded_or_respelled():
    numbers = ["0.1234567890123456789012", "123456789012345678901234567890", "1.50", "1e3", "-0"]
    assert read({"a.jsonl": "".join(f'{{"v": {number}}}\n' for number in numbers)}).values == numbers
    nested = '{"price":1.50,"note":"2.50 \\"x\\"","ids":[12345678901234567890123]}'
    assert read({"a.json": f'{{"v": {nested}}}'}).values == [nested]
    exact = read({"a.json": '{"v": 12345678901234567.89}'}, columns=[{"name": "v", "type": "decimal(19,2)"}])
    assert exact.values == [Decimal("12345678901234567.89")]


def test_the_source_type_tells_a_number_from_its_text():
    reading = read({"a.jsonl": '{"n": 1250, "s": "1250", "m": 1, "z": null, "o": {}}\n{"m": "1"}\n'})
    kinds = {name: column.source_type for name, column in reading.columns.items()}
    assert kinds == {"n": "number", "s": "string", "m": "mixed", "z": None, "o": "object"}


def test_a_json_number_keeps_its_point_under_a_decimal_comma():
    columns = [{"name": "n", "type": "float"}, {"name": "s", "type": "float"}]
    assert read({"a.json": '{"n": 1.234, "s": "1,5"}'}, columns=columns, format={"decimal": ","}).rows == [(1.234, 1.5)]


def test_keys_that_differ_by_case_keep_their_values_and_names():
    first = read({"a.json": '{"id":1,"ID":2}'})
    assert {name: first.records[0][name] for name in first.columns} == {"id": "1", "id_2": "2"}
    assert list(read({"b.json": '{"ID":3}'}, known=first.columns).columns) == ["id_2"]
    assert read({"a.jsonl": '{"o":{"Sku":"a"}}\n{"o":{"sku":"b"}}\n'}).values == ['{"Sku":"a"}', '{"sku":"b"}']


def test_keys_are_never_read_as_paths():
    record = {"a.b": "1", "a/c": "2", "*": "3", "$.x": "4", "it's": "5", "0": "6", "~1": "7"}
    assert read({"a.json": json.dumps(record)}).rows == [tuple(record.values())]


def test_lines_that_are_no_records_are_rejected_by_number():
    reading = read({"a.jsonl": '{"a":1}\n\n{"a":\n[2]\n{"a":1,"a":2}\n{"a":3}\n'})
    assert (reading.values, reading.rejects.count, reading.rejects.place) == (["1", "3"], 3, "a.jsonl, lines 3, 4, 5")


def test_a_document_that_is_cut_short_is_refused_with_its_line():
    assert refusal({"a.json": '[\n{"a": 1},\n{"a": '}).place == "a.json, line 3"


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_refused_until_it_is_named(name, encoding):
    files = {name: '{"a": "é"}'.encode(encoding)}
    assert "format.encoding" in refusal(files).message
    assert read(files, format={"encoding": encoding}).values == ["é"]


def test_odd_values_in_a_document_fare_as_in_json_lines():
    records = ['{"v":NaN}', '{"v":1.5}', '{"v":-Infinity}', r'{"v":"\ud83d"}', r'{"v":"NaN \uD83D\ude00 \\ud"}']
    document = read({"a.json": f'{{"NaNs": [{",".join(records)}]}}'}, records="NaNs")
    lines = read({"a.jsonl": "\n".join(records)})
    assert document.values == lines.values == ["NaN", "1.5", "-Infinity", "NaN \U0001f600 \\ud"]
    assert (document.rejects.place, lines.rejects.place) == ("a.json, record 4", "a.jsonl, line 4")
