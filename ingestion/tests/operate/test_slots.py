from datetime import UTC, date, datetime, time, timedelta
from itertools import islice

import pytest

from grifo.config.schedule import Schedule, ScheduledLoad, Window
from grifo.operate.slots import slots_after

# In 2026 Madrid skips 02:00 to 03:00 on 29 March, and has that hour twice on 25 October.
MADRID = Schedule("Europe/Madrid", holidays=(date(2026, 5, 1),))
NIGHTLY = {"frequency": "daily", "time": time(2, 30)}
CRON = {"frequency": "cron", "cron": "30 2 * * *"}
HOURLY = {"frequency": "intraday", "every": timedelta(hours=1)}
MONTHLY = {"frequency": "monthly", "time": time(12)}


@pytest.mark.parametrize(
    ("timing", "after", "slots"),
    [
        (NIGHTLY, "03-28 00:00", ["03-28 01:30", "03-29 01:30", "03-30 00:30"]),
        (NIGHTLY, "10-24 00:00", ["10-24 00:30", "10-25 00:30", "10-26 01:30"]),
        (NIGHTLY, "10-25 01:10", ["10-26 01:30"]),
        (CRON, "03-28 00:00", ["03-28 01:30", "03-29 01:00", "03-30 00:30"]),
        (CRON, "10-24 00:00", ["10-24 00:30", "10-25 00:30", "10-26 01:30"]),
        (CRON, "10-25 01:10", ["10-26 01:30"]),
        (HOURLY, "10-24 23:30", ["10-25 00:00", "10-25 01:00", "10-25 02:00"]),
        (HOURLY, "03-28 23:30", ["03-29 00:00", "03-29 01:00", "03-29 02:00"]),
        (HOURLY | {"window": Window(time(23), time(1))}, "01-05 23:30", ["01-06 00:00", "01-06 22:00"]),
        (NIGHTLY | {"frequency": "weekly", "days": ("mon",)}, "01-01 00:00", ["01-05 01:30", "01-12 01:30"]),
        (MONTHLY | {"business_day": 1}, "04-15 00:00", ["05-04 10:00", "06-01 10:00"]),
        (MONTHLY | {"business_day": -1}, "01-01 00:00", ["01-30 11:00", "02-27 11:00"]),
        (MONTHLY | {"day_of_month": 31}, "02-01 00:00", ["02-28 11:00", "03-31 10:00"]),
    ],
)
def test_slots_in_utc(timing, after, slots):
    start = datetime.fromisoformat(f"2026-{after}").replace(tzinfo=UTC)
    found = slots_after(MADRID, ScheduledLoad("Sales", **timing), start)
    assert [f"{slot:%m-%d %H:%M}" for slot in islice(found, len(slots))] == slots
