"""SQL that spells a row as `output.report` does, so that a large result needs no Python for each value."""

import json
from collections.abc import Sequence

from duckdb.sqltypes import DuckDBPyType

from grifo.core.sql import literal

_WHOLE_NUMBERS = {f"{sign}{size}" for sign in ("", "u") for size in ("tinyint", "smallint", "integer", "bigint")}
_FLAT = {*_WHOLE_NUMBERS, "hugeint", "float", "double", "decimal", "boolean", "varchar", "uuid", "date"}
_MOMENTS = {"timestamp", "timestamp with time zone"}


def line_sql(names: Sequence[str], types: Sequence[DuckDBPyType], output_format: str) -> str | None:
    """None if a column has a type that Bronze lacks, such as a list or an interval."""
    if not {data_type.id for data_type in types} <= _FLAT | _MOMENTS:
        return None
    cells = [(f"#{position}", data_type) for position, data_type in enumerate(types, 1)]
    if output_format == "json":
        keys = (literal(f"{json.dumps(name, ensure_ascii=False)}:") for name in names)
        members = (f"{key}, coalesce({_json_value(*cell)}, 'null')" for key, cell in zip(keys, cells, strict=True))
        return "concat('{', " + ", ',', ".join(members) + ", '}')"
    line = "concat(" + ", ',', ".join(_csv_value(*cell) for cell in cells) + ")"
    # A reader would skip an empty line.
    return line if len(cells) > 1 else f"""coalesce(nullif({line}, ''), '""')"""


def _csv_value(cell: str, data_type: DuckDBPyType) -> str:
    if data_type.id == "boolean":
        return f"case {cell} when true then 'True' when false then 'False' end"
    if data_type.id != "varchar":
        return _text(cell, data_type, utc="+00:00")
    is_formula = (
        rf"regexp_matches({cell}, '^[-=+@\t\r]') and not regexp_full_match({cell}, '[-+]?\p{{Nd}}+(\.\p{{Nd}}+)?')"
    )
    # Letters sort after all that can start a formula.
    text = f"case when {cell} >= 'A' then {cell} when {is_formula} then '''' || {cell} else {cell} end"
    needs_quotes = " or ".join(f"contains({cell}, {mark})" for mark in ("','", "'\"'", "chr(10)", "chr(13)"))
    return f"""case when {needs_quotes} then '"' || replace({text}, '"', '""') || '"' else {text} end"""


def _json_value(cell: str, data_type: DuckDBPyType) -> str:
    text = _text(cell, data_type, utc="Z")
    if data_type.id == "varchar":
        return f"to_json({text})::varchar"
    if data_type.id in ("float", "double"):
        return f"case when isfinite({cell}) then {text} end"
    return f"""'"' || {text} || '"'""" if data_type.id in ("uuid", "date", *_MOMENTS) else text


def _text(cell: str, data_type: DuckDBPyType, utc: str) -> str:
    if data_type.id in ("float", "double"):
        return f"if(isnan({cell}), 'nan', {cell}::double::varchar)"
    if data_type.id == "decimal":
        return _decimal_text(cell, **dict(data_type.children))
    if data_type.id not in _MOMENTS:
        return f"{cell}::varchar"
    moment, zone = f"make_timestamp(epoch_us({cell}))", utc * (data_type.id != "timestamp")
    return f"""case when {cell} not between '0001-01-01' and '9999-12-31 23:59:59.999999' then {cell}::varchar
        when epoch_us({cell}) % 1000000 = 0 then strftime({moment}, '%Y-%m-%dT%H:%M:%S{zone}')
        else strftime({moment}, '%Y-%m-%dT%H:%M:%S.%f{zone}') end"""


def _decimal_text(cell: str, precision: object, scale: object) -> str:
    text = f"{cell}::varchar" if precision != scale else f"regexp_replace({cell}::varchar, '^(-?)\\.', '\\10.')"
    if int(str(scale)) <= 6:
        return text
    # Python writes a decimal below a millionth with an exponent.
    digits = f"coalesce(nullif(ltrim({text}, '-0.'), ''), '0')"
    mantissa = f"rtrim({digits}[1] || '.' || {digits}[2:], '.')"
    tiny = f"concat(if({cell} < 0, '-', ''), {mantissa}, 'E', length({digits}) - 1 - {scale})"
    return f"if(abs({cell}) < 0.000001, {tiny}, {text})"
