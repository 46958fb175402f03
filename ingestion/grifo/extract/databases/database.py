"""What all databases share: naming a table, bounding the cursor, and saving the answer."""

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.parquet as pq

from grifo.config.entity import Entity
from grifo.core.cursors import Cursor
from grifo.core.errors import GrifoError, did_you_mean
from grifo.core.sql import identifier, subquery
from grifo.extract.databases.arrow import Chunk, MisfitError, at_most, exact_batch, write_parquet
from grifo.extract.databases.failures import explained
from grifo.extract.databases.hashing import EVERY_ROW, HASHES, Hashing
from grifo.extract.window import Window
from grifo.read.limits import check_columns

_NAME_PART = re.compile(r'"((?:[^"]|"")+)"|\[([^]]+)\]|`([^`]+)`|([^.]+)')
_ENDING = re.compile(r";(?:\s|--[^\n']*+)*+$")

Answer = tuple[list[pa.Field], Iterator[Chunk]]
Bound = int | date | datetime


@dataclass(frozen=True)
class Table:
    """`spelling` is what `table:` says in the YAML.

    `primary_key` has the source's own names, and only if the database enforces it on all that a select returns.
    """

    schema: str | None
    name: str
    primary_key: tuple[str, ...] = ()

    @property
    def spelling(self) -> str:
        parts = filter(None, (self.schema, self.name))
        return ".".join(identifier(part) if re.search(r'[."\[`]', part) else part for part in parts)


@dataclass(frozen=True)
class ForeignKey:
    """`columns` point to the `keys` of another table. With no `keys`, they point to its primary key."""

    columns: tuple[str, ...]
    schema: str | None
    table: str
    keys: tuple[str, ...]


@dataclass(frozen=True)
class Definition:
    """What a database states about a table, in its own spelling. `comments` are by column."""

    not_null: frozenset[str] = frozenset()
    foreign_keys: tuple[ForeignKey, ...] = ()
    comment: str | None = None
    comments: Mapping[str, str] = field(default_factory=dict)


def definition_of(columns: Sequence[Sequence[Any]], links: Iterable[Sequence[Any]], comment: str | None) -> Definition:
    """Each of `columns` is a name, whether it is NOT NULL, and a comment.

    Each of `links` is a constraint's name, the schema and table that it points to, a column and its key there.
    """
    parts: dict[tuple[Any, ...], list[tuple[str, str]]] = defaultdict(list)
    for *constraint, column, key in links:
        parts[tuple(constraint)].append((column, key))
    return Definition(
        not_null=frozenset(name for name, is_required, _ in columns if is_required),
        foreign_keys=tuple(
            ForeignKey(tuple(column for column, _ in pairs), schema or None, table, tuple(k for _, k in pairs if k))
            for (_, schema, table), pairs in parts.items()
        ),
        comment=comment,
        comments={name: text for name, _, text in columns if text},
    )


class Database(ABC):
    """`driver_errors` are the exceptions of the driver, whose text can hold a secret or a row."""

    connection: Any
    driver_errors: tuple[type[Exception], ...]
    timezone = "UTC"
    accepts_row_security = False
    # Where it is empty, the driver is simply asked for no more rows.
    _LIMIT = " limit {}"
    _DAY = "'{}'"

    @abstractmethod
    def _tables(self, with_keys: bool) -> list[Table]: ...

    @abstractmethod
    def _definition(self, table: Table) -> Definition: ...

    @abstractmethod
    def _answer(self, select: str, window: Window | None, as_text: Collection[str]) -> Answer:
        """The columns with the types to save them as, and their values. Those in `as_text` are read as text."""

    def quote(self, name: str) -> str:
        return identifier(name)

    def tables(self, *, with_keys: bool = True) -> list[Table]:
        """Tables and views, without the system's own. Their keys can cost a query each."""
        with self._explained():
            return self._tables(with_keys)

    def definition(self, table: Table) -> Definition:
        with self._explained():
            return self._definition(table)

    def select(self, *, table: str | None = None, query: str | None = None) -> str:
        return f"select * from {self._table_sql(table)}" if table else _ENDING.sub("", query or "")

    def column(self, select: str, entity: Entity, name: str) -> str:
        with self._explained():
            return _spelling([field.name for field in self._described(select)], entity, name)

    def orphans(self, select: str, column: str, *, of: str, key: str, where: str = EVERY_ROW) -> str:
        """A select of the rows whose `column` has a value that is no `key` of the select `of`."""
        value, known = f"source.{self.quote(column)}", f"target.{self.quote(key)}"
        is_known = f"exists (select 1 from ({of}\n) target where {known} = {value})"
        return f"select * from {subquery(select)} where ({where}) and {value} is not null and not {is_known}"

    def save_sample(self, file: Path, table: Table, rows: int) -> int:
        """At most so many rows, those with the highest keys first, since later rows will be most like them."""
        order = ", ".join(f"{self.quote(name)} desc" for name in table.primary_key)
        select = f"{self.select(table=table.spelling)}{f' order by {order}' * bool(order)}{self._LIMIT.format(rows)}"
        return self.save(file, query=select, most_rows=rows)

    def hashing(self, entity: Entity, as_text: Collection[str], low: Cursor | None) -> Hashing | None:
        """Of the entity's rows from the cursor `low` on. Raises GrifoError if the database refuses to hash them."""
        select = self.select(table=entity.table, query=entity.query)
        with self._explained():
            fields = {field.name: field for field in self._fields(select)}
            key = [fields[_spelling(list(fields), entity, name)] for name in entity.primary_key]
            if not (row_hash := self._hash_sql(list(fields.values()))):
                return None
            is_number = len(key) == 1 and pa.types.is_integer(key[0].type) and key[0].name not in as_text
            scope = EVERY_ROW
            if low is not None:
                cursor = _spelling(list(fields), entity, Window(entity).column)
                scope = self._from_cursor(self.quote(cursor), low)
            hashing = Hashing(
                select=select,
                fields=tuple(fields.values()),
                key=tuple(field.name for field in key),
                is_number=is_number,
                position=self.quote(key[0].name) if is_number else f"({self._hash_sql(key)})",
                row_hash=row_hash,
                scope=scope,
            )
            list(self._hashed_answer(hashing, "1 = 0", ())[1])
            return hashing

    def extent(self, hashing: Hashing) -> tuple[int, int, int]:
        """How many rows there are, and their lowest and highest position."""
        with self._explained():
            [chunk] = self._numbers(hashing.extent())
        rows, lowest, highest = (int(_first(values) or 0) for values in chunk)
        return rows, lowest, highest

    def save_numbers(self, file: Path, select: str, schema: pa.Schema) -> None:
        with self._explained():
            write_parquet(file, list(schema), self._numbers(select))

    def save_hashed(self, file: Path, hashes: Path, hashing: Hashing, where: str, as_text: Collection[str]) -> None:
        """`hashes` gets each row's position and hash. Raises MisfitError for columns that must be read as text."""

        def without_hashes(chunks: Iterator[Chunk]) -> Iterator[Chunk]:
            with closing(chunks), pq.ParquetWriter(hashes, HASHES, use_dictionary=False) as writer:  # type: ignore[type-var]
                for chunk in chunks:
                    try:
                        writer.write_batch(exact_batch(chunk[-2:], HASHES))
                    except MisfitError:
                        raise MisfitError(list(hashing.key)) from None
                    yield chunk[:-2]

        try:
            with self._explained():
                fields, chunks = self._hashed_answer(hashing, where, as_text)
                check_columns(len(fields), "query")
                write_parquet(file, fields, without_hashes(chunks))
        except GrifoError as error:
            raise self._with_hint(error, None) from None

    def save(
        self,
        file: Path,
        *,
        table: str | None = None,
        query: str | None = None,
        window: Window | None = None,
        as_text: set[str] | None = None,
        most_rows: int | None = None,
    ) -> int:
        """Streams the rows to Parquet, and counts them.

        A column with a value that its type cannot hold is added to `as_text`, and the read starts again.
        """
        as_text = set() if as_text is None else as_text
        select = self.select(table=table, query=query)
        while True:
            try:
                with self._explained():
                    fields, chunks = self._answer(select, window if window and window.bounds else None, as_text)
                    check_columns(len(fields), table or "query")
                    return write_parquet(file, fields, chunks if most_rows is None else at_most(most_rows, chunks))
            except MisfitError as misfit:
                as_text.update(misfit.names)
            except GrifoError as error:
                raise self._with_hint(error, table) from None

    def close(self) -> None:
        with suppress(*self.driver_errors):
            self.connection.close()

    def _hash_sql(self, fields: Sequence[pa.Field]) -> str | None:
        """SQL for a number of HASH_BITS bits that changes with any byte of these columns. None if there is none."""
        return None

    def _fields(self, select: str) -> list[pa.Field]:
        return self._described(select)

    def _described(self, select: str) -> list[pa.Field]:
        fields, chunks = self._answer(f"select * from {subquery(select)} where 1 = 0", None, ())
        # A driver may refuse a second query until the first has been read to its end.
        list(chunks)
        return fields

    def _numbers(self, select: str) -> Iterator[Chunk]:
        return self._answer(select, None, ())[1]

    def _hashed_answer(self, hashing: Hashing, where: str, as_text: Collection[str]) -> Answer:
        """Each chunk has the positions and the hashes after the columns."""
        fields, chunks = self._answer(hashing.rows(where), None, as_text)
        return fields[:-2], chunks

    def _from_cursor(self, cursor: str, low: Cursor) -> str:
        """True for every row from `low` on, in any time zone."""
        day = None if isinstance(low, int) else date.fromordinal(max(low.toordinal() - 2, 1))
        return f"{cursor} >= {low if day is None else self._DAY.format(day)} or {cursor} is null"

    def _explained(self) -> AbstractContextManager[None]:
        return explained(self.driver_errors)

    def _table_sql(self, spelling: str) -> str:
        return ".".join(map(self.quote, name_parts(spelling)))

    def _with_hint(self, error: GrifoError, table: str | None) -> GrifoError:
        if not table or error.code != "missing_table":
            return error
        hint = did_you_mean(table, (name for found in self.tables() for name in (found.spelling, found.name)))
        return GrifoError(error.message + hint, code=error.code, place=table, detail=error.detail)


def name_parts(spelling: str) -> list[str]:
    return [quoted.replace('""', '"') or "".join(others) for quoted, *others in _NAME_PART.findall(spelling)]


def _spelling(names: Sequence[str], entity: Entity, name: str) -> str:
    """The source's one name for the Bronze column `name`."""
    alike = [own for own in names if entity.bronze_name(own) == name]
    if len(alike) != 1 or any(column.path for column in entity.columns if column.name == name):
        raise GrifoError(f"The source has no one column '{name}'.", code="missing_key")
    return alike[0]


def _first(values: Any) -> Any:
    return values[0].as_py() if isinstance(values, pa.Array) else values[0]


def cursor_index(window: Window, names: Sequence[str]) -> int:
    spelling = window.entity.load.cursor or ""
    if spelling in names:
        return names.index(spelling)
    for index, name in enumerate(names):
        if window.entity.bronze_name(name) == window.column:
            return index
    message = f"The source has no column '{spelling}'. Correct 'cursor'."
    raise GrifoError(message, code="missing_key", detail=did_you_mean(spelling, names).strip())


def bounds_as(window: Window, data_type: pa.DataType) -> list[tuple[str, Bound]]:
    """Each comparison, with its value in the form that a cursor column of this type takes."""
    is_time = pa.types.is_timestamp(data_type) or pa.types.is_date(data_type)
    if not (
        is_time or pa.types.is_integer(data_type) or pa.types.is_decimal(data_type) or pa.types.is_floating(data_type)
    ):
        message = "The cursor is neither a number, a date nor a timestamp. Choose another, or cast it in a 'query'."
        raise GrifoError(message, code="bad_cursor")
    window.check_kind(is_time=is_time)

    def converted(operator: str, bound: Cursor) -> Bound:
        if isinstance(bound, int):
            return bound
        if getattr(data_type, "tz", None):
            return bound.astimezone(UTC)
        local = bound.astimezone(ZoneInfo(window.entity.timezone)).replace(tzinfo=None)
        if pa.types.is_timestamp(data_type):
            return local
        return local.date() + timedelta(days=operator == "<" and local.time() != time())

    return [(operator, converted(operator, bound)) for operator, bound in window.bounds]


def where(window: Window, cursor: str, comparisons: Sequence[str]) -> str:
    """`comparisons` each follow the cursor, as in `>= ?`."""
    within = " and ".join(f"{cursor} {comparison}" for comparison in comparisons)
    return f"where {within}" if window.is_backfill else f"where {within} or {cursor} is null"
