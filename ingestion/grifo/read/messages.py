"""A topic's messages, as a stream source stored them. Each value is one record of JSON Lines, or one rejected line."""

from dataclasses import replace

from msgspec import structs

from grifo.core.scratch import scratch_file
from grifo.core.sql import literal, parquet
from grifo.read import json_records
from grifo.read.limits import MAX_RECORD_BYTES
from grifo.read.part import BatchFile, Part, Reading, lines_of

NOT_A_MESSAGE = (
    "A message is not one JSON object in UTF-8, has the same key twice, or is past a limit of size or depth."
)

# Replaces a message that is no usable JSON object. The reader then rejects that one record, and not the whole file.
_REJECTED = "false"
_SPACE = "chr(65279) || ' ' || chr(9) || chr(10) || chr(13)"


def read(reading: Reading, file: BatchFile) -> Part:
    connection, lines = reading.connection, scratch_file(reading.scratch)
    judged = f"""
        select partition, "offset", case
            when not coalesce(starts_with(text, '{{') and json_valid(text), false) then '{_REJECTED}'
            when strlen(text) > {MAX_RECORD_BYTES} or {json_records.depth_check("text")} then '{_REJECTED}'
            when list_unique(json_keys(text)) < len(json_keys(text)) then '{_REJECTED}'
            else replace(replace(text, chr(10), ' '), chr(13), ' ')
        end as line
        from (select *, ltrim(try(decode(value)), {_SPACE}) as text from {parquet(file.path)})
    """
    connection.execute(f"""
        copy (select line from ({judged})) to {literal(lines)} (format csv, header false, quote '', escape '')
    """)
    part = json_records.read(reading, replace(file, path=lines, format="jsonl"))
    if (rejects := part.rejects()).count:
        first = f"""select partition || ':' || "offset" from ({judged}) where line = '{_REJECTED}' limit 10"""
        places = [place for (place,) in connection.execute(first).fetchall()]
        place = lines_of(file.origin, places, rejects.count, "message")
        rejects = structs.replace(rejects, cause=NOT_A_MESSAGE, place=place)
    return structs.replace(part, rejects=lambda: rejects)
