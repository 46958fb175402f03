"""CSV and its kin, read as text by DuckDB's strict parser."""

import codecs
import csv
import io
import re
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO

from msgspec.structs import replace

from grifo.core.scratch import scratch_file
from grifo.read.bad_lines import BROKEN_QUOTE, TextTable, find_bad_lines, quoted_values
from grifo.read.cells import filled
from grifo.read.decoding import as_utf8, not_utf8
from grifo.read.grid import END_OF_FILE, grid_part, no_rows, telling_name
from grifo.read.groups import Header
from grifo.read.layout import HEAD_ROWS, Layout, text_layout
from grifo.read.limits import MAX_RECORD_BYTES, check_columns, record_too_long
from grifo.read.part import BatchFile, Part, Reading, lines_of, unreadable

# Each chunk is searched several times, which is far quicker while it fits in the processor's cache.
CHUNK_BYTES = 2**18
_TAIL_BYTES = 2**16
_UNIT_SEPARATOR = "\x1f"


def read(reading: Reading, file: BatchFile) -> Part:
    entity, scratch = reading.entity, reading.scratch
    path = as_utf8(file, entity.format.encoding, scratch)
    if len(entity.format.delimiter or "") > 1:
        path = _with_unit_separators(path, entity.format.delimiter or "", file.origin, scratch)
        entity = replace(entity, format=replace(entity.format, delimiter=_UNIT_SEPARATOR))
    head = _head(path, file.origin, entity.format.skip_rows or 0)
    try:
        layout = text_layout(head.removeprefix("\ufeff"), entity, reading.expected)
    except csv.Error as error:
        raise record_too_long(file.origin) from error
    if not layout.rows:
        return no_rows(file)
    header = _header(layout)
    width = len(header.names)
    check_columns(width, file.origin)
    if entity.format.header and any("\0" in name.rstrip("\0") for name in header.names):
        raise unreadable("The file is not delimited text. Correct format.type, or the file's ending.", file.origin)
    if entity.format.header and any(layout.delimiter in name and "\n" in name for name in header.names):
        raise unreadable(BROKEN_QUOTE, lines_of(file.origin, [layout.lines_above + 1], 1))

    head_lines = head.encode().splitlines(keepends=True)
    offset = sum(map(len, head_lines[: layout.lines_above]))
    first_line = head_lines[layout.lines_above].decode().lstrip("\ufeff")
    has_header = entity.format.header
    tail = _last_rows(path, offset, layout.delimiter, has_header=has_header)
    path, lines = _prepared(path, offset, layout.delimiter, width, scratch)
    table = TextTable(
        path=path,
        origin=file.origin,
        lines_above=layout.lines_above,
        delimiter=layout.delimiter,
        width=width,
        has_header=has_header,
        # A program that quotes everything means nothing by "", while others write it to tell empty text from null.
        quotes_everything=first_line.startswith('"') and first_line.rstrip().endswith('"'),
    )
    is_spaced = has_header and all(name.startswith(" ") for name in layout.rows[0][1:width])
    scan = table.scan("ignore_errors = true")
    may_repeat = _may_come_again(telling_name(header), path)
    first_rows = layout.rows[has_header:]
    return replace(
        grid_part(
            reading,
            file,
            header,
            scan=scan,
            head=first_rows,
            tail=tail,
            is_spaced=is_spaced,
            may_repeat_header=may_repeat,
        ),
        lines=lines - layout.lines_above - has_header,
        rejects=partial(find_bad_lines, reading.connection, table, scratch),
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


def _header(layout: Layout) -> Header:
    """As wide as the lines under it, where only one of the two ends with a delimiter."""
    header, widths = layout.header, {len(row) for row in layout.rows[1:] if filled(row)}
    if len(widths) == 1 and (width := widths.pop()) < len(header.names) and not filled(header.names[width:]):
        return replace(header, names=header.names[:width], own_names=header.own_names[:width])
    return header


def _may_come_again(name: str, path: Path) -> bool:
    """Planning the search for a repeated header takes longer than looking through a small file for one of its names."""
    # A quote or a line end in a name can be written in several ways.
    if path.stat().st_size > CHUNK_BYTES or re.search('["\r\n]', name):
        return True
    return name.encode() in re.split(rb"[\r\n]", path.read_bytes(), maxsplit=1)[-1]


def _last_rows(path: Path, offset: int, delimiter: str, *, has_header: bool) -> list[list[str]]:
    """Of the table that starts at `offset`."""
    start = max(offset, path.stat().st_size - _TAIL_BYTES)
    with path.open("rb") as stream:
        stream.seek(start)
        tail = stream.read().decode(errors="replace").rstrip(END_OF_FILE).lstrip("\ufeff")
    is_cut = start > offset
    # An odd number of quotes shows that the cut is inside a quoted value.
    text = io.StringIO('"' * (is_cut and tail.count('"') % 2) + tail, newline="")
    rows = list(csv.reader(text, delimiter=delimiter))[is_cut or has_header :]
    while rows and not filled(rows[-1]):
        rows.pop()
    return rows[-HEAD_ROWS:]


def _chunks(stream: BinaryIO) -> Iterator[bytes]:
    """Whole lines."""
    while chunk := stream.read(CHUNK_BYTES):
        yield chunk + stream.readline(MAX_RECORD_BYTES)


def _line_ends_and_quotes(path: Path) -> tuple[set[str], int, bytes]:
    """The kinds of line end, the most lines that they could make, and the last chunk that has a quote."""
    ends, lines, last_quoted, chunk = set(), 0, b"", b""
    with path.open("rb") as stream:
        for chunk in _chunks(stream):
            last_quoted = chunk if b'"' in chunk else last_quoted
            # Deleting a rare byte is three times as quick as counting it.
            counts = {
                end: len(chunk) - len(chunk.replace(end.encode(), b"")) for end in "\r\n" if end.encode() in chunk
            }
            is_paired = len(counts) == 2 and counts["\r"] == counts["\n"] == chunk.count(b"\r\n")
            ends |= {"\r\n"} if is_paired else set(counts)
            lines += sum(counts.values()) // (1 + is_paired)
    return ends, lines + (not chunk.endswith((b"\r", b"\n"))), last_quoted


def _ends_with_a_closed_quote(last_quoted: bytes, delimiter: str) -> bool:
    """Only doubled quotes can follow one that is never closed, and that one stands at the start of a field."""
    before, quote, after = last_quoted.replace(b'""', b"").rpartition(b'"')
    edges = (delimiter.encode(), b"\r", b"\n")
    return bool(quote and before) and not before.endswith((*edges, b" ")) and after.startswith(edges)


def _prepared(path: Path, offset: int, delimiter: str, width: int, scratch: Path) -> tuple[Path, int]:
    """The table alone, with one kind of line end outside quotes, since DuckDB takes no more. Also the file's lines."""
    ends, lines, last_quoted = _line_ends_and_quotes(path)
    with path.open("rb") as stream:
        offset = offset or 3 * (bool(last_quoted or len(ends) > 1) and stream.read(3) == codecs.BOM_UTF8)
    if not offset and len(ends) <= 1 and (not last_quoted or _ends_with_a_closed_quote(last_quoted, delimiter)):
        return path, lines
    target, end = scratch_file(scratch), next(iter(ends)) if len(ends) == 1 else "\n"
    with path.open("rb") as stream, target.open("wb") as out:
        stream.seek(offset)
        if len(ends) > 1:
            out.writelines(_outside_quotes(stream, delimiter, _with_line_feeds))
        else:
            shutil.copyfileobj(stream, out, CHUNK_BYTES)
        # DuckDB drops, without a word, all that follows a quote that is never closed. This empty row is ignored
        # in a sound file, and turns such a quote into an error.
        out.write(f'{end}"{END_OF_FILE}"{delimiter * (width - 1)}{end}'.encode())
    return target, lines


def _with_line_feeds(text: bytes) -> bytes:
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _with_unit_separators(path: Path, delimiter: str, origin: str, scratch: Path) -> Path:
    """One character in place of a delimiter of several, which Python's parser does not take, nor DuckDB's past four."""

    def replaced(text: bytes) -> bytes:
        if _UNIT_SEPARATOR.encode() in text:
            raise unreadable("A value has the control character 1F. Remove it, or put the value in quotes.", origin)
        return text.replace(delimiter.encode(), _UNIT_SEPARATOR.encode())

    target = scratch_file(scratch)
    with path.open("rb") as stream, target.open("wb") as out:
        stream.seek(3 * (stream.read(3) == codecs.BOM_UTF8))
        out.writelines(_outside_quotes(stream, delimiter, replaced))
    return target


def _outside_quotes(stream: BinaryIO, delimiter: str, change: Callable[[bytes], bytes]) -> Iterator[bytes]:
    quoted, joint, open_quote = quoted_values(delimiter), b"\xff\x00\xfe\x01", b""
    for chunk in _chunks(stream):
        pieces = quoted.split(open_quote + chunk)
        pieces[::2] = change(joint.join(pieces[::2])).split(joint)
        yield b"".join(pieces)[len(open_quote) :]
        open_quote = b"" if pieces[-1] else b'"'
