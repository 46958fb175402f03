"""The stretch of a source's cursor, or of a topic, that a batch covers."""

from msgspec import Struct


class CursorRange(Struct, frozen=True, omit_defaults=True):
    """The source was read from `low`, or from its beginning. The next read goes on from `high`.

    `spelling` is a value as the source wrote it, where that is text. `refetched` are the discarded batches whose rows
    this one asked for again. A backfill leaves the cursor where it was.
    """

    low: str | None = None
    high: str | None = None
    column: str = ""
    spelling: str | None = None
    refetched: tuple[str, ...] = ()
    is_backfill: bool = False


class OffsetRange(Struct, frozen=True, omit_defaults=True):
    """A partition was read from `first`, and the next read starts at `end`.

    `expired` counts the offsets before `first` that the broker deleted unread. `last` is the offset and the timestamp
    of the last message read so far, by which a topic that was made anew is told from the old one.
    """

    topic: str
    partition: int
    first: int
    end: int
    expired: int = 0
    last: tuple[int, int] | None = None
