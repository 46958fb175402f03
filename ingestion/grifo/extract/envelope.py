"""What a page of an API says beside its records: that something failed, that more is to come, and how much in all."""

import codecs
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

import msgspec

from grifo.extract.api import Page
from grifo.extract.page_records import members_of
from grifo.read.json_records import with_stand_ins

MAX_DEPTH = 4

# Keys are compared in lower case with only their letters, so `has_more`, `hasMore` and `X-Has-More` are one.
_CONTAINER = re.compile(
    "(response|result|search)?(meta(data)?|pag(e|es|ing|ination)(info)?|links?|info|status|cursors?|next(page)?)"
)
_ERROR = re.compile("(error|fault|exception)s?(code|message|msg|description)?|errcode|incompleteresults|timedout")
_NO_ERROR = re.compile(r"0+|-1|2\d\d|false|none|null|ok|success\w*|no errors?")
_SUCCESS = re.compile("ok|success|succeeded")
_STATUS = re.compile("(status|http)?code|status|result")
_REMARK = re.compile("message|msg|detail|reason|warnings?")
_MORE = re.compile("(has)?more(results|records|items|pages?|data|available)?|hasnext(page)?|(is)?truncated")
_LAST = re.compile("(is)?last(page)?|done|endofstream")
_NEXT = re.compile(
    "(odata)?next(page|records|results)?(link|url|uri|href|path|cursor|token|offset|key|number|marker|start|id)?"
    "|(next)?continuation(token)?"
)
# Once a walk is under way, these may only repeat where it is.
_POSITION = re.compile(
    "(after|end|page|paging|pagination|scroll)?(cursor|marker)|(starting|search)?after(url|key)?|bookmark|continue"
    "|(page|paging|pagination|skip|resumption)token|scrollid|lastevaluatedkey"
)
_OFFSET = re.compile("offset")
_SIZE = re.compile("limit|perpage|pagesize|maxresults")
_TOTAL = re.compile("total(count|results|items|records|elements|entries|size|rows)?|odatacount")
_PAGES = re.compile("totalpages|pagecount|lastpage|pages")


@dataclass(frozen=True)
class Envelope:
    """`fields` are by their dotted path in the answer, or by the name of their header.

    Their values are text in lower case. A null, or a list or an object with nothing in it, is empty.
    """

    fields: Mapping[str, str]

    def error(self) -> str | None:
        """This and the other questions are answered with the field that says so."""
        failed = [path for path, value in self._named(_ERROR) if value and not _NO_ERROR.fullmatch(value)]
        failed += [path for path, value in self._named(_SUCCESS) if value == "false"]
        failed += [path for path, value in self._named(_STATUS) if re.fullmatch(r"[45]\d\d|error|fail\w*", value)]
        return next(iter(failed), None)

    def is_all_error(self) -> bool:
        """For an answer that is taken as one record, since a record may well have a field called `error`."""
        words = (_ERROR, _SUCCESS, _STATUS, _REMARK)
        keys = [_plain(path) for path in self.fields if "." not in path]
        return bool(self.error()) and 2 * sum(any(word.fullmatch(key) for word in words) for key in keys) >= len(keys)

    def remarks(self) -> dict[str, str]:
        return {path: value for path, value in self._named(_REMARK) if value}

    def more(self, *, trusts_links: bool) -> str | None:
        """A plain yes or no overrules a link, which some APIs give even on their last page."""
        if flags := self._flags():
            return next((path for path, says_more in flags if says_more), None)
        return self.next_page() if trusts_links else None

    def next_page(self) -> str | None:
        """Where the field is an object, as in `next: {href: …}`, the member that has the address."""
        path = self._filled(_NEXT)
        addresses = (f"{path}.{key}" for key in ("href", "url", "uri", "link"))
        return next((address for address in addresses if address in self.fields), path)

    def position(self) -> str | None:
        """A token from which to go on. A number in `offset` is that of the page itself."""
        tokens = (path for path, value in self._named(_OFFSET) if re.search("[a-z/]", value) and value != "false")
        return self._filled(_POSITION) or next(tokens, None)

    def hint_of_more(self, rows: int) -> str | None:
        """For a lone page that says neither whether it is the last, nor how much there is in all."""
        if not rows or self._flags() or any(self._named(_NEXT)) or self.total_rows() or self.total_pages():
            return None
        size = self._number(_SIZE)
        return self.position() or (size[0] if size and size[1] == rows else None)

    def total_rows(self) -> tuple[str, int] | None:
        # A bare `count` is often that of the page. Beside `next` and `previous` it is that of them all.
        is_counted = {"next", "previous"} <= self.fields.keys()
        return self._number(_TOTAL) or (self._number(re.compile("count")) if is_counted else None)

    def total_pages(self) -> tuple[str, int] | None:
        return self._number(_PAGES)

    def _flags(self) -> list[tuple[str, bool]]:
        flags = [(path, value in ("true", "1")) for path, value in self._named(_MORE) if value]
        return flags + [(path, value == "false") for path, value in self._named(_LAST) if value in ("true", "false")]

    def _filled(self, name: re.Pattern[str]) -> str | None:
        return next((path for path, value in self._named(name) if value not in ("", "0", "-1", "false")), None)

    def _number(self, name: re.Pattern[str]) -> tuple[str, int] | None:
        return next(((path, int(text)) for path, text in self._named(name) if re.fullmatch("[0-9]{1,18}", text)), None)

    def _named(self, name: re.Pattern[str]) -> Iterator[tuple[str, str]]:
        return ((path, value) for path, value in self.fields.items() if name.fullmatch(_plain(path)))


def read_envelope(page: Page, records: str | None, ignored: Collection[str]) -> Envelope:
    fields = dict(_fields(with_stand_ins(page.content.removeprefix(codecs.BOM_UTF8)), "", records or ""))
    # In `Content-Range: 0-24/3573`, the total follows the slash.
    headers = {"Link.next": page.next_link, "Content-Range.total": page.headers.get("Content-Range", "").split("/")[-1]}
    for name, value in {**page.headers, **headers}.items():
        if value and any(sign.fullmatch(_plain(name)) for sign in (_MORE, _NEXT, _TOTAL, _PAGES)):
            fields[name] = value.lower()
    return Envelope({path: value for path, value in fields.items() if path not in ignored})


def _fields(document: bytes | msgspec.Raw, prefix: str, records: str, depth: int = 0) -> Iterator[tuple[str, str]]:
    """Looks only on the way to the records, and in objects that are named for paging."""
    members = {}
    with suppress(msgspec.DecodeError):
        members = members_of(document)
    for key, raw in members.items():
        if (path := prefix + key) != records:
            text = bytes(memoryview(raw)[:200]).decode(errors="replace").lower()
            yield path, "" if re.fullmatch(r"null|[][{}\s]*", text) else text.strip('"')
            if records.startswith(f"{path}.") or (depth < MAX_DEPTH and _CONTAINER.fullmatch(_plain(key))):
                yield from _fields(raw, f"{path}.", records, depth + 1)


def _plain(path: str) -> str:
    key = path.lower().replace("@odata.", "odata").rpartition(".")[2]
    return re.sub("^x-(wp-|pagination-)?|[^a-z]", "", key)
