import random
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from grifo.read import conventions
from support.reading import read, typed


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


FITS = {
    "integer": {"12": 12, " -3 ": -3, "+4": 4, "12.0": 12, "1,234,567": 1234567, "(5)": -5, "1.2E+03": 1200},
    "decimal(8,2)": {
        "1,234.5": Decimal("1234.5"),
        "1 234.500": Decimal("1234.5"),
        "1'234.5": Decimal("1234.5"),
        ".5": Decimal("0.5"),
        "7.25-": Decimal("-7.25"),
        "\u22127.25": Decimal("-7.25"),
    },
    "float": {"0.1": 0.1, "1e-7": 1e-7, "1.5E+300": 1.5e300},
    "boolean": {"true": True, "FALSE": False, "Yes": True, "n": False, "1": True},
    "date": {
        text: date(2024, 1, 31)
        for text in ["2024-01-31", "2024/01/31", "20240131", "31.01.2024", "31 Jan 2024", "January 31, 2024"]
    },
    "timestamp": {
        "2024-01-31T10:00:00+02": utc(2024, 1, 31, 8),
        "2024-01-31 10:00:00 -05:30": utc(2024, 1, 31, 15, 30),
        "2024-01-31 10:00": utc(2024, 1, 31, 10),
        "1/31/2024 2:05 PM": utc(2024, 1, 31, 14, 5),
        "0001-01-01": utc(1, 1, 1),
        "2024-05-01": utc(2024, 5, 1),
        "9999-12-31 23:59:59.9999999": utc(9999, 12, 31, 23, 59, 59, 999999),
    },
    "json": {"[1, 2.50]": "[1, 2.50]"},
}
MISFITS = {
    "integer": ["2.75", "007", "9223372036854775808", "1.23457E+11", "0x1F", "1_000", "12 kg", "1,23,4"],
    "decimal(4,2)": ["1.005", "99.995", "100", "NaN", "$5", "5%"],
    "float": ["1e400", "inf", "12345678901234567891"],
    "boolean": ["2", "maybe"],
    "date": ["2024-02-30", "0000-01-01", "2024-01-31 10:00:00", "2024111", "infinity"],
    "timestamp": ["2024-01-31 25:00:00", "2024-01-31 10:00:00 PST", "epoch"],
    "json": ["{a}"],
}


@pytest.mark.parametrize("data_type", FITS)
def test_other_spellings_give_the_exact_value(data_type):
    reading = typed(data_type, *FITS[data_type])
    assert (reading.values, reading.rescued) == (list(FITS[data_type].values()), [])


@pytest.mark.parametrize("data_type", MISFITS)
def test_what_does_not_fit_exactly_is_null_and_rescued(data_type):
    reading = typed(data_type, *MISFITS[data_type], "", "  ")
    assert set(reading.values) == {None}
    assert reading.rescued == [{"v": text} for text in MISFITS[data_type]]


@pytest.mark.parametrize(
    ("data_type", "text"), [("integer", "9" * 19), ("decimal(4,2)", "100"), ("date", "2024-02-30")]
)
def test_a_misfit_of_plain_shape_is_rescued_too(data_type, text):
    assert typed(data_type, text).rescued == [{"v": text}]


def test_a_batch_of_plain_values_keeps_its_offsets():
    assert typed("timestamp", "2024-01-31T10:00:00+02", "2024-01-31 10:00:00").values == [
        utc(2024, 1, 31, 8),
        utc(2024, 1, 31, 10),
    ]


def test_the_entitys_zone_applies_only_where_a_value_names_none():
    reading = typed("timestamp", "2024-07-01 12:00:00", "2024-07-01T12:00:00Z", timezone="America/New_York")
    assert reading.values == [utc(2024, 7, 1, 16), utc(2024, 7, 1, 12)]


def test_a_format_that_ends_in_z_is_utc():
    reading = typed("timestamp", "2024-07-01T12:00:00Z", formats=["%Y-%m-%dT%H:%M:%SZ"], timezone="Asia/Tokyo")
    assert reading.values == [utc(2024, 7, 1, 12)]


def test_one_value_settles_a_decimal_comma_for_the_batch():
    reading = read(
        "price;units\n1.234,5;1.200\n0,75;3\n",
        columns=[{"name": "price", "type": "decimal(9,2)"}, {"name": "units", "type": "integer"}],
    )
    assert reading.rows == [(Decimal("1234.5"), 1200), (Decimal("0.75"), 3)]


@pytest.mark.parametrize(
    ("text", "delimiter", "by_mark"),
    [("1,234", ",", {".": "1234", ",": "1.234"}), ("1.234", ";", {".": "1.234", ",": "1234"})],
)
def test_an_ambiguous_number_is_unread_until_format_decimal_settles_it(text, delimiter, by_mark):
    reading = typed("decimal(9,3)", text, delimiter=delimiter)
    assert reading.rescued == [{"v": text}]
    assert "format.decimal" in reading.notes[0].message
    for mark, value in by_mark.items():
        assert typed("decimal(9,3)", text, delimiter=delimiter, format={"decimal": mark}).values == [Decimal(value)]


def test_one_stray_comma_does_not_multiply_a_column_by_a_thousand():
    assert typed("decimal(9,3)", "1.234", "2.345", "3,5").values == [None, None, Decimal("3.5")]


@pytest.mark.parametrize(("late", "delimiter"), [("2.7555", ","), ("1,234", ","), ("1.234", ";")])
def test_a_doubtful_value_after_the_first_rows_is_rescued(late, delimiter, monkeypatch):
    monkeypatch.setattr(conventions, "FIRST_ROWS", 3)
    assert typed("decimal(9,3)", "1", "2", "3", "4", late, delimiter=delimiter).rescued == [{"v": late}]


def test_a_value_after_the_first_rows_can_settle_them(monkeypatch):
    monkeypatch.setattr(conventions, "FIRST_ROWS", 3)
    assert typed("date", *["01/02/2024"] * 4, "13/02/2024").values[0] == date(2024, 2, 1)
    assert typed("date", *["01/01/2024"] * 4, "01/02/2024", "01/13/2024").values[4] == date(2024, 1, 2)
    assert typed("date", *[""] * 4, "13/02/2024").values[-1] == date(2024, 2, 13)
    assert typed("decimal(9,3)", *["1,234"] * 4, "0,5").values[0] == Decimal("1.234")


def test_the_order_of_day_and_month_must_be_proven_or_declared():
    unsettled = typed("date", "01/02/2024", "03/04/2024")
    assert unsettled.values == [None, None]
    assert 'formats: ["%d/%m/%Y"] or formats: ["%m/%d/%Y"]' in unsettled.notes[0].message
    assert typed("date", "01/02/2024", "13/02/2024").values[0] == date(2024, 2, 1)
    assert typed("date", "01/02/2024", "02/13/2024").values[0] == date(2024, 1, 2)
    assert typed("date", "01/02/2024", "13/02/2024", "02/13/2024").values[0] is None
    assert typed("date", "01/02/2024", formats=["%m/%d/%Y"]).values == [date(2024, 1, 2)]


def test_a_year_of_two_digits_is_never_the_year_24():
    assert typed("date", "31/01/24", formats=["%d/%m/%Y"]).rescued == [{"v": "31/01/24"}]
    assert 'formats: ["%d/%m/%y"]' in typed("date", "31/01/24").notes[0].message
    assert typed("date", "31/01/24", formats=["%d/%m/%Y", "%d/%m/%y"]).values == [date(2024, 1, 31)]


def test_serial_numbers_get_a_message_but_one_bad_date_does_not():
    assert "serial" in typed("date", "45293", "45316").notes[0].message
    assert not typed("date", "2024-01-31", "n/a").notes


@pytest.mark.parametrize(("mark", "separator"), [(".", ""), (".", ","), (",", "."), (",", "\xa0")])
def test_any_amount_survives_any_locale(mark, separator):
    chance = random.Random(1)
    amounts = [Decimal(chance.randrange(-(10**digits), 10**digits)) / 100 for digits in [*range(1, 19)] * 10]
    texts = [f"{amount:,.2f}".translate({ord(","): separator, ord("."): mark}) for amount in amounts]
    assert typed("decimal(20,2)", *texts).values == amounts


def test_a_local_time_that_never_was_is_rescued_but_a_skipped_midnight_is_its_days_start():
    skipped = ["2024-03-31 02:30:00", "2024-03-31 02:00", "31.03.2024 02:30"]
    reading = typed("timestamp", *skipped, "2024-03-31 03:00:00", "2024-03-31T02:30:00Z", timezone="Europe/Madrid")
    assert reading.values == [None, None, None, utc(2024, 3, 31, 1), utc(2024, 3, 31, 2, 30)]
    assert reading.rescued == [{"v": text} for text in skipped]
    assert typed("timestamp", "2018-11-04", timezone="America/Sao_Paulo").values == [utc(2018, 11, 4, 3)]


@pytest.mark.parametrize(
    ("text", "zone"),
    [("9999-12-31 23:00:00-05:00", "UTC"), ("9999-12-31 23:00:00", "America/Lima"), ("0001-01-01", "Asia/Tokyo")],
)
def test_a_time_that_its_zone_carries_off_the_calendar_is_rescued(text, zone):
    assert typed("timestamp", text, timezone=zone).rescued == [{"v": text}]


def in_turn(data_type, *batches, delimiter="|"):
    """The first value of each batch, and the checks of its notes."""
    known, found = {}, []
    for texts in batches:
        reading = typed(data_type, *texts, delimiter=delimiter, known=known)
        known = reading.columns
        found.append((reading.values[0], *(note.check for note in reading.notes)))
    return found


@pytest.mark.parametrize("first_rows", [1, 100])
def test_an_order_of_day_and_month_serves_later_batches_until_one_defies_it(first_rows, monkeypatch):
    monkeypatch.setattr(conventions, "FIRST_ROWS", first_rows)
    day_first, month_first, unsettled = ["01/02/2024", "13/02/2024"], ["01/02/2024", "02/13/2024"], ["01/02/2024"]
    assert in_turn("date", day_first, ["2024-02-01"], unsettled, month_first, unsettled, day_first) == [
        *[(date(2024, 2, 1),)] * 3,
        (date(2024, 1, 2), "convention"),
        (None, "ambiguous_date"),
        (date(2024, 2, 1),),
    ]


@pytest.mark.parametrize("delimiter", ",;")
def test_a_decimal_mark_serves_later_batches_until_one_defies_it(delimiter):
    batches = [["0,75"], ["1,234"], ["1.234"], ["0.5"], ["1,234"]]
    assert in_turn("decimal(9,3)", *batches, delimiter=delimiter) == [
        (Decimal("0.75"),),
        (Decimal("1.234"),),
        (1234,),
        (Decimal("0.5"), "convention"),
        (None, "ambiguous_number"),
    ]
    assert in_turn("decimal(9,3)", ["0.5"], ["1,234"], ["0,5"], delimiter=delimiter)[1:] == [
        (1234,),
        (Decimal("0.5"), "convention"),
    ]
