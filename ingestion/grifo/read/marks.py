"""Stands for erased people by keyed hashes, so that the lake need not keep what it looks for."""

import uuid
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
from msgspec import structs

from grifo.config.children import PARENT_ROW
from grifo.config.entity import Column, Entity
from grifo.config.pii import personal_columns
from grifo.core.engine import Connection, connect
from grifo.core.sql import literal
from grifo.journal.entries import Erasing, Mark
from grifo.journal.erasures import erasure_key
from grifo.journal.log import Journal
from grifo.lake.lakehouse import Lakehouse
from grifo.read.cleaning import cleaned_at_source

_SIEVE_HOLES = 2**20


def keyed_hash(key: str, text: str) -> str:
    """SQL that gives what the macro of this name gives for `silver: hash`."""
    return f"sha256({literal(key)} || sha256({literal(key)} || {text}))"


@dataclass(frozen=True)
class Marks:
    """`hash_key` is that of `land: hash`. `personal` are the columns that are PII now. Its methods give SQL."""

    entity: Entity
    key: str
    marks: tuple[Mark, ...] = ()
    hash_key: str = ""
    personal: Collection[str] = ()

    def mark(self, connection: Connection, mark: Mark, rows: str) -> Mark:
        """`mark` with the hashes of `rows`, which is a select of as many texts as it has columns."""
        cells = [f"value_{number}" for number in range(len(mark.columns))]
        spelled = (f"({self.hash(parts)}, {self._sieve(parts)})" for parts in self.spellings(mark.columns, cells))
        [(hashes, sieve)] = connection.execute(f"""
            select list(distinct one[1] order by one[1]), list(distinct one[2] order by one[2])
            from (select unnest([{", ".join(spelled)}]) as one from ({rows}) as given({", ".join(cells)}))
            where one[1] is not null and one[2] is not null
        """).fetchall()
        return structs.replace(mark, hashes=tuple(hashes or ()), sieve=tuple(sieve or ()), sieve_mark=self._sieve_mark)

    def spellings(self, columns: Sequence[str], texts: Sequence[str]) -> list[tuple[str, ...]]:
        """Each way in which `texts`, the values of `columns`, can stand in a row: plain, cleaned or hashed."""
        declared = [self.entity.column(self.name_now(name)) or Column(name) for name in columns]
        clean = [cleaned_at_source(column, text) for column, text in zip(declared, texts, strict=True)]
        landed = [
            keyed_hash(self.hash_key, text) if column.land == "hash" else text
            for column, text in zip(declared, clean, strict=True)
        ]
        return list(dict.fromkeys(map(tuple, (texts, clean, landed))))

    def hash(self, parts: Sequence[str]) -> str:
        """Null if all are blank. Only an e-mail address is the same in any case: two ids may differ by case alone."""
        folded = ", ".join(f"if(contains({text}, '@'), lower({text}), {text})" for text in map(bare, parts))
        joined = f"nullif(concat_ws(chr(31), {folded}), repeat(chr(31), {len(parts) - 1}))"
        return f"left(sha256({literal(self.key)} || {joined}), 32)"

    def matches(self, parts: Sequence[str], marks: Collection[Mark]) -> str:
        hashes = sorted({one for mark in marks for one in mark.hashes})
        return f"list_contains({hashes}::varchar[], {self.hash(parts)})"

    def may_match(self, parts: Sequence[str], marks: Collection[Mark]) -> str:
        """True wherever `matches` is, seldom elsewhere, and several times as quick."""
        if any(mark.sieve_mark != self._sieve_mark for mark in marks):
            return self.matches(parts, marks)
        return (
            f"{self._sieve(parts)} in ({', '.join(map(str, {one for mark in marks for one in mark.sieve})) or 'null'})"
        )

    def name_now(self, name: str) -> str:
        return name if name == PARENT_ROW else self.entity.bronze_name(name)

    @cached_property
    def standing(self) -> list[Mark]:
        """A key stands for a person only while it is all of a key. In a wider one, others share it."""
        entity, above = self.entity, self.entity.parent_entity
        keys = [set(key) for key in (row_key(entity), parent_key(entity), [PARENT_ROW] if above else []) if key]
        return [
            mark
            for mark in self.marks
            if mark.hashes
            and mark.kind != "referenced"
            and (not mark.is_key or any(key <= set(map(self.name_now, mark.columns)) for key in keys))
        ]

    def _sieve(self, parts: Sequence[str]) -> str:
        def folded(text: str) -> str:
            is_padded = f"{text} < '!' or ends_with({text}, ' ') or ends_with({text}, chr(9))"
            return f"lower(if({is_padded} or strlen({text}) > length({text}), {bare(text)}, {text}))"

        return f"hash({' || chr(31) || '.join([literal(self.key), *map(folded, parts)])}) % {_SIEVE_HOLES}"

    @cached_property
    def _sieve_mark(self) -> int:
        """DuckDB may change its quick hash, and a sieve that another release made is then not used."""
        with connect() as connection:
            [(mark,)] = connection.execute(
                "select (hash('short') + hash('longer than 12 bytes')::hugeint) % 2147483647"
            ).fetchall()
        return int(mark)


def marks_of(bronze: Lakehouse, entity: Entity, journal: Journal, hash_key: str, *, only_open: bool = False) -> Marks:
    """An open entry with no marks asks for all of them again."""
    state = journal.state
    entries = {at: one for at in state.erasures.values() if isinstance(one := journal.entry(at), Erasing)}
    opened = state.erasing.entries if state.erasing else []
    is_all = not only_open or any(at not in entries for at in opened)
    marks: list[Mark] = []
    for at, entry in entries.items():
        if lifted := {one for mark in entry.lifts for one in mark.hashes}:
            marks = [structs.replace(m, hashes=tuple(set(m.hashes) - lifted)) if m.is_key else m for m in marks]
        marks += entry.marks if is_all or at in opened else ()
    if entity.parent and not only_open:
        # A later item comes from a parent's row that was screened, and whose key may be someone else's by now.
        marks = [mark for mark in marks if mark.is_named or mark.keeps_rows or mark.kind == "referenced"]
    key = erasure_key(bronze, journal, next((entry.key_mark for entry in entries.values()), None))
    names = (*state.columns, *state.known_pii, *(column.name for column in entity.columns))
    return Marks(entity, key, tuple(marks), hash_key, personal_columns(entity, names, state.known_pii))


def row_key(entity: Entity) -> tuple[str, ...]:
    """A child's key need be unique only within its parent."""
    return tuple(dict.fromkeys((*entity.primary_key, *parent_key(entity)))) if entity.primary_key else ()


def parent_key(entity: Entity) -> tuple[str, ...]:
    return tuple(f"parent_{name}" for name in entity.parent_entity.primary_key) if entity.parent_entity else ()


def bare(text: str) -> str:
    return f"trim(nfc_normalize(coalesce({text}, '')), e' \\t\u00a0')"


def as_table(connection: Connection, texts: Collection[str]) -> str:
    """Returns its name. The texts are then in no SQL, and so in no error of the engine."""
    name = f"texts_{uuid.uuid4().hex}"
    connection.register(name, pa.table({"text": pa.array(list(texts), pa.string())}))
    return name
