"""When a scheduled load is due, as moments in UTC."""

import calendar
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from itertools import count
from zoneinfo import ZoneInfo

from cronsim import CronSim

from grifo.config.entity import Entity
from grifo.config.schedule import Schedule, ScheduledLoad

_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_DAY = timedelta(days=1)


def slots_after(schedule: Schedule, load: ScheduledLoad, after: datetime) -> Iterator[datetime]:
    """In order, without end.

    A clock time that summer time skips comes an hour later, and one that it repeats counts the first time. An intraday
    load keeps its pace in real time through both changes.
    """
    zone = ZoneInfo(schedule.timezone)
    if load.cron:
        slots = (slot.astimezone(UTC) for slot in CronSim(load.cron, after.astimezone(zone)))
    else:
        # A window that began the day before may still be open.
        first = after.astimezone(zone).date() - _DAY
        slots = (slot for offset in count() for slot in _slots_on(schedule, load, first + _DAY * offset, zone))
    for slot in slots:
        if slot > after:
            after = slot
            yield slot


def loads_of(schedule: Schedule, entity: Entity) -> list[ScheduledLoad]:
    """The entries that name the entity most closely, so that one for a source overrules one for its domain."""
    covering = [load for load in schedule.loads if load.covers(entity)]
    closest = max(map(_closeness, covering), default=None)
    return [load for load in covering if _closeness(load) == closest]


def _closeness(load: ScheduledLoad) -> tuple[bool, bool]:
    return load.source is not None, load.country is not None


def _slots_on(schedule: Schedule, load: ScheduledLoad, day: date, zone: ZoneInfo) -> Iterator[datetime]:
    def at(on: date, clock_time: time) -> datetime:
        return datetime.combine(on, clock_time, zone).astimezone(UTC)

    if load.days and _WEEKDAYS[day.weekday()] not in load.days:
        return
    if load.frequency == "monthly" and day != _day_in_month(schedule, load, day):
        return
    if not load.every:
        yield at(day, load.time or time())
        return
    if window := load.window:
        slot, last = at(day, window.start), at(day + _DAY * (window.end <= window.start), window.end)
    else:
        slot, last = at(day, time()), at(day + _DAY, time()) - timedelta(seconds=1)
    while slot <= last:
        yield slot
        slot += load.every


def _day_in_month(schedule: Schedule, load: ScheduledLoad, any_day: date) -> date | None:
    """A month with too few days gives the nearest that it has."""
    days = [any_day.replace(day=day + 1) for day in range(calendar.monthrange(any_day.year, any_day.month)[1])]
    if load.business_day:
        days = [day for day in days if day.weekday() < calendar.SATURDAY and day not in schedule.holidays]
    number = load.business_day or load.day_of_month or 1
    return days[min(number, len(days)) - 1 if number > 0 else max(number, -len(days))] if days else None
