"""Looks for plain values in files and tables. It shares no code with an erasure, so that it can check one."""

import gzip
import hashlib
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

import pyarrow as pa

from grifo.core.engine import Connection, Query
from grifo.core.sql import identifier, literal, parquet

_CHUNK_BYTES = 2**23
_VALUES_IN_A_PATTERN = 200
_BEFORE, _AFTER = r"(^|[^\pL\pN])", r"($|[^\pL\pN])"
# jo.ana@example.com and ana@example.com.br are not ana@example.com.
_BEFORE_ADDRESS, _AFTER_ADDRESS = r"(^|[^\pL\pN_.+-])", r"($|[^\pL\pN.-]|[.-]($|[^\pL\pN]))"


class Needles:
    """A `short` value stands by chance in most tables, so it counts only in a column that is known to hold it."""

    def __init__(self, values: Collection[str], secret: str) -> None:
        plain = {value.strip() for value in values}
        self.telling = {one for one in plain if len(one) >= 6 and re.search(r"[^\W\d_]|[@+]|\d{9}", one)}
        self.short = plain - self.telling
        for group in (self.telling, self.short) if secret else ():
            spellings = {spelled for one in group for spelled in (one, one.lower(), one.upper(), one.title())}
            group.update(_keyed_hash(secret, one) for one in (spellings if group is self.telling else list(group)))

    def is_in(self, text: str, *, is_name: bool = False) -> str:
        """SQL. In a name, an address may be followed by a file's ending."""
        addresses = set() if is_name else {one for one in self.telling if "@" in one}
        patterns = [*_patterns(addresses, _BEFORE_ADDRESS, _AFTER_ADDRESS), *_patterns(self.telling - addresses)]
        matches = " or ".join(f"regexp_matches({text}, {literal(pattern)})" for pattern in patterns)
        return f"if(strlen({text}) >= {min(map(len, self.telling))}, {matches}, false)" if patterns else "false"

    def in_relation(self, query: Query, relation: str, known_columns: Collection[str] = ()) -> Counter[str]:
        """The rows that have a value, by column. `query` asks DuckDB."""
        has_numbers = any(one.isdigit() for one in self.telling)
        tests = {}
        for field in query(f"select * from {relation} limit 0").schema:
            name, kind = identifier(field.name), field.type
            is_binary = pa.types.is_binary(kind) or pa.types.is_large_binary(kind)
            text = f"coalesce(try(decode({name})), {name}::varchar)" if is_binary else f"{name}::varchar"
            is_number = pa.types.is_integer(kind) or pa.types.is_decimal(kind)
            found = (
                [self.is_in(text)]
                if self.telling and (has_numbers if is_number else not pa.types.is_primitive(kind))
                else []
            )
            if self.short and field.name in known_columns:
                found.append(f"trim({text}) in ({', '.join(map(literal, self.short))})")
            if found:
                tests[field.name] = f"count(*) filter ({' or '.join(found)})"
        counts = query(f"select {', '.join(tests.values())} from {relation}").columns if tests else []
        return +Counter({name: count[0].as_py() for name, count in zip(tests, counts, strict=True)})

    def in_parquet(self, connection: Connection, file: Path, known_columns: Collection[str] = ()) -> Counter[str]:
        return self.in_relation(lambda sql: connection.sql(sql).to_arrow_table(), parquet(file), known_columns)

    def in_texts(self, connection: Connection, texts: Sequence[str], *, is_name: bool = False) -> bool:
        connection.register("texts", pa.table({"text": pa.array(texts, pa.large_string())}))
        return bool(
            connection.execute(f"select 1 from texts where {self.is_in('text', is_name=is_name)} limit 1").fetchall()
        )


def texts_of(file: Path) -> Iterator[str]:
    """A file that is not Parquet, unpacked, in pieces that overlap."""
    for stream in _streams(file):
        tail = b""
        with stream, suppress(zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError):
            while chunk := stream.read(_CHUNK_BYTES) + stream.readline(_CHUNK_BYTES):
                content, tail = (tail + chunk).replace(b"\0", b""), b"" if chunk.endswith(b"\n") else chunk[-1000:]
                try:
                    yield content.decode()
                except UnicodeDecodeError:
                    yield from (content.decode(errors="replace"), content.decode("latin-1"))


def _streams(file: Path) -> Iterator[IO[bytes] | gzip.GzipFile]:
    with file.open("rb") as stream:
        start = stream.read(2)
    if start == b"PK" and zipfile.is_zipfile(file):
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(file) as archive:
            yield from map(archive.open, archive.namelist())
    else:
        yield gzip.GzipFile(file) if start == b"\x1f\x8b" else file.open("rb")


def _patterns(values: Collection[str], before: str = _BEFORE, after: str = _AFTER) -> Iterator[str]:
    escaped = sorted(re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", value) for value in values)
    for start in range(0, len(escaped), _VALUES_IN_A_PATTERN):
        yield f"(?i){before}({'|'.join(escaped[start : start + _VALUES_IN_A_PATTERN])}){after}"


def _keyed_hash(secret: str, text: str) -> str:
    return hashlib.sha256((secret + hashlib.sha256((secret + text).encode()).hexdigest()).encode()).hexdigest()
