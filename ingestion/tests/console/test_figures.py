"""Each figure against SQL on Gold's detailed facts, which the console itself mostly does not read."""

import shutil
from datetime import timedelta

import duckdb
import pytest

FILTERS = [
    ({}, "true"),
    ({"domain": "Logistics"}, "domain = 'Logistics'"),
    ({"source": "Shop", "country": "MX"}, "source = 'Shop' and country_key = 'MX'"),
    ({"entity": "Finance_Bank.Rates"}, "entity_id = 'Finance_Bank.Rates'"),
]


@pytest.fixture(scope="module")
def gold(demo):
    with duckdb.connect(demo.root / "warehouse.duckdb", read_only=True) as connection:
        connection.execute("use gold")
        yield connection


def expected(gold, days, condition, periods_back):
    (built_at,) = gold.sql("select built_at from dim_build").fetchall()[0]
    last = built_at.date() - timedelta(days * periods_back)
    end = f"least('{built_at}'::timestamp, '{last + timedelta(1)}'::timestamp)"
    own = f"entity_key in (select entity_key from dim_entities where {condition})"
    dated = f"{own} and date_key between {last - timedelta(days - 1):%Y%m%d} and {last:%Y%m%d}"
    loads = f"fct_loads where {dated} and activity = 'load' and status <> 'skipped'"
    scored = f"fct_quality_metrics where {dated} and is_published"
    published = (
        f"select max(ended_at) from fct_loads l where l.entity_key = e.entity_key "
        f"and status = 'published' and ended_at < {end}"
    )
    queries = {
        "Success rate": f"avg((status in ('published', 'no_change'))::int) from {loads}",
        "Late entities": f"count(*) from dim_entities e where {own} "
        f"and ({published}) + to_seconds(freshness_seconds) < {end}",
        "Active locks": f"count(*) from fct_lock_events where {own} and is_active and event_at < {end}",
        "Held batches": f"count(*) from fct_quarantine where {own} and held_at < {end} "
        f"and coalesce(resolved_at >= {end}, true)",
        "Drift events": f"count(drift_class) from fct_findings where {dated}",
        "Classification coverage": "sum(classified_count) / sum(column_count) from fct_coverage "
        f"where {own} and coverage_date = '{last}'",
        "Loads": f"count(*) from {loads}",
        "Rows landed": f"sum(rows_landed) from fct_loads where {dated}",
        "Mean load time": f"avg(duration_ms) from {loads}",
        "Failed loads": f"count_if(status = 'failed') from {loads}",
        "SLA breaches": f"""count(*) from (
            select ended_at + to_seconds(freshness_seconds) as due_at, coalesce(
                lead(ended_at) over (partition by entity_key order by ended_at), '{built_at}') as over_at
            from fct_loads join dim_entities using (entity_key) where {own} and status = 'published'
        ) where due_at < least(over_at, {end}) and over_at >= '{last - timedelta(days - 1)}'""",
        "Completeness": f"sum(filled_count) / sum(row_count) from {scored}",
        "Uniqueness": f"sum(distinct_count) / sum(typed_count) from {scored} and is_key",
        "Validity": f"sum(valid_count) / sum(row_count) from {scored}",
        "Silent changes": f"count(*) from fct_findings where {dated} and drift_class = 'silent'",
    }
    for name in ("Breaking", "Silent", "Additive"):
        queries[name] = f"count(*) from fct_findings where {dated} and drift_class = '{name.lower()}'"
    return {name: gold.sql(f"select {query}").fetchall()[0][0] for name, query in queries.items()}


@pytest.mark.parametrize(("filters", "condition", "days"), [(*one, 14) for one in FILTERS] + [(*FILTERS[0], 7)])
def test_figures_equal_sql_on_gold(console, demo, gold, filters, condition, days):
    shown, before = {}, {}
    for view in ("overview", "operations", "quality", "schema"):
        console.open(demo.root / "console.html", view=view, window=days, **filters)
        shown |= console.figures()
        before |= console.figures("before")
    # These three have no period before.
    own = f"from fct_finding_status join dim_entities using (entity_key, country_key) where {condition}"
    recently = f"filter (closed_at >= (select built_at::date - {days - 1} from dim_build))"
    (figures,) = gold.sql(f"""
        select count(*) filter (is_open), median(minutes_to_close) {recently},
            avg((outcome = 'false-alarm')::int) {recently} {own}
    """).fetchall()
    for name, value in zip(("Open findings", "Time to close", "False alarms"), figures, strict=True):
        assert (shown.pop(name), before.pop(name)) == (value, None)
    assert shown == pytest.approx(expected(gold, days, condition, 0))
    assert before == pytest.approx(expected(gold, days, condition, 1))


def test_governance_equals_the_catalog(console, demo, gold):
    counts = gold.sql("""
        select
            count(distinct entity_key), avg(is_classified::int), count_if(is_pii),
            (select count_if(is_stale) from dim_config_files), (select count_if(is_undeployed) from dim_config_files)
        from dim_columns where is_present
    """).fetchall()[0]
    console.open(demo.root / "console.html", view="governance")
    assert list(console.figures().values()) == pytest.approx(counts)
    assert console.rows("Unclassified columns")[0] == ["reply_to", "Support_Helpdesk.Tickets", "PII, untagged"]
    assert [row[:2] for row in console.rows("Stale and undeployed config")] == [
        ["Sales_Shop_ES.yml", "Undeployed"],
        ["Finance_Bank.yml", "Stale"],
    ]


def test_charts_and_heatmap_equal_sql_on_gold(console, demo, gold):
    def by_day(measure, table):
        sql = f"select date_day::varchar, {measure} from {table} join dim_dates using (date_key) group by all"
        return dict(gold.sql(sql).fetchall())

    console.open(demo.root / "console.html", view="operations", window=30)
    assert console.drawn("Runs")["Interrupted"] == by_day("count_if(status = 'interrupted')", "fct_runs")
    landed = {day: rows for day, rows in console.drawn("Rows landed")["Rows"].items() if rows}
    assert landed == by_day("sum(rows_landed)", "fct_loads")

    console.open(demo.root / "console.html", view="schema")
    drift = gold.sql("""
        select domain, strftime(week_start_date, '%-d %b'), count(*)
        from fct_findings join dim_entities using (entity_key) join dim_dates using (date_key)
        where drift_class is not null group by all
    """).fetchall()
    title = "Drift by domain and week"
    weeks = console.card(title).locator("thead th").all_inner_texts()
    cells = [(row[0], week, int(n)) for row in console.rows(title) for week, n in zip(weeks, row[1:], strict=True)]
    assert {cell for cell in cells if cell[2]} == set(drift)


def test_the_loop_shows_what_each_threshold_commit_did(console, demo):
    console.open(demo.root / "console.html", view="quality", window=30, source="Carrier")
    mended, tightened = ([cell.splitlines()[-1] for cell in row] for row in console.rows("From finding to fix"))
    assert (tightened[1], *tightened[3:]) == ("none named", "0 of 7, 0 held", "3 of 7, 3 held")
    assert (mended[1], *mended[3:]) == ("Volume out of range", "3 of 7, 3 held", "0 of 7, 0 held")


def test_attention_lists_what_stands_and_not_what_was_dealt_with(console, demo):
    console.open(demo.root / "console.html")
    for more in console.card("Needs attention").get_by_role("button", name="Show more").all():
        more.click()
    items = console.card("Needs attention").locator("li")
    standing = {(item.locator(".badge").inner_text(), item.locator("strong").inner_text()) for item in items.all()}
    assert standing >= {
        ("Held", "Volume out of range"),
        ("Late", "No new data"),
        ("PII", "Personal data found: reply_to"),
        ("Open", "Category relabelled: status"),
        ("Config", "Committed, but not deployed"),
    }
    assert ("Open", "Numbers changed size: amount") not in standing
    assert not {"Failing", "Locked"} & {state for state, _ in standing}


def test_a_lock_counts_on_each_day_that_it_outlasts(demo, tmp_path):
    """The demo has no such lock, so one release is taken away and dbt's own SQL for the model is run again."""
    model = (demo.root / "target/compiled/grifo/models/gold/fct_entity_days.sql").read_text()
    with duckdb.connect(shutil.copy(demo.root / "warehouse.duckdb", tmp_path)) as connection:
        connection.execute("""
            delete from gold.fct_lock_events
            where entity_key = 'sales_crm.deals' and (lease_number, event) in ((5, 'release'), (29, 'release'))
                or entity_key = 'sales_crm.deals' and lease_number = 6
        """)
        days = f"select active_lock_count from ({model}) where entity_key = 'sales_crm.deals' order by date_key"
        counts = [count for (count,) in connection.sql(days).fetchall()]
    assert counts[:28] == [0] * 4 + [1, 1] + [0] * 21 + [1]
