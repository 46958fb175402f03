"""What a page of an API says beside its records: that something failed, that more is to come, and how much in all."""

import codecs
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

import msgspec

from grifo.extract.api import Page
from grifo.read.json_records import with_stand_ins

MAX_DEPTH = 4

_MEMBERS = msgspec.json.Decoder(dict[str, msgspec.Raw])
# Keys are compared in lower case with only their letters, so `has_more`, `hasMore` and `X-Has-More` are one.
_CONTAINER = re.compile("(response|result|search)?(meta(data)?|pag(e|es|ing|ination)(info)?|links?|info|status)")
_ERROR = re.compile("(error|fault|exception)s?(code|message|msg|description)?|errcode|incompleteresults|timedout")
_NO_ERROR = re.compile(r"0+|-1|2\d\d|false|none|null|ok|success\w*|no errors?")
_SUCCESS = re.compile("ok|success|succeeded")
_STATUS = re.compile("(status|http)?code|status|result")
_REMARK = re.compile("message|msg|detail|reason|warnings?")
_MORE = re.compile("(has)?more(results|records|items|pages?|data|available)?|hasnext(page)?|(is)?truncated")
_LAST = re.compile("(is)?last(page)?|done|endofstream")
_NEXT = re.compile("(odata)?next(page|records)?(link|url|uri|cursor|token|offset|key|number)?|continuation(token)?")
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
        flags = [(path, value in ("true", "1")) for path, value in self._named(_MORE) if value]
        flags += [(path, value == "false") for path, value in self._named(_LAST) if value in ("true", "false")]
        if flags:
            return next((path for path, says_more in flags if says_more), None)
        return self.next_page() if trusts_links else None

    def next_page(self) -> str | None:
        return next((path for path, value in self._named(_NEXT) if value not in ("", "0", "-1", "false")), None)

    def total_rows(self) -> tuple[str, int] | None:
        # A bare `count` is often that of the page. Beside `next` and `previous` it is that of them all.
        is_counted = {"next", "previous"} <= self.fields.keys()
        return self._number(_TOTAL) or (self._number(re.compile("count")) if is_counted else None)

    def total_pages(self) -> tuple[str, int] | None:
        return self._number(_PAGES)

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
        members = _MEMBERS.decode(document)
    for key, raw in members.items():
        if (path := prefix + key) != records:
            text = bytes(memoryview(raw)[:200]).decode(errors="replace").lower()
            yield path, "" if re.fullmatch(r"null|[][{}\s]*", text) else text.strip('"')
            if records.startswith(f"{path}.") or (depth < MAX_DEPTH and _CONTAINER.fullmatch(_plain(key))):
                yield from _fields(raw, f"{path}.", records, depth + 1)


def _plain(path: str) -> str:
    key = path.lower().replace("@odata.", "odata").rpartition(".")[2]
    return re.sub("^x-(wp-|pagination-)?|[^a-z]", "", key)
