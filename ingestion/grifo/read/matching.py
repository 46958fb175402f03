"""Finds the rows that marks stand for, in a raw file and in Bronze alike."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

import pyarrow as pa
from msgspec import Struct, structs

from grifo.core.engine import Connection
from grifo.core.sql import literal
from grifo.journal.entries import Mark
from grifo.read.marks import Marks, bare
from grifo.read.rows import PLACEHOLDERS

ADDRESS = r"[\pL\pN_][\pL\pN_.%+''-]*@[\pL\pN-]+(?:\.[\pL\pN-]+)+"
# Cells that are no column: a message's key, and a field that is set in a tombstone.
MESSAGE_KEY, IS_TOMBSTONE = "_message_key", "_is_tombstone"

_Test = Callable[[Sequence[str], Collection[Mark]], str]


class Cells(Struct, frozen=True):
    """By column, SQL for a row's value as text. `misfits` has the text of a value that did not fit its type.

    `texts` are the columns that are not typed. `always_present` cannot have been renamed in these rows.
    """

    values: Mapping[str, str]
    misfits: Mapping[str, str]
    texts: Collection[str]
    always_present: Collection[str] = ()


def is_telling(text: str) -> str:
    """A shorter value, a number or a date stands by chance in many columns."""
    return f"(length({text}) >= 6 and regexp_matches({text}, '[\\pL@+]|\\d{{9}}'))"


def _is_distinctive(text: str) -> str:
    """`Jordan` may be a country in another column. An address, a code or a full name can only be the person's."""
    is_code = f"regexp_matches({text}, '^\\+\\d|\\pL[-_ ]?\\d|\\d[-_ ]?\\pL|\\pL \\pL')"
    return f"(contains({text}, '@') or (length({text}) >= 8 and {is_code}))"


def marked_rows(
    connection: Connection, marks: Marks, rows: str, place: Sequence[str], cells: Cells, wanted: Sequence[str] = ()
) -> tuple[pa.Table, int]:
    """The marked rows, and the number of all. Beside its `place`, each has:

    `_is_erased` or `_is_anonymous`, if it is a marked person's; `_key_hash`, if only its key says so; `_words`, the
    named values that stand anywhere in it; and `_wanted`, its values of those columns.
    """
    marked = {name for mark in marks.standing for name in _names(marks, mark, cells)}
    has_words = any(mark.kind in ("address", "text") and mark.is_named for mark in marks.standing)
    needed = [name for name in cells.values if has_words or name in (*marked, *wanted, IS_TOMBSTONE)]
    values = {name: f"_value_{at}" for at, name in enumerate(needed)}
    misfits = {name: f"_misfit_{at}" for at, name in enumerate(needed) if name in marked and name in cells.misfits}
    selected = [*(f"{cells.values[n]} as {cell}" for n, cell in values.items())]
    selected += [f"{cells.misfits[name]} as {cell}" for name, cell in misfits.items()]
    cells = structs.replace(cells, values=values, misfits=misfits)
    quick, exact = _Rules(marks, cells, marks.may_match), _Rules(marks, cells, marks.matches)
    carried = ", ".join(f"{name} := {name}" for name in (*place, *values.values(), *misfits.values()))
    # One pass keeps the few rows that may match, and counts the others.
    connection.execute(f"""
        create or replace temp table suspects as
        select if({quick.is_suspect()}, struct_pack({carried}), null) as suspect, count(*) as copies
        from (select {", ".join([*place, *selected])} from ({rows})) group by all
    """)
    [(count,)] = connection.execute("select coalesce(sum(copies), 0) from suspects").fetchall()
    found = connection.sql(f"""
        from (
            select {", ".join(place)}, {exact.is_marked(keeps_rows=False)} as _is_erased,
                {exact.is_marked(keeps_rows=True)} and not _is_erased as _is_anonymous,
                {exact.key_hash()} as _key_hash, {exact.words(cells.values)} as _words,
                [{", ".join(values.get(name, "null") for name in wanted)}]::varchar[] as _wanted
            from (select suspect.* from suspects where suspect is not null)
        )
        where _is_erased or _is_anonymous or len(_words) > 0
    """).to_arrow_table()
    return found, int(count)


def _names(marks: Marks, mark: Mark, cells: Cells) -> set[str]:
    return {name for one in mark.columns for name in (one, marks.name_now(one)) if name in cells.values}


class _Rules:
    """Conditions on one row. `test` says whether some texts are those of some marks."""

    def __init__(self, marks: Marks, cells: Cells, test: _Test) -> None:
        self._marks, self._cells, self._test = marks, cells, test
        self._is_exact = test == marks.matches
        self._telling = [mark for mark in marks.standing if mark.is_named and mark.kind in ("address", "text")]

    def is_suspect(self) -> str:
        marks = self._marks.standing
        words = (self._has_word(name) for name in self._cells.values if self._telling)
        return _any(*self._by_columns(marks), *self._by_another_name(marks), *words)

    def is_marked(self, *, keeps_rows: bool) -> str:
        marks = [mark for mark in self._marks.standing if mark.keeps_rows == keeps_rows]
        return _any(*self._by_columns(marks), *self._by_another_name(marks), *self._by_message_key(marks))

    def key_hash(self) -> str:
        marks, keys = self._marks.standing, [mark for mark in self._marks.standing if mark.is_key]
        named = [mark for mark in marks if not mark.is_key]
        hashes = [f"if({test}, {self._marks.hash(parts)}, null)" for test, parts in self._tests(keys)]
        is_told = _any(*self._by_columns(named), *self._by_another_name(named), *self._by_message_key(named))
        is_tombstone = f"{self._cells.values.get(IS_TOMBSTONE, 'null')} is not null"
        return f"if({is_told} or {is_tombstone}, null, coalesce({', '.join([*hashes, 'null::varchar'])}))"

    def words(self, names: Collection[str], marks: Collection[Mark] = ()) -> str:
        if not self._telling:
            return "[]::varchar[]"
        cells = f"[{', '.join(map(self._text, names))}]::varchar[]"
        words = f"flatten(list_transform({cells}, lambda cell: [cell] || regexp_extract_all(cell, '{ADDRESS}')))"
        is_named = self._test(["word"], marks or self._telling)
        return f"list_distinct(list_filter({words}, lambda word: if({_is_distinctive('word')}, {is_named}, false)))"

    def _has_word(self, name: str) -> str:
        text = self._text(name)
        is_whole = self._test([text], self._telling)
        is_within = (
            f"list_bool_or([{self._test(['word'], self._telling)} for word in regexp_extract_all({text}, '{ADDRESS}')])"
        )
        # Each of these stands beside an address in prose or JSON, and in no bare address.
        has_more = " or ".join(f"contains({text}, {literal(sign)})" for sign in ' ",;:<=')
        may_be_whole = f"contains({text}, '@')"
        if name in self._cells.texts and any(mark.kind == "text" for mark in self._telling):
            may_be_whole = f"(strlen({text}) >= 8 or {may_be_whole})"
        return (
            f"if({may_be_whole}, {is_whole} or if(contains({text}, '@') and ({has_more}), {is_within}, false), false)"
        )

    def _by_columns(self, marks: Collection[Mark]) -> Iterator[str]:
        return (test for test, _ in self._tests(marks))

    def _tests(self, marks: Collection[Mark]) -> Iterator[tuple[str, Sequence[str]]]:
        """A column may have been given another name since, and Bronze then has it under both."""
        groups: dict[tuple[tuple[str, ...], bool], list[Mark]] = defaultdict(list)
        for mark in marks:
            for columns in dict.fromkeys((mark.columns, tuple(map(self._marks.name_now, mark.columns)))):
                if columns and set(columns) <= self._cells.values.keys():
                    groups[columns, mark.is_named].append(mark)
        for (columns, is_named), group in groups.items():
            texts = [self._text(name) if is_named else self._cells.values[name] for name in columns]
            # A key with a part that is missing, or did not fit its type, is nobody's.
            is_whole = [
                f"lower({bare(text)}) not in {PLACEHOLDERS}" for text in texts if self._is_exact and not is_named
            ]
            for parts in self._marks.spellings(columns, texts):
                yield " and ".join([*is_whole, self._test(parts, group)]), parts

    def _by_another_name(self, marks: Collection[Mark]) -> Iterator[str]:
        """Where the marked column is missing, one that never stood beside it is taken for its new name."""
        groups: dict[tuple[str, str], list[Mark]] = defaultdict(list)
        for mark in (mark for mark in marks if mark.columns and mark in self._telling):
            own = self._marks.name_now(mark.columns[0])
            for name in () if own in self._cells.always_present else self._cells.texts:
                if name not in (own, *mark.others):
                    groups[own, name].append(mark)
        for (own, name), group in groups.items():
            is_missing = f"{self._text(own)} is null" if own in self._cells.values else "true"
            text = self._text(name)
            is_enough = is_telling(text) if self._is_exact else "true"
            yield f"if({is_missing}, {is_enough} and {self._test([text], group)}, false)"

    def _by_message_key(self, marks: Collection[Mark]) -> Iterator[str]:
        if (telling := [mark for mark in marks if mark in self._telling]) and MESSAGE_KEY in self._cells.values:
            yield f"len({self.words([MESSAGE_KEY], telling)}) > 0"

    def _text(self, name: str) -> str:
        value, misfit = self._cells.values[name], self._cells.misfits.get(name)
        return f"coalesce({value}, {misfit})" if misfit else value


def _any(*conditions: str) -> str:
    return f"coalesce({' or '.join(f'({one})' for one in conditions) or 'false'}, false)"
