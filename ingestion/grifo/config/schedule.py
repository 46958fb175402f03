"""entities/_scheduler.yml."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from datetime import time as TimeOfDay
from typing import Annotated, ClassVar, Literal

from cronsim import CronSim, CronSimError
from msgspec import Struct, structs

from grifo.config.document import Document, build
from grifo.config.entity import Entity
from grifo.config.schema import NOT_A_KEY, Positive, Timezone
from grifo.config.source_rules import Faults
from grifo.core.errors import UsageError, did_you_mean

_TIMING_KEYS = {
    "daily": ("time", "days"),
    "weekly": ("time", "days"),
    "intraday": ("every", "window", "days"),
    "monthly": ("time", "business_day", "day_of_month"),
    "cron": ("cron",),
}
_NEEDED_KEYS = {
    "daily": ("time",),
    "weekly": ("time", "days"),
    "intraday": ("every",),
    "monthly": ("time",),
    "cron": ("cron",),
}


class RetryPolicy(Struct, frozen=True):
    max_attempts: Positive = 3
    backoff: timedelta = timedelta(seconds=1)
    max_backoff: timedelta = timedelta(minutes=5)

    def pause_after(self, attempt: int) -> float:
        """Seconds to wait after a failed attempt, counted from 1."""
        return min(self.backoff.total_seconds() * 2.0 ** min(attempt - 1, 30), self.max_backoff.total_seconds())


class Window(Struct, frozen=True):
    start: TimeOfDay
    end: TimeOfDay


class ScheduledLoad(Struct, frozen=True, omit_defaults=True):
    domain: str
    frequency: Literal["daily", "weekly", "intraday", "monthly", "cron"]
    source: str | None = None
    country: str | None = None
    time: TimeOfDay | None = None
    days: tuple[Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"], ...] = ()
    every: timedelta | None = None
    window: Window | None = None
    business_day: Annotated[int, "day_number()"] | None = None
    day_of_month: Annotated[int, "day_number()"] | None = None
    cron: str | None = None
    enabled: bool = True
    disable_reason: str | None = None

    @property
    def name(self) -> str:
        return "_".join(filter(None, (self.domain, self.source, self.country)))

    def covers(self, entity: Entity) -> bool:
        parts = [*entity.source.name.lower().split("_"), "", ""]
        wanted = (self.domain, self.source, self.country)
        return all(name is None or name.lower() == part for name, part in zip(wanted, parts, strict=False))


class Schedule(Struct, frozen=True):
    """`lists_loads` is also true for `loads: []`, with which a tick only watches freshness."""

    block_name: ClassVar = "scheduler"

    timezone: Timezone = "UTC"
    holidays: tuple[date, ...] = ()
    retry_policy: RetryPolicy = RetryPolicy()
    loads: tuple[ScheduledLoad, ...] = ()
    lists_loads: Annotated[bool, NOT_A_KEY] = False

    def require_loads(self) -> None:
        if not self.lists_loads:
            message = (
                "There is no schedule, so `grifo tick` would never load anything. Write one, such as "
                '`loads: [{domain: Sales, frequency: daily, time: "06:00"}]`, or `loads: []` to watch freshness only.'
            )
            raise UsageError(message, code="no_schedule", place="entities/_scheduler.yml")


def read_schedule(document: Document, entities: Sequence[Entity]) -> Schedule:
    loads = [build(ScheduledLoad, declared) for declared in document.data.get("loads", [])]
    for index, load in enumerate(loads):
        for path, message in _load_faults(load, entities) if load else ():
            document.report(("loads", index, *path), message)
    schedule = build(Schedule, {**document.data, "loads": ()}) or Schedule()
    return structs.replace(schedule, loads=tuple(filter(None, loads)), lists_loads="loads" in document.data)


def _load_faults(load: ScheduledLoad, entities: Sequence[Entity]) -> Faults:
    if not any(map(load.covers, entities)):
        hint = did_you_mean(load.name, (entity.source.name for entity in entities))
        yield ("domain",), f"No entity file belongs to '{load.name}'.{hint}"
    if not load.enabled and not load.disable_reason:
        yield ("disable_reason",), "A disabled load needs a 'disable_reason', so that others know why it stopped."
    for key in sorted({key for keys in _TIMING_KEYS.values() for key in keys}):
        if getattr(load, key) in (None, ()):
            if key in _NEEDED_KEYS[load.frequency]:
                yield (key,), f"'frequency: {load.frequency}' needs '{key}'."
        elif key not in _TIMING_KEYS[load.frequency]:
            yield (key,), f"'{key}' means nothing with 'frequency: {load.frequency}'. Remove it."
    if load.frequency == "monthly" and (load.business_day is None) == (load.day_of_month is None):
        yield ("business_day",), "'frequency: monthly' needs either 'business_day' or 'day_of_month'."
    if load.every is not None and not timedelta(minutes=1) <= load.every <= timedelta(days=1):
        yield ("every",), "'every' must be from 1m to 24h."
    if load.cron:
        try:
            next(CronSim(load.cron, datetime.now(UTC)))
        except (CronSimError, StopIteration):
            yield ("cron",), "'cron' must be five fields that name a real time, such as \"30 6 * * 1-5\"."
