"""Finds an erased value in what a file holds beside its rows: a title, an envelope, another sheet, a broken line."""

import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

import pyarrow as pa

from grifo.core.engine import Connection
from grifo.core.errors import GrifoError
from grifo.core.sql import literal, parquet
from grifo.read.decoding import CHUNK_BYTES, as_utf8
from grifo.read.marks import Marks
from grifo.read.matching import ADDRESS
from grifo.read.rows import LocalFile

# What stands between two values in delimited text, in JSON and in a workbook's XML; then also between two words.
_SEPARATORS = (r"""[,;|\t\r\n"<>]""", r"""[,;|\s"'<>:=(){}\[\]]""")
_HEAD_BYTES = 2**14


def mentioning(
    connection: Connection,
    marks: Marks,
    files: Sequence[LocalFile],
    scratch: Path,
    *,
    is_broken: bool,
    is_whole: bool = True,
) -> set[int]:
    """The indexes of the files. A short value stands by chance in most, so it counts only in one that `is_broken`."""
    named = [mark for mark in marks.standing if mark.is_named and (is_broken or mark.kind in ("address", "text"))]
    if not named:
        return set()
    splits = [f"regexp_extract_all(text, '{ADDRESS}')"]
    has_only_addresses = all(mark.kind == "address" for mark in named)
    splits += [f"regexp_split_to_array(text, {literal(gap)})" for gap in _SEPARATORS if not has_only_addresses]
    words = f"select file, unnest({' || '.join(splits)}) as word from chunks"
    is_named = f"if({marks.may_match(['word'], named)}, {marks.matches(['word'], named)}, false)"
    texts = (
        {"file": index, "text": text}
        for index, file in enumerate(files)
        for text in _texts(connection, file, marks.entity.format.encoding, scratch, is_whole=is_whole)
        if "@" in text or not has_only_addresses
    )
    found: set[int] = set()
    for some in _grouped(texts):
        connection.register("chunks", pa.Table.from_pylist(some))
        found.update(
            file for (file,) in connection.execute(f"select distinct file from ({words}) where {is_named}").fetchall()
        )
    return found


def _grouped(texts: Iterator[dict[str, object]]) -> Iterator[list[dict[str, object]]]:
    """So that many small pages cost one query."""
    some, size = [], 0
    for one in texts:
        some.append(one)
        if (size := size + len(str(one["text"]))) >= CHUNK_BYTES:
            yield some
            some, size = [], 0
    if some:
        yield some


def _texts(
    connection: Connection, file: LocalFile, encoding: str | None, scratch: Path, *, is_whole: bool
) -> Iterator[str]:
    """Each with the end of the one before it, so that no value is cut in two."""
    if file.origin.endswith(".messages"):
        parts = "try(decode(key)), coalesce(try(decode(value)), value::varchar), to_json(headers)"
        messages = f"select string_agg(concat_ws(chr(10), {parts}), chr(10)) from {parquet(file.path)}"
        yield from (text for (text,) in connection.execute(f'{messages} group by "offset" // 1000').fetchall())
        return
    path, tail = file.path, b""
    is_workbook = zipfile.is_zipfile(path)
    with suppress(GrifoError):
        path = path if is_workbook else as_utf8(file, encoding, scratch)
    for stream in _members(path) if is_workbook else [path.open("rb")]:
        with stream, suppress(zipfile.BadZipFile, zlib.error):
            while chunk := stream.read(CHUNK_BYTES if is_whole else _HEAD_BYTES):
                # Without its zero bytes, UTF-16 that the YAML does not declare is legible too.
                yield (tail + chunk.replace(b"\0", b"")).decode(errors="replace")
                if not is_whole:
                    return
                tail = chunk[-1000:]


def _members(path: Path) -> Iterator[IO[bytes]]:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        yield from map(archive.open, archive.namelist())
