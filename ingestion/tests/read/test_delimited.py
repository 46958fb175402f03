import csv
import gzip
import io
import random

import pytest

from grifo.read import bad_lines, batch, delimited
from support.reading import read, refusal

CLEAN = "id,full_name,city\n1,Ana,Köln\n2,Bob,Oslo\n"
CLEAN_ROWS = [("1", "Ana", "Köln"), ("2", "Bob", "Oslo")]
SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "space after each comma": CLEAN.replace(",", ", "),
    "byte order mark": "\ufeff" + CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "mac line ends": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "mark, quotes and mixed line ends": '\ufeff"id",full_name,city\r1,Ana,Köln\r\n2,Bob,Oslo\n',
    "no last line end": CLEAN.rstrip(),
    "end-of-file character": CLEAN + "\x1a",
    "empty rows": "\n" + CLEAN.replace("\n2", "\n\n  \n,,\n2") + ",,\n\n",
    "title": "Sales report\n\n" + CLEAN,
    "padded title": "Sales report,,\n" + CLEAN,
    "export details": "Exported:,2024-01-31\nBy:,Finance\n\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "header in words": CLEAN.replace("id,full_name,city", "ID ,Full Name,CITY"),
    "all quoted": '"id","full_name","city"\n"1","Ana","Köln"\n"2","Bob","Oslo"\n',
    "delimiter ends each line": CLEAN.replace("\n", ",\n"),
    "delimiter ends the header": CLEAN.replace("\n", ",\n", 1),
}


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("columns", [[], [{"name": "id"}, {"name": "city"}]], ids=["undeclared", "declared"])
def test_a_file_as_people_save_it_gives_the_clean_rows(way, columns):
    reading = read(SAVED[way], columns=columns)
    assert list(reading.columns) == ["id", "full_name", "city"]
    assert reading.rows == CLEAN_ROWS
    assert [record["_row_number"] for record in reading.records] == [1, 2]
    assert (reading.rejects.count, reading.notes) == (0, ())


def test_gzip_gives_the_clean_rows():
    assert read({"orders.TSV.gz": gzip.compress(SAVED["tabs"].encode())}).rows == CLEAN_ROWS


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_refused_until_it_is_named(encoding):
    assert "format.encoding" in refusal(CLEAN.encode(encoding)).message
    assert read(CLEAN.encode(encoding), format={"encoding": encoding}).rows == CLEAN_ROWS


def test_a_late_byte_that_is_not_utf8_is_refused_with_its_line():
    error = refusal(b"a,b\n" + b"1,2\n" * 20_000 + b"3,caf\xe9\n", format={"tolerance": 0.5})
    assert error.place == "orders.csv, line 20002"
    assert "format.encoding" in error.message


@pytest.mark.parametrize("title", ["Sales report\n\n", "Sales report,,\n", "Sales report\n"])
def test_a_title_above_two_columns_is_passed_over(title):
    reading = read(title + "id,name\n1,a\n")
    assert (list(reading.columns), reading.rows) == (["id", "name"], [("1", "a")])


@pytest.mark.parametrize("values", [["hello", "red;blue"], ["hello", "a,b"], ["Smith, John", "Doe, Jane"]])
def test_the_first_rows_of_one_column_are_not_taken_for_a_preamble(values):
    reading = read("\n".join(["note", *values, ""]))
    assert (list(reading.columns), reading.values) == (["note"], values)


def test_a_row_of_group_names_is_passed_over_but_a_header_with_a_gap_is_not():
    assert list(read("Who,,What,\nid,name,item,units\n1,a,b,2\n").columns) == ["id", "name", "item", "units"]
    assert read(",name,item,units\nx,a,b,NA\ny,c,d,2\n").values == ["x", "y"]


def test_skip_rows_and_delimiter_overrule_what_would_be_found():
    assert read("a,b\nx:y,z\n1:2,3\n", format={"skip_rows": 1, "delimiter": ":"}).rows == [("1", "2,3")]
    assert list(read("Title,,\nid,name,x\n", format={"skip_rows": 0}).columns) == ["title", "column_2", "column_3"]


def test_without_a_header_declared_columns_go_by_position():
    reading = read("1,a,x\n2,b,y\n", format={"header": False}, columns=[{"name": "id", "type": "integer"}])
    assert list(reading.columns) == ["id", "column_2", "column_3"]
    assert reading.rows == [(1, "a", "x"), (2, "b", "y")]


def test_undeclared_values_stay_as_written_however_late_they_come():
    reading = read("id,qty,zip\n" + "n,1,12345\n" * 30_000 + "30001,2.75,00501\nNA, x ,null\n")
    assert reading.rows[-2:] == [("30001", "2.75", "00501"), ("NA", " x ", "null")]


def test_null_values_and_empty_text():
    assert read('a,b,c\nNA,"",\n', format={"null_values": ["NA"]}).rows == [(None, "", None)]


@pytest.mark.parametrize(
    ("content", "kept", "place"),
    [
        ("id,name\n1,a\n2,b\n3,c,x\n4,d,y\n5,e,z\n", ["1", "2"], "lines 4, 5, 6"),
        ("id,name\n1,a\n2\n3,c\n", ["1", "3"], "line 3"),
        ("id,name\n1,a,x,y,z\n2,b\n", ["2"], "line 2"),
        ('Report\n\nid,name\n1,"a\nb"\n\n2\n', ["1"], "line 7"),
    ],
)
def test_ragged_lines_are_counted_once_and_named_as_an_editor_counts(content, kept, place):
    reading = read(content)
    assert reading.values == kept
    assert (reading.rejects.place, reading.rejects.count) == (f"orders.csv, {place}", place.count(",") + 1)
    assert not reading.rejects.has_broken_quote


@pytest.mark.parametrize("lines", ['1,"x\n2,y\n3,z\n', '1,"x\n2,y\n3,"z"\n', '1,"x"y\n', '1,"x\n2,y",z\n', '1,"x'])
def test_a_stray_quote_is_told_apart_from_a_ragged_line(lines):
    rejects = read("a,b\n" + lines).rejects
    assert (rejects.has_broken_quote, rejects.place) == (True, "orders.csv, line 2")


@pytest.mark.parametrize("title", ["", "Parts list\r\n\r\n"])
def test_an_inch_mark_is_text_among_mixed_line_ends(title):
    assert read(title + 'a,b\r\n1,5" pipe\r\n2,"y\nz"\r\n').rows == [("1", '5" pipe'), ("2", "y\nz")]


def test_values_that_look_like_records_stay_whole_across_buffers(monkeypatch):
    monkeypatch.setattr(bad_lines, "MAX_RECORD_BYTES", 2**16)
    value = "3,4\n" * 500 + "5,6"
    reading = read("a,b\n" + f'1,"{value}"\n' * 400)
    assert (reading.rows, reading.rejects.count) == ([("1", value)] * 400, 0)


@pytest.mark.parametrize("seed", range(12))
def test_any_text_survives_any_way_of_saving(seed, monkeypatch):
    monkeypatch.setattr(delimited, "CHUNK_BYTES", 50)
    chance = random.Random(seed)
    rows = [
        (str(number), *("x" + "".join(chance.choices(",;\t|\"' \\\r\né#", k=chance.randrange(5))) for _ in "ab"))
        for number in range(40)
    ]
    delimiter, lines = chance.choice(",;\t|"), []
    for row in [("id", "a", "b"), *rows]:
        csv.writer(line := io.StringIO(), delimiter=delimiter).writerow(row)
        lines.append(line.getvalue().removesuffix("\r\n") + chance.choice(["\n", "\r\n", "\r"][: 1 + seed % 3]))
    assert read("".join(lines)).rows == rows


def test_no_damage_to_quotes_loses_a_line_silently():
    chance = random.Random(2)
    for _ in range(150):
        width, end = chance.choice([1, 2, 3]), chance.choice(["\n", "\r\n"])
        cells = [f"v{number}x" for number in range(4 * width)]
        spelled = [chance.choice(["{}", "{}", '"{}"', '"{}"', '"{}', '{}"', ' "{}']).format(cell) for cell in cells]
        lines = [",".join(row[at : at + width]) for row in (list("abc")[:width], spelled) for at in range(0, 12, width)]
        content = end.join(filter(None, lines)) + chance.choice(["", end])
        reading = read(content, format={"delimiter": ",", "skip_rows": 0})
        assert reading.rejects.count or all(cell in str(reading.rows) for cell in cells), content


@pytest.mark.parametrize(("content", "columns"), [("", []), ("\n", []), ("\ufeff", []), ("a,b\n", ["a", "b"])])
def test_a_file_without_rows(content, columns):
    reading = read(content)
    assert (list(reading.columns), reading.rows) == (columns, [])


def test_a_large_file_reads_as_a_small_one_does(monkeypatch):
    content = "id,at\n" + "".join(f"{number},2024-01-02 03:04:05\n" for number in range(25_000)) + "\n1,2,3\nx,y\n"
    columns = [{"name": "id", "type": "integer"}]
    small = read(content, columns=columns)
    monkeypatch.setattr(batch, "LARGE_BYTES", 0)
    large = read(content, columns=columns)
    assert (large.records, large.rejects) == (small.records, small.rejects)
    assert (large.records[-1]["_row_number"], large.rescued, large.rejects.count) == (25_001, [{"id": "x"}], 1)


GROUPED = {
    "Store,Plan,,Actual,\n,Units,Sales,Units,Sales": "store plan_units plan_sales actual_units actual_sales",
    ",Plan,,Actual,\nStore,Units,Sales,Units,Sales": "store plan_units plan_sales actual_units actual_sales",
    "Report\n\nStore,Plan,Plan,Actual,Actual\nStore,Q1,Q2,Q1,Q2": "store plan_q1 plan_q2 actual_q1 actual_q2",
    "Store,Sales,,Cost,\n,2023,2024,2023,2024": "store sales_2023 sales_2024 cost_2023 cost_2024",
    "Store,Sales,,Cost,\n,Shop,Web,Fixed,Other": "store shop web fixed other",
    "Store,East,,West,\n,Plan,,Plan,\n,Q1,Q2,Q1,Q2": "store east_plan_q1 east_plan_q2 west_plan_q1 west_plan_q2",
}


@pytest.mark.parametrize("header", GROUPED)
def test_a_header_of_several_rows_gives_each_column_its_own_name(header):
    content = f"{header}\nNorth,1,2,3,4\nSouth,5,6,7,8\n"
    first = read(content)
    assert list(first.columns) == GROUPED[header].split()
    assert first.rows == [("North", "1", "2", "3", "4"), ("South", "5", "6", "7", "8")]
    assert read(content, known=first.columns).records == first.records


@pytest.mark.parametrize(
    "content",
    ["id,note,\n,a,b\n2,c,d\n", "id,v,v\nx,NA,NA\ny,1,2\n", "id,v,,w,\n,1,2,1,2\n3,4,5,6,7\n", "a,a\nx,y\nz,w\n"],
)
def test_a_first_row_of_data_is_not_taken_for_more_header(content):
    assert len(read(content).rows) == 2


def test_columns_that_landed_without_their_group_keep_their_names_and_then_follow_it():
    known = read("Store,Units,Sales,Units,Sales\n").columns
    first = read(",Plan,,Actual,\nStore,Units,Sales,Units,Sales\nN,1,2,3,4\n", known=known)
    assert list(first.columns) == ["store", "units", "sales", "units_2", "sales_2"]
    swapped = read(",Actual,,Plan,\nStore,Units,Sales,Units,Sales\nN,3,4,1,2\n", known=first.columns)
    assert swapped.records == first.records


@pytest.mark.parametrize("again", ["id,t", "\ufeffid,t", '\ufeff"id","t"', "ID,t"])
def test_a_header_that_comes_again_is_no_row(again):
    reading = read(f"id,t\n1,a\n{again}\n2,t\n")
    assert (reading.rows, reading.rejects.count) == ([("1", "a"), ("2", "t")], 0)


@pytest.mark.parametrize("name", ["t", '"5"" t"', '"t\nu"'])
@pytest.mark.parametrize("rows", [1, 40_000])
def test_a_repeated_header_is_found_in_a_file_of_any_size(name, rows):
    header = f"id,{name}\n"
    assert len(read(header + "1000,aaa\n" * rows + header + "2,b\n").rows) == rows + 1


def test_a_header_that_comes_again_in_doubt_is_told():
    assert "another order" in refusal("id,t\n1,a\nt,id\nb,2\n").message
    alone = read("id\n1\nid\n2\n")
    assert (alone.values, [note.check for note in alone.notes]) == (["1", "id", "2"], ["repeated_header"])


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("header", [True, False])
def test_bad_lines_are_found_the_same_in_pieces(end, header, monkeypatch):
    lines = ["a,b", "1,x", '2,"y\n\n3,z"', "4", "", '5,5" pipe', "6,x,x", '7,"\r\n"', "8", "9,x"]
    for cells in (4, 6, 1000):
        monkeypatch.setattr(bad_lines, "CELLS_PER_PIECE", cells)
        rejects = read(end.join(lines), format={"header": header}).rejects
        assert (rejects.count, rejects.place, rejects.has_broken_quote) == (3, "orders.csv, lines 6, 9, 12", False)
        assert read(end.join([*lines, '10,"x', "11,x", "12,x"]), format={"header": header}).rejects.has_broken_quote


@pytest.mark.parametrize("delimiter", ["||", "~|~", "<SEP>", ", ", "¦¦"])
def test_a_delimiter_of_several_characters(delimiter):
    part = delimiter[0]
    lines = ["Report", "", '"id"D"a"Db', f"1Dx{part}yD", '2D"xDy\n""z"""D5" pipe', "3Dx", f'4DxDa{delimiter[-1]}"b']
    reading = read("\ufeff" + "\r\n".join(lines).replace("D", delimiter), format={"delimiter": delimiter})
    assert list(reading.columns) == ["id", "a", "b"]
    assert reading.rows == [
        ("1", f"x{part}y", None),
        ("2", f'x{delimiter}y\n"z"', '5" pipe'),
        ("4", "x", f'a{delimiter[-1]}"b'),
    ]
    assert reading.rejects.place == "orders.csv, line 7"


def test_the_character_that_stands_in_for_a_long_delimiter_never_splits_a_value():
    assert "1F" in refusal("a||b\n1\x1f2\n", format={"delimiter": "||"}).message
    assert read('a||b\n"1\x1f2"||3\n', format={"delimiter": "||"}).rows == [("1\x1f2", "3")]
