"""Finds the records in a page of an API's answer."""

import codecs
from contextlib import suppress
from dataclasses import dataclass

import msgspec

from grifo.core.errors import GrifoError
from grifo.extract.api import Page
from grifo.read.json_records import with_stand_ins, without_stand_ins


class _Link(msgspec.Struct):
    rel: str = ""
    relation: str = ""
    href: msgspec.Raw = msgspec.Raw()
    url: msgspec.Raw = msgspec.Raw()


_LINKS = msgspec.json.Decoder(list[_Link])
_OBJECT = msgspec.json.Decoder(dict[str, msgspec.Raw] | None)
_RECORDS = msgspec.json.Decoder(list[msgspec.Raw] | dict[str, msgspec.Raw] | None)


@dataclass(frozen=True)
class Records:
    """`text` is the JSON that holds them: a list, null, or one object, which has `keys`.

    `items` are only to count and compare: NaN and the like are replaced in them.
    """

    text: bytes
    items: list[msgspec.Raw]
    keys: frozenset[str] | None = None

    @property
    def is_null(self) -> bool:
        return self.text.strip() == b"null"

    def after(self, count: int) -> "Records":
        rest = self.items[count:]
        return Records(without_stand_ins(b"[%b]" % b",".join(rest)), rest) if count else self


def read_records(page: Page, path: str | None) -> Records:
    if page.status == 204:
        return Records(b"[]", [])
    if page.status == 202:
        raise api_failed("The API answered 202 Accepted, so its data is not ready. Try again later.")
    if not page.content.strip():
        raise api_failed(f"The API answered {page.status} with no body. Try again later, or check 'endpoint'.")
    try:
        if (text := json_at(page.content, path)) is None:
            raise api_failed(f"The answer has no '{path}'. Set 'records' to the dotted path of the list.")
        found = _RECORDS.decode(with_stand_ins(text))
    except msgspec.ValidationError:
        raise api_failed("The answer has no list of records there. Correct 'records'.") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        message = "The answer is not JSON in UTF-8, is cut short or is nested too deep. Check 'endpoint' and 'auth'."
        raise api_failed(message) from None
    if isinstance(found, dict):
        return Records(text, [msgspec.Raw(with_stand_ins(text))] if found else [], frozenset(found))
    return Records(text, found or [])


def json_at(document: bytes, path: str | None) -> bytes | None:
    """The JSON text at a dotted path, or None if it is absent. A key may have dots itself, as @odata.nextLink does."""
    document = document.removeprefix(codecs.BOM_UTF8)
    if not path:
        return document
    members = members_of(with_stand_ins(document))
    key, _, rest = (path, "", "") if path in members else path.partition(".")
    return json_at(without_stand_ins(bytes(members[key])), rest) if key in members else None


def members_of(document: bytes | msgspec.Raw) -> dict[str, msgspec.Raw]:
    """A list of links, such as [{"rel": "next", "href": …}], counts as an object with an address for each relation."""
    with suppress(msgspec.ValidationError):
        links = {link.rel or link.relation: link.href or link.url for link in _LINKS.decode(document)}
        if "" not in links:
            return {relation: address for relation, address in links.items() if address}
    return _OBJECT.decode(document) or {}


def api_failed(message: str, detail: str = "") -> GrifoError:
    return GrifoError(message, code="api_failed", detail=detail)
