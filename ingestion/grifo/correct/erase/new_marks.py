"""Turns the values that a person gave into marks for an entity and its children."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import pyarrow as pa
from msgspec import structs

from grifo.config.entity import Entity
from grifo.config.pii import outer_columns
from grifo.core import clock
from grifo.core.engine import Connection
from grifo.core.errors import UsageError, did_you_mean
from grifo.core.names import key_mark
from grifo.core.sql import identifier
from grifo.core.types import duckdb_type, is_number
from grifo.journal.entries import Mark
from grifo.journal.log import Journal
from grifo.read.marks import Marks, as_table, keyed_hash, row_key
from grifo.read.matching import is_telling
from grifo.stage.contract import row_checks

# An address with more words than this is tried with the others in lower case.
_WORDS_IN_EACH_CASE = 5


@dataclass(frozen=True)
class Member:
    """An entity that an erasure reaches, with the marks of its erasures that are still open."""

    journal: Journal
    marks: Marks

    @property
    def entity(self) -> Entity:
        return self.marks.entity

    def column_types(self) -> dict[str, str]:
        journal, state = self.journal, self.journal.state
        unpublished = state.with_status("held", "discarded", "retracted")
        verdicts = (journal.verdict(batch) for batch in unpublished if batch.verdicts)
        types = {column.name: column.type for verdict in verdicts for column in verdict.landing.columns}
        types |= {column.name: column.type or "string" for column in self.entity.columns}
        return types | {name: column.type for name, column in state.columns.items()}

    def bronze_name(self, column: str) -> str:
        types = self.column_types()
        if (name := column if column in types else self.entity.bronze_name(column)) not in types:
            raise UsageError(
                f"{self.entity.id} has no such column. Give its name in Bronze.{did_you_mean(name, types)}"
            )
        return name


def named_mark(connection: Connection, member: Member, blank: Mark, name: str, values: Sequence[str]) -> Mark:
    """`blank` says what becomes of the rows."""
    marks, state = member.marks, member.journal.state
    given = f"from {as_table(connection, values)}"
    [(are_telling,)] = connection.execute(f"select bool_or({is_telling('trim(text)')}) {given}").fetchall()
    # What `--anonymise` leaves in its own column must not be taken out of any other.
    if are_telling and (name in marks.personal or not blank.keeps_rows):
        mark = structs.replace(blank, kind="address" if all("@" in value for value in values) else "text")
    else:
        mark = structs.replace(blank, kind="key" if row_key(member.entity) == (name,) else "short")
    rows = f"{given} union select {_typed('text', member.column_types()[name])} {given}"
    if marks.hash_key and any(batch.hashed.get(name) for batch in state.batches.values()):
        cased = f"from {as_table(connection, {one for value in values for one in _cases(value)})}"
        rows += f" union {cased} union select {keyed_hash(marks.hash_key, 'text')} {cased}"
        mark = structs.replace(mark, hashed_with=key_mark(marks.hash_key))
    # Any other column may be the same one under another name.
    batches = member.journal.published_columns().values()
    beside = {
        one.name for columns in batches if any(c.name == name and c.is_present for c in columns) for one in columns
    }
    others = tuple(sorted(beside or member.column_types())) if not blank.keeps_rows else blank.others
    return marks.mark(connection, structs.replace(mark, columns=(name,), is_named=True, others=others), rows)


def key_mark_of(connection: Connection, member: Member, blank: Mark, columns: Sequence[str], keys: pa.Array) -> Mark:
    """`keys` has a list of texts for each row. One that breaks the contract is nobody's."""
    entity, types = member.entity, member.column_types()
    connection.register("found_keys", pa.table({"parts": keys}))
    texts = ", ".join(f"parts[{at}]" for at, _ in enumerate(columns, 1))
    typed = (
        f"try_cast(parts[{at}] as {duckdb_type(types.get(name, 'string'))}) as {identifier(name)}"
        for at, name in enumerate(columns, 1)
    )
    checks = (
        check for check in row_checks(entity, clock.now(), set()) if check.column in columns and check.type != "max_age"
    )
    is_broken = " or ".join(f"coalesce({check.broken}, false)" for check in checks if check.broken) or "false"
    rows = f"select {texts} from (select parts, {', '.join(typed)} from found_keys) where not ({is_broken})"
    return member.marks.mark(connection, structs.replace(blank, columns=tuple(columns)), rows)


def given_key(connection: Connection, member: Member, key: Mapping[str, str]) -> Mark:
    types = member.column_types()
    connection.register("given_key", pa.table({f"part_{at}": [value] for at, value in enumerate(key.values())}))
    typed = ", ".join(_typed(f"part_{at}", types.get(name, "string")) for at, name in enumerate(key))
    return member.marks.mark(connection, Mark(tuple(key), ()), f"from given_key union select {typed} from given_key")


def anonymising_mark(member: Member, family: Sequence[Member]) -> Mark:
    """With no hashes yet. JSON that a `path` or a child reads from keeps those members, unless they are PII."""
    entity, types, personal = member.entity, member.column_types(), set(member.marks.personal)
    if parent := next(
        (one for one in family if entity.parent_entity and one.entity.id == entity.parent_entity.id), None
    ):
        personal |= {f"parent_{name}" for name in parent.entity.primary_key if name in parent.marks.personal}
    for name in personal.intersection(entity.primary_key):
        if types.get(name, "string") not in ("string", "integer"):
            raise UsageError(
                f"The key '{name}' is PII, and only text or an integer can get a pseudonym. Erase the rows."
            )
    kept: dict[str, set[str]] = {}
    for path, members, has_pii in _inner_fields(member, family):
        for outer in outer_columns(entity, path) & types.keys():
            kept.setdefault(outer, set()).update(members)
            personal.update([outer] if has_pii else ())
    kept_members = {name: tuple(sorted(keys)) for name, keys in kept.items() if name in personal}
    blanks = tuple(sorted(personal - kept_members.keys()))
    return Mark((), (), keeps_rows=True, others=tuple(sorted(types)), blanks=blanks, kept_members=kept_members)


def _inner_fields(member: Member, family: Sequence[Member]) -> Iterator[tuple[str, set[str], bool]]:
    """The path to each, the keys of its members that are not PII, and whether it has others."""
    for column in member.entity.columns:
        if column.path and "." in column.path:
            is_personal = column.name in member.marks.personal
            yield column.path, set() if is_personal else {column.path.rpartition(".")[2]}, is_personal
    for child in family:
        above = child.entity.parent_entity
        if above and above.id == member.entity.id and not child.entity.endpoint:
            stored = child.journal.state.columns.items()
            spellings = {name: column.source_name or name for name, column in stored if not name.startswith("parent_")}
            plain = {spelling for name, spelling in spellings.items() if name not in child.marks.personal}
            inner = list(_inner_fields(child, family))
            has_pii = len(plain) < len(spellings) or any(has_pii for _, _, has_pii in inner)
            yield child.entity.records or "", plain.union(*(keys for _, keys, _ in inner)), has_pii


def _typed(text: str, data_type: str) -> str:
    """007 finds the integer 7. A cast rounds, and 7.4 must not find it."""
    typed = f"try_cast({text} as {duckdb_type(data_type)})"
    is_same = f"{typed} = try_cast({text} as double)" if is_number(data_type) else "true"
    return f"if({is_same}, {typed}::varchar, null)"


def _cases(value: str) -> Iterator[str]:
    """A hash hides that two addresses differ only by case, so the usual ways to write one are each tried."""
    yield from (value, value := value.strip())
    if "@" not in value:
        return
    lower = value.lower()
    pieces = re.split(r"([^\W\d_]+)", lower)
    ways = [
        (one, one.capitalize(), one.upper()) if at % 2 and at < 2 * _WORDS_IN_EACH_CASE else (one,)
        for at, one in enumerate(pieces)
    ]
    yield from (*map("".join, product(*ways)), value.upper())
    for start, at in product((lower, lower.capitalize()), range(len(lower))):
        yield start[:at] + start[at].upper() + start[at + 1 :]
