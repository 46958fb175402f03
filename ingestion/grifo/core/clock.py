"""The one source of the current time, so that the demo and the tests can play whole weeks."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

_offset = timedelta()


def now() -> datetime:
    return datetime.now(UTC) + _offset


@contextmanager
def simulated(moment: datetime) -> Iterator[None]:
    """Set the clock to `moment` for the whole process. It keeps running, so durations stay real."""
    global _offset
    before, _offset = _offset, moment - datetime.now(UTC)
    try:
        yield
    finally:
        _offset = before
