"""JSON and JSON Lines. Each record is taken as text, so that no key is merged with another and no number rounded."""

import codecs
import uuid
from collections.abc import Iterable, Sequence
from itertools import accumulate, islice
from pathlib import Path

import duckdb
import msgspec

from grifo.config.entity import Entity
from grifo.core.engine import Connection
from grifo.core.errors import GrifoError
from grifo.core.scratch import scratch_file
from grifo.core.sql import literal
from grifo.read.decoding import CHUNK_BYTES, as_utf8, not_utf8
from grifo.read.limits import (
    MAX_COLUMNS,
    MAX_JSON_DEPTH,
    MAX_JSON_DOCUMENT_BYTES,
    MAX_RECORD_BYTES,
    check_columns,
    past_limit,
    record_too_long,
)
from grifo.read.part import BatchFile, Field, Part, Reading, all_rejects, lines_of, unreadable, without_null_values
from grifo.read.rows import Rejects

NOT_A_RECORD = (
    "A record is not a whole JSON object, has the same key twice, or has half of an escaped character. Fix the file."
)

_KINDS = {"VARCHAR": "string", "BOOLEAN": "boolean", "OBJECT": "object", "ARRAY": "array"}
_IS_RECORD = "coalesce(is_object and list_unique(keys) = len(keys), false)"
_STRING = r'"(?:[^"\\]|\\.)*"'
# DuckDB prints a JSON number from a double. These are the spellings that it could change.
_FRAGILE_NUMBER = r"[:,\[]\s*(-?[\d.]{16,}|-?[\d.]+[eE]|-?\d+\.\d+0\b|-?0\.0000|-0\b)"
_MARK = uuid.uuid4().hex
_OBJECT = msgspec.json.Decoder(dict[str, msgspec.Raw])
_ARRAY = msgspec.json.Decoder(list[msgspec.Raw])
# msgspec refuses a whole document for one of these. Digits stand in for them while it splits the document into
# records, being valid inside a string and outside it. DuckDB then judges each record, as it does in JSON Lines.
_DIGITS = b"%d" % uuid.uuid4().int
_STAND_INS = {
    b"NaN": _DIGITS + b"1",
    b"Infinity": _DIGITS + b"2",
    b"\\ud": b"\\u0000" + _DIGITS + b"3",
    b"\\uD": b"\\u0000" + _DIGITS + b"4",
}
_ONE_LINE = bytes.maketrans(b"\r\n", b"  ")


def read(reading: Reading, *files: BatchFile) -> Part:
    connection, entity = reading.connection, reading.entity
    paths = [_as_lines(entity, file, reading.scratch) for file in files]
    origins = [file.origin for file in files]
    place = origins[0] if len(origins) == 1 else f"{origins[0]} and the files after it"
    records = _scan(paths)
    # Records come in few layouts, so one pass leaves little for the questions after it.
    layouts = f"layouts_{uuid.uuid4().hex}"
    try:
        connection.execute(f"""
            create temp table {layouts} as
            select *, {_IS_RECORD} as is_record from (
                select file, is_object, keys, json_type(record, '$.*') as kinds, count(*) as records,
                    max(strlen(record)) as size, bool_or({depth_check("record")}) as is_too_deep
                from ({records}) group by all
            )
        """)
    except duckdb.InvalidInputException as error:
        if "maximum_object_size" in str(error):
            raise record_too_long(place) from error
        raise unreadable(NOT_A_RECORD, place, error) from error

    tallies = connection.execute(f"""
        select file, sum(if(is_record, records, 0)), sum(if(is_record, 0, records)), max(len(keys)), max(size),
            bool_or(is_too_deep)
        from {layouts} group by file
    """).fetchall()
    rows, rejects = [0] * len(files), []
    for file, good, bad, width, size, is_too_deep in sorted(tallies):
        check_columns(width or 0, origins[file - 1])
        if (size or 0) > MAX_RECORD_BYTES:
            raise record_too_long(origins[file - 1])
        if is_too_deep:
            raise _too_deep(origins[file - 1])
        rows[file - 1] = good
        if bad:
            rejects.append(
                _rejects(connection, paths[file - 1], origins[file - 1], bad, files[file - 1].format == "jsonl")
            )
    kinds = _kinds_by_key(connection, layouts, place)

    pointers = [pointer_to(key) for key in kinds]
    cells = f"json_extract_string(record, [{', '.join(map(literal, pointers))}])" if kinds else "null"
    marked = f"select {with_numbers_marked('record')} as record, file from ({records})"
    sql = f"""select record, {cells} as cells, {[file.index for file in files]}[file] as _file_index,
            row_number() over () - {[0, *accumulate(rows)]}[file] as _row_number
        from ({marked} {f"where {_IS_RECORD}" * bool(rejects)})"""
    fields = [
        json_field(entity, key, kinds[key], cell=f"cells[{position}]", record="record", pointer=pointer)
        for position, (key, pointer) in enumerate(zip(kinds, pointers, strict=True), 1)
    ]
    return Part(sql, tuple(fields), rejects=lambda: all_rejects(rejects), has_fixed_columns=False)


def _scan(paths: Sequence[Path]) -> str:
    # DuckDB sets aside twice this size for each thread.
    longest = min(MAX_RECORD_BYTES, 2**16 + max(path.stat().st_size for path in paths))
    return f"""select json::varchar as record, file_index::int + 1 as file, json_keys(json) as keys,
            starts_with(json, '{{') as is_object
        from read_json_objects([{", ".join(map(literal, paths))}], format = 'newline_delimited', ignore_errors = true,
            compression = 'uncompressed', hive_partitioning = false, maximum_object_size = {longest})"""


def _kinds_by_key(connection: Connection, layouts: str, place: str) -> dict[str, list[str | None]]:
    found = connection.execute(f"""
        select key, list(distinct kind) from (
            select unnest(keys) as key, unnest(kinds) as kind, generate_subscripts(keys, 1) as position
            from {layouts} where is_record
        )
        group by key order by max(position), key limit {MAX_COLUMNS + 1}
    """).fetchall()
    check_columns(len(found), place)
    return dict(found)


def pointer_to(*keys: str) -> str:
    """A JSON pointer, in which no key can be taken for a wildcard or for several."""
    return "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys)


def json_field(entity: Entity, key: str, types: Iterable[str | None], *, cell: str, record: str, pointer: str) -> Field:
    """`cell` is the text at `pointer` in `record`, whose numbers are marked. `types` are DuckDB's for its values."""
    kinds = {_KINDS.get(name, "number") for name in types if name and name != "NULL"}
    other = unmarked(cell) if kinds & {"object", "array"} else cell
    text = f"case when starts_with({cell}, '{_MARK}') then {cell}[{len(_MARK) + 1}:] else {other} end"
    return Field(
        key,
        without_null_values(cell if kinds <= {"string", "boolean"} else text, entity),
        source_type="mixed" if len(kinds) > 1 else next(iter(kinds), None),
        json=unmarked(f"nullif(json_extract({record}, {literal(pointer)})::varchar, 'null')"),
        is_typed_by_hand="number" not in kinds,
    )


def with_numbers_marked(record: str) -> str:
    """Puts each number in a marked string. JSON holds no raw control character, so two of them can fence it."""
    fenced = rf"regexp_replace({record}, '({_STRING})|(-?\d[-+.\deE]*)', '\1' || chr(1) || '\2' || chr(2), 'g')"
    marked = f"""replace(replace(replace({fenced}, chr(1) || chr(2), ''), chr(1), '"{_MARK}'), chr(2), '"')"""
    return f"case when regexp_matches({record}, '{_FRAGILE_NUMBER}') then {marked} else {record} end"


def unmarked(json: str) -> str:
    return rf"""regexp_replace({json}, '"{_MARK}([^"]*)"', '\1', 'g')"""


def depth_check(record: str) -> str:
    """Counts the nesting only of records that have enough brackets to be too deep."""
    brackets = rf"""regexp_replace(regexp_replace({record}, '{_STRING}', '', 'g'), '[^][{{}}]+', '', 'g')"""
    steps = f"list_transform(string_split({brackets}, ''), lambda mark: if(mark in ('[', '{{'), 1, -1))"
    deeper = f"lambda depth, step: if(depth > {MAX_JSON_DEPTH}, depth, depth + step)"
    return f"""case when strlen({record}) - strlen(replace(replace({record}, '[', ''), '{{', '')) > {MAX_JSON_DEPTH}
        then list_reduce({steps}, {deeper}, 0) > {MAX_JSON_DEPTH} else false end"""


def _too_deep(origin: str) -> GrifoError:
    return past_limit(f"The JSON is nested more than {MAX_JSON_DEPTH} levels deep", "Flatten it.", origin)


def _as_lines(entity: Entity, file: BatchFile, scratch: Path) -> Path:
    """The file with one record on each line, and no byte order mark."""
    path, target = as_utf8(file, entity.format.encoding, scratch), scratch_file(scratch)
    # A child's `records` was applied when its items were taken from its parent.
    records_path = None if entity.parent else entity.records
    with path.open("rb") as stream:
        has_mark = stream.read(3) == codecs.BOM_UTF8
        stream.seek(3 * has_mark)
        head = stream.read(2**16)
        stream.seek(3 * has_mark)
        if b"\0" in head[:4]:
            raise not_utf8(file.origin)
        line_end = b"\r" if b"\r" in head and b"\n" not in head else b"\n"
        first, _, rest = head.lstrip().partition(line_end)
        has_lines = first.startswith(b"{") and first.rstrip().endswith(b"}") and rest.lstrip().startswith(b"{")
        if not records_path and (has_lines or (file.format == "jsonl" and not first.startswith(b"["))):
            if not has_mark and line_end == b"\n":
                return path
            with target.open("wb") as out:
                while chunk := stream.read(CHUNK_BYTES):
                    out.write(chunk.replace(line_end, b"\n"))
            return target
        if path.stat().st_size > MAX_JSON_DOCUMENT_BYTES:
            what = f"The JSON document is larger than {MAX_JSON_DOCUMENT_BYTES >> 30} GB"
            raise past_limit(what, "Deliver it as JSON Lines, which may be of any size.", file.origin)
        document = with_stand_ins(stream.read())
    with target.open("wb") as out:
        records = iter(_records(document, records_path, file.origin))
        while some := list(islice(records, 10_000)):
            lines = b"\0".join(some).translate(_ONE_LINE).replace(b"\0", b"\n") + b"\n"
            out.write(without_stand_ins(lines))
    return target


def with_stand_ins(content: bytes) -> bytes:
    for text, stand_in in _STAND_INS.items():
        content = content.replace(text, stand_in)
    return content


def without_stand_ins(content: bytes) -> bytes:
    for text, stand_in in _STAND_INS.items():
        content = content.replace(stand_in, text)
    return content


def _records(document: bytes, records_path: str | None, origin: str) -> list[msgspec.Raw]:
    if not document or document.isspace():
        return []
    try:
        found = msgspec.json.decode(document, type=msgspec.Raw)
        for key in records_path.split(".") if records_path else ():
            found = _OBJECT.decode(found)[with_stand_ins(key.encode()).decode()]
        start = bytes(memoryview(found)[:1])
        return [found] if start == b"{" else [] if start == b"n" else _ARRAY.decode(found)
    except RecursionError as error:
        raise _too_deep(origin) from error
    except UnicodeDecodeError as error:
        raise not_utf8(origin, error) from error
    except (KeyError, msgspec.ValidationError) as error:
        where = f"at '{records_path}'" if records_path else "at its top"
        message = f"The JSON has no records {where}. Set `records` to the dotted path of the list."
        raise unreadable(message, origin, error) from error
    except msgspec.DecodeError as error:
        _, _, position = str(error).rpartition("(byte ")
        end = int(position.rstrip(")")) if position.rstrip(")").isdigit() else len(document)
        message = "The file is not valid JSON, or is cut short. Fix it, or set format.type to jsonl for JSON Lines."
        raise unreadable(message, lines_of(origin, [document.count(b"\n", 0, end) + 1], 1), error) from error


def _rejects(connection: Connection, path: Path, origin: str, count: int, has_lines: bool) -> Rejects:
    """A document's records are named by their number, since their lines were lost in putting each on one."""
    numbered = f"select {_IS_RECORD} as is_record, row_number() over () as number from ({_scan([path])})"
    found = connection.execute(f"select number from ({numbered}) where not is_record limit 10").fetchall()
    numbers, lines = {number for (number,) in found}, []
    with path.open("rb") as stream:
        used_lines = ((line, text) for line, text in enumerate(stream, 1) if not text.isspace())
        for number, (line, text) in enumerate(islice(used_lines, max(numbers)), 1):
            if number in numbers:
                lines.append(line)
                try:
                    text.decode()
                except UnicodeDecodeError as error:
                    raise not_utf8(lines_of(origin, [line], 1), error) from error
    return Rejects(count, cause=NOT_A_RECORD, place=lines_of(origin, lines, count, "line" if has_lines else "record"))
