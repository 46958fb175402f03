"""Walks an API's pages to their end. A walk that cannot be sure of the end fails, rather than landing a part."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from urllib.parse import urljoin

import msgspec

from grifo.config.connection import Pagination
from grifo.config.entity import Entity
from grifo.core.errors import GrifoError
from grifo.extract.api import Api, ApiError, Page
from grifo.extract.api_request import Request
from grifo.extract.completeness import Completeness
from grifo.extract.page_records import Records, api_failed, json_at, read_records
from grifo.extract.shifts import SHIFTS, Shifts
from grifo.read.json_records import without_stand_ins

_POINTER = msgspec.json.Decoder(str | int | bool | None)
_DEFAULT_PATHS = {"cursor": "next_cursor", "next_url": "next"}
_LOOP = "The API's pages go round in a loop. Check 'pagination' and 'records'."
# A link that only counts pages or rows is no safer than counting them here.
_POSITION = re.compile(r"[?&](\$|%24|page(\[|%5B|_)?)?(page|number|offset|skip)(\]|%5D)?=\d+\b", re.IGNORECASE)
_NAMES_A_NEXT_PAGE = re.compile(rb'"[^"]*(next|cursor)[^"]*"\s*:\s*("[^"]|[1-9])', re.IGNORECASE)


def walk(api: Api, entity: Entity, request: Request) -> Iterator[tuple[bytes, Records]]:
    """Each page and its records, without those that only repeat the end of the page before."""
    paging = entity.pagination or Pagination("none")
    parameter = paging.parameter or paging.type
    if paging.size:
        size_parameter = paging.size_parameter or ("per_page" if paging.type == "page" else "limit")
        request = request.having(size_parameter, paging.size)
    position = paging.start if paging.start is not None else int(paging.type == "page")
    is_counted = paging.type in ("page", "offset")
    is_by_token, pointer = paging.type in ("cursor", "last_record"), None
    completeness = Completeness(entity)
    shifts = None if SHIFTS in (paging.ignore or ()) else Shifts(entity, can_overlap=paging.type == "offset")
    seen: set[object] = set()
    fullest, size, number, overlaps, asked_before = paging.size or 0, None, 1, 0, request
    while True:
        overlap = shifts.overlap if shifts else 0
        asked = request.having(parameter, position - overlap if is_counted else pointer if is_by_token else None)
        try:
            page = api.fetch(asked)
        except ApiError as error:
            # Some APIs answer 404 past their end. That is believed only after a page that was not full.
            if is_counted and error.status == 404 and size is not None and size < fullest:
                completeness.confirm(trusts_links=False)
                return
            raise
        with _on_page(number):
            sent = read_records(page, entity.records)
            pointer = _pointer(page, paging, sent, is_first=number == 1)
            digest = hashlib.sha256(sent.text).digest()
            if is_counted and (digest, 0) in seen and not overlap:
                raise api_failed(_LOOP)
            is_by_position = is_counted or (not is_by_token and _POSITION.search(f"{pointer} {request.url}"))
            repeated: int | None = 0
            if shifts and is_by_position:
                repeated = shifts.repeated(sent, partial(_read, api, entity, asked_before))
            if repeated is None:
                continue
            completeness.add(page, records := sent.after(repeated), sent=len(sent.items))
        size, overlaps, asked_before = len(sent.items), overlaps + overlap, asked
        fullest = max(fullest, size)
        if size > overlap and number - overlaps // size > paging.max_pages:
            raise _too_many(paging)
        yield page.content.replace(sent.text, records.text, 1) if repeated else page.content, records

        ends_when_empty = is_counted or paging.type == "last_record" or pointer in seen
        if (ends_when_empty and size == overlap) or not (is_counted or pointer is not None):
            completeness.confirm(trusts_links=not ends_when_empty)
            return
        if is_counted:
            position += 1 if paging.type == "page" else size - overlap
        elif number >= paging.max_pages + bool(size):
            raise _too_many(paging)
        elif not is_by_token:
            request = request.to(urljoin(page.url, str(pointer)))
        if (mark := (digest, repeated) if is_counted else pointer) in seen:
            raise GrifoError(_LOOP, code="api_failed", place=f"page {number}")
        seen.add(mark)
        number += 1


def _read(api: Api, entity: Entity, request: Request) -> Records:
    return read_records(api.fetch(request), entity.records)


@contextmanager
def _on_page(number: int) -> Iterator[None]:
    try:
        yield
    except GrifoError as error:
        place, detail = f"page {number}", error.detail
        raise GrifoError(
            error.message, code=error.code, place=place, detail=detail, transient=error.transient
        ) from None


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
