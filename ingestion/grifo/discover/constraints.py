"""Adds what a database states about its tables to their drafts: NOT NULL, comments and foreign keys.

SQLite enforces no foreign key, and a collation can make unlike values equal, so each is proven on the rows first.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from grifo.core.engine import connect
from grifo.core.sql import identifier, literal, parquet
from grifo.core.wording import counted
from grifo.discover.draft import Draft, Line
from grifo.discover.survey import Survey
from grifo.extract.databases.database import Definition, ForeignKey, Table
from grifo.journal.records import LandedColumn
from grifo.stage.references import comparable


@dataclass(frozen=True)
class DraftedTable:
    """`columns` are by the source's spelling, and `keys_file` has the values of those in a primary or foreign key."""

    table: Table
    foreign_keys: tuple[ForeignKey, ...]
    draft: Draft
    columns: Mapping[str, LandedColumn]
    keys_file: Path

    def column(self, spelling: str) -> LandedColumn | None:
        """SQLite keeps a constraint's names in the case in which they were typed."""
        alike = (column for name, column in self.columns.items() if name.lower() == spelling.lower())
        return self.columns.get(spelling) or next(alike, None)


def drafted_table(table: Table, stated: Definition, draft: Draft, survey: Survey, *, keys_file: Path) -> DraftedTable:
    columns = {column.source_name or name: column for name, column in survey.columns.items()}
    drafted = DraftedTable(table, stated.foreign_keys, draft, columns, keys_file)
    in_keys = (*table.primary_key, *(name for key in stated.foreign_keys for name in key.columns))
    kept = {identifier(column.name) for column in map(drafted.column, in_keys) if column}
    with connect() as connection:
        connection.execute(
            f"copy (select {', '.join(kept) or 1} from {survey.relation}) to {literal(keys_file)} (format parquet)"
        )
        counts = ", ".join(f"count({identifier(column.name)})" for column in columns.values())
        [filled] = connection.execute(f"select {counts or 0} from {survey.relation}").fetchall()
    for (spelling, column), count in zip(columns.items(), filled, strict=False):
        if spelling in stated.not_null and count == survey.rows:
            draft = _declaring(draft, column.name, required=True)
        if comment := stated.comments.get(spelling, "").strip():
            draft = _declaring(draft, column.name, description=comment)
    if comment := (stated.comment or "").strip():
        draft = replace(draft, settings=[Line("description", comment), *draft.settings])
    return replace(drafted, draft=draft)


def with_constraints(tables: Sequence[DraftedTable]) -> tuple[list[Draft], list[str]]:
    """The drafts with their `references`, and a sentence for each foreign key that is left out."""
    needs: dict[str, set[str]] = {table.draft.name: set() for table in tables}
    drafts, omissions = [], []
    for table in tables:
        draft, linked = table.draft, set[str]()
        for key in table.foreign_keys:
            try:
                column, target, target_key = _proven(table, key, tables)
                if column in linked:
                    raise _UnfitError("a column references one entity")
                _add_need(needs, draft.name, target)
            except _UnfitError as cause:
                omissions.append(
                    f"Left out the foreign key of {table.table.spelling} ({', '.join(key.columns)}): {cause}."
                )
            else:
                draft = _declaring(draft, column, references=f"{target}.{target_key}")
                linked.add(column)
        drafts.append(draft)
    return drafts, omissions


class _UnfitError(Exception):
    pass


def _proven(table: DraftedTable, key: ForeignKey, tables: Sequence[DraftedTable]) -> tuple[str, str, str]:
    """The Bronze name of the column, the entity that it references, and the column there."""
    if len(key.columns) > 1:
        raise _UnfitError("it has several columns")
    alike = [one for one in tables if (one.table.schema, one.table.name.lower()) == (key.schema, key.table.lower())]
    if not (target := min(alike, key=lambda one: one.table.name != key.table, default=None)):
        raise _UnfitError(f"{key.table} is not among the drafts")
    own, other = table.column(key.columns[0]), target.column(next(iter(key.keys or target.table.primary_key), ""))
    if not own or not other or target.draft.key != (other.name,) or len(target.table.primary_key) != 1 or own is other:
        raise _UnfitError("it does not point to another row's primary key")
    value, known = (comparable(identifier(column.name), own.type, other.type) for column in (own, other))
    with connect() as connection:
        [(orphans,)] = connection.execute(f"""
            select count(_value) from (select {value} as _value from {parquet(table.keys_file)})
            anti join (select {known} as _value from {parquet(target.keys_file)}) using (_value)
        """).fetchall()
    if orphans:
        raise _UnfitError(f"{counted(orphans, 'row')} would break it")
    return own.name, target.draft.name, other.name


def _add_need(needs: dict[str, set[str]], name: str, target: str) -> None:
    needed = needs[name] | ({target} - {name})
    try:
        TopologicalSorter(needs | {name: needed}).prepare()
    except CycleError:
        raise _UnfitError("it would close a cycle, in which no entity could load first") from None
    needs[name] = needed


def _declaring(draft: Draft, name: str, **keys: object) -> Draft:
    columns = [
        replace(line, value=line.value | keys) if isinstance(line.value, dict) and line.value["name"] == name else line
        for line in draft.columns
    ]
    return replace(draft, columns=columns)
