"""What the calendar and a closed finding make normal, and that neither hides a large fault."""

import math
import random
from datetime import date, timedelta
from unittest.mock import Mock

import pytest
from msgspec import structs

from grifo.audit.shifts import baseline, find_shifts
from grifo.config.entity import DistributionCheck, Mute
from grifo.journal.records import LandedColumn, Observation, Profile
from grifo.journal.shape import Numbers, Shape
from support.feeds import day_of, deliver, findings_by_feed, orders, told


def batch(day, rows=1.0, amount=1.0, nulls=0.0):
    """About a thousand amounts of about 20. `rows` and `amount` are factors on those, and `nulls` is a share."""
    rng = random.Random(day.toordinal())
    count, level = round(rng.gauss(1000, 30) * rows), rng.gauss(20, 0.4) * amount
    filled = round(count * (1 - nulls))
    quantiles = tuple(level * part for part in (0.2, 0.4, 0.7, 1, 1.4, 2.3, 5))
    numbers = Numbers(filled, fractions=filled, log_mean=math.log(level), log_deviation=0.5, quantiles=quantiles)
    shape = Shape(filled, filled, filled, types={"number": filled}, numbers=numbers)
    columns = {"amount": LandedColumn("amount", "float")}
    return Observation(day, count, columns, {"amount": Profile(count - filled, filled, shape=shape)})


def alarms(batches, *, closing=None, holidays=(), mute=()):
    """The checks that fired, by day. With `closing`, the first batch with findings has them closed that way."""
    history, found = [], {}
    for one in batches:
        findings = find_shifts(one, history, DistributionCheck(mute=mute), holidays)
        closed_as = {(f.column, f.check): closing for f in findings if closing and not found}
        history.append(structs.replace(one, findings=tuple(findings), closed_as=closed_as))
        found |= {one.snapshot_date: [finding.check for finding in findings]} if findings else {}
    return found


def days(count, *, business=False):
    every = [date(2024, 1, 8) + timedelta(age) for age in range(count)]
    return [day for day in every if day.weekday() < 5 or not business]


def last_of_month(calendar, count=1):
    return {day for day, later in zip(calendar, calendar[count:], strict=False) if day.month != later.month}


@pytest.mark.parametrize("measure", ["rows", "amount"])
@pytest.mark.parametrize("business", [False, True])
@pytest.mark.parametrize("place", ["end", "start", "last three"])
def test_a_rush_at_the_turn_of_each_month_is_news_only_in_the_first(measure, business, place):
    calendar = days(165, business=business)
    rush = last_of_month(calendar, 3 if place == "last three" else 1)
    if place == "start":
        rush = {calendar[calendar.index(day) + 1] for day in rush}
    mid_month = date(2024, 6, 18)
    found = alarms(batch(day, **{measure: 3 if day in rush | {mid_month} else 1}) for day in calendar)
    assert list(found) == [*sorted(day for day in rush if day <= date(2024, 2, 1)), mid_month]


def test_a_month_s_end_is_still_judged():
    factors = {date(2024, 1, 31): 3, date(2024, 2, 29): 3, date(2024, 3, 31): 30}
    assert list(alarms(batch(day, rows=factors.get(day, 1)) for day in days(90))) == [*factors][::2]


@pytest.mark.parametrize(("factor", "closing"), [(100, None), (3, "fixed")])
def test_a_fault_at_a_month_s_end_is_not_learned(factor, closing):
    ends = last_of_month(days(60))
    assert set(alarms((batch(day, amount=factor if day in ends else 1) for day in days(60)), closing=closing)) == ends


def test_a_holiday_may_be_quiet_and_sets_no_precedent():
    holiday, later = day_of(23), day_of(30)
    feed = [batch(day, rows=0.1 if day in (holiday, later) else 1) for day in days(30)]
    assert list(alarms(feed)) == [holiday, later]
    assert list(alarms(feed, holidays=[holiday])) == [later]


@pytest.mark.parametrize(
    ("fault", "check"), [({"rows": 10}, "volume"), ({"amount": 100}, "magnitude"), ({"nulls": 0.5}, "null_rate")]
)
def test_a_fault_on_a_holiday_is_found(fault, check):
    holiday = day_of(23)
    feed = [batch(day, **(fault if day == holiday else {})) for day in days(20)]
    assert alarms(feed, holidays=[holiday]) == {holiday: [check]}


def test_a_weekly_batch_dated_on_a_holiday_is_judged_as_usual():
    feed = [batch(day_of(7 * week), rows=0.1 if week == 11 else 1) for week in range(12)]
    assert list(alarms(feed, holidays=[day_of(77)])) == [day_of(77)]


def test_the_schedule_s_holidays_reach_the_audit_except_for_a_snapshot(project):
    feed = [orders(day, 20 if day == 3 else 200) for day in range(4)]
    deliver(project, "Daily", feed)
    deliver(project, "Whole", feed, load={"mode": "snapshot"})
    project.write("entities/_scheduler.yml", f"holidays: [{day_of(3)}]\n")
    project.ingest()
    assert {name: told(rows) for name, rows in findings_by_feed(project).items()} == {"Whole": [(3, None, "volume")]}


@pytest.mark.parametrize("measure", ["rows", "amount"])
@pytest.mark.parametrize(
    ("closing", "factors", "expected"),
    [
        (None, [3, 3, 3, 3], [0, 1, 2]),
        ("expected", [3, 3, 3, 300, 3], [0, 3]),
        ("expected", [100, 10_000, 100], [0, 1]),
        ("expected", [3, *[3] * 8, 1], [0, 9]),
        ("expected", [3, *[1] * 8, 3], [0, 9]),
        ("false-alarm", [3, 1, 2, 3, 1, 100], [0, 5]),
        ("false-alarm", [3, 0.3], [0, 1]),
        ("false-alarm", [100, 100], [0, 1]),
        ("fixed", [3, 1, 3, 100], [0, 2, 3]),
        ("fixed", [3, 3, 3, 3], [0, 1, 2, 3]),
    ],
)
def test_what_follows_a_closed_finding(measure, closing, factors, expected):
    feed = [batch(day, **{measure: factor}) for day, factor in zip(days(30), [1] * 9 + factors, strict=False)]
    assert list(alarms(feed, closing=closing)) == [days(30)[9 + place] for place in expected]


def test_a_false_alarm_widens_its_own_check_and_no_other():
    later = [{"nulls": 0.3}, {"nulls": 0.3}, {"amount": 3}, {"nulls": 1.0}]
    feed = [batch(day, **change) for day, change in zip(days(30), [{}] * 9 + later, strict=False)]
    assert list(alarms(feed, closing="false-alarm").values()) == [["null_rate"], ["magnitude"], ["null_rate"]]


def test_a_muted_check_does_not_hide_the_next():
    feed = [batch(day, **({"nulls": 0.3, "amount": 100} if day == day_of(16) else {})) for day in days(10)]
    assert alarms(feed, mute=(Mute("amount", "null_rate"),)) == {day_of(16): ["magnitude"]}


def test_a_fault_that_raised_nothing_does_not_hide_its_repeat():
    feed = [batch(day, amount=100 if day in (day_of(8), day_of(19)) else 1) for day in days(13)]
    assert alarms(feed) == {day_of(19): ["magnitude"]}


def test_a_steady_column_needs_no_forecast_even_when_every_batch_is_dated_on_a_month_s_end(monkeypatch):
    *history, last = [structs.replace(batch(day), snapshot_date=date(2024, 1, 31)) for day in days(12)]
    forecasts = Mock(wraps=baseline.expect)
    monkeypatch.setattr("grifo.audit.shifts.column.expect", forecasts)
    assert find_shifts(last, history, DistributionCheck()) == []
    assert forecasts.call_count == 0


@pytest.mark.parametrize("fault", [{"rows": 1.7}, {"amount": 2.2}, {"nulls": 0.1}])
@pytest.mark.parametrize("closing", [None, "fixed"])
def test_a_fault_on_every_other_day_is_found_each_time(fault, closing):
    later = [fault, {}] * 7
    feed = [batch(day, **change) for day, change in zip(days(22), [{}] * 8 + later, strict=True)]
    assert list(alarms(feed, closing=closing)) == days(22)[8::2]


@pytest.mark.parametrize("measure", ["rows", "amount"])
def test_a_fault_that_lasted_and_ended_leaves_the_check_as_it_was(measure):
    factors = [*[1] * 9, *[5] * 6, *[1] * 4, 2.5]
    feed = [batch(day, **{measure: factor}) for day, factor in zip(days(20), factors, strict=True)]
    assert [day for day, checks in alarms(feed).items() if checks != ["range"]] == [*days(20)[9:12], days(20)[-1]]


def test_many_findings_widen_no_other_check_and_hide_no_large_fault():
    later = [*[{"nulls": 0.5}, {}] * 7, {"amount": 1.6}]
    feed = [batch(day, **change) for day, change in zip(days(22), [{}] * 7 + later, strict=True)]
    assert list(alarms(feed).values()) == [*[["null_rate"]] * 7, ["magnitude"]]


def test_a_yearly_batch_has_no_weekday():
    feed = [batch(date(year, 1, 1), rows=2 if year == 2006 else 1) for year in range(2001, 2007)]
    assert list(alarms(feed)) == [date(2006, 1, 1)]
