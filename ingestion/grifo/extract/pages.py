"""Walks an API's pages to their end. A walk that cannot be sure of the end fails, rather than landing a part."""

import codecs
import hashlib
import re
from collections.abc import Iterator, Mapping
from itertools import count
from urllib.parse import urljoin

import msgspec

from grifo.config.connection import Pagination
from grifo.config.entity import Entity
from grifo.core.errors import GrifoError
from grifo.extract.api import Api, ApiError, Page

_OBJECT = msgspec.json.Decoder(dict[str, msgspec.Raw] | None)
_RECORDS = msgspec.json.Decoder(list[msgspec.Raw] | dict[str, msgspec.Raw] | None)
_POINTER = msgspec.json.Decoder(str | int | bool | None)
_DEFAULT_PATHS = {"cursor": "next_cursor", "next_url": "next"}
_NAMES_A_NEXT_PAGE = re.compile(rb'"[^"]*(next|cursor)[^"]*"\s*:\s*("[^"]|[1-9])', re.IGNORECASE)


def walk(api: Api, entity: Entity, url: str, params: Mapping[str, str]) -> Iterator[tuple[bytes, int]]:
    """Each page, with the number of its records."""
    paging = entity.pagination or Pagination("none")
    parameter = paging.parameter or paging.type
    if paging.size:
        params = {
            **params,
            paging.size_parameter or ("per_page" if paging.type == "page" else "limit"): str(paging.size),
        }
    position = paging.start if paging.start is not None else int(paging.type == "page")
    is_counted = paging.type in ("page", "offset")
    seen: set[str | bytes] = set()
    fullest, size = paging.size or 0, None
    for number in count(1):
        try:
            page = api.get(url, {**params, parameter: str(position)} if is_counted else params)
        except ApiError as error:
            # Some APIs answer 404 past their end. That is believed only after a page that was not full.
            if is_counted and error.status == 404 and size is not None and size < fullest:
                return
            raise
        size, records = _records(page, entity.records, number)
        fullest = max(fullest, size)
        if size and number > paging.max_pages:
            raise _too_many(paging)
        yield page.content, size

        if is_counted:
            if not size:
                return
            position += 1 if paging.type == "page" else size
            mark: str | bytes = hashlib.sha256(records).digest()
        else:
            mark = pointer = _pointer(page, paging, records, number)
            if not pointer or (pointer in seen and not size):
                return
            if number >= paging.max_pages + bool(size):
                raise _too_many(paging)
            url, params = (
                (url, {**params, parameter: pointer}) if paging.type == "cursor" else (urljoin(page.url, pointer), {})
            )
        if mark in seen:
            raise _failed("The API's pages go round in a loop. Check 'pagination' and 'records'.", number)
        seen.add(mark)


def _records(page: Page, path: str | None, number: int) -> tuple[int, bytes]:
    """How many there are, and their text."""
    try:
        text = _at(page.content, path) if page.content.strip() else b"null"
        if text is None:
            raise _failed(f"The answer has no '{path}'. Set 'records' to the dotted path of the list.", number)
        found = _RECORDS.decode(text)
    except msgspec.ValidationError:
        raise _failed("The answer has no list of records there. Correct 'records'.", number) from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        message = "The answer is not JSON in UTF-8, is cut short or is nested too deep. Check 'endpoint' and 'auth'."
        raise _failed(message, number) from None
    return len(found) if isinstance(found, list) else int(bool(found)), text


def _pointer(page: Page, paging: Pagination, records: bytes, number: int) -> str:
    """The next page's token or address; empty after the last."""
    if paging.type not in _DEFAULT_PATHS:
        return (page.next_link or "") if paging.type == "link_header" else ""
    path = paging.path or _DEFAULT_PATHS[paging.type]
    wrong_path = _failed(f"The next page is not named at '{path}'. Correct the 'path' of 'pagination'.", number)
    try:
        text = _at(page.content, path) if page.content.strip() else b"null"
        # A last page may omit the key, but then it names no next page in some other place.
        if text is None and number == 1 and _NAMES_A_NEXT_PAGE.search(page.content.replace(records, b"")):
            raise wrong_path
        pointer = _POINTER.decode(text or b"null")
    except msgspec.ValidationError:
        raise wrong_path from None
    return str(pointer or "")


def _at(document: bytes, path: str | None) -> bytes | None:
    """The JSON text at a dotted path, or None if it is absent. A key may have dots itself, as @odata.nextLink does."""
    document = document.removeprefix(codecs.BOM_UTF8)
    if not path:
        return document
    members = _OBJECT.decode(document) or {}
    key, _, rest = (path, "", "") if path in members else path.partition(".")
    return _at(bytes(members[key]), rest) if key in members else None


def _too_many(paging: Pagination) -> GrifoError:
    message = f"The API has more than {paging.max_pages:,} pages. Nothing landed. Raise 'max_pages' or 'size'."
    return GrifoError(message, code="limit_exceeded")


def _failed(message: str, number: int) -> GrifoError:
    return GrifoError(message, code="api_failed", place=f"page {number}")
