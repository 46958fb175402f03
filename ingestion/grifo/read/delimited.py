"""CSV and its kin, read as text by DuckDB's strict parser."""

import codecs
import csv
import re
from collections.abc import Iterator, Set
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import BinaryIO

from grifo.config.entity import Entity
from grifo.core.engine import Connection
from grifo.core.sql import literal
from grifo.read.grid import grid_part, no_rows
from grifo.read.layout import HEAD_ROWS, Layout, filled, text_layout
from grifo.read.limits import MAX_RECORD_BYTES, check_columns, record_too_long
from grifo.read.part import Part, lines_of, unreadable
from grifo.read.plain import CHUNK_BYTES, not_utf8, plain_text, scratch_file
from grifo.read.rows import LocalFile, Rejects

LINES_NAMED = 10
BROKEN_QUOTE = "A quote is not closed, or has text after it. Mend the file: a quote inside a value is written twice."
RAGGED = (
    "A line has more or fewer fields than the header. Mend the file, or set format.delimiter or format.skip_rows if "
    "the table was not found."
)


@dataclass(frozen=True)
class _Table:
    path: Path
    origin: str
    layout: Layout


def read_delimited(
    connection: Connection, entity: Entity, file: LocalFile, index: int, expected: Set[str], scratch: Path
) -> Part:
    path = plain_text(file, entity.format.encoding, scratch)
    head = _head(path, file.origin, entity.format.skip_rows or 0)
    try:
        layout = text_layout(head.removeprefix("\ufeff"), entity, expected)
    except (csv.Error, TypeError, ValueError) as error:
        message = "The first lines are not delimited text. Check format.type and format.delimiter (one character)."
        raise unreadable(message, file.origin, error) from error
    if not layout.rows:
        return no_rows(index)
    header = _header(layout.rows)
    check_columns(len(header), file.origin)

    head_lines = head.encode().splitlines(keepends=True)
    offset = sum(map(len, head_lines[: layout.lines_above]))
    first_line = head_lines[layout.lines_above].decode().lstrip("\ufeff")
    if offset or _has_mixed_line_ends(path):
        path = _tidied(path, offset, scratch)
    if entity.format.header and any(layout.delimiter in name and "\n" in name for name in header):
        raise unreadable(BROKEN_QUOTE, lines_of(file.origin, [layout.lines_above + 1], 1))

    columns = ", ".join(f"c{position}: 'varchar'" for position in range(len(header)))
    # A program that quotes everything means nothing by "", while others write it to tell empty text from null.
    quotes_everything = first_line.startswith('"') and first_line.rstrip().endswith('"')
    scan = f"""read_csv({literal(path)}, auto_detect = false, header = {entity.format.header}, columns = {{{columns}}},
        delim = {literal(layout.delimiter)}, quote = '"', escape = '"', allow_quoted_nulls = {quotes_everything},
        compression = 'none', hive_partitioning = false, max_line_size = {MAX_RECORD_BYTES},
        buffer_size = {2 * MAX_RECORD_BYTES}"""
    rejects = f"rejects_{scratch_file(scratch).name}"
    return grid_part(
        connection,
        entity,
        index,
        header,
        scan=f"{scan}, store_rejects = true, rejects_table = '{rejects}', rejects_scan = '{rejects}_scan')",
        preview=f"{scan}, ignore_errors = true)",
        rejects=partial(_rejects, connection, rejects, _Table(path, file.origin, layout)),
        suggests_decimal_comma=layout.delimiter == ";",
    )


def _head(path: Path, origin: str, skip_rows: int) -> str:
    with path.open("rb") as stream:
        head = stream.read(2**16)
        if max(head.count(b"\n"), head.count(b"\r")) < HEAD_ROWS + skip_rows:
            head += stream.read(MAX_RECORD_BYTES)
    if len(head) > MAX_RECORD_BYTES and b"\n" not in head and b"\r" not in head:
        raise record_too_long(origin)
    try:
        text = codecs.getincrementaldecoder("utf-8")().decode(head)
    except UnicodeDecodeError as error:
        raise not_utf8(lines_of(origin, [len(head[: error.start + 1].splitlines())], 1), error) from error
    if "\0" in text[:4]:
        raise not_utf8(origin)
    return text


def _header(rows: list[list[str]]) -> list[str]:
    """As wide as the lines under it, where only one of the two ends with a delimiter."""
    header, widths = rows[0], {len(row) for row in rows[1:] if filled(row)}
    if len(widths) == 1 and (width := widths.pop()) < len(header) and not filled(header[width:]):
        return header[:width]
    return header


def _chunks(stream: BinaryIO) -> Iterator[bytes]:
    """No chunk ends between the two bytes of a line end."""
    while chunk := stream.read(CHUNK_BYTES):
        yield chunk + stream.read(1) if chunk.endswith(b"\r") else chunk


def _has_mixed_line_ends(path: Path) -> bool:
    kinds = set()
    with path.open("rb") as stream:
        for chunk in _chunks(stream):
            if b"\r" in chunk and b"\n" in chunk:
                if not chunk.count(b"\r") == chunk.count(b"\n") == chunk.count(b"\r\n"):
                    return True
                kinds.add("both")
            else:
                kinds.update(end for end in "\r\n" if end.encode() in chunk)
    return len(kinds) > 1


def _tidied(path: Path, offset: int, scratch: Path) -> Path:
    """A copy from the header on, with one kind of line end outside quotes, since DuckDB takes no more."""
    target, is_in_quotes = scratch_file(scratch), False
    with path.open("rb") as stream, target.open("wb") as out:
        stream.seek(offset)
        for chunk in _chunks(stream):
            pieces = chunk.split(b'"')
            outside = slice(int(is_in_quotes), None, 2)
            if pieces[outside]:
                pieces[outside] = b'"'.join(pieces[outside]).replace(b"\r\n", b"\n").replace(b"\r", b"\n").split(b'"')
            is_in_quotes ^= len(pieces) % 2 == 0
            out.write(b'"'.join(pieces))
    return target


def _rejects(connection: Connection, name: str, table: _Table) -> Rejects:
    # One bad line can give several errors, and a line of blanks is no record.
    blank = literal(f"[\\s\\x1a\\x00{re.escape(table.layout.delimiter)}]*")
    found = connection.execute(f"""
        with bad_lines as (
            select line_byte_position as position, list(error_type::varchar) as kinds, min(error_message) as message
            from {name}
            where not regexp_full_match(csv_line, {blank})
            group by all
        )
        select kind, count(*), min(position, {LINES_NAMED}), min(message)
        from (
            select *, list_filter(
                ['INVALID ENCODING', 'LINE SIZE OVER MAXIMUM', 'UNQUOTED VALUE', 'INVALID STATE'],
                lambda kind: kind in kinds
            )[1] as kind
            from bad_lines
        )
        group by kind
    """).fetchall()
    if not found:
        return Rejects()
    kinds, count = {row[0] for row in found}, sum(row[1] for row in found)
    positions = sorted(position for row in found for position in row[2])[:LINES_NAMED]
    place = lines_of(table.origin, _line_numbers(table, positions), count)
    detail = "\n".join(row[3] for row in found)
    if "INVALID ENCODING" in kinds:
        raise not_utf8(place, detail)
    if "LINE SIZE OVER MAXIMUM" in kinds:
        raise record_too_long(place)
    has_broken_quote = kinds != {None}
    return Rejects(count, has_broken_quote, BROKEN_QUOTE if has_broken_quote else RAGGED, place, detail)


def _line_numbers(table: _Table, positions: list[int]) -> list[int]:
    """Lines as an editor counts them. DuckDB counts records, and starts a record at the blank lines before it."""
    numbers, feeds, returns = [], 0, 0
    with table.path.open("rb") as stream:
        for position in positions:
            while (left := position - 1 - stream.tell()) > 0 and (chunk := stream.read(min(left, CHUNK_BYTES))):
                feeds, returns = feeds + chunk.count(b"\n"), returns + chunk.count(b"\r")
            while (byte := stream.read(1)) in (b"\r", b"\n"):
                feeds, returns = feeds + (byte == b"\n"), returns + (byte == b"\r")
            numbers.append(table.layout.lines_above + (feeds or returns) + 1)
    return numbers
