"""Situations in which a console is easily wrong. One project goes through them all, and dbt builds its Gold once."""

import re
from datetime import UTC, datetime, timedelta

import pytest

from grifo.core import clock
from grifo.transform.runner import GOLD_SELECTOR
from support.browser import VIEWS
from support.dbt import dbt, new_project
from support.feeds import deliver, orders, usual
from support.firefox import firefox

pytestmark = pytest.mark.slow

TAGGED = {"security.classification": "PII", "governance.data_owner": "Payroll", "security.sensitivity": "secret"}
LENIENT = {"schema_capture": {"breaking": "warn"}}


def at_least(rows):
    return {"volume_check": {"min_rows": rows}}


def people(header, row, count=8):
    return f"id,{header}\n" + "".join(f"{n},{row.format(n=n)}\n" for n in range(count))


@pytest.fixture(scope="module")
def troubled(tmp_path_factory):
    project = new_project(tmp_path_factory.mktemp("troubled"))

    def declare(name, files, ending="csv", **entity):
        for number, content in files.items():
            project.write(f"{name}/{number}.{ending}", content)
        return project.declare(f"Hr_{name}", name="Staff", path=f"{name}/*.{ending}", **entity)

    salary = {"name": "salary", "tags": TAGGED}
    slow = {"freshness": "1h", "post_ingestion_tasks": at_least(2)}
    declare("Slow", {1: "id\n1\n2\n"}, **slow)
    declare("Stopped", {1: people("salary", "{n}00")}, columns=[salary])
    declare("Renamed", {1: people("salary", "{n}50")}, columns=[salary], post_ingestion_tasks=LENIENT)
    declare("Held", {1: people("grade", "g{n}")}, post_ingestion_tasks=at_least(5))
    removed = declare("Removed", {1: people("email", "r{n}@example.com")})
    secret = {"tags": TAGGED, "post_ingestion_tasks": at_least(5)}
    declare("Secret", {1: people("grade", "t{n}")}, **secret)
    declare("Respelled", {1: people("salary", "{n}70")}, columns=[salary])
    declare("Moving", {1: people("salary", "{n}90")}, columns=[salary])
    with clock.simulated(datetime.now(UTC) - timedelta(days=2)):
        project.ingest()

    removed.unlink()
    declare("Slow", {2: "id\n3\n"}, **slow)
    declare("Stopped", {2: people("grade", "s{n}")})
    declare("Renamed", {2: people("pay", "{n}50")}, columns=[salary], post_ingestion_tasks=LENIENT)
    declare("Held", {2: people("grade,email", "g{n},h{n}@example.com", 4)}, post_ingestion_tasks=at_least(5))
    declare("Mixed", {1: '[{"id": 1}, {"id"', 2: '[{"id": 2}]'}, "json")
    declare("Discarded", {1: '[{"id": 7}, {"id"'}, "json")
    declare("Scored", {1: "id,note\n1,a\n2,b\n", 2: "id,note\n3,\n"}, post_ingestion_tasks=at_least(2))
    declare("Secret", {2: people("grade,illness", "t{n},flu", 4)}, **secret)
    declare("Respelled", {2: people("pay", "{n}70")}, columns=[salary])
    moving = declare("Moving", {2: people("grade", "m{n}")})
    relabelled = orders(7, 100, status=lambda row, rng: row["status"].replace("active", "live"))
    deliver(project, "Relabelled", [*usual(7, count=100), relabelled])
    weights = [orders(day, 100, weight=lambda row, rng: rng.randrange(1000, 1100)) for day in range(8)]
    deliver(project, "Cut", [*weights, orders(8, 100, weight=lambda row, rng: rng.randrange(1000, 1040))])
    for row in project.ingest(expect=1):
        if row["entity_id"] in ("Hr_Discarded.Staff", "Hr_Scored.Staff") and row["status"] != "published":
            project.grifo("quarantine", "discard", row["batch_id"], "--reason", "Cut short.")

    declare("Respelled", {}, columns=[salary | {"source_names": ["pay"]}])
    project.grifo("quarantine", "recheck", expect=3)
    moving.unlink()
    project.declare("Hr_Moved", name="Staff", path="Moving/*.csv", renamed_from="Hr_Moving.Staff")
    project.ingest("Hr_Moved")
    project.write("grifo.yml", "environments: {dev: {column_names: declared}}")
    for columns in ([], [{"name": "email", "tags": {"security.classification": "PII"}}]):
        declare("Masked", {1: people("email", "k{n}@example.com")}, columns=columns)
        project.ingest("Hr_Masked")
    dbt(project, "build", "--select", GOLD_SELECTOR, "--exclude-resource-type", "test")
    project.grifo("console", "--output", "console.html")
    return project


@pytest.fixture
def file(demo):
    return demo.root / "console.html"


def test_a_cut_off_file_beside_a_good_one_is_failing_until_it_is_discarded(console, troubled):
    (failing,) = console.open(troubled.root / "console.html", entity="Hr_Mixed.Staff").attention()
    assert failing.startswith("Failing") and "Clears when a load succeeds" in failing
    console.page.get_by_role("link", name="Its last load failed").click()
    assert "Load failed" in console.settle().page.get_by_role("dialog").inner_text()
    assert console.open(troubled.root / "console.html", entity="Hr_Discarded.Staff").attention() == []
    assert "All clear" in console.text()


def test_a_late_entity_whose_batch_is_held_is_held(console, troubled):
    (held,) = console.open(troubled.root / "console.html", entity="Hr_Slow.Staff").attention()
    assert held.startswith("Held") and "1 row; volume_check expects at least 2" in held


def test_status_and_the_findings_command_agree_with_gold(troubled):
    said = troubled.grifo("status", "Hr_Mixed").err
    assert "1 thing needs attention" in said and "Hr_Mixed.Staff: Its last load failed" in said
    listed = troubled.grifo("findings", "list", "--all", "--format", "json").rows
    in_gold = troubled.tuples("select finding_id, incident_id, closed_by from gold.fct_finding_status")
    assert {(row["finding_id"], row["incident_id"], row["closed_by"]) for row in listed} == set(in_gold)


def test_all_pii_that_the_lake_holds_is_listed_searched_and_exported(console, troubled):
    page = console.open(troubled.root / "console.html", view="governance").page
    assert {(row["Entity"], row["Column"], row["Status"]) for row in console.exported("Personal data")} == {
        ("Hr_Stopped.Staff", "salary", "suspected"),
        ("Hr_Removed.Staff", "email", "suspected"),
        ("Hr_Held.Staff", "email", "suspected"),
        ("Hr_Renamed.Staff", "salary", "tagged"),
        ("Hr_Renamed.Staff", "pay", "suspected"),
        *(("Hr_Secret.Staff", name, "tagged") for name in ("id", "grade", "illness")),
        ("Hr_Respelled.Staff", "salary", "tagged"),
        ("Hr_Moved.Staff", "salary", "suspected"),
        ("Hr_Masked.Staff", "email", "tagged"),
    }
    assert console.figures()["PII columns"] == 11
    for words, name, entity in (("payroll renamed", "salary", "Hr_Renamed"), ("illness", "illness", "Hr_Secret")):
        page.get_by_label("Search the catalog").fill(words)
        (row,) = console.rows("Personal data")
        assert row[:2] + row[4:6] == [name, f"{entity}.Staff", "Payroll", "secret"]


def test_a_renamed_pii_column_needs_nothing_once_the_yaml_follows_it(console, troubled):
    items = console.open(troubled.root / "console.html", entity="Hr_Respelled.Staff").attention()
    assert [item for item in items if "pay" in item] == []


def test_scores_count_published_data_unless_asked(console, troubled):
    console.open(troubled.root / "console.html", view="quality", entity="Hr_Scored.Staff")
    assert console.figures()["Completeness"] == 1
    assert "published data only" in console.text()
    console.page.get_by_role("link", name="Include held").click()
    assert console.settle().figures()["Completeness"] == pytest.approx(5 / 6)


def test_a_relabelled_value_is_titled_and_told_as_one(console, troubled):
    (item,) = console.open(troubled.root / "console.html", entity="Shop_Relabelled.Orders").attention()
    assert "Category relabelled: status" in item and "They may have been renamed." in item


def test_a_cut_range_is_noted_on_the_entity_s_page_and_needs_no_attention(console, troubled):
    assert console.open(troubled.root / "console.html", entity="Shop_Cut.Orders").attention() == []
    console.open(troubled.root / "console.html", view="entity", id="Shop_Cut.Orders")
    findings = console.card("Findings").inner_text()
    assert "Noted" in findings
    assert re.search(r"\b[56]\d(\.\d)?% of the usual numbers are missing", findings)


def test_a_breach_that_no_run_saw_is_in_the_tile_and_the_table(console, file):
    console.open(file, view="operations", entity="Sales_Crm.Deals")
    ((entity, state, late_by, *_),) = console.rows("SLA breaches")
    assert (entity, state.split()[0], console.figures()["SLA breaches"]) == ("Sales_Crm.Deals", "Over", 1)
    assert late_by in ("11 h", "12 h")


def test_failed_and_late_rows_lead_to_their_findings(console, file):
    for title, words in (("SLA breaches", "Nothing has been published"), ("Top failures", "Load failed")):
        console.open(file, view="operations").card(title).locator("a.finding").first.click()
        assert words in console.settle().page.get_by_role("dialog").inner_text()


def test_the_chart_of_runs_follows_the_entity_filter(console, edited_console):
    """Both entities are put in one file, whose runs would count them together."""
    file = edited_console("update gold.dim_entities set config_file = 'Sales_Crm'")
    console.open(file, view="operations", entity="Finance_Bank.Rates")
    assert console.card("Runs").count() == 0
    assert not any(console.drawn("Loads by outcome")["Failed"].values())


def test_an_empty_day_is_traced_to_its_column(console, file):
    console.open(file, view="entity", id="Sales_Shop_ES.Orders")
    day, name, *_ = console.rows("Column scores by day")[0]
    completeness = console.drawn("Scores of one column")["Completeness"]
    assert (name, min(completeness, key=completeness.get)) == ("coupon", day)
    console.card("Columns").get_by_role("link", name="order_id").click()
    assert set(console.settle().drawn("Scores of one column")["Completeness"].values()) == {1}


def test_the_page_shows_each_finding_s_own_sentence_and_its_segment(console, demo, file):
    console.open(file, view="quality", window=30)
    shown = {row["Finding id"]: row["Finding"] for row in console.exported("Silent changes")}
    found = demo.tuples("select finding_id, message, segment_column from control.findings where drift_class = 'silent'")
    assert all(message in shown[finding] for finding, message, _ in found)
    assert ["one value of product" in shown[finding] for finding, _, segment in found if segment] == [True]


def test_an_entity_s_page_and_its_status_say_when_it_last_equalled_its_source(console, demo, file):
    (entity,) = demo.grifo("status", "Deals", "--format", "json").rows
    about = console.open(file, view="entity", id="Sales_Crm.Deals").card("About").inner_text()
    assert f"{entity['last_equal_at'][11:16]} UTC" in about


def test_an_export_has_what_the_screen_shows(console, file):
    console.open(file, view="quality")
    held = console.exported("Quarantine")[0]
    assert (held["Expected at least"], held["Expected at most"]) == ("150", "400")
    assert held["Waited (minutes)"].isdigit() and held["Data date"] == held["Held"][:10]
    finding = console.exported("Silent changes")[0]
    assert finding["Data date"] and finding["Finding id"]


def test_the_heatmap_tells_the_months_of_several_years(console, edited_console):
    file = edited_console("""
        update gold.fct_findings set date_key = 20200322, drift_class = 'additive'
        where finding_type = 'column_renamed'
    """)
    console.open(file, view="schema", window="all")
    counts = [int(cell) for row in console.rows("Drift by domain and month") for cell in row[1:]]
    assert sum(counts) == sum(console.figures().values())
    assert console.card("Drift by domain and month").locator("thead th").first.inner_text() == "Mar 2020"


def test_a_dialog_keeps_the_place_and_fills_in_its_runbook(console, file):
    page = console.open(file, view="schema").open(file, view="quality").page
    link = console.card("Quarantine").get_by_role("link", name="Volume out of range").first
    link.scroll_into_view_if_needed()
    place = page.evaluate("scrollY")
    link.click()
    finding = console.settle().address["finding"]
    page.get_by_role("dialog").get_by_role("link", name="CFG-THRESHOLD-01").click()
    runbook = console.settle().page.get_by_role("dialog").inner_text()
    assert f"grifo propose {finding}" in runbook and not re.search("FINDING|BATCH", runbook)

    page.keyboard.press("Escape")
    page.wait_for_url(lambda url: "finding=" not in url)
    assert console.settle().page.evaluate("scrollY") == place > 0
    page.go_back()
    assert console.settle().address == {"view": "schema"}


def test_the_page_claims_only_what_it_knows(console, edited_console):
    file = edited_console(
        "update gold.dim_entities set freshness_seconds = null; delete from gold.fct_freshness_breaches"
    )
    for view in VIEWS:
        assert not re.search(r"`| ago\b|No lock is active", console.open(file, view=view, window=7).text())
    assert "cannot know" in console.open(file, view="operations", window=7).card("Locks").inner_text()


def test_the_demo_s_file_is_small(file):
    assert file.stat().st_size < 1_500_000


def test_firefox_shows_what_chromium_does(console, file, tmp_path):
    shown = """new Promise(function look(resolve) {
        if (document.querySelector("main").ariaBusy !== "false") return setTimeout(look, 20, resolve);
        const hasInk = (one) => one.getContext("2d").getImageData(0, 0, one.width, one.height).data.some(Boolean);
        resolve([document.querySelector("main").textContent, [...document.querySelectorAll("canvas")].map(hasInk)]);
    })"""
    with firefox(tmp_path) as send:
        for address in [*({"view": view} for view in VIEWS), {"view": "entity", "id": "Sales_Shop_ES.Orders"}]:
            page = console.open(file, **address).page
            send("Navigate", url="about:blank")
            send("Navigate", url=page.url)
            text, charts = send("ExecuteScript", script=f"return {shown}", args=[])
            assert [text, charts] == page.evaluate(shown)
            assert all(charts) and (charts or address["view"] == "governance")
