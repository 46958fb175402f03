import sys

from grifo.cli.output import report


def test_a_piped_table_lines_up_wide_letters_and_cells_of_several_lines(capsys):
    rows = [{"city": "東京", "rows": 7, "note": "a\tb\nsecond"}, {"city": "Lima", "rows": 12345, "note": None}]
    report(rows, "table", ["city", "rows", "note"])
    assert capsys.readouterr().out.splitlines() == [
        "city    rows   note     ",
        "────────────────────────",
        "東京       7   a       b",
        "               second   ",
        "Lima   12345            ",
    ]


def test_an_empty_table_has_its_header(capsys):
    report([], "table", ["a", "bc"])
    assert capsys.readouterr().out == "a   bc\n──────\n"


def test_a_terminal_folds_text_and_keeps_an_id_whole(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "30")
    monkeypatch.setenv("TERM", "xterm")
    report([{"batch_id": "0123456789abcdef", "message": "word " * 12}], "table", ["batch_id", "message"])
    lines = capsys.readouterr().out.splitlines()[2:]
    assert lines[0].startswith("0123456789abcdef")
    assert max(map(len, lines)) <= 30
    assert "".join(lines).count("word") == 12
