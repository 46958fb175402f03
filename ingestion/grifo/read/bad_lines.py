"""Counts and names the lines of a delimited file that DuckDB's parser passes over."""

import re
from collections.abc import Iterator
from pathlib import Path

import duckdb
from msgspec import Struct
from msgspec.structs import replace

from grifo.core.engine import Connection
from grifo.core.scratch import scratch_file
from grifo.core.sql import literal
from grifo.read.decoding import CHUNK_BYTES, not_utf8
from grifo.read.limits import MAX_RECORD_BYTES, record_too_long
from grifo.read.part import lines_of
from grifo.read.rows import Rejects

LINES_NAMED = 10
# DuckDB keeps a kilobyte for each fault until its scan ends, outside its memory limit, and a line can have one for
# each column. So a file with faults is searched in pieces of this many cells.
CELLS_PER_PIECE = 100_000
BROKEN_QUOTE = "A quote is not closed, or has text after it. Fix the file: a quote inside a value is written twice."
RAGGED = (
    "A line has more or fewer fields than the header. Fix the file, or set format.delimiter or format.skip_rows if "
    "the table was not found."
)


class TextTable(Struct, frozen=True):
    """A file that holds only a table, with one kind of line end. `lines_above` were before it in the raw file."""

    path: Path
    origin: str
    lines_above: int
    delimiter: str
    width: int
    has_header: bool
    quotes_everything: bool

    def scan(self, *options: str) -> str:
        columns = ", ".join(f"c{position}: 'varchar'" for position in range(self.width))
        # A parallel scan guesses where records start, and can guess wrong inside a quoted value of several lines.
        return f"""read_csv({literal(self.path)}, auto_detect = false, header = {self.has_header},
            columns = {{{columns}}}, delim = {literal(self.delimiter)}, quote = '"', escape = '"',
            allow_quoted_nulls = {self.quotes_everything}, compression = 'none', hive_partitioning = false,
            max_line_size = {MAX_RECORD_BYTES}, buffer_size = {MAX_RECORD_BYTES},
            {", ".join(("parallel = false", *options))})"""


def quoted_values(delimiter: str) -> re.Pattern[bytes]:
    """A quote opens a value only at the start of a field: the one in `5" pipe` is text."""
    return re.compile(rb'("(?:(?<=%b")|(?<![^\r\n]"))(?:[^"]++|"")*+"?)' % re.escape(delimiter.encode()))


def find_bad_lines(connection: Connection, table: TextTable, scratch: Path) -> Rejects:
    try:
        connection.execute(f"select count(columns(*)) from {table.scan()}").fetchall()
    except duckdb.InvalidInputException:
        return _search(connection, table, scratch)
    return Rejects()


def _search(connection: Connection, table: TextTable, scratch: Path) -> Rejects:
    path, count, lines, details = scratch_file(scratch), 0, list[int](), dict[str | None, str]()
    for lines_before, content in _pieces(table):
        path.write_bytes(content)
        found = _faults(connection, replace(table, path=path, has_header=table.has_header or bool(lines_before)))
        for kind, faulty, positions, detail in found:
            count += faulty
            details.setdefault(kind, detail)
            if len(lines) < LINES_NAMED * len(details):
                lines += [table.lines_above + lines_before + _line_at(content, position) for position in positions]
    place = lines_of(table.origin, sorted(lines)[:LINES_NAMED], count)
    detail = "\n".join(details.values())
    if "encoding" in details:
        raise not_utf8(place, detail)
    if "size" in details:
        raise record_too_long(place)
    has_broken_quote = "quote" in details
    return Rejects(count, has_broken_quote, BROKEN_QUOTE if has_broken_quote else RAGGED, place, detail)


def _pieces(table: TextTable) -> Iterator[tuple[int, bytes]]:
    """Whole records, and how many lines of the file come before the piece's first.

    Each piece after the first starts with an empty header in place of the line before it, since DuckDB takes the
    kind of line end from the first that it meets, even within quotes.
    """
    quoted, most_lines = quoted_values(table.delimiter), CELLS_PER_PIECE // table.width
    piece, before, checked, is_in_quotes = bytearray(), 0, 0, False
    # Latin-1 gives each byte back as it was, and text mode knows every kind of line end.
    with table.path.open(encoding="latin-1", newline="") as text:
        for number, line in enumerate(text, 1):
            piece += line.encode("latin-1")
            if number - before < most_lines and len(piece) < CHUNK_BYTES:
                continue
            is_in_quotes = not quoted.split(b'"' * is_in_quotes + piece[checked:])[-1]
            checked = len(piece)
            if len(piece) > MAX_RECORD_BYTES + CHUNK_BYTES:
                raise record_too_long(table.origin)
            if not is_in_quotes:
                yield before, bytes(piece)
                header = "_" + table.delimiter * (table.width - 1) + line[len(line.rstrip("\r\n")) :]
                piece, before, checked = bytearray(header.encode()), number - 1, 0
    yield before, bytes(piece)


def _faults(connection: Connection, table: TextTable) -> list[tuple[str | None, int, list[int], str]]:
    """For each kind of fault: how many lines have it, where the first of them start, and DuckDB's words."""
    name = f"rejects_{table.path.name}"
    scan = table.scan("store_rejects = true", f"rejects_table = '{name}'", f"rejects_scan = '{name}_scan'")
    connection.execute(f"select count(columns(*)) from {scan}").fetchall()
    # One bad line can give several errors, and a line of blanks is no record.
    blank = literal(f"[\\s\\x1a\\x00{re.escape(table.delimiter)}]*")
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
    connection.execute(f"delete from {name}")
    return found


def _line_at(content: bytes, position: int) -> int:
    """As an editor counts. DuckDB counts records, and starts a record at the blank lines before it."""
    rest = content[position - 1 :].lstrip(b"\r\n")
    return len(content[: len(content) - len(rest) + 1].splitlines())
