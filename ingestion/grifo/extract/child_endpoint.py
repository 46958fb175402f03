"""Asks a child's endpoint once for each row of a parent's batch."""

from collections.abc import Collection, Iterator, Sequence
from urllib.parse import quote

import pyarrow as pa

from grifo.config.children import PLACEHOLDER
from grifo.config.entity import Entity
from grifo.core.engine import Connection
from grifo.core.errors import GrifoError
from grifo.core.sql import identifier, parquet
from grifo.core.wording import counted
from grifo.extract.api import Api, ApiError
from grifo.extract.databases.arrow import CHUNK_BYTES, Chunk, write_parquet
from grifo.extract.extraction import Extraction
from grifo.extract.pages import walk
from grifo.extract.rest import first_request, open_api
from grifo.read.json_records import with_numbers_marked

_FIELDS = [pa.field("_members", pa.string()), pa.field("list", pa.string())]
# However they are escaped, clients and servers take these for a way to another path.
_NO_SEGMENT = "('', '.', '..')"


def fetch_lists(
    connection: Connection, extraction: Extraction, parent: Entity, stored: Collection[str]
) -> tuple[str, list[GrifoError]]:
    """SQL for `_members` and a page's `list`, in order of `place`, and an error for any parent passed over."""
    cells = []
    for spelling in PLACEHOLDER.findall(extraction.entity.endpoint or ""):
        if (name := parent.bronze_name(spelling)) not in (*stored, *parent.primary_key):
            message = f"{parent.name} has no column '{spelling}'. Correct the name in braces in 'endpoint'."
            raise GrifoError(message, code="missing_key")
        cells.append(f"{identifier(name)}::varchar")
    is_unsafe = " or ".join(f"{cell} in {_NO_SEGMENT}" for cell in cells)
    [(passed_over,)] = connection.execute(f"select count(*) from parents where {is_unsafe}").fetchall()
    # Rows that lead to one address share one walk. A row with a null there has no address, and so no children.
    connection.execute(f"""
        select [{", ".join(cells)}] as segments, list(_members order by _raw_file, _row_number)
        from parents where not ({is_unsafe}) group by all order by min((_raw_file, _row_number))
    """)
    file = extraction.scratch / "lists.parquet"
    with open_api(extraction) as api:
        write_parquet(file, _FIELDS, _chunks(connection, extraction, api))
    lists = f"""
        select _members, file_row_number as place, {with_numbers_marked("list")}::json as list from {parquet(file)}
    """
    message = (
        f"The endpoint was not asked for {counted(passed_over, 'parent row')} whose value is empty, '.' or '..', which "
        "would lead to another path. The other rows landed."
    )
    return lists, [GrifoError(message, code="api_failed")] * bool(passed_over)


def _chunks(connection: Connection, extraction: Extraction, api: Api) -> Iterator[Chunk]:
    rows: list[tuple[str, str]] = []
    size = 0
    for segments, parents in iter(connection.fetchone, None):
        for text in _pages(extraction, api, segments):
            rows += [(members, text) for members in parents]
            size += len(text) * len(parents)
            if size > CHUNK_BYTES:
                yield list(zip(*rows, strict=True))
                rows, size = [], 0
    if rows:
        yield list(zip(*rows, strict=True))


def _pages(extraction: Extraction, api: Api, segments: Sequence[str]) -> Iterator[str]:
    """The records of each page, as JSON text."""
    entity, values = extraction.entity, iter(segments)
    endpoint = PLACEHOLDER.sub(lambda _: quote(next(values), safe=""), entity.endpoint or "")
    has_answered = False
    try:
        for _, records in walk(api, entity, first_request(extraction, api, endpoint)):
            has_answered = True
            if records.items:
                yield api.echoes.hidden(records.text).decode()
    except ApiError as error:
        is_gone = error.status == 404 and not has_answered
        if not (is_gone and entity.pagination and "404" in (entity.pagination.ignore or ())):
            hint = " If a parent may be gone, list 404 under 'ignore' in 'pagination'." * is_gone
            raise GrifoError(error.message + hint, code=error.code, detail=f"{endpoint}: {error.detail}") from None
