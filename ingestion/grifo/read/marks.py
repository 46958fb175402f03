"""Tells an erased person's rows by keyed hashes, so that the lake need not keep what it looks for."""

import secrets
import uuid
import zipfile
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import pyarrow as pa

from grifo.config.children import PARENT_ROW
from grifo.config.entity import Column, Entity
from grifo.core.engine import Connection
from grifo.core.errors import GrifoError
from grifo.core.names import key_mark
from grifo.core.sql import identifier, literal
from grifo.journal.entries import Erasing, Mark
from grifo.journal.log import Journal
from grifo.lake.lakehouse import Lakehouse
from grifo.read.cleaning import cleaned_at_source
from grifo.read.decoding import CHUNK_BYTES, as_utf8
from grifo.read.rows import LocalFile

_KEY_FILE = "erasure.key"
# What stands between two values in delimited text, in JSON and in a workbook's XML; then also between two words.
_SEPARATORS = (r"""[,;|\t\r\n"<>]""", r"""[,;|\s"'<>:=(){}\[\]]""")


def keyed_hash(key: str, text: str) -> str:
    """SQL that gives what the macro of this name gives for `silver: hash`."""
    return f"sha256({literal(key)} || sha256({literal(key)} || {text}))"


@dataclass(frozen=True)
class Marks:
    """Those of every erasure of an entity. `hash_key` is that of `land: hash`, where the entity has such a column."""

    entity: Entity
    key: str
    marks: tuple[Mark, ...] = ()
    hash_key: str = ""

    def spellings(self, columns: Sequence[str], texts: Sequence[str]) -> list[str]:
        """SQL for each way in which `texts`, the values of `columns`, can stand in a row: plain, cleaned or hashed."""
        declared = [self.entity.column(self.entity.bronze_name(name)) or Column(name) for name in columns]
        clean = [cleaned_at_source(column, text) for column, text in zip(declared, texts, strict=True)]
        landed = [
            keyed_hash(self.hash_key, text) if column.land == "hash" else text
            for column, text in zip(declared, clean, strict=True)
        ]
        return list(dict.fromkeys(map(_joined, (texts, clean, landed))))

    def mark(self, connection: Connection, columns: Sequence[str], rows: str, *, is_named: bool = False) -> Mark:
        """`rows` is a select of as many texts as there are `columns`."""
        cells = [f"value_{number}" for number in range(len(columns))]
        hashes = ", ".join(map(self._hash, self.spellings(columns, cells)))
        [(found,)] = connection.execute(f"""
            select list(distinct hash order by hash)
            from (select unnest([{hashes}]) as hash from ({rows}) as given({", ".join(cells)})) where hash is not null
        """).fetchall()
        return Mark(tuple(columns), tuple(found or ()), is_named)

    def is_marked(self, connection: Connection, stored: Collection[str]) -> str:
        """A condition, for `connection`, on typed rows that have the columns `stored` and `_rescued`."""
        hashes: dict[tuple[str, ...], set[str]] = {}
        for mark in self.marks:
            # A column may have been given another name since, and Bronze then has it under both.
            for columns in {mark.columns, tuple(map(self._name_now, mark.columns))}:
                if set(columns) <= set(stored):
                    hashes.setdefault(columns, set()).update(mark.hashes)
        conditions = [
            f"{self._hash(spelling)} in (from {table})"
            for columns, known in hashes.items()
            for table in [as_table(connection, known)]
            for spelling in self.spellings(columns, list(map(text_of, columns)))
        ]
        return f"coalesce({' or '.join(conditions) or 'false'}, false)"

    def is_mentioned(self, connection: Connection, file: LocalFile, scratch: Path, *, least_length: int = 1) -> bool:
        """Whether a value that an erasure named stands anywhere in the file, be it in a row or not."""
        table = as_table(connection, [one for mark in self.marks if mark.is_named for one in mark.hashes])
        words = " union ".join(f"select regexp_split_to_table($1, {literal(gap)}) as word" for gap in _SEPARATORS)
        sql = f"""
            select 1 from ({words})
            where length(word) >= {least_length} and {self._hash(_joined(["word"]))} in (from {table}) limit 1
        """
        chunks = _chunks(file, self.entity.format.encoding, scratch)
        return any(connection.execute(sql, [chunk.decode(errors="replace")]).fetchall() for chunk in chunks)

    def _hash(self, text: str) -> str:
        return f"left(sha256({literal(self.key)} || {text}), 32)"

    def _name_now(self, name: str) -> str:
        return name if name == PARENT_ROW else self.entity.bronze_name(name)


def marks_of(bronze: Lakehouse, entity: Entity, journal: Journal, hash_key: str) -> Marks:
    """Before the entity's first erasure they have a new key, which `keep_key` stores."""
    entries = [entry for entry in map(journal.entry, journal.state.erasures) if isinstance(entry, Erasing)]
    if not entries:
        return Marks(entity, secrets.token_hex(32), hash_key=hash_key)
    key = (bronze.read(f"{journal.folder}/{_KEY_FILE}") or b"").decode(errors="replace")
    if key_mark(key) != entries[0].key_mark:
        raise GrifoError(
            "The key that tells erased people is missing or damaged. Restore it from a backup; nothing was changed.",
            code="journal_damaged",
            place=f"{bronze.location}/{journal.folder}/{_KEY_FILE}",
        )
    return Marks(entity, key, tuple(mark for entry in entries for mark in entry.marks), hash_key)


def keep_key(bronze: Lakehouse, journal: Journal, marks: Marks) -> None:
    if not journal.state.erasures:
        bronze.write(f"{journal.folder}/{_KEY_FILE}", marks.key.encode())


def text_of(name: str) -> str:
    """SQL for a column of typed rows as text, also where the value did not fit its type."""
    return f"coalesce({identifier(name)}::varchar, _rescued ->> {literal('/' + name)})"


def as_table(connection: Connection, texts: Collection[str]) -> str:
    """Returns its name. The texts are then in no SQL, and so in no error of the engine."""
    name = f"texts_{uuid.uuid4().hex}"
    connection.register(name, pa.table({"text": pa.array(list(texts), pa.string())}))
    return name


def _joined(texts: Sequence[str]) -> str:
    """Null if all are blank. Only an e-mail address is the same in any case: two ids may differ by case alone."""
    bare = (f"trim(nfc_normalize(coalesce({text}, '')), e' \\t\u00a0')" for text in texts)
    parts = ", ".join(f"if(contains({text}, '@'), lower({text}), {text})" for text in bare)
    return f"nullif(concat_ws(chr(31), {parts}), repeat(chr(31), {len(texts) - 1}))"


def _chunks(file: LocalFile, encoding: str | None, scratch: Path) -> Iterator[bytes]:
    """Each with the end of the one before it, so that no value is cut in two."""
    path, tail = file.path, b""
    is_workbook = zipfile.is_zipfile(path)
    with suppress(GrifoError):
        path = path if is_workbook else as_utf8(file, encoding, scratch)
    for stream in _members(path) if is_workbook else [path.open("rb")]:
        with stream, suppress(zipfile.BadZipFile, zlib.error):
            while chunk := stream.read(CHUNK_BYTES):
                # Without its zero bytes, UTF-16 that the YAML does not declare is legible too.
                yield tail + chunk.replace(b"\0", b"")
                tail = chunk[-1000:]


def _members(path: Path) -> Iterator[IO[bytes]]:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        yield from map(archive.open, archive.namelist())
