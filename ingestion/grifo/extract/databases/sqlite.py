"""SQLite, where a column may hold anything. Its declared type is kept only if every value bears it out."""

import hashlib
import re
import sqlite3
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from grifo.core.cursors import Cursor
from grifo.extract.databases.arrow import LOCAL_TIME, TEXT, UTC_TIME, Chunk, decimal_type, fetched
from grifo.extract.databases.database import (
    Answer,
    Database,
    Definition,
    Table,
    bounds_as,
    cursor_index,
    definition_of,
    where,
)
from grifo.extract.databases.hashing import HASH_BITS, Hashing
from grifo.extract.window import Window

_MOST_ARGUMENTS = 100


class Sqlite(Database):
    driver_errors = (sqlite3.Error,)

    def __init__(self, path: Path, timeout: int) -> None:
        with self._explained():
            self.connection = sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", timeout=timeout, uri=True)
            self.connection.create_function("grifo_hash", -1, _hash, deterministic=True)
            # One transaction, so that finding the columns' types and reading the rows see the same data.
            self.connection.execute("begin")

    def _tables(self, with_keys: bool) -> list[Table]:
        run = self.connection.execute
        names = run("select name from sqlite_master where type in ('table', 'view') and name not glob 'sqlite_*'")
        # Asking for the columns of a broken view would fail the whole list.
        keys = """select info.name from sqlite_master as item, pragma_table_info(item.name) as info
            where item.name = ? and item.type = 'table' and info.pk order by info.pk"""
        unique = """select name from pragma_index_info((
            select list.name from pragma_index_list(:name) as list where list."unique" and not list.partial
                and not exists (
                    select 1 from pragma_index_info(list.name)
                    where cid not in (select cid from pragma_table_info(:name) where "notnull")
                )
        )) order by seqno"""
        return [
            Table(None, name, tuple(key for (key,) in run(keys, [name]).fetchall() or run(unique, {"name": name})))
            for (name,) in sorted(names)
        ]

    def _definition(self, table: Table) -> Definition:
        run = self.connection.execute
        columns = run('select name, "notnull", null from pragma_table_xinfo(?)', [table.name]).fetchall()
        links = 'select id, null, "table", "from", "to" from pragma_foreign_key_list(?) order by id desc, seq'
        return definition_of(columns, run(links, [table.name]), comment=None)

    def _answer(self, select: str, window: Window | None, as_text: Collection[str]) -> Answer:
        run = self.connection.execute
        # Only a view tells the declared types of a query's columns.
        run("drop view if exists temp.grifo_source")
        run(f"create temp view grifo_source as {select}")
        declared = dict(run("select name, upper(type) from pragma_table_info('grifo_source')"))
        condition, values = self._condition(window, declared) if window else ("", [])
        kinds = (f"group_concat(distinct {_kind(self.quote(name), kind)})" for name, kind in declared.items())
        found = run(f"select {', '.join(kinds)} from grifo_source {condition}", values).fetchone()
        fields = [
            pa.field(name, TEXT if name in as_text else _type(kind, set((held or "null").split(",")) - {"null"}))
            for (name, kind), held in zip(declared.items(), found, strict=True)
        ]
        return fields, fetched(run(f"select * from grifo_source {condition}", values))

    def _fields(self, select: str) -> list[pa.Field]:
        """The types of all rows, so that any few of them are saved as the whole table would be."""
        fields, chunks = self._answer(select, None, ())
        chunks.close()  # type: ignore[attr-defined]
        return fields

    def _hash_sql(self, fields: Sequence[pa.Field]) -> str:
        cells = [self.quote(field.name) for field in fields]
        while len(cells) > _MOST_ARGUMENTS:
            cells = [*cells[_MOST_ARGUMENTS:], f"grifo_hash({', '.join(cells[:_MOST_ARGUMENTS])})"]
        return f"grifo_hash({', '.join(cells)})"

    def _numbers(self, select: str) -> Iterator[Chunk]:
        return fetched(self.connection.execute(select))

    def _hashed_answer(self, hashing: Hashing, where: str, as_text: Collection[str]) -> Answer:
        fields = [field.with_type(TEXT) if field.name in as_text else field for field in hashing.fields]
        return fields, self._numbers(hashing.rows(where))

    def _from_cursor(self, cursor: str, low: Cursor) -> str:
        return super()._from_cursor(f"{cursor} + 0" if isinstance(low, int) else f"date({cursor})", low)

    def _condition(self, window: Window, declared: dict[str, str]) -> tuple[str, list[object]]:
        name = list(declared)[cursor_index(window, list(declared))]
        cursor = self.quote(name)
        if isinstance(window.bounds[0][1], int):
            bounds = bounds_as(window, pa.int64())
            # `+ 0` makes digits stored as text compare as a number. It prevents the use of an index, so integers go
            # without.
            number = cursor if "INT" in declared[name] else f"{cursor} + 0"
            return where(window, number, [f"{operator} ?" for operator, _ in bounds]), [value for _, value in bounds]
        # Times are text, in any of several spellings, and only those that name their zone compare as UTC.
        local, utc = bounds_as(window, LOCAL_TIME), bounds_as(window, UTC_TIME)
        comparisons = [f"{operator} julianday(iif({_is_zoned(cursor)}, ?, ?))" for operator, _ in local]
        values: list[object] = [str(value) for pair in zip(utc, local, strict=True) for _, value in pair]
        return where(window, f"julianday({cursor})", comparisons), values


def _hash(*values: object) -> int:
    """SQLite has no hash function of its own."""
    return int.from_bytes(hashlib.blake2b(repr(values).encode(), digest_size=HASH_BITS // 8).digest())


def _is_zoned(cell: str) -> str:
    return f"substr({cell}, 17) glob '*[-+Z]*'"


def _kind(cell: str, declared: str) -> str:
    if "BOOL" in declared:
        return f"iif({cell} in (0, 1), 'flag', typeof({cell}))"
    if re.search("DATE|TIMESTAMP", declared):
        return f"iif(typeof({cell}) = 'text' and {_is_zoned(cell)}, 'zoned', typeof({cell}))"
    # A float cannot hold a long integer exactly.
    return f"iif(typeof({cell}) = 'integer' and {cell} not between -9e15 and 9e15, 'long', typeof({cell}))"


def _type(declared: str, held: set[str]) -> pa.DataType:
    """`held` are the kinds of value in the column. Saving still falls back to text if one of them does not fit."""
    size = re.search(r"\((\d+)\s*(?:,\s*(\d+))?\)", declared)
    candidates = (
        ("BOOL", {"flag"}, pa.bool_()),
        ("DATETIME|TIMESTAMP", {"text"}, LOCAL_TIME),
        ("DATETIME|TIMESTAMP", {"zoned"}, UTC_TIME),
        ("^DATE$", {"text"}, pa.date32()),
        ("NUM|DEC|MONEY", {"integer", "long", "real"}, decimal_type(*map(int, size.groups("0") if size else "00"))),
        ("INT", {"integer"}, pa.int64()),
        ("REAL|FLOA|DOUB", {"real"}, pa.float64()),
        ("BLOB", {"blob"}, pa.binary()),
        ("", {"text"}, TEXT),
        ("", {"integer", "long"}, pa.int64()),
        ("", {"integer", "real"}, pa.float64()),
        ("", {"blob"}, pa.binary()),
    )
    return next((found for name, kinds, found in candidates if re.search(name, declared) and held <= kinds), TEXT)
