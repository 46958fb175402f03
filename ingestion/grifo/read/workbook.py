"""One sheet of an Excel workbook, as text: numbers to Excel's own 15 digits, and dates in ISO 8601."""

import io
import re
import shutil
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Set
from dataclasses import dataclass
from pathlib import Path

import fastexcel
import pyarrow as pa
import pyarrow.compute as pc

from grifo.config.entity import Entity
from grifo.core.errors import GrifoError
from grifo.core.scratch import scratch_file
from grifo.read.cells import filled
from grifo.read.decoding import CHUNK_BYTES
from grifo.read.grid import grid_part, no_rows
from grifo.read.groups import Header
from grifo.read.layout import HEAD_ROWS, find_header, names_found
from grifo.read.limits import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES, check_columns, check_unpacked, past_limit
from grifo.read.merged_cells import MERGED_RANGE, Merge, fill_merged, sheet_members
from grifo.read.part import BatchFile, Part, Reading, unreadable
from grifo.read.rows import LocalFile

_FILLED_CELL = re.compile(rb'[<:]c\b[^<>]*? r="([A-Z]{1,3})(\d{1,9})"[^<>/]*>')
_UNCALCULATED = re.compile(rb'<c (?![^<>]*t="str")[^<>]*><f[^<>]*>[^<]*</f>(<v ?/>|<v></v>)?</c>')
# 46 is the built-in format [h]:mm:ss.
_ELAPSED_FORMAT = re.compile(rb'(formatCode(?==.[^"]*\[(?i:h+|m+|s+)\])|numFmtId(?==.46"))="[^"]*"')
_ERROR_TEXTS = {"Div0": "#DIV/0!", "NA": "#N/A", "Name": "#NAME?", "Null": "#NULL!", "Num": "#NUM!", "Ref": "#REF!"}


@dataclass(frozen=True)
class _Sheet:
    """The last row of its header is the row `start`, and its first column is `left`, both from 0."""

    name: str
    start: int
    left: int
    header: Header
    has_rows: bool


def read(reading: Reading, file: BatchFile) -> Part:
    connection, entity, scratch = reading.connection, reading.entity, reading.scratch
    try:
        merges = _check_before_opening(file)
        book = fastexcel.read_excel(file.path.read_bytes())
        sheet = _chosen_sheet(book, entity, reading.expected, file.origin)
        if sheet is None:
            return no_rows(file)
        cells = _cells(book, _with_durations_as_numbers(file.path, scratch), sheet.name).slice(
            sheet.start + entity.format.header
        )
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, fastexcel.FastExcelError) as error:
        message = "The file is not an xlsx workbook, or is damaged or has a password. Save it again as plain xlsx."
        raise unreadable(message, file.origin, error) from error

    positions = range(len(sheet.header.names))
    table = f"sheet_{scratch_file(scratch).name}"
    connection.register("_sheet_cells", cells)
    [found] = connection.execute(f"select {', '.join(map(_kinds, positions))} from _sheet_cells").fetchall()
    mark = entity.format.decimal or "."
    texts = ", ".join(f"{_text(at, mark, found[at])} as c{at}" for at in positions)
    connection.execute(f"create temp table {table} as select {texts} from _sheet_cells")
    connection.unregister("_sheet_cells")
    if (entity.format.merged_cells or ("fill" if file.reader_version > 1 else "first")) == "fill":
        top = sheet.start + entity.format.header
        shifted = (Merge(at - sheet.left, first - top, last - top) for at, first, last in merges[sheet.name])
        fill_merged(connection, table, len(positions), shifted)

    # Whole numbers read the same in every locale, so only a fraction settles how the column's text cells are read.
    printed = {at for at in positions if found[at]["has_fractions"] and mark == "."}

    def rows(where: str) -> list[list[str]]:
        found = connection.execute(f"from {table} where {where} order by rowid").fetchall()
        return [[cell or "" for cell in row] for row in found]

    last = f"(select max(rowid) from {table} where trim(concat(*columns(*))) <> '')"
    head, tail = rows(f"rowid < {HEAD_ROWS}"), rows(f"{last} - rowid between 0 and {HEAD_ROWS}")
    return grid_part(reading, file, sheet.header, scan=table, head=head, tail=tail, printed=printed)


def _check_before_opening(file: LocalFile) -> dict[str, set[Merge]]:
    """A sheet is opened as a full rectangle, so one far cell in a small file could take all the memory.

    Returns each sheet's merged cells, which fastexcel does not tell.
    """
    merges: dict[str, set[Merge]] = defaultdict(set)
    with zipfile.ZipFile(file.path) as archive:
        members = archive.infolist()
        size = sum(member.file_size for member in members)
        check_unpacked(size, file.path.stat().st_size, MAX_WORKBOOK_BYTES, file.origin)
        sheet_names = sheet_members(archive)
        for member in (member for member in members if "sheet" in member.filename):
            width = height = 0
            with archive.open(member) as stream:
                chunk = b""
                while more := stream.read(CHUNK_BYTES):
                    chunk = chunk[-1000:] + more
                    if _UNCALCULATED.search(chunk):
                        message = "The workbook has formulas that were never calculated. Open it in Excel and save it."
                        raise unreadable(message, file.origin)
                    merges[sheet_names.get(member.filename.rpartition("/")[2], "")].update(
                        Merge(_column_number(letters) - 1, int(first) - 1, int(last) - 1)
                        for letters, first, last in MERGED_RANGE.findall(chunk)
                    )
                    if found := _FILLED_CELL.findall(chunk):
                        columns, rows = map(set, zip(*found, strict=True))
                        width, height = max(width, *map(_column_number, columns)), max(height, *map(int, rows))
            if width * height > MAX_SHEET_CELLS:
                what = f"A sheet spans more than {MAX_SHEET_CELLS:,} cells"
                raise past_limit(what, "Clear any stray cell far from the table, or save it as CSV.", file.origin)
    return merges


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**power for power, letter in enumerate(reversed(letters)))


def _chosen_sheet(book: fastexcel.ExcelReader, entity: Entity, expected: Set[str], origin: str) -> _Sheet | None:
    """The sheet that is named, else the one with the expected columns, else the only one that holds a table."""
    wanted = entity.format.sheet
    names = [name for name in book.sheet_names if wanted is None or name.strip().lower() == wanted.strip().lower()]
    if not names:
        raise _unsettled(f"The workbook has no sheet '{wanted}'.", origin, book.sheet_names)
    sheets, skipped = [], entity.format.skip_rows or 0
    for name in names:
        head = book.load_sheet(name, header_row=None, skip_rows=0, n_rows=skipped + HEAD_ROWS, dtypes="string")
        if head.width and (wanted or head.visible == "visible"):
            check_columns(head.width, origin)
            rows = [[cell or "" for cell in row.values()] for row in head.to_arrow().to_pylist()[skipped:]]
            header = find_header([[cell.removesuffix(" 00:00:00") for cell in row] for row in rows], entity, expected)
            if header.names:
                left = head.available_columns()[0].absolute_index
                sheets.append(_Sheet(name, skipped + header.row, left, header, has_rows=len(rows) > header.row + 1))

    def likeness(sheet: _Sheet) -> tuple[int, bool, bool]:
        return names_found(sheet.header.names, expected), filled(sheet.header.names) > 1, sheet.has_rows

    best = [sheet for sheet in sheets if likeness(sheet) == max(map(likeness, sheets))]
    if len(best) > 1:
        raise _unsettled("Several sheets hold a table.", origin, [sheet.name for sheet in best])
    return best[0] if best else None


def _unsettled(cause: str, origin: str, names: list[str]) -> GrifoError:
    return unreadable(f"{cause} Set format.sheet to the one to read.", f"{origin} (sheets: {', '.join(names)})")


def _with_durations_as_numbers(path: Path, scratch: Path) -> fastexcel.ExcelReader | None:
    """The workbook without its formats of elapsed time, such as `[h]:mm`, or None if it has none.

    fastexcel gives such a cell just as it gives a date. A cell that becomes a number in this copy is a duration.
    """
    with zipfile.ZipFile(path) as archive:
        name = next((name for name in archive.namelist() if name.lower().endswith("styles.xml")), None)
        styles = archive.read(name) if name else b""
        plain = _ELAPSED_FORMAT.sub(rb'\1="0"', styles)
        if plain == styles:
            return None
        target = scratch_file(scratch)
        with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as copy:
            for member in set(archive.namelist()):
                with copy.open(member, "w") as out:
                    shutil.copyfileobj(io.BytesIO(plain) if member == name else archive.open(member), out)
    return fastexcel.read_excel(target.read_bytes())


def _cells(book: fastexcel.ExcelReader, without_durations: fastexcel.ExcelReader | None, name: str) -> pa.Table:
    """Each column five ways. As strings alone, numbers are cut to nine places, and a date looks like any text."""
    strings, failures = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_arrow_with_errors()
    errors: dict[int, dict[int, str]] = defaultdict(dict)
    for failure in failures.errors if failures else ():
        row, column = failure.offset_position
        errors[column][row] = _ERROR_TEXTS.get(failure.detail.rpartition("(")[2].rstrip(")'"), "#VALUE!")
    columns = {f"string_{at}": column for at, column in enumerate(strings.columns)}
    for at, texts in errors.items():
        is_error = pc.is_in(pa.arange(0, len(strings)), pa.array(texts))
        columns[f"string_{at}"] = pc.replace_with_mask(strings[at], is_error, pa.array(texts.values()))

    def view(source: fastexcel.ExcelReader, kind: fastexcel.DType) -> list[pa.Array]:
        found = source.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind).to_arrow().columns
        return [column.cast(pa.int64()) if kind == "duration" else column for column in found]

    views = {"float": view(book, "float"), "boolean": view(book, "boolean"), "milliseconds": view(book, "duration")}
    views["calendar"] = view(without_durations, "duration") if without_durations else views["milliseconds"]
    columns |= {f"{way}_{at}": column for way, found in views.items() for at, column in enumerate(found)}
    return pa.table(columns)


def _is_number(at: int) -> str:
    return f"(float_{at} is not null and boolean_{at} is not null and string_{at} not in ('true', 'false'))"


def _is_date(at: int) -> str:
    """A time of day comes as a moment of the calendar's day 0."""
    return f"(calendar_{at} is not null and calendar_{at} not between 0 and 86399999)"


def _kinds(at: int) -> str:
    return f"""{{
        has_fractions: bool_or({_is_number(at)} and float_{at} <> round(float_{at})),
        has_times: bool_or({_is_date(at)} and string_{at}[11:] not in ('', ' 00:00:00'))
    }}"""


def _text(at: int, mark: str, kinds: dict[str, bool | None]) -> str:
    string, number, duration = f"string_{at}", f"float_{at}", f"milliseconds_{at}"
    ms = f"abs({duration})"
    clock = f"printf('%02d:%02d:%02d.%03d', {ms} // 3600000, {ms} // 60000 % 60, {ms} // 1000 % 60, {ms} % 1000)"
    return f"""case
        when {_is_number(at)} and {number} = round({number}) and abs({number}) < 1e18 then {number}::bigint::varchar
        when {_is_number(at)} then replace(printf('%.15g', {number}), '.', '{mark}')
        when {duration} is null then nullif({string}, '')
        when {_is_date(at)} then {string if kinds["has_times"] else f"{string}[:10]"}
        else if({duration} < 0, '-', '') || regexp_replace({clock}, '\\.000$|0{{1,2}}$', '')
    end"""
