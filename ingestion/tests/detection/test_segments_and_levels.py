"""One store's fault, and what each level does to a batch, through real loads."""

from collections import defaultdict

import pytest

from support.feeds import deliver, findings_by_feed, orders, usual
from support.workspace import Workspace

STORE = "Shop 07"


def sales(day, amount=lambda amount: amount, *, stores=20):
    """Forty rows for each store. `amount` changes those of one store."""
    return orders(
        day,
        40 * stores,
        store=lambda row, rng: f"Shop {(7 + row['order_id'] % 5_000 % stores) % 20:02}",
        amount=lambda row, rng: (
            amount(float(row["amount"])) if row["order_id"] % 5_000 % stores == 0 else row["amount"]
        ),
    )


def ending_in(*last, stores=20):
    return [*(sales(day, stores=stores) for day in range(8)), *last]


def checking(**options):
    return {"post_ingestion_tasks": {"distribution_check": options}}


def tenfold(amount):
    return round(amount * 10, 2)


PII = {"columns": [{"name": "store", "tags": {"security.classification": "PII"}}]}
FEEDS = {
    "Tenfold": (ending_in(sales(8, tenfold), sales(9), sales(10, tenfold)), {}),
    "Hundredth": (ending_in(sales(8, lambda amount: round(amount / 100, 4))), {}),
    "Zeros": (ending_in(sales(8, lambda amount: 0)), {"columns": [{"name": "amount", "type": "decimal(12,2)"}]}),
    "Nulls": (ending_in(sales(8, lambda amount: None)), {}),
    "Absent": (ending_in([row for row in sales(8) if row["store"] != STORE]), {}),
    "Large": (ending_in(sales(8, lambda amount: 0, stores=2), stores=2), {}),
    "Declared": (ending_in(sales(8, tenfold)), checking(segments=["Store"])),
    "Elsewhere": (ending_in(sales(8, tenfold)), checking(segments=["status"])),
    "Personal": (ending_in(sales(8, tenfold)), PII),
}


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    project = Workspace(tmp_path_factory.mktemp("segments"))
    for name, (days, entity) in FEEDS.items():
        deliver(project, name, days, **entity)
    project.ingest()
    return project


@pytest.fixture(scope="module")
def found(loaded):
    return defaultdict(list, findings_by_feed(loaded))


def journal_of(project, table):
    files = project.root.glob(f"lake/bronze/Files/batches/{table}/**/*")
    return "".join(file.read_text(errors="replace") for file in files if file.is_file())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("feed", "days", "column", "check"),
    [
        ("Tenfold", [8, 10], "amount", "magnitude"),
        ("Hundredth", [8], "amount", "magnitude"),
        ("Zeros", [8], "amount", "zeros"),
        ("Nulls", [8], "amount", "null_rate"),
        ("Absent", [8], "store", "segment_rows"),
        ("Large", [8], "amount", "zeros"),
        ("Declared", [8], "amount", "magnitude"),
    ],
)
def test_one_store_s_fault_is_a_warning_that_explain_names(loaded, found, feed, days, column, check):
    fields = ("day", "column_name", "check_name", "segment_column", "severity")
    assert [tuple(map(row.get, fields)) for row in found[feed]] == [
        (day, column, check, "store", "warning") for day in days
    ]
    assert STORE not in str(found[feed])
    assert f"store = '{STORE}'" in loaded.grifo("explain", found[feed][0]["finding_id"]).out


@pytest.mark.slow
def test_a_finding_about_the_whole_column_says_that_one_segment_explains_it(found):
    assert found["Large"][0]["message"] == "50% of numbers are zero; expected about 0%. One segment explains it."


@pytest.mark.slow
def test_only_declared_columns_divide_a_batch_and_never_a_personal_one(loaded, found):
    assert [row for row in found["Elsewhere"] + found["Personal"] if row["segment_column"]] == []
    assert STORE in journal_of(loaded, "shop_tenfold")
    assert STORE not in journal_of(loaded, "shop_personal")


def test_a_personal_column_is_refused_as_a_segment(project):
    project.declare(**PII, **checking(segments=["store"]))
    assert "Take it out of 'segments'" in project.grifo("validate", expect=2).err


@pytest.mark.slow
def test_an_erasure_removes_a_label_and_the_other_segments_keep_their_history(project):
    deliver(project, "Feed", ending_in(sales(8, tenfold)))
    project.ingest()
    project.grifo("erase", "Shop_Feed.Orders", "--where", f"store={STORE}", "--reason", "Asked to.")
    assert STORE not in journal_of(project, "shop_feed")
    wrong = [row | {"amount": 0} if row["store"] == "Shop 03" else row for row in sales(9) if row["store"] != STORE]
    deliver(project, "Feed", [wrong], first=9)
    project.ingest()
    assert findings_by_feed(project)["Feed"][-1]["check_name"] == "zeros"


@pytest.mark.slow
def test_batches_in_cents_wait_in_one_incident_and_one_release_accepts_them(project):
    def cents(row, rng):
        return round(float(row["amount"]) * 100)

    emptied = orders(7, amount=lambda row, rng: None)
    deliver(
        project, "Feed", [*usual(4), orders(4, amount=cents), orders(5, amount=cents), orders(6, amount=cents), emptied]
    )
    first, *_, other = [batch["batch_id"] for batch in project.ingest(expect=3) if batch["status"] == "quarantined"]
    incidents = [row["incident_id"] for row in project.grifo("findings", "list", "--format", "json").rows]
    assert sorted(map(incidents.count, set(incidents))) == [1, 3]
    project.grifo("quarantine", "release", first, "--reason", "Cents from now on", expect=0)
    assert [row["batch_id"] for row in project.grifo("quarantine", "list", "--format", "json").rows] == [other]
    assert project.values("select count(*) from shop_feed.orders") == [7 * 300]


@pytest.mark.slow
def test_a_noted_change_is_recorded_and_asks_for_nobody(project):
    deliver(project, "Feed", [*usual(4), orders(4, status=lambda row, rng: rng.choice(["active", "inactive"]))])
    ran = project.grifo("ingest")
    assert "mix" not in ran.out + ran.err
    assert project.grifo("findings", "list", "--format", "json").rows == []
    (noted,) = project.grifo("findings", "list", "--all", "--format", "json").rows
    assert (noted["check_name"], noted["severity"], noted["status"]) == ("category_mix", "info", "noted")
    project.grifo("findings", "close", noted["finding_id"], "--as", "fixed", "--reason", "It was a fault.")
    assert project.grifo("findings", "list", "--all", "--format", "json").rows[0]["status"] == "closed"
