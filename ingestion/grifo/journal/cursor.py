"""The stretch of a source's cursor that a batch covers."""

from msgspec import Struct


class CursorRange(Struct, frozen=True, omit_defaults=True):
    low: str | None = None
    high: str | None = None
