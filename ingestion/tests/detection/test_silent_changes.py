"""Every feed here has a history and then one event. They load in one run, as the entities of one project."""

from collections import defaultdict

import pytest

from support.feeds import day_of, deliver, findings_by_feed, orders, told, usual
from support.workspace import Workspace


def cents(row, rng):
    return round(float(row["amount"]) * 100)


def scaled(factor):
    return lambda row, rng: f"{float(row['amount']) * factor:.2f}"


def split(share):
    return lambda row, rng: "active" if rng.random() < share else "inactive"


def relabelled(row, rng):
    return {"active": "enabled", "inactive": "disabled"}[row["status"]]


def often_null(row, rng):
    return None if rng.random() < 0.15 else row["customer_id"]


def checking(**options):
    return {"post_ingestion_tasks": {"distribution_check": options}}


def ending_in(days=7, count=300, **columns):
    return [*usual(days, count=count), orders(days, count, **columns)]


def moving_on(day):
    return {
        "file_number": lambda row, rng: day + 1,
        "day_of_month": lambda row, rng: day_of(day + 20).day,
        "period": lambda row, rng: f"{day_of(day + 20):%B %Y}",
        "placed_at": lambda row, rng: f"{day_of(day)} {rng.randrange(24):02}:{rng.randrange(60):02}",
        "reference": lambda row, rng: f"INV-{row['order_id'] - 60_000}",
    }


def quiet_weekends(day):
    return 60 if day % 7 >= 5 else 300


REQUIRED = {"columns": [{"name": "customer_id", "type": "string", "required": True, "tolerance": 0.01}]}
FEEDS = {
    "CentsJson": (ending_in(amount=cents), {"ending": "json"}),
    "CentsCsv": (ending_in(amount=cents), {}),
    "CentsTyped": (ending_in(amount=cents), {"columns": [{"name": "amount", "type": "decimal(12,2)"}]}),
    "Relabelled": (ending_in(status=relabelled), {}),
    "Split": (ending_in(status=split(0.5)), {}),
    "Nulls": (ending_in(count=1000, customer_id=often_null), {}),
    "NullsContract": (ending_in(count=1000, customer_id=often_null), REQUIRED),
    "OwnBaseline": ([orders(day, count) for day, count in enumerate([100, 102, 98, 101, 99, 100, 101, 10])], {}),
    "TwoBad": ([*ending_in(amount=cents), orders(8, amount=scaled(10)), orders(9)], {}),
    "Lasting": ([*usual(7), *(orders(day, amount=scaled(4)) for day in range(7, 18)), orders(18)], {}),
    "MovingOn": ([orders(day, 100, **moving_on(day)) for day in range(16)], {}),
    "Weekends": ([*(orders(day, quiet_weekends(day)) for day in range(22)), orders(22, 60)], {}),
    "Small": (ending_in(count=8, status=split(0.5)), {}),
    "SmallCents": (ending_in(count=8, amount=cents), {}),
    "Young": (ending_in(days=3, amount=cents), {}),
    "Newborn": (ending_in(days=2, amount=cents), {}),
    "Slight": (ending_in(count=600, amount=scaled(1.4)), {}),
    "SlightHigh": (ending_in(count=600, amount=scaled(1.4)), checking(sensitivity="high")),
    "Marked": (ending_in(amount=scaled(1.7)), {}),
    "MarkedLow": (ending_in(amount=scaled(1.7)), checking(sensitivity="low")),
    "Muted": (ending_in(amount=cents, status=relabelled), checking(mute=["amount"])),
}


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    project = Workspace(tmp_path_factory.mktemp("shifts"))
    for name, (days, entity) in FEEDS.items():
        deliver(project, name, days, **entity)
    project.ingest(expect=3)
    return project


@pytest.fixture(scope="module")
def found(loaded):
    return defaultdict(list, findings_by_feed(loaded))


def test_a_json_string_that_becomes_an_integer_is_held_if_it_is_in_cents(found):
    told = {(row["day"], row["column_name"], row["finding_type"], row["action"]) for row in found["CentsJson"]}
    assert told == {(7, "amount", "type_changed", "warn"), (7, "amount", "distribution_shift", "quarantine")}


@pytest.mark.parametrize("feed", ["CentsCsv", "CentsTyped"])
def test_cents_in_a_csv_file_are_one_change_of_magnitude(found, feed):
    (finding,) = found[feed]
    assert told([finding]) == [(7, "amount", "magnitude")]
    assert (finding["finding_type"], finding["drift_class"]) == ("distribution_shift", "silent")
    assert finding["expected_low"] < 1 < finding["expected_high"] < 90 < finding["observed"] < 110
    assert "times their usual size; expected" in finding["message"]
    assert "The unit may have changed." in finding["message"]


def test_new_labels_are_found_with_no_contract(found):
    assert told(found["Relabelled"]) == [(7, "status", "new_categories")]


def test_a_new_split_is_found_with_no_contract(found):
    assert told(found["Split"]) == [(7, "status", "category_mix")]
    assert found["Split"][0]["observed"] == pytest.approx(0.5, abs=0.1)


def test_nulls_in_an_id_are_found_with_no_contract(found):
    assert told(found["Nulls"]) == [(7, "customer_id", "null_rate")]


def test_nulls_above_the_tolerance_hold_the_batch_with_one_finding(found):
    (finding,) = found["NullsContract"]
    assert (finding["day"], finding["finding_type"], finding["action"]) == (7, "contract_violation", "quarantine")


def test_a_batch_is_not_in_its_own_baseline(found):
    (finding,) = found["OwnBaseline"]
    assert (finding["day"], finding["check_name"], finding["observed"]) == (7, "volume", 10)
    assert 50 < finding["expected_low"] < 98


def test_one_bad_batch_neither_blinds_nor_blames_the_next(found):
    assert told(found["TwoBad"]) == [(7, "amount", "magnitude"), (8, "amount", "magnitude")]


def test_a_lasting_change_becomes_normal_and_its_end_is_news(found):
    assert [finding["day"] for finding in found["Lasting"]] == [7, 8, 9, 18]


def test_ids_counters_dates_and_constants_move_on_in_silence(found):
    assert found["MovingOn"] == []


def test_a_weekend_s_volume_is_news_only_on_a_weekday(found):
    # The first weekend has no precedent.
    assert [one for one in told(found["Weekends"]) if one[0] > 6] == [(22, None, "volume")]


def test_a_small_batch_needs_a_larger_change(found):
    assert found["Small"] == []
    assert told(found["SmallCents"]) == [(7, "amount", "magnitude")]
    assert found["SmallCents"][0]["confidence"] < found["CentsCsv"][0]["confidence"]


def test_a_short_history_lowers_the_confidence(found):
    assert found["Newborn"] == []
    assert found["Young"][0]["confidence"] < found["CentsCsv"][0]["confidence"]


def test_sensitivity_moves_the_threshold_both_ways(found):
    assert found["Slight"] == found["MarkedLow"] == []
    assert told(found["SlightHigh"]) == told(found["Marked"]) == [(7, "amount", "magnitude")]


def test_a_muted_column_is_silent_and_its_neighbours_are_not(found):
    assert told(found["Muted"]) == [(7, "status", "new_categories")]


def test_values_stay_in_the_journal(loaded, found):
    messages = " ".join(finding["message"] for findings in found.values() for finding in findings)
    assert not any(value in messages for value in ("active", "enabled", "disabled"))
    journal = "".join(
        file.read_text() for file in loaded.root.glob("lake/bronze/Files/batches/shop_relabelled/*/values/*")
    )
    assert "Gone: 'active', 'inactive'. New: 'enabled', 'disabled'." in journal


def test_held_and_discarded_batches_stay_out_and_a_released_one_is_the_new_normal(project):
    deliver(project, "Held", [*usual(5), *(orders(day, amount=cents) for day in range(5, 9))])
    held = [batch["batch_id"] for batch in project.ingest(expect=3) if batch["status"] == "quarantined"]
    assert len(held) == 4

    for batch in held[:3]:
        project.grifo("quarantine", "discard", batch, "--reason", "Sent in cents")
    deliver(project, "Held", [orders(9), orders(10, amount=cents)], first=9)
    clean, again = project.ingest(expect=3)
    assert (clean["status"], again["status"]) == ("published", "quarantined")

    project.grifo("quarantine", "release", again["batch_id"], "--reason", "Cents from now on")
    deliver(project, "Held", [orders(11, amount=cents), orders(12, amount=cents)], first=11)
    assert [batch["status"] for batch in project.ingest()] == ["published"] * 2
