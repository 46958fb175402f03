"""Saves each page of an API's answer as a raw file."""

import re
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from grifo.core.cursors import Cursor
from grifo.extract.api import Api
from grifo.extract.api_request import Request
from grifo.extract.delivery import Extracted
from grifo.extract.echoes import secret_references
from grifo.extract.extraction import Extraction
from grifo.extract.pages import walk
from grifo.extract.query_result import deliver
from grifo.extract.window import Window
from grifo.read.rows import LocalFile

_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d(?:([T ])\d\d:\d\d(:\d\d)?(\.\d+)?(Z|[-+]\d\d(?::?\d\d)?)?)?")


def extract(extraction: Extraction) -> Iterator[Extracted]:
    entity, window = extraction.entity, extraction.window
    files: list[LocalFile] = []
    total = 0
    with open_api(extraction) as api:
        request = first_request(extraction, api, entity.endpoint or "")
        if window and entity.load.parameter:
            request = request.having(
                entity.load.parameter, None if window.low is None else _spelled(window.low, window)
            )
        for number, (content, records) in enumerate(walk(api, entity, request), 1):
            # An empty first page is kept, as the record of an empty snapshot.
            if records.items or not files:
                name = f"page-{number:05d}.json"
                files.append(LocalFile(extraction.scratch / name, name))
                files[-1].path.write_bytes(api.echoes.hidden(content))
                total += len(records.items)
    yield from deliver(extraction, files, is_empty=not total)


def open_api(extraction: Extraction) -> closing[Api]:
    api = Api(extraction.entity.source.connection, extraction.bronze.credential, extraction.retry)
    for name, reference in secret_references(extraction.entity):
        api.echoes.add(name, api.resolve(reference))
    return closing(api)


def first_request(extraction: Extraction, api: Api, endpoint: str) -> Request:
    entity = extraction.entity
    base, _, base_query = api.base_url.partition("?")
    path, _, query = api.resolve(endpoint).partition("?")
    query = "&".join(filter(None, (base_query, query)))
    url = f"{base.rstrip('/')}/{path.lstrip('/')}{'?' * bool(query)}{query}"
    return Request(url, extraction.with_secrets(entity.params), entity.method, extraction.with_secrets(entity.body))


def _spelled(bound: Cursor, window: Window) -> str | int:
    """The bound as the API itself writes its cursor, which is the one spelling that it is sure to understand."""
    if isinstance(bound, int):
        return bound
    entity = window.entity
    local = bound.astimezone(ZoneInfo(entity.timezone))
    if (declared := entity.column(window.column)) and declared.formats:
        return local.strftime(declared.formats[0])
    if not (like := _ISO_TIME.fullmatch(window.spelling or entity.load.start or "")):
        return f"{bound.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
    joint, seconds, fraction, offset = like.groups("")
    if not joint:
        return local.date().isoformat()
    moment = bound.astimezone(datetime.fromisoformat(like[0]).tzinfo) if offset else local
    text = moment.replace(tzinfo=None).isoformat(joint, "seconds" if seconds else "minutes")
    return text + re.sub(r"\d", "0", fraction) + offset
