"""What the reader of each format is given, and what it gives before names and types are settled."""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from grifo.config.entity import Entity
from grifo.core.engine import Connection
from grifo.core.errors import GrifoError
from grifo.core.sql import literal
from grifo.journal.records import Finding
from grifo.read.rows import LocalFile, Rejects


class Reading(Struct, frozen=True):
    """`expected` are the column names, in snake_case, that the contract or earlier loads lead one to expect."""

    connection: Connection
    entity: Entity
    expected: Set[str]
    scratch: Path


@dataclass(frozen=True)
class BatchFile(LocalFile):
    index: int
    format: str


class Field(Struct, frozen=True):
    """A source column. `text` is the SQL for its value as text; `value`, for its value as `own_type`.

    `is_typed_by_hand` is true for text that may follow a locale, and false for what a program printed from a number.
    `json` is the SQL for the value as JSON text, where that differs from `text`. `unstorable` counts the values of
    `own_type` that Bronze cannot hold. `name_in_group` is the column's own name, where `name` starts with its group's.
    `bronze_name` is set for a declared column that no header names: one read by its `path`, or from a folder.
    """

    name: str
    text: str
    own_type: str = "string"
    source_type: str | None = None
    value: str | None = None
    json: str | None = None
    is_typed_by_hand: bool = True
    unstorable: int = 0
    name_in_group: str | None = None
    bronze_name: str | None = None


class ExtraRows(Struct, frozen=True):
    """Rows that are no data or, unless `is_proven`, only seem so. `unparsed` counts ragged lines beside them."""

    check: str
    numbers: tuple[int, ...]
    is_proven: bool
    unparsed: int = 0


class Part(Struct, frozen=True):
    """Files of one layout. `sql` selects `_file_index`, `_row_number` and what the fields refer to.

    `lines` is the most rows that it could have. If it has that many, `rejects` need not be asked. `extras` are
    still among its rows, and `set_aside` counts those that have left.
    """

    sql: str
    fields: tuple[Field, ...]
    lines: int | None = None
    rejects: Callable[[], Rejects] = Rejects
    has_fixed_columns: bool = True
    suggests_decimal_comma: bool = False
    notes: tuple[Finding, ...] = ()
    extras: tuple[ExtraRows, ...] = ()
    set_aside: int = 0


def unreadable(message: str, place: str, error: object = "") -> GrifoError:
    return GrifoError(message, code="unreadable_file", place=place, detail=str(error))


def lines_of(origin: str, lines: Sequence[int | str], count: int, unit: str = "line") -> str:
    more = f" and {count - len(lines):,} more" if count > len(lines) else ""
    return f"{origin}, {unit}{'s' * (count > 1)} {', '.join(map(str, lines))}{more}"


def all_rejects(each: list[Rejects]) -> Rejects:
    found = [rejects for rejects in each if rejects.count]
    return Rejects(
        count=sum(rejects.count for rejects in found),
        has_broken_quote=any(rejects.has_broken_quote for rejects in found),
        cause=" ".join(dict.fromkeys(rejects.cause for rejects in found)),
        place="; ".join(rejects.place for rejects in found[:5]),
        detail="\n".join(rejects.detail for rejects in found[:5]),
    )


def without_null_values(text: str, entity: Entity) -> str:
    null_values = ", ".join(map(literal, entity.format.null_values))
    return f"case when trim({text}) not in ({null_values}) then {text} end" if null_values else text
