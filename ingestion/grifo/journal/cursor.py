"""The stretch of a source's cursor that a batch covers."""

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
