"""Adds what a database states about its tables to their drafts: NOT NULL, comments and foreign keys.

A database may state a foreign key and not enforce it, so it is asked for each one's orphans first.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from grifo.core.engine import connect
from grifo.core.errors import GrifoError
from grifo.core.scratch import scratch_file
from grifo.core.sql import identifier
from grifo.core.wording import counted
from grifo.discover.draft import Draft, Line
from grifo.discover.survey import Survey
from grifo.extract.databases.database import Database, Definition, ForeignKey, Table
from grifo.journal.records import LandedColumn

_MOST_ORPHANS = 1000


@dataclass(frozen=True)
class DraftedTable:
    """`columns` are by the source's spelling."""

    table: Table
    foreign_keys: tuple[ForeignKey, ...]
    draft: Draft
    columns: Mapping[str, LandedColumn]

    def column(self, spelling: str) -> LandedColumn | None:
        """SQLite keeps a constraint's names in the case in which they were typed."""
        alike = (column for name, column in self.columns.items() if name.lower() == spelling.lower())
        return self.columns.get(spelling) or next(alike, None)


def drafted_table(table: Table, stated: Definition, draft: Draft, survey: Survey) -> DraftedTable:
    columns = {column.source_name or name: column for name, column in survey.columns.items()}
    drafted = DraftedTable(table, stated.foreign_keys, draft, columns)
    with connect() as connection:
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


def with_constraints(
    database: Database, tables: Sequence[DraftedTable], scratch: Path
) -> tuple[list[Draft], list[str]]:
    """The drafts with their `references`, and a sentence for each foreign key that is left out."""
    needs: dict[str, set[str]] = {table.draft.name: set() for table in tables}
    drafts, omissions = [], []
    for table in tables:
        draft, linked = table.draft, set[str]()
        for key in table.foreign_keys:
            try:
                column, target, target_key = _proven(database, table, key, tables, scratch)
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


def _proven(
    database: Database, table: DraftedTable, key: ForeignKey, tables: Sequence[DraftedTable], scratch: Path
) -> tuple[str, str, str]:
    """The Bronze name of the column, the entity that it references, and the column there."""
    if len(key.columns) > 1:
        raise _UnfitError("it has several columns")
    alike = [one for one in tables if (one.table.schema, one.table.name.lower()) == (key.schema, key.table.lower())]
    if not (target := min(alike, key=lambda one: one.table.name != key.table, default=None)):
        raise _UnfitError(f"{key.table} is not among the drafts")
    own, other = table.column(key.columns[0]), target.column(next(iter(key.keys or target.table.primary_key), ""))
    if not own or not other or target.draft.key != (other.name,) or len(target.table.primary_key) != 1 or own is other:
        raise _UnfitError("it does not point to another row's primary key")
    child, parent = (database.select(table=one.table.spelling) for one in (table, target))
    try:
        select = database.orphans(child, own.source_name or "", of=parent, key=other.source_name or "")
        orphans = database.save(scratch_file(scratch), query=select, most_rows=_MOST_ORPHANS)
    except GrifoError as error:
        if error.transient:
            raise
        raise _UnfitError("the database cannot compare its columns") from None
    if orphans:
        raise _UnfitError(f"{counted(orphans, 'row')}{' or more' * (orphans == _MOST_ORPHANS)} would break it")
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
