"""CSV and its kin, read as text by DuckDB's strict parser."""

import codecs
import csv
import re
import shutil
from collections.abc import Iterator, Set
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import BinaryIO

from grifo.config.entity import Entity
from grifo.core.engine import Connection
from grifo.core.sql import literal
from grifo.read.grid import END_OF_FILE, grid_part, no_rows, total_row_notes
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
    except csv.Error as error:
        raise record_too_long(file.origin) from error
    if not layout.rows:
        return no_rows(index)
    header = _header(layout.rows)
    check_columns(len(header), file.origin)
    if entity.format.header and any("\0" in name.rstrip("\0") for name in header):
        raise unreadable("The file is not delimited text. Correct format.type, or the file's ending.", file.origin)

    head_lines = head.encode().splitlines(keepends=True)
    offset = sum(map(len, head_lines[: layout.lines_above]))
    first_line = head_lines[layout.lines_above].decode().lstrip("\ufeff")
    notes = total_row_notes(_last_line(path, layout.delimiter).split(layout.delimiter), file.origin)
    path = _prepared(path, offset, layout.delimiter, len(header), scratch)
    if entity.format.header and any(layout.delimiter in name and "\n" in name for name in header):
        raise unreadable(BROKEN_QUOTE, lines_of(file.origin, [layout.lines_above + 1], 1))

    columns = ", ".join(f"c{position}: 'varchar'" for position in range(len(header)))
    # A program that quotes everything means nothing by "", while others write it to tell empty text from null.
    quotes_everything = first_line.startswith('"') and first_line.rstrip().endswith('"')
    # A parallel scan guesses where records start, and can guess wrong inside a quoted value of several lines.
    scan = f"""read_csv({literal(path)}, auto_detect = false, header = {entity.format.header}, columns = {{{columns}}},
        delim = {literal(layout.delimiter)}, quote = '"', escape = '"', allow_quoted_nulls = {quotes_everything},
        compression = 'none', hive_partitioning = false, max_line_size = {MAX_RECORD_BYTES},
        buffer_size = {MAX_RECORD_BYTES}, parallel = false"""
    rejects = f"rejects_{scratch_file(scratch).name}"
    return grid_part(
        connection,
        entity,
        index,
        file.origin,
        header,
        scan=f"{scan}, store_rejects = true, rejects_table = '{rejects}', rejects_scan = '{rejects}_scan')",
        preview=f"{scan}, ignore_errors = true)",
        notes=notes,
        rejects=partial(_rejects, connection, rejects, _Table(path, file.origin, layout)),
        suggests_decimal_comma=layout.delimiter == ";",
        is_spaced=entity.format.header and all(name.startswith(" ") for name in header[1:]),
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


def _last_line(path: Path, delimiter: str) -> str:
    with path.open("rb") as stream:
        stream.seek(max(0, path.stat().st_size - 2**14))
        tail = stream.read().decode(errors="replace")
    return next((line for line in reversed(tail.splitlines()[1:]) if line.strip(delimiter + ' "')), "")


def _chunks(stream: BinaryIO) -> Iterator[bytes]:
    """Whole lines."""
    while chunk := stream.read(CHUNK_BYTES):
        yield chunk + stream.readline(MAX_RECORD_BYTES)


def _line_ends_and_quotes(path: Path) -> tuple[set[str], bytes]:
    """The kinds of line end, and the last chunk that has a quote."""
    ends, last_quoted = set(), b""
    with path.open("rb") as stream:
        for chunk in _chunks(stream):
            last_quoted = chunk if b'"' in chunk else last_quoted
            found = {end for end in "\r\n" if end.encode() in chunk}
            is_paired = len(found) == 2 and chunk.count(b"\r") == chunk.count(b"\n") == chunk.count(b"\r\n")
            ends |= {"\r\n"} if is_paired else found
    return ends, last_quoted


def _ends_with_a_closed_quote(last_quoted: bytes, delimiter: str) -> bool:
    """Only doubled quotes can follow one that is never closed, and that one stands at the start of a field."""
    before, quote, after = last_quoted.replace(b'""', b"").rpartition(b'"')
    edges = (delimiter.encode(), b"\r", b"\n")
    return bool(quote and before) and not before.endswith((*edges, b" ")) and after.startswith(edges)


def _prepared(path: Path, offset: int, delimiter: str, width: int, scratch: Path) -> Path:
    """The table alone, with one kind of line end outside quotes, since DuckDB takes no more."""
    ends, last_quoted = _line_ends_and_quotes(path)
    with path.open("rb") as stream:
        offset = offset or 3 * (bool(last_quoted or len(ends) > 1) and stream.read(3) == codecs.BOM_UTF8)
    if not offset and len(ends) <= 1 and (not last_quoted or _ends_with_a_closed_quote(last_quoted, delimiter)):
        return path
    target, end = scratch_file(scratch), next(iter(ends)) if len(ends) == 1 else "\n"
    with path.open("rb") as stream, target.open("wb") as out:
        stream.seek(offset)
        if len(ends) > 1:
            out.writelines(_with_line_feeds(stream, delimiter))
        else:
            shutil.copyfileobj(stream, out, CHUNK_BYTES)
        # DuckDB drops, without a word, all that follows a quote that is never closed. This empty row is ignored
        # in a sound file, and turns such a quote into an error.
        out.write(f'{end}"{END_OF_FILE}"{delimiter * (width - 1)}{end}'.encode())
    return target


def _with_line_feeds(stream: BinaryIO, delimiter: str) -> Iterator[bytes]:
    # A quote opens a value only at the start of a field: the one in `5" pipe` is text.
    quoted = re.compile(rb'("(?<![^%b\r\n]")(?:[^"]++|"")*+"?)' % re.escape(delimiter.encode()[-1:]))
    joint, open_quote = b"\xff\x00\xfe\x01", b""
    for chunk in _chunks(stream):
        pieces = quoted.split(open_quote + chunk)
        pieces[::2] = joint.join(pieces[::2]).replace(b"\r\n", b"\n").replace(b"\r", b"\n").split(joint)
        yield b"".join(pieces)[len(open_quote) :]
        open_quote = b"" if pieces[-1] else b'"'


def _rejects(connection: Connection, name: str, table: _Table) -> Rejects:
    if not connection.execute(f"select 1 from {name} limit 1").fetchall():
        return Rejects()
    # One bad line can give several errors, and a line of blanks is no record.
    blank = literal(f"[\\s\\x1a\\x00{re.escape(table.layout.delimiter)}]*")
    found = connection.execute(f"""
        with bad_lines as (
            select line_byte_position as position, list(error_type::varchar) as kinds, min(error_message) as message,
                bool_or(regexp_matches(csv_line, '\\S\\s*[\\r\\n]\\s*\\S')) as has_swallowed_lines
            from {name}
            where not regexp_full_match(csv_line, {blank})
            group by all
        )
        select
            case
                when 'INVALID ENCODING' in kinds then 'encoding'
                when 'LINE SIZE OVER MAXIMUM' in kinds then 'size'
                when 'UNQUOTED VALUE' in kinds or 'INVALID STATE' in kinds or has_swallowed_lines then 'quote'
            end as kind,
            count(*), min(position, {LINES_NAMED}), min(message)
        from bad_lines
        group by kind
    """).fetchall()
    if not found:
        return Rejects()
    kinds, count = {row[0] for row in found}, sum(row[1] for row in found)
    positions = sorted(position for row in found for position in row[2])[:LINES_NAMED]
    place = lines_of(table.origin, _line_numbers(table, positions), count)
    detail = "\n".join(row[3] for row in found)
    if "encoding" in kinds:
        raise not_utf8(place, detail)
    if "size" in kinds:
        raise record_too_long(place)
    has_broken_quote = "quote" in kinds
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
