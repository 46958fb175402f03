"""Where a source in delta mode is read from. It follows from the manifests, so it cannot run ahead of the data."""

from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from msgspec import Struct

from grifo.config.entity import Entity
from grifo.core.cursors import CURSOR_VALUES, Cursor, parse_cursor
from grifo.core.errors import GrifoError, UsageError
from grifo.journal.cursor import CursorRange
from grifo.journal.state import Batch, State

# A transaction can commit a row with an older time than one that was already read.
DEFAULT_LOOKBACK = timedelta(minutes=10)


class Window(Struct, frozen=True):
    """Rows from `low` and below `until`. Rows with no cursor belong to every window but a backfill's.

    `high` is the highest cursor that has been taken.
    """

    entity: Entity
    low: Cursor | None = None
    until: Cursor | None = None
    is_backfill: bool = False
    spelling: str | None = None
    refetched: tuple[Batch, ...] = ()
    high: Cursor | None = None

    @property
    def column(self) -> str:
        """The cursor's name in Bronze."""
        return self.entity.bronze_name(self.entity.load.cursor or "")

    @property
    def bounds(self) -> list[tuple[str, Cursor]]:
        return [(operator, bound) for operator, bound in ((">=", self.low), ("<", self.until)) if bound is not None]

    def check_kind(self, *, is_time: bool) -> None:
        given = [bound for _, bound in self.bounds] + [self.entity.load.lookback] * bool(self.entity.load.lookback)
        if any(isinstance(value, int) == is_time for value in given):
            raise _mixed_kinds()

    def is_within(self, batch: Batch) -> bool:
        """Whether `batch` read all of this window, and was right about which of its rows had been taken before."""
        read = batch.manifest.cursor
        if not read or read.is_backfill or read.column != self.column:
            return False
        if any(discarded.seq < batch.seq for discarded in self.refetched):
            return False
        low: Any = _parsed(read.low, self.entity)
        is_comparable = type(low) is type(self.low)
        return low is None or (is_comparable and low <= self.low)


def window_of(entity: Entity, state: State, backfill: tuple[str | None, str | None] | None) -> Window:
    """A held or failed batch counts, since its raw files can still be published; so does one that was discarded."""
    column = Window(entity).column
    ranges = [(batch, read) for batch in state.since_refresh() if (read := batch.manifest.cursor)]
    served = {batch_id for _, read in ranges for batch_id in read.refetched}
    refetched = tuple(batch for batch, _ in ranges if batch.refetch and batch.id not in served)
    spelling = next((read.spelling for _, read in reversed(ranges) if read.column == column and read.spelling), None)
    if backfill:
        first, until = (_parsed(text, entity) for text in backfill)
        return Window(entity, first, until, is_backfill=True, spelling=spelling, refetched=refetched)

    after, rewound = state.rewound or (0, CursorRange())
    if rewound.column != column or after <= state.refreshed_after:
        after, rewound = 0, CursorRange()
    reached = [read for batch, read in ranges if batch.seq > after and not (batch.refetch or read.is_backfill)]
    highs: list[Any] = [
        _parsed(read.high, entity) for read in (rewound, *reached) if read.high and read.column == column
    ]
    start = _parsed(entity.load.start, entity)
    lows: list[Any] = [_parsed(read.low or entity.load.start, entity) for batch, read in ranges if batch in refetched]
    try:
        onward = [bound for bound in (_before(max(highs), entity) if highs else None, start) if bound is not None]
        lows.append(max(onward, default=None))
        low = None if None in lows else min(lows)
    except TypeError:
        raise _mixed_kinds() from None
    return Window(entity, low, spelling=spelling, refetched=refetched, high=max(highs, default=None))


def lowest_read(entity: Entity, state: State) -> Cursor | None:
    """The cursor below which the source was never read, and is not to be. None unless the entity has a `start`."""
    reads = (
        b.manifest.cursor for b in state.since_refresh() if not (b.manifest.is_compared or b.manifest.deletes_keys)
    )
    lows = [entity.load.start, *(read.low if read and read.column == Window(entity).column else None for read in reads)]
    bounds: list[Any] = [_parsed(low, entity) for low in lows]
    return min(bounds) if len(set(map(type, bounds))) == 1 and None not in bounds else None


def _before(high: Any, entity: Entity) -> Any:
    lookback: Any = entity.load.lookback
    if isinstance(high, int):
        return high - (lookback or 0)
    lookback = DEFAULT_LOOKBACK if lookback is None else lookback
    try:
        # A local time in the hour that repeats may be its first time round, with all of the second still to come.
        local = high.astimezone(ZoneInfo(entity.timezone))
        repeated = timedelta(seconds=local.replace(fold=1).timestamp() - local.replace(fold=0).timestamp())
        # Where the clocks change, the source's wall clock and real time disagree. The earlier reading loses no row.
        low: datetime = min(time - repeated - (lookback or timedelta()) for time in (high.astimezone(UTC), local))
    except OverflowError:
        return high
    # Drivers round fractions of a second, and rounding up would skip a row.
    return low.replace(microsecond=0)


def _parsed(text: str | None, entity: Entity) -> Cursor | None:
    if text is None:
        return None
    if (value := parse_cursor(text, entity.timezone)) is None:
        raise UsageError(f"--from and --to each take {CURSOR_VALUES}.", code="bad_cursor")
    return value


def _mixed_kinds() -> GrifoError:
    return GrifoError(
        "The cursor does not go with its 'lookback', 'start', --from or --to. A time takes a lookback such as 10m "
        "and bounds such as 2024-01-31; a number takes whole numbers.",
        code="bad_cursor",
    )
