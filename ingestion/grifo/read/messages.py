"""A topic's messages, as a stream source stored them. Each value is one record of JSON Lines, or one rejected line."""

from dataclasses import replace

from msgspec import structs

from grifo.config.entity import Entity
from grifo.core.scratch import scratch_file
from grifo.core.sql import literal, parquet
from grifo.read import json_records
from grifo.read.limits import MAX_RECORD_BYTES
from grifo.read.part import BatchFile, Field, Part, Reading, lines_of
from grifo.read.rows import LocalFile

NOT_A_MESSAGE = (
    "A message is not one JSON object in UTF-8, has the same key twice, or is past a limit of size or depth."
)

# Replaces a message that is no usable JSON object. The reader then rejects that one record, and not the whole file.
_REJECTED = "false"
# A field that is true in the record of a tombstone. It becomes `_is_deleted`, and no column.
TOMBSTONE = "_grifo_tombstone"
_SPACE = "chr(65279) || ' ' || chr(9) || chr(10) || chr(13)"


def read(reading: Reading, file: BatchFile) -> Part:
    connection, lines = reading.connection, scratch_file(reading.scratch)
    judged = _judged(reading, file)
    connection.execute(f"""
        copy (select line from ({judged})) to {literal(lines)} (format csv, header false, quote '', escape '')
    """)
    part = json_records.read(reading, replace(file, path=lines, format="jsonl"))
    [(values,)] = connection.execute(f"select count(value) from {parquet(file.path)}").fetchall()
    if not values and part.fields:
        part = _with_declared_fields(part, reading.entity)
    if (rejects := part.rejects()).count:
        first = f"""select partition || ':' || "offset" from ({judged}) where line = '{_REJECTED}' limit 10"""
        places = [place for (place,) in connection.execute(first).fetchall()]
        place = lines_of(file.origin, places, rejects.count, "message")
        rejects = structs.replace(rejects, cause=NOT_A_MESSAGE, place=place)
    return structs.replace(part, rejects=lambda: rejects)


def keys(reading: Reading, file: LocalFile) -> str:
    """SQL for the `_row_number` of each record, and the key of its message as `_message_key`."""
    key = """trim(try(decode(key)), '"')"""
    records = f"from ({_judged(reading, file)}) where line <> '{_REJECTED}'"
    return f"select row_number() over () as _row_number, {key} as _message_key from ({records})"


def _judged(reading: Reading, file: LocalFile) -> str:
    return f"""
        select partition, "offset", key, case
            when not coalesce(starts_with(text, '{{') and json_valid(text), false) then '{_REJECTED}'
            when strlen(text) > {MAX_RECORD_BYTES} or {json_records.depth_check("text")} then '{_REJECTED}'
            when list_unique(json_keys(text)) < len(json_keys(text)) then '{_REJECTED}'
            else replace(replace(text, chr(10), ' '), chr(13), ' ')
        end as line
        from (select *, ltrim({_record(reading, parquet(file.path))}, {_SPACE}) as text from {parquet(file.path)})
    """


def _record(reading: Reading, messages: str) -> str:
    """SQL for a message's JSON. That of a tombstone is made from its key, and is null if the key is not a row's."""
    entity, value, key = reading.entity, "try(decode(value))", "try(decode(key))"
    if not entity.load.deletes or any(column.path for column in entity.columns if column.name in entity.primary_key):
        return value
    # Spelled in another way than the other messages do, a field would become a second column.
    used = reading.connection.execute(f"""
        select distinct unnest(try(json_keys(if(value is null, {key}, {value})))) as field from {messages} order by 1
    """).fetchall()
    spellings = {entity.bronze_name(field): field for (field,) in used}
    # A key that is no JSON is the one field's text, unless it is binary.
    whole = f"""case
        when regexp_full_match({key}, '-?(0|[1-9][0-9]*)|".*"') then {key}
        when not regexp_matches({key}, '^$|^[{{]|[[:cntrl:]]') then to_json({key})::varchar
    end"""
    members = [literal(f'{{"{TOMBSTONE}":true')]
    for field in (spellings.get(name, name) for name in entity.primary_key):
        member = f"nullif(try(json_extract({key}, {literal(json_records.pointer_to(field))}))::varchar, 'null')"
        member = f"coalesce({member}, {whole})" if len(entity.primary_key) == 1 else member
        members.append(f"',' || to_json({literal(field)}) || ':' || {member}")
    return f"if(value is null, {' || '.join(members)} || '}}', {value})"


def _with_declared_fields(part: Part, entity: Entity) -> Part:
    """Tombstones alone say nothing of the other columns, which must not count as removed."""
    names = {entity.bronze_name(field.name) for field in part.fields if field.name != TOMBSTONE}
    absent = (column for column in entity.columns if column.required and column.name not in names)
    added = (Field(column.name, "null::varchar", bronze_name=column.name) for column in absent)
    return structs.replace(part, fields=(*part.fields, *added))
