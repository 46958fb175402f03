"""SQL that reads a number from text exactly, or gives null."""

from msgspec import Struct

from grifo.core.sql import literal
from grifo.core.types import decimal_size, duckdb_type

BLANK = r"[\s\x{a0}\x{202f}]"
# Ambiguous numbers: 1,234 is over a thousand with a decimal point, and just over one with a decimal comma.
THREE_AFTER_COMMA = r"\D*[1-9]\d{0,2},\d{3}\D*"
THREE_AFTER_POINT = r"\D*[1-9]\d{0,2}\.\d{3}\D*"


class NumberStyle(Struct, frozen=True):
    """`mark` is the decimal mark. Values that match one of `doubts` are left unread."""

    mark: str = "."
    doubts: tuple[str, ...] = ()


UNSETTLED = NumberStyle(".", (THREE_AFTER_COMMA,))


def matches(text: str, pattern: str) -> str:
    return f"regexp_full_match({text}, {literal(pattern)})"


def scale_of(data_type: str) -> int | None:
    size = decimal_size(data_type)
    return size[1] if size else 0 if data_type == "integer" else None


def plain_number(data_type: str) -> str:
    """The pattern of what DuckDB's own cast reads without rounding. `007` is a code, and no number."""
    scale = scale_of(data_type)
    if scale is None:
        return r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d\d?)?"
    return r"-?(0|[1-9]\d*)" + (rf"(\.\d{{1,{scale}}})?" if scale else "")


def spelled_number(mark: str) -> str:
    """The pattern of a number as people write it, with signs, brackets and grouped digits."""
    separator = r"[,'\x{2019} \x{a0}\x{202f}]" if mark == "." else r"[.'\x{2019} \x{a0}\x{202f}]"
    grouped = rf"[1-9]\d{{0,2}}({separator}\d{{3}})+|[1-9]\d?({separator}\d\d)+{separator}\d{{3}}"
    digits = rf"((0|[1-9]\d*|{grouped})([{mark}]\d*)?|\d*[{mark}]\d+)"
    return rf"{BLANK}*([-+\x{{2212}}]?{digits}|{digits}-|\({digits}\)){BLANK}*"


def read_number(text: str, data_type: str, style: NumberStyle | None) -> str:
    """`style` is None for what a program printed."""
    mark = style.mark if style else "."
    doubts = (style or UNSETTLED).doubts
    branches = [f"when {matches(text, doubt)} then null" for doubt in doubts]
    if mark == ".":
        # Nearly every value ends at the plain branch, so it goes first unless it would take a doubtful one.
        value = f"try_cast({text} as {duckdb_type(data_type)})"
        # An integer is plain if it prints back as the same text, which is quicker to test than a pattern.
        is_plain = f"{value}::varchar = {text}" if data_type == "integer" else matches(text, plain_number(data_type))
        branches.insert(len(branches) if THREE_AFTER_POINT in doubts else 0, f"when {is_plain} then {value}")

    sign = rf"case when regexp_matches({text}, '[-(\x{{2212}}]') then '-' else '' end"
    digits = f"replace(regexp_replace({text}, '[^0-9{mark}]', '', 'g'), ',', '.')"
    branches.append(f"when {matches(text, spelled_number(mark))} then {_exact(f'({sign} || {digits})', data_type)}")

    number = f"replace({text}, ',', '.')"
    cast, double = f"try_cast({number} as {duckdb_type(data_type)})", f"try_cast({number} as double)"
    # A spreadsheet prints a number of twelve digits or more as 1.23457E+11, and has then lost the last of them.
    is_whole = f"abs({double}) < 1e11" if style and data_type != "float" else f"isfinite({double})"
    scientific = rf" *[-+]?\d+([{mark}]\d+)?[eE][-+]?\d+ *"
    branches.append(f"""when {matches(text, scientific)}
        then case when {is_whole} and {cast}::varchar::double = {double} then {cast} end""")
    return f"case {' '.join(branches)} end"


def _exact(number: str, data_type: str) -> str:
    scale = scale_of(data_type)
    if scale is None:
        double = f"try_cast({number} as double)"
        is_whole_and_kept = f"try_cast({double} as hugeint) = try_cast({number} as hugeint)"
        return f"case when abs({double}) < 1e15 or {is_whole_and_kept} then {double} end"
    kept = r"^(-?\d+)(\.0*)?$" if scale == 0 else rf"^(-?\d*(\.\d{{0,{scale}}})?)0*$"
    return f"try_cast(regexp_extract({number}, '{kept}', 1) as {duckdb_type(data_type)})"
