"""Notices rows that move while an API is paged by position. A row that slides into a page already read is missed."""

from collections.abc import Callable
from contextlib import suppress
from itertools import takewhile

import msgspec

from grifo.config.entity import Entity
from grifo.core.errors import GrifoError
from grifo.extract.page_records import Records

# Listed under `ignore`, it turns all of this off.
SHIFTS = "shifts"


class Shifts:
    """Is shown each page in turn. The last record of one must still be in its place once the next has been read."""

    def __init__(self, entity: Entity, *, can_overlap: bool) -> None:
        self._entity, self._can_overlap = entity, can_overlap
        self._before = Records(b"", [])
        self._seen: set[int] = set()

    @property
    def overlap(self) -> int:
        """How many records before its start to ask for the next page. That saves reading the last one again."""
        return int(self._can_overlap and len(self._before.items) > 1)

    def repeated(self, records: Records, read_again: Callable[[], Records]) -> int | None:
        """How many records at the start of this page were read before. None if it must be asked for with no overlap."""
        items, count = records.items, 0
        if self._entity.load.mode == "delta":
            # Rows that push others down are new or changed, so the next load finds them by their cursor.
            count = len(list(takewhile(self._seen.__contains__, map(hash, map(bytes, items)))))
        if self.overlap and items and self._is_last_read(items[0]):
            count = max(count, 1)
        if self._before.items and not count:
            again = read_again().items[len(self._before.items) - 1 :]
            if not again or not self._is_last_read(again[0]):
                raise _shifted()
            if self.overlap:
                # Nothing moved, so this API rounds an offset to a whole page.
                self._can_overlap = False
                return None
        fresh = set(map(hash, map(bytes, items[count:])))
        # Records with no key may well be alike.
        if not self._seen.isdisjoint(fresh) and self._key(items[0]):
            raise _shifted()
        self._seen |= fresh
        self._before = records
        return count

    def _is_last_read(self, record: msgspec.Raw) -> bool:
        last = self._before.items[-1]
        return (self._key(record) or bytes(record)) == (self._key(last) or bytes(last))

    def _key(self, record: msgspec.Raw) -> dict[str, bytes] | None:
        """Other fields can differ in each answer, as a signed address does."""
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            members = msgspec.json.decode(record, type=dict[str, msgspec.Raw])
            values = {self._entity.bronze_name(name): bytes(value) for name, value in members.items()}
            names = self._entity.primary_key or ("id",)
            if values.keys() >= set(names):
                return {name: values[name] for name in names}
        return None


def _shifted() -> GrifoError:
    message = (
        "Rows moved between the API's pages while they were read, so some may have been missed. Nothing landed. "
        "In 'params', sort by a field that never changes, or page by 'cursor' or 'last_record'. "
        f"To accept the risk, list '{SHIFTS}' under 'ignore' in 'pagination'."
    )
    return GrifoError(message, code="api_failed", transient=True)
