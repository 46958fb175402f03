"""What all databases share: naming a table, bounding the cursor, and saving the answer."""

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import pyarrow as pa

from grifo.core.cursors import Cursor
from grifo.core.errors import GrifoError, did_you_mean
from grifo.core.sql import identifier
from grifo.extract.databases.arrow import Chunk, MisfitError, write_parquet
from grifo.extract.databases.failures import explained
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

    @abstractmethod
    def _tables(self) -> list[Table]: ...

    @abstractmethod
    def _definition(self, table: Table) -> Definition: ...

    @abstractmethod
    def _answer(self, select: str, window: Window | None, as_text: Collection[str]) -> Answer:
        """The columns with the types to save them as, and their values. Those in `as_text` are read as text."""

    def quote(self, name: str) -> str:
        return identifier(name)

    def tables(self) -> list[Table]:
        """Tables and views, without the system's own."""
        with self._explained():
            return self._tables()

    def definition(self, table: Table) -> Definition:
        with self._explained():
            return self._definition(table)

    def save(
        self,
        file: Path,
        *,
        table: str | None = None,
        query: str | None = None,
        window: Window | None = None,
        as_text: set[str] | None = None,
        wanted: Callable[[str], bool] | None = None,
    ) -> int:
        """Streams the rows to Parquet, and counts them. `wanted` chooses columns by name.

        A column with a value that its type cannot hold is added to `as_text`, and the read starts again.
        """
        as_text = set() if as_text is None else as_text
        select = f"select * from {self._table_sql(table)}" if table else _ENDING.sub("", query or "")
        while True:
            try:
                with self._explained():
                    chosen = self._narrowed(select, wanted) if wanted else select
                    fields, chunks = self._answer(chosen, window if window and window.bounds else None, as_text)
                    check_columns(len(fields), table or "query")
                    return write_parquet(file, fields, chunks)
            except MisfitError as misfit:
                as_text.update(misfit.names)
            except GrifoError as error:
                raise self._with_hint(error, table) from None

    def close(self) -> None:
        with suppress(*self.driver_errors):
            self.connection.close()

    def _narrowed(self, select: str, wanted: Callable[[str], bool]) -> str:
        fields, chunks = self._answer(f"select * from {subquery(select)} where 1 = 0", None, ())
        # A driver may refuse a second query until the first has been read to its end.
        list(chunks)
        names = [self.quote(column.name) for column in fields if wanted(column.name)]
        return f"select {', '.join(names) or '*'} from {subquery(select)}"

    def _explained(self) -> AbstractContextManager[None]:
        return explained(self.driver_errors)

    def _table_sql(self, spelling: str) -> str:
        parts = (quoted.replace('""', '"') or "".join(others) for quoted, *others in _NAME_PART.findall(spelling))
        return ".".join(map(self.quote, parts))

    def _with_hint(self, error: GrifoError, table: str | None) -> GrifoError:
        if not table or error.code != "missing_table":
            return error
        hint = did_you_mean(table, (name for found in self.tables() for name in (found.spelling, found.name)))
        return GrifoError(error.message + hint, code=error.code, place=table, detail=error.detail)


def subquery(select: str) -> str:
    # The line end closes a comment on the query's last line.
    return f"({select}\n) source"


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
