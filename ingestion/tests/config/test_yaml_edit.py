import pytest

from grifo.config.yaml_edit import append_item, append_items, put
from grifo.core.errors import GrifoError


@pytest.mark.parametrize(
    ("text", "path", "value", "edited"),
    [
        ("a:   1  # why\nb: 2\n", ("a",), "5", "a:   5  # why\nb: 2\n"),
        ("a:\n  x: 1  # one\n\n# next\nb: 2", ("a", "y"), "2", "a:\n  x: 1  # one\n  y: 2\n\n# next\nb: 2"),
        ("\ufeffa: 1\r\n", ("b", "c"), "ñ", '\ufeffa: 1\r\nb: {c: "ñ"}\r\n'),
        ("a: {x: 1}\n", ("a", "y", 0), "NO", 'a: {x: 1, y: ["NO"]}\n'),
        ("a: []\n", ("a", 0), "010", 'a: ["010"]\n'),
        ("a:\nb: 1\n", ("a", 0), "x", "a: [x]\nb: 1\n"),
        ("a:\n- n: 1\n  m: 2\nb: 1\n", ("a", 1), {"n": "3", "m": "4"}, "a:\n- n: 1\n  m: 2\n- n: 3\n  m: 4\nb: 1\n"),
        ("a:\n    - {n: 1}\n", ("a", 1), {"n": "x: {{ y }}"}, 'a:\n    - {n: 1}\n    - {n: "x: {{ y }}"}\n'),
        ("a:\n  q: |\n    select\n\nb: 1\n", ("a", "r"), "1", "a:\n  q: |\n    select\n  r: 1\n\nb: 1\n"),
        ("t: &t {x: 1}\na:\n  t: *t\n", ("a", "r"), "1", "t: &t {x: 1}\na:\n  t: *t\n  r: 1\n"),
    ],
)
def test_only_the_value_changes(text, path, value, edited):
    assert put(text, path, value) == edited


def test_an_edit_through_an_alias_is_refused():
    with pytest.raises(GrifoError, match="alias"):
        put("a: &shared {x: 1}\nb: *shared\n", ("b", "x"), "2")


ITEMS = [(("e",), ["", "- n: c"]), (("e", 1, "c"), ["- x"]), (("e", 0, "c"), ["- y"]), (("e", 1, "c"), ["- z  # new"])]


@pytest.mark.parametrize("first", ["\n    - 1  # one", " [1]"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_items_are_appended_at_once_as_they_are_one_by_one(first, newline):
    text = one_by_one = f"e:\n- n: a\n  c:{first}\n- n: b\n  c:\n  - 2\n# end\n".replace("\n", newline)
    for path, lines in ITEMS:
        one_by_one = append_item(one_by_one, path, lines)
    assert append_items(text, ITEMS) == one_by_one
    assert "  - 2\n  - x\n  - z  # new\n\n- n: c\n# end".replace("\n", newline) in one_by_one


def test_of_several_items_the_one_that_reaches_through_an_alias_is_named():
    with pytest.raises(GrifoError, match=r"by hand, in e\.1\.c"):
        append_items("e:\n- c: &shared\n  - 1\n- c: *shared\n  n: b\n", [*ITEMS[:2], ITEMS[0]])
