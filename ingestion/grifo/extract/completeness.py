"""Weighs the evidence that a walk through an API's pages has every row."""

import re
from contextlib import suppress

import msgspec

from grifo.access.redaction import redact
from grifo.config.entity import Entity
from grifo.core.errors import GrifoError
from grifo.core.wording import counted
from grifo.extract.api import Page
from grifo.extract.envelope import Envelope, read_envelope
from grifo.extract.page_records import Records, api_failed

_MOVED = "Nothing landed. If rows came or went during the walk, run again."


class Completeness:
    """Is shown each page, and raises at any sign of an error, of more pages, or of a count that does not match."""

    def __init__(self, entity: Entity) -> None:
        self._records_path, self._paging = entity.records, entity.pagination
        self._last, self._last_records = Envelope({}), Records(b"", [])
        self._rows = self._pages = 0
        self._totals: list[int] = []
        self._total_field = ""

    def add(self, page: Page, records: Records, *, sent: int) -> None:
        """`records` are those not read before, of the `sent` that the page has."""
        envelope = read_envelope(page, self._records_path, self._paging.ignore or () if self._paging else ())
        is_one_record = not self._records_path and records.keys is not None
        if (field := envelope.error()) and (not is_one_record or envelope.is_all_error()):
            raise _reported_error(page, f"The API reports an error in '{field}'. Try again later. {_ignore(field)}")
        if records.is_null and self._pages and envelope.remarks().items() - self._last.remarks().items():
            field = next(iter(envelope.remarks()))
            raise _reported_error(page, f"The API sent a '{field}' and no records. Try again later. {_ignore(field)}")
        if self._is_no_page(records):
            raise _reported_error(page, "The API sent an object where it had sent a list of records. Try again later.")
        # In a single record, `total` or `next` is data and not paging, unless the record holds a list of others.
        if is_one_record and not any(re.match(r"\[\s*\{", text) for text in envelope.fields.values()):
            envelope = Envelope({path: text for path, text in envelope.fields.items() if path == "Link.next"})
        if not is_one_record and (records.items or not self._pages) and (total := envelope.total_rows()):
            self._add_total(*total, records, sent)
        self._last, self._last_records = envelope, records
        self._rows += len(records.items)
        self._pages += bool(records.items)

    def confirm(self, *, trusts_links: bool) -> None:
        """`trusts_links` is false where the walk has asked for the page after the last, and found nothing."""
        paging = self._paging
        if paging and paging.type == "none":
            return
        if field := self._last.more(trusts_links=trusts_links):
            raise self._cut_short(field)
        if not paging and (field := self._last.hint_of_more(self._rows)):
            raise self._cut_short(field)
        if paging and (paging.start or 0) > 1:
            return
        if (pages := self._last.total_pages()) and pages[1] > max(self._pages, 1):
            raise self._cut_short(pages[0])
        if totals := self._totals:
            # If the total only grew during the walk, the new rows may be absent. If it fell, a row may have been
            # skipped.
            least = totals[0] if totals == sorted(totals) else max(totals)
            if self._rows < least and not paging:
                raise self._cut_short(self._total_field)
            if not least <= self._rows <= max(totals):
                told = (
                    f"The API states {counted(max(totals), 'row')} in '{self._total_field}', and sent {self._rows:,}."
                )
                message = f"{told} {_MOVED} {_ignore(self._total_field)}"
                raise GrifoError(message, code="api_failed", transient=len(set(totals)) > 1)

    def _is_no_page(self, records: Records) -> bool:
        """Some APIs leave out the brackets around a last record, which then has the keys of those before it."""
        before = self._last_records
        if records.keys is None or before.keys is not None or not before.items:
            return False
        if not records.keys:
            return not self._records_path
        with suppress(msgspec.ValidationError):
            usual = msgspec.json.decode(before.items[-1], type=dict[str, msgspec.Raw])
            return 2 * len(records.keys & usual.keys()) <= len(records.keys)
        return True

    def _add_total(self, field: str, total: int, records: Records, sent: int) -> None:
        # After the first page, a total equal to the page's own length counts that page and not the whole result.
        if self._pages and total == sent:
            self._totals = self._totals if max(self._totals, default=0) > self._rows else []
            return
        has_grown = self._totals and total > self._totals[-1]
        if has_grown and set(map(bytes, records.items)) & set(map(bytes, self._last_records.items)):
            raise api_failed(f"The API's '{field}' grew, and a page repeats a record of the one before. {_MOVED}")
        self._total_field = field
        self._totals.append(total)

    def _cut_short(self, field: str) -> GrifoError:
        if self._paging:
            remedy = f"Correct 'pagination', which led to no further page. {_ignore(field)}"
        else:
            remedy = f"Set 'pagination: {_paging_for(self._last)}', or 'pagination: {{type: none}}' for one page."
        return api_failed(f"The API has more pages, as '{field}' shows. Nothing landed. {remedy}")


def _paging_for(envelope: Envelope) -> str:
    if "Link.next" in envelope.fields:
        return "{type: link_header}"
    if not (link := envelope.next_page() or envelope.position()):
        return "{type: page}"
    text = envelope.fields[link]
    if text.isdigit() and link == envelope.next_page():
        return "{type: offset}" if "offset" in link.lower() else "{type: page}"
    is_address = "://" in text or ":\\/\\/" in text or text.startswith(("/", "\\/", "?"))
    return f'{{type: next_url, path: "{link}"}}' if is_address else f'{{type: cursor, path: "{link}", parameter: …}}'


def _ignore(field: str) -> str:
    return f"If '{field}' means something else, list it under 'ignore' in 'pagination'."


def _reported_error(page: Page, message: str) -> GrifoError:
    return api_failed(message, redact(page.content[: 2**16].decode(errors="replace"))[:1000])
