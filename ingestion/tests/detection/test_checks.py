"""Each check on a planted fault, through the real measurements but with no lakehouse."""

import random
from functools import cache

import pyarrow as pa
import pytest
from msgspec import structs

from grifo.audit.pii.personal_values import impersonal_shape
from grifo.audit.schema.renames import match_renames
from grifo.audit.shifts import find_shifts
from grifo.config.entity import DistributionCheck
from grifo.core.engine import connect
from grifo.journal.records import Finding, LandedColumn, Observation, Profile
from grifo.journal.shape import Shape
from grifo.stage.sample import read_sample
from grifo.stage.shapes import measure_shapes
from support.feeds import day_of, orders

MORE = {
    "zip": lambda row, rng: f"{rng.randrange(20_000):05}",
    "country": lambda row, rng: rng.choices(["Spain", "France", "USA"], [70, 25, 5])[0],
    "note": lambda row, rng: " ".join(rng.choices(["Call", "back", "left", "a", "message", "today"], k=6)),
    "placed": lambda row, rng: f"{rng.randrange(1, 29)}/3/2024",
    "weight": lambda row, rng: f"{rng.gauss(50, 8):.1f}",
}


def observe(day, rows):
    texts = {name: [None if row[name] is None else str(row[name]) for row in rows] for name in rows[0]}
    columns = {name: LandedColumn(name, "string", name) for name in texts}
    with connect() as connection:
        connection.register("given", pa.table({name: pa.array(cells, pa.string()) for name, cells in texts.items()}))
        connection.execute("create temp table sample as from given")
        shapes = measure_shapes(read_sample(connection, "sample", list(columns.values())))
    profiles = {name: Profile(len(rows) - one.sampled, one.distinct, shape=one) for name, one in shapes.items()}
    return Observation(day_of(day), len(rows), columns, profiles)


@cache
def history():
    return [observe(day, orders(day, **MORE)) for day in range(14)]


def judge(rows):
    return find_shifts(observe(14, rows), history(), DistributionCheck())


def damaged(column, change, share=1.0):
    rng = random.Random(1)
    rows = orders(14, **MORE)
    return [row | {column: change(row[column], row)} if rng.random() < share and row[column] else row for row in rows]


def test_a_clean_batch_raises_nothing():
    assert judge(orders(14, **MORE)) == []


each_fault = pytest.mark.parametrize(
    ("column", "change", "share", "check"),
    [
        ("note", lambda value, row: " ", 0.2, "null_rate"),
        ("note", lambda value, row: value + " ", 0.1, "padding"),
        ("note", lambda value, row: "\xa0" + value, 0.1, "padding"),
        ("note", lambda value, row: value.upper(), 0.1, "case"),
        ("note", lambda value, row: f"{value} {value}", 1, "length"),
        ("country", lambda value, row: value.upper(), 0.07, "spelling"),
        ("status", lambda value, row: "paused", 0.05, "new_categories"),
        ("amount", lambda value, row: f"EUR {value}", 1, "apparent_type"),
        ("placed", lambda value, row: "45366", 1, "apparent_type"),
        ("placed", lambda value, row: f"3/{value.split('/')[0]}/2024", 1, "date_format"),
        ("amount", lambda value, row: value.replace(".", ","), 1, "number_format"),
        ("zip", lambda value, row: value.lstrip("0"), 1, "number_format"),
        ("amount", lambda value, row: f"-{value}", 0.5, "negatives"),
        ("amount", lambda value, row: "0", 0.4, "zeros"),
        ("amount", lambda value, row: round(float(value)), 1, "fractions"),
        ("weight", lambda value, row: f"{min(float(value), 100 - float(value) + 4):.1f}", 1, "range"),
        ("weight", lambda value, row: f"{50 + (float(value) - 50) * 2.6:.1f}", 1, "spread"),
        ("order_id", lambda value, row: value * 10, 1, "magnitude"),
        ("customer_id", lambda value, row: value[:3] + "000", 1, "variety"),
    ],
)


@each_fault
def test_a_fault_is_one_finding_in_its_column(column, change, share, check):
    assert [(one.column, one.check) for one in judge(damaged(column, change, share))] == [(column, check)]


@each_fault
def test_a_closed_fault_is_told_again_only_if_it_was_fixed(column, change, share, check):
    first = observe(14, damaged(column, change, share))
    first = structs.replace(first, findings=tuple(find_shifts(first, history(), DistributionCheck())))
    again = structs.replace(first, snapshot_date=day_of(15), findings=())
    # A date format is compared with the last batch, whatever became of its finding.
    after_a_fix = [] if check == "date_format" else [check]
    for closing, expected in {"expected": [], "false-alarm": [], "fixed": after_a_fix}.items():
        past = [*history(), structs.replace(first, closed_as={(column, check): closing})]
        assert [one.check for one in find_shifts(again, past, DistributionCheck())] == expected, closing


def test_more_of_a_category_in_capitals_is_a_change_of_mix_and_not_of_case():
    assert [one.check for one in judge(damaged("country", lambda value, row: "USA", 0.4))] == ["category_mix"]


def test_an_emptied_id_is_not_taken_for_repeated_rows():
    past = [observe(day, [{"id": f"{day}-{row}", "kind": "a"} for row in range(100)]) for day in range(5)]
    emptied = observe(5, [{"id": None, "kind": "a"}] * 100)
    assert [one.check for one in find_shifts(emptied, past, DistributionCheck())] == ["null_rate"]


def test_a_column_that_repeats_a_similar_one_is_blamed_and_the_original_is_not():
    def day(number, factor):
        return observe(number, orders(number, net=lambda row, rng: f"{float(row['amount']) * factor:.2f}"))

    (finding,) = find_shifts(day(8, 1), [day(number, 0.8) for number in range(8)], DistributionCheck())
    assert (finding.column, finding.check) == ("net", "copied_column")


def test_an_emptied_column_is_found_however_its_nulls_swing():
    def day(number, share):
        return observe(number, orders(number, status=lambda row, rng: None if rng.random() < share else "active"))

    past = [day(number, share) for number, share in enumerate([0.1, 0.6, 0.3, 0.0, 0.5, 0.2, 0.7, 0.1])]
    assert find_shifts(day(8, 0.8), past, DistributionCheck()) == []
    assert [one.check for one in find_shifts(day(8, 1), past, DistributionCheck())] == ["null_rate"]


def test_repeated_rows_are_found_where_the_volume_is_as_usual():
    assert [(one.column, one.check) for one in judge(orders(14, 150, **MORE) * 2)] == [(None, "repeated_rows")]


def test_a_change_of_grain_is_one_finding():
    changed = {
        "amount": lambda row, rng: f"{float(row['amount']) / 3:.2f}",
        "status": lambda row, rng: rng.choice(["active", "inactive"]),
    }
    (finding,) = judge(orders(14, 2_000, **MORE, **changed))
    assert (finding.check, "2 columns moved with it" in finding.message) == ("volume", True)


def test_a_column_s_own_fault_is_told_beside_a_change_of_volume():
    assert [one.check for one in judge(damaged("amount", lambda value, row: None)[:60])] == ["volume", "null_rate"]


def test_an_empty_batch_is_a_change_of_volume_only():
    empty = structs.replace(history()[0], rows=0, profiles={name: Profile(0, 0) for name in history()[0].profiles})
    assert [one.check for one in find_shifts(empty, history(), DistributionCheck())] == ["volume"]


def test_odd_values_never_break_the_comparison():
    rng = random.Random(7)
    pool = [
        None,
        "",
        " ",
        "0",
        "-0",
        "1e99",
        "9" * 308,
        "-" + "9" * 308,
        "1,5",
        "true",
        "ß",
        "2024-13-45",
        "1/2/24",
        "x" * 900,
    ]
    for _ in range(6):
        past = []
        values = {name: rng.sample(pool, 2) for name in "abcdef"}
        for day in range(14):
            values[rng.choice("abcdef")] = rng.sample(pool, rng.randrange(1, 4))
            rows = [{name: rng.choice(some) for name, some in values.items()} for _ in range(rng.choice([1, 50, 60]))]
            batch = observe(day, rows)
            findings = find_shifts(batch, past, DistributionCheck(sensitivity="high"))
            assert all(0 <= one.confidence <= 1 and "nan" not in one.message for one in findings)
            past.append(structs.replace(batch, findings=tuple(findings), was_released=rng.random() < 0.2))


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("1/22/2020 17:00", "M/D/YYYY hh:mm"),
        ("22.01.20", "D.M.YY"),
        ("03/04/2020", "n/n/YYYY"),
        ("2020-02-02T23:43:02Z", "YYYY-MM-DDThh:mm:ss zone"),
        ("2020-02-02 23:43:02.120", "YYYY-MM-DD hh:mm:ss"),
        ("5-Jan-24", "D-Mon-YY"),
        ("May 5, 2024 3:04 pm", "Mon D, YYYY hh:mm AM"),
    ],
)
def test_date_formats_are_named(text, name):
    assert observe(0, [{"day": text}]).profiles["day"].shape.date_formats == {name: 1.0}


def test_days_up_to_twelve_are_no_change_of_format():
    past = []
    for day, text in enumerate(["30/01/2024", "31/01/2024", "01/02/2024", "12/02/2024", "13/02/2024"]):
        past.append(observe(day, [{"day": text}] * 20))
        assert find_shifts(past[-1], past[:-1], DistributionCheck()) == []


def test_typed_columns_of_every_kind_are_measured():
    values = {
        "integer": "9223372036854775807",
        "float": "unnest(['2.5', 'nan', 'inf']::double[])",
        "decimal(38,2)": "12.50::decimal(38,2)",
        "boolean": "true",
        "date": "date '0001-01-01'",
        "timestamp": "timestamptz '9999-12-31 23:59:59.999999+00'",
        "json": "'{}'",
        "binary": "'\\xFF'::blob",
    }
    with connect() as connection:
        select = ", ".join(f'{value} as "{kind}"' for kind, value in values.items())
        connection.execute(f"create temp table sample as select {select}")
        shapes = measure_shapes(read_sample(connection, "sample", [LandedColumn(kind, kind) for kind in values]))
    types = ["number", "number", "number", "boolean", "date", "date", "text"]
    assert [shape.apparent_type for shape in shapes.values()][:-1] == types
    assert all(shape.sampled == 3 for shape in shapes.values())
    assert shapes["float"].numbers.quantiles == (2.5,) * 7


@pytest.mark.parametrize(
    ("removed", "new", "expected"),
    [
        (["amount"], {"importe": "amount"}, {"amount": "importe"}),
        (["status", "country"], {"pais": "country", "estado": "status"}, {"status": "estado", "country": "pais"}),
        (["customer_id"], {"cust_id": "customer_id"}, {"customer_id": "cust_id"}),
        (["amount"], {"amount_note": "note"}, {}),
        (["amount"], {"mass": "weight"}, {}),
        (["amount"], {"first": "amount", "other": "amount"}, {}),
    ],
)
def test_a_rename_is_told_by_name_and_values_and_never_guessed(removed, new, expected):
    rows = [{name: row[source] for name, source in new.items()} for row in orders(14, **MORE)]
    assert match_renames(removed, list(new), history()[-1], observe(14, rows)) == expected


def test_a_released_odd_day_does_not_become_its_weekday_s_norm():
    def day(number, rows):
        return Observation(day_of(number), rows, {}, {})

    cut = Finding("volume_out_of_range", "min_rows", "", "quarantine")
    rng, past = random.Random(3), []
    for number in range(25):
        batch = day(number, round(rng.gauss(420 if number % 7 < 5 else 250, 12)))
        if number == 9:
            batch = structs.replace(batch, rows=36, findings=(cut,), was_released=True)
        else:
            assert find_shifts(batch, past, DistributionCheck()) == [], number
        past.append(batch)
    assert find_shifts(day(23, 36), past[:23], DistributionCheck())


def test_shorter_ids_are_no_second_finding_in_a_batch_that_was_cut():
    def day(number, rows):
        return observe(number, [{"code": f"B-{place}"} for place in range(rows)])

    found = find_shifts(day(8, 31), [day(number, 240) for number in range(8)], DistributionCheck())
    assert [one.check for one in found] == ["volume"]


def checks_after(days, last):
    """The checks that fire on the last batch. Each batch is a list of one column's values."""
    *past, now = [observe(day, [{"value": one} for one in values]) for day, values in enumerate([*days, last])]
    return [one.check for one in find_shifts(now, past, DistributionCheck())]


@pytest.mark.parametrize(("flawed", "check"), [(None, "null_rate"), ("shop ", "padding"), ("SHOP", "case")])
def test_two_flawed_values_in_a_small_batch_are_found_where_there_were_none(flawed, check):
    shops = [f"shop {number}" for number in range(36)]
    assert checks_after([shops] * 12, [flawed, flawed, *shops[2:]]) == [check]


def test_labels_with_one_row_in_each_batch_are_categories():
    assert checks_after([list("abcdefghijklmnopqrst")] * 8, [*"abcdefghij", *"uvwxyzåäöü"]) == ["new_categories"]


def test_a_number_that_cycles_is_found_far_above_its_cycle():
    months = [[1 + number % 12] * 30 for number in range(26)]
    assert checks_after(months, [3] * 30) == []
    assert checks_after(months, [30] * 30) == ["magnitude"]


def test_ids_that_repeat_are_found_after_a_small_batch():
    days = [[f"id-{day}-{row}" for row in range(count)] for day, count in enumerate([160, 150, 170, 70] * 2)]
    assert checks_after(days, [f"id-8-{min(row, 69)}" for row in range(160)]) == ["variety"]


def test_a_small_feed_of_steady_size_is_found_to_have_lost_two_fifths():
    assert checks_after([["a"] * 30] * 12, ["a"] * 18) == ["volume"]


def test_a_busy_weekday_at_the_level_of_the_others_is_found():
    days = [["a"] * (900 if day % 7 == 0 else 300) for day in range(28)]
    assert checks_after(days, ["a"] * 900) == []
    assert checks_after(days, ["a"] * 300) == ["volume"]


def test_steady_growth_is_no_cut_range_and_hides_none():
    days = [[1000 + 8 * day + row for row in range(100)] for day in range(21)]
    assert checks_after(days[:20], days[20]) == []
    days = [[1000 + 3 * day + row for row in range(100)] for day in range(31)]
    assert checks_after(days[:30], [*days[30][35:], *days[30][65:]]) == ["range"]


def test_labels_that_keep_turning_over_are_news_only_when_most_are_replaced():
    teams = [f"team {letter}" for letter in "abcdefghijklmnopqrstuvwxyz"]
    days = [teams[day : day + 10] * 10 for day in range(11)]
    assert checks_after(days[:10], days[10]) == []
    assert checks_after(days[:10], [team.replace("team", "club") for team in days[10]]) == ["new_categories"]


def test_a_repeating_id_is_blamed_where_another_column_still_varies():
    def day(number, ids):
        return observe(number, [{"id": f"{number}-{row % ids}", "size": max(row, 180)} for row in range(200)])

    found = find_shifts(day(8, 20), [day(number, 200) for number in range(8)], DistributionCheck())
    assert [(one.column, one.check) for one in found] == [("id", "variety")]


def checks_of_each(days):
    """The checks that fire on each batch in turn, when nobody closes a finding."""
    past = []
    for day, values in enumerate(days):
        batch = observe(day, [{"value": one} for one in values])
        past.append(structs.replace(batch, findings=tuple(find_shifts(batch, past, DistributionCheck()))))
    return [[one.check for one in batch.findings] for batch in past]


def test_a_new_category_is_told_once_and_the_next_one_too():
    days = [["web", "shop"] * 50] * 10 + [["web", "shop", "app"] * 33] * 3 + [["web", "shop", "app", "fax"] * 25]
    assert checks_of_each(days)[10:] == [["new_categories"], [], [], ["new_categories"]]


def test_labels_that_were_renamed_alarm_until_the_change_has_lasted():
    days = [["open", "paid"] * 50] * 10 + [["shut", "owed"] * 50] * 4
    assert checks_of_each(days)[10:] == [["new_categories"]] * 3 + [[]]


@pytest.mark.parametrize(("column", "check"), [("other", "category_mix"), (None, "volume")])
def test_an_open_finding_makes_no_other_check_less_sensitive(column, check):
    def day(number, web):
        return observe(number, [{"channel": "web" if row < web else "shop", "other": 1} for row in range(1000)])

    past = [day(number, 500) for number in range(12)]
    past[4] = structs.replace(past[4], findings=(Finding("distribution_shift", check, "", column=column),))
    assert [one.check for one in find_shifts(day(12, 730), past, DistributionCheck())] == ["category_mix"]


def test_a_flag_that_always_had_both_values_is_found_stuck():
    days = [[1] * ones + [0] * (300 - ones) for ones in [20, 35, 14, 28, 40, 18, 25, 31]]
    assert checks_after(days, [0] * 300) == ["zeros"]
    assert checks_after([[1 + flag for flag in day] for day in days], [1] * 300) == ["variety"]


def test_a_rare_value_may_stay_away():
    assert checks_after([[1, 1] + [0] * 298] * 8, [0] * 300) == []


def test_many_labels_with_one_row_each_are_found_renamed():
    shops = [f"shop {first}{second}" for first in "abcdefgh" for second in "abcdefgh"]
    assert checks_after([shops] * 8, shops[::-1]) == []
    assert checks_after([shops] * 8, [*shops, "shop zz"]) == []
    assert checks_after([shops] * 8, [shop.replace("shop", "site") for shop in shops]) == ["new_categories"]


def test_no_hash_is_kept_of_a_personal_column_s_values():
    shape = observe(0, [{"name": f"person {number}"} for number in range(40)]).profiles["name"].shape
    assert shape.labels_hash
    assert not impersonal_shape(shape).labels_hash


@pytest.mark.parametrize(("old", "new", "expected"), [("EUR", "USD", ["new_categories"]), ("week 1", "week 2", [])])
def test_a_constant_label_that_changes_is_news_unless_it_has_digits(old, new, expected):
    assert checks_after([[old] * 40] * 10, [new] * 40) == expected


SWINGING = [400, 1500, 300, 2500, 700, 350, 1800, 500, 1000, 2200]


def test_gaps_in_ids_tell_lost_rows_from_a_quiet_day():
    days = [range(day * 10_000, day * 10_000 + rows) for day, rows in enumerate(SWINGING)]
    assert checks_after(days, range(100_000, 100_400)) == []
    assert checks_after(days, [0, *range(100_000, 100_400)]) == []
    assert checks_after(days, range(100_000, 100_800, 2)) == ["skipped_ids"]


def test_far_fewer_rows_than_ever_are_found_however_the_volume_swings():
    days = [["a"] * rows for rows in SWINGING]
    assert checks_after(days, ["a"] * 200) == []
    assert checks_after(days, ["a"] * 60) == ["volume"]


def test_an_hourly_feed_s_night_is_no_record_low():
    hours = [2000, 1500, 2500, 1800, 2200, 1600, 2400, 2100, 1900, 1700, 100, 120] * 3
    *past, night = [Observation(day_of(hour // 12), rows, {}, {}) for hour, rows in enumerate(hours[:-1])]
    assert find_shifts(night, past, DistributionCheck()) == []


def test_far_more_nulls_than_ever_are_found_however_their_share_swings():
    def day(nulls):
        return [None] * nulls + ["a"] * (400 - nulls)

    days = [day(nulls) for nulls in [4, 60, 8, 90, 2, 45, 12, 70, 5, 30]]
    assert checks_after(days, day(120)) == []
    assert checks_after(days, day(220)) == ["null_rate"]


def test_the_only_varied_column_is_blamed_when_it_holds_other_numbers():
    def day(number, births):
        return observe(number, [{"state": f"s{row % 50}", "births": one} for row, one in enumerate(births)])

    past = [day(number, range(100, 500)) for number in range(10)]

    def told(births):
        return [(one.column, one.check) for one in find_shifts(day(10, births), past, DistributionCheck())]

    assert told([460 + row % 40 for row in range(400)]) == [("births", "magnitude")]
    assert told([100 + row % 200 * 2 for row in range(400)]) == [(None, "repeated_rows")]


def test_one_stray_value_is_found_in_categories_and_not_in_free_text():
    assert checks_after([["web", "shop"] * 15] * 12, ["WEB", *["shop", "web"] * 14, "shop"]) == ["spelling"]
    notes = [[f"Note {day} of {row}" for row in range(20)] for day in range(13)]
    assert checks_after(notes[:12], [notes[12][0].upper(), *notes[12][1:]]) == []


def test_a_stray_label_does_not_hide_that_a_constant_was_replaced():
    days = [["EUR"] * 40] * 8 + [["EUR"] * 39 + ["GBP"]] + [["EUR"] * 40] * 3
    assert checks_after(days, ["USD"] * 40) == ["new_categories"]


def test_decimals_that_come_are_told_once_and_decimals_that_go_again():
    whole, exact = [100 + row % 50 for row in range(200)], [100.5 + row % 50 for row in range(200)]
    assert checks_of_each([whole] * 10 + [exact] * 2)[10:] == [["fractions"], []]
    assert checks_of_each([exact] * 10 + [whole] * 2)[10:] == [["fractions"], ["fractions"]]


def test_a_swinging_column_that_stays_empty_is_told_again():
    days = [[None] * nulls + ["a"] * (400 - nulls) for nulls in [40, 300, 80, 250, 20, 310, 120, 280, 400, 400]]
    assert checks_of_each(days)[8:] == [["null_rate"], ["null_rate"]]


@pytest.mark.parametrize(
    ("column", "change", "share", "severity"),
    [
        ("amount", lambda value, row: round(float(value) * 100), 1, "error"),
        ("amount", lambda value, row: float(value) / 1000, 1, "error"),
        ("status", lambda value, row: value[::-1], 1, "error"),
        ("weight", lambda value, row: None, 1, "error"),
        ("amount", lambda value, row: f"{float(value) * 4:.2f}", 1, "warning"),
        ("order_id", lambda value, row: value * 10, 1, "warning"),
        ("status", lambda value, row: value.replace("inactive", "closed"), 1, "warning"),
        ("status", lambda value, row: value.upper(), 1, "warning"),
        ("weight", lambda value, row: None, 0.9, "warning"),
        ("amount", lambda value, row: "0", 0.5, "warning"),
        ("amount", lambda value, row: f"-{value}", 0.5, "warning"),
        ("note", lambda value, row: value[:8], 1, "warning"),
        ("amount", lambda value, row: f"{float(value) * 1.7:.2f}", 1, "info"),
        ("status", lambda value, row: "inactive", 0.5, "info"),
        ("weight", lambda value, row: f"{50 + (float(value) - 50) * 2.6:.1f}", 1, "info"),
    ],
)
def test_each_change_has_its_level_unless_the_yaml_names_an_action(column, change, share, severity):
    batch = observe(14, damaged(column, change, share))
    for action, expected in {None: severity, "warn": "warning", "quarantine": "error"}.items():
        assert [one.severity for one in find_shifts(batch, history(), DistributionCheck(action=action))] == [expected]


def test_cents_are_held_beside_a_lesser_fault_in_their_column():
    rows = damaged("amount", lambda value, row: round(float(value) * 100) if row["order_id"] % 4 else None)
    assert [(one.check, one.action) for one in judge(rows)] == [("magnitude", "quarantine")]


@pytest.mark.parametrize("day, factor, severity", [(21, 10, "error"), (63, 10, "warning"), (63, 100, "error")])
def test_tenfold_numbers_after_a_long_gap_may_be_growth(day, factor, severity):
    batch = observe(day, damaged("amount", lambda value, row: f"{float(value) * factor:.2f}"))
    assert [one.severity for one in find_shifts(batch, history(), DistributionCheck())] == [severity]


def test_doubled_rows_are_held_and_twice_as_many_new_ones_are_not():
    assert [(one.check, one.action) for one in judge(orders(14, **MORE) * 2)] == [("volume", "quarantine")]
    assert [(one.check, one.severity) for one in judge(orders(14, 600, **MORE))] == [("volume", "warning")]


def test_doubled_rows_are_held_in_a_batch_that_is_larger_than_its_sample():
    def day(number, rows, ids):
        profile = Profile(0, ids, shape=Shape(20_000, 19_900, 19_800))
        return Observation(day_of(number), rows, {"id": LandedColumn("id", "string")}, {"id": profile})

    past = [day(number, 10**6, 10**6) for number in range(8)]
    for ids, action in {10**6: "quarantine", 2 * 10**6: "warn"}.items():
        assert [one.action for one in find_shifts(day(8, 2 * 10**6, ids), past, DistributionCheck())] == [action]
