"""Walks an API's pages to their end. A walk that cannot be sure of the end fails, rather than landing a part."""

import hashlib
import re
from collections.abc import Iterator
from itertools import count
from urllib.parse import urljoin

import msgspec

from grifo.config.connection import Pagination
from grifo.config.entity import Entity
from grifo.core.errors import GrifoError
from grifo.extract.api import Api, ApiError, Page
from grifo.extract.api_request import Request
from grifo.extract.completeness import Completeness
from grifo.extract.page_records import Records, api_failed, json_at, read_records
from grifo.read.json_records import without_stand_ins

_POINTER = msgspec.json.Decoder(str | int | bool | None)
_DEFAULT_PATHS = {"cursor": "next_cursor", "next_url": "next"}
_NAMES_A_NEXT_PAGE = re.compile(rb'"[^"]*(next|cursor)[^"]*"\s*:\s*("[^"]|[1-9])', re.IGNORECASE)


def walk(api: Api, entity: Entity, request: Request) -> Iterator[tuple[bytes, Records]]:
    """Each page, with its records."""
    paging = entity.pagination or Pagination("none")
    parameter = paging.parameter or paging.type
    if paging.size:
        size_parameter = paging.size_parameter or ("per_page" if paging.type == "page" else "limit")
        request = request.having(size_parameter, paging.size)
    position = paging.start if paging.start is not None else int(paging.type == "page")
    is_counted = paging.type in ("page", "offset")
    is_by_token, pointer = paging.type in ("cursor", "last_record"), None
    completeness = Completeness(entity)
    seen: set[object] = set()
    fullest, size = paging.size or 0, None
    for number in count(1):
        try:
            page = api.fetch(request.having(parameter, position if is_counted else pointer if is_by_token else None))
        except ApiError as error:
            # Some APIs answer 404 past their end. That is believed only after a page that was not full.
            if is_counted and error.status == 404 and size is not None and size < fullest:
                completeness.confirm(trusts_links=False)
                return
            raise
        try:
            records = read_records(page, entity.records)
            completeness.add(page, records)
            pointer = _pointer(page, paging, records, is_first=number == 1)
        except GrifoError as error:
            raise GrifoError(error.message, code=error.code, place=f"page {number}", detail=error.detail) from None
        size = len(records.items)
        fullest = max(fullest, size)
        if size and number > paging.max_pages:
            raise _too_many(paging)
        yield page.content, records

        ends_when_empty = is_counted or paging.type == "last_record" or pointer in seen
        if (ends_when_empty and not size) or not (is_counted or pointer is not None):
            completeness.confirm(trusts_links=not ends_when_empty)
            return
        mark = hashlib.sha256(records.text).digest() if is_counted else pointer
        if is_counted:
            position += 1 if paging.type == "page" else size
        elif number >= paging.max_pages + bool(size):
            raise _too_many(paging)
        elif not is_by_token:
            request = request.to(urljoin(page.url, str(pointer)))
        if mark in seen:
            message = "The API's pages go round in a loop. Check 'pagination' and 'records'."
            raise GrifoError(message, code="api_failed", place=f"page {number}")
        seen.add(mark)


def _pointer(page: Page, paging: Pagination, records: Records, *, is_first: bool) -> str | int | None:
    """The next page's token or address, if this one gives any."""
    if paging.type == "last_record":
        return _of_last_record(records, paging.path) if records.items else None
    if paging.type not in _DEFAULT_PATHS:
        return page.next_link if paging.type == "link_header" else None
    path = paging.path or _DEFAULT_PATHS[paging.type]
    wrong_path = api_failed(f"The next page is not named at '{path}'. Correct the 'path' of 'pagination'.")
    try:
        text = json_at(page.content, path) if page.content.strip() else b"null"
        # The key is absent on a last page. If this page names a next one under another key, the YAML's path is wrong.
        if text is None and is_first and _NAMES_A_NEXT_PAGE.search(page.content.replace(records.text, b"")):
            raise wrong_path
        pointer: str | int | None = _POINTER.decode(text or b"null")
    except msgspec.ValidationError:
        raise wrong_path from None
    return pointer or None


def _of_last_record(records: Records, path: str | None) -> str | int:
    try:
        return msgspec.json.decode(
            json_at(without_stand_ins(bytes(records.items[-1])), path) or b"null", type=str | int
        )
    except msgspec.ValidationError:
        message = f"The page's last record has no text or whole number at '{path}'. Correct the 'path' of 'pagination'."
        raise api_failed(message) from None


def _too_many(paging: Pagination) -> GrifoError:
    message = f"The API has more than {paging.max_pages:,} pages. Nothing landed. Raise 'max_pages' or 'size'."
    return GrifoError(message, code="limit_exceeded")
