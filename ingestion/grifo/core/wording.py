"""Numbers as people say them."""

from collections.abc import Sequence
from datetime import timedelta


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def some_of(names: Sequence[str], limit: int) -> str:
    return ", ".join(names[:limit]) + (f" and {len(names) - limit:,} more" if len(names) > limit else "")


def percent(share: float) -> str:
    return f"{share * 100:.3g}%"


def span(duration: timedelta) -> str:
    seconds = duration.total_seconds()
    for unit, length, least in (("d", 86_400, 2), ("h", 3_600, 2), ("m", 60, 2)):
        if seconds >= least * length:
            return f"{seconds / length:.0f}{unit}"
    return f"{seconds:.0f}s"
