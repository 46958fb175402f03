"""Where a batch stands in the calendar: its weekday, the turn of the month, and holidays."""

import calendar
from collections.abc import Collection, Sequence
from datetime import date, timedelta
from functools import lru_cache
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

from grifo.audit.shifts import limits


class Day(NamedTuple):
    """`step` is the batch's place in the history, and `ordinal` numbers its date.

    `month_places` is empty except at the turn of a month, where it has such as ("business", -1) for the last business
    day. Days of two months are alike when they share a place.
    """

    step: int
    ordinal: int
    weekday: int
    month: int
    month_places: frozenset[tuple[str, int]] = frozenset()
    is_holiday: bool = False

    @property
    def is_ordinary(self) -> bool:
        return not self.month_places and not self.is_holiday


def days_of(dates: Sequence[date], holidays: Collection[date]) -> list[Day]:
    """A weekly or monthly batch covers more than its date, so only feeds that are daily or faster have special days."""
    gaps = [abs((later - earlier).days) for earlier, later in pairwise(dates)]
    if gaps and median_low(gaps) > 1:
        # The weekday of a monthly or yearly batch says nothing of its rows.
        has_weekdays = median_low(gaps) <= len(calendar.day_name)
        return [
            Day(step, one.toordinal(), one.weekday() if has_weekdays else 0, one.month)
            for step, one in enumerate(dates)
        ]
    closed = frozenset(holidays)
    return [
        Day(step, one.toordinal(), one.weekday(), one.month, _month_places(one, closed), one in closed)
        for step, one in enumerate(dates)
    ]


@lru_cache(maxsize=1024)
def _month_places(day: date, holidays: frozenset[date]) -> frozenset[tuple[str, int]]:
    month = [day.replace(day=1) + timedelta(age) for age in range(calendar.monthrange(day.year, day.month)[1])]
    business = [one for one in month if one.weekday() < calendar.SATURDAY and one not in holidays]
    return frozenset(
        (kind, place)
        for kind, days in (("calendar", month), ("business", business))
        if day in days
        for place in (days.index(day) + 1, days.index(day) - len(days))
        if abs(place) <= limits.MONTH_TURN_DAYS
    )
