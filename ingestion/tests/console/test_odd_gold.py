"""Gold that is empty, old, troubled or full of hostile names."""

import pytest

from support.browser import VIEWS, Console
from support.http import http_server

HOSTILE = (
    """=1+1</script><script>console.error("ran")</script><img src=x onerror=console.error(1)>{{ x }} $data ', "q" """
)
FACTS = (
    *("fct_entity_days", "fct_coverage", "fct_quality_metrics", "fct_runs", "fct_loads", "fct_tasks", "fct_findings"),
    *("fct_lock_events", "fct_quarantine", "fct_config_changes", "fct_config_effects", "fct_entity_status"),
    *("dim_columns", "dim_config_files", "fct_attention", "fct_finding_status", "fct_freshness_breaches"),
)


A_FAILURE = "select 'a' as load_id, 'ZZ' as country_key, 'failed' as status"


def emptied(*tables):
    return "".join(f"delete from gold.{table};" for table in tables)


def test_names_stay_text_on_the_page_and_in_a_spreadsheet(console, edited_console):
    file = edited_console(
        """
        update gold.dim_columns set column_name = $1, source_name = $1;
        update gold.fct_findings set column_name = $1, previous_source_name = $1;
        update gold.fct_finding_status set message = $1;
        update gold.dim_entities set data_owner = $1, domain = $1, source = $1, sensitivity = '@SUM(A1)';
        update gold.fct_config_changes set column_name = $1, key_name = $1
        """,
        HOSTILE,
    )
    for address in [*({"view": view} for view in VIEWS), {"view": "entity", "id": "Sales_Crm.Deals"}]:
        main = console.open(file, domain=HOSTILE, **address).page.locator("main")
        assert main.locator("script, img").count() == 0
        assert HOSTILE in main.text_content() or address["view"] == "operations"

    rows = console.open(file, view="governance").exported("Catalog")
    assert len(rows) == 8
    assert {(row["Owner"], row["Sensitivity"]) for row in rows} == {(f"'{HOSTILE}", "'@SUM(A1)")}


def test_the_page_forbids_the_network_and_other_scripts(console, demo):
    with http_server(lambda request: "{}") as server:
        page = console.open(demo.root / "console.html").page
        assert (
            page.evaluate("(url) => fetch(url, {mode: 'no-cors'}).then(() => true, () => false)", server.url) is False
        )
        page.evaluate("document.body.append(Object.assign(document.createElement('script'), {text: 'ran = 1'}))")
        assert page.evaluate("window.ran") is None
        assert server.requests == []
    assert any("Content Security Policy" in trouble for trouble in console.settle().troubles)
    console.troubles.clear()


def test_before_the_first_batch_every_view_shows_what_needs_attention(console, edited_console):
    file = edited_console(emptied("fct_loads"))
    for view in VIEWS:
        assert "Nothing has been loaded yet" in console.open(file, view=view).text()
        assert "No new data" in console.text() and " > " not in console.text()


def test_entities_that_never_got_a_batch_show_no_made_up_figure(console, edited_console):
    file = edited_console(emptied(*FACTS) + "insert into gold.fct_loads by name " + A_FAILURE)
    for address in [*({"view": view} for view in VIEWS), {"view": "entity", "id": "Sales_Crm.Deals"}]:
        assert not {"undefined", "NaN", "null", "100%"} & set(console.open(file, **address).text().split())
        assert console.page.locator(".empty").count() > 0
    assert "Every column" not in console.open(file, view="governance").text()


@pytest.mark.slow
def test_huge_and_missing_counts_add_up_also_in_an_older_browser(console, edited_console):
    file = edited_console("""
        update gold.fct_entity_days set rows_landed = null;
        update gold.fct_entity_days set rows_landed = 7000000000123 + length(entity_key)
        where entity_key in ('sales_crm.deals', 'finance_bank.rates')
            and date_key = (select max(date_key) from gold.fct_entity_days)
    """)
    with console.page.context.browser.new_page() as page:
        page.add_init_script("delete Uint8Array.fromBase64")
        for browser in (console, Console(page)):
            assert browser.open(file, view="operations").figures()["Rows landed"] == 14_000_000_000_246 + 15 + 18


def test_a_project_of_old_files_opens_on_all_dates(console, edited_console):
    file = edited_console("""
        update gold.fct_quality_metrics set date_key = strftime(snapshot_date - 2000, '%Y%m%d');
        update gold.fct_findings set date_key = strftime(snapshot_date - 2000, '%Y%m%d')
    """)
    assert console.open(file, view="schema").figures()["Breaking"] == 1
    assert console.page.get_by_label("All", exact=True).is_checked()
    assert console.open(file, view="schema", window=90).figures()["Breaking"] == 0
    assert "in data dated earlier" in console.text()
    console.page.get_by_role("link", name="Show all dates").click()
    assert console.settle().figures()["Breaking"] == 1


def test_each_type_of_item_and_the_age_of_the_page_are_shown(console, edited_console):
    file = edited_console("""
        update gold.dim_build set built_at = built_at - interval 3 days;
        insert into gold.fct_attention by name
        select *, attention_type as attention_id, 'ZZ' as country_key, 0 as priority, 'it is mended' as clears_when,
            'Try' as purpose
        from (values
            ('task', 'A task or model failed', 'export', 'grifo run --resume'),
            ('locked', 'A lock was not released', 'a1b2', 'grifo locks list'),
            ('not_loaded', 'Nothing has been loaded yet', null, 'grifo run')
        ) as items (attention_type, summary, subject, next_command)
    """)
    attention = console.open(file, window=7).card("Needs attention")
    attention.get_by_role("button", name="Show more").click()
    text = attention.inner_text()
    assert all(words in text for words in ("export", "run a1b2", "grifo locks list", "Clears when it is mended."))
    assert "3 d old" in console.page.locator("#built").inner_text()


def test_a_failing_entity_leads_the_operations_view(console, edited_console):
    file = edited_console("update gold.fct_entity_status set is_late = false, last_status = 'failed'")
    assert "8 entities are failing." in console.open(file, view="operations").text()


def test_a_runbook_s_commands_have_the_environment_and_the_entity(console, edited_console):
    file = edited_console(
        "update gold.dim_build set environment = 'prod'; update gold.fct_attention set finding_id = null"
    )
    for runbook, command in (("CFG-SYNC-01", "deploy"), ("OPS-FRESH-01", "ingest Finance_Bank.Rates --full-refresh")):
        console.open(file).card("Needs attention").get_by_role("link", name=runbook).click()
        commands = console.settle().page.get_by_role("dialog").locator("code").all_inner_texts()
        assert f"grifo {command} --env prod" in commands


def test_a_column_that_is_mostly_empty_ranks_above_perfect_ones(console, edited_console):
    file = edited_console("""
        update gold.fct_quality_metrics set invalid_count = 0, null_count = if(
            column_name = 'product' and snapshot_date > (select max(snapshot_date) - 20 from gold.fct_quality_metrics),
            row_count * 3 // 4, 0
        )
    """)
    console.open(file, view="entity", id="Logistics_Depot_MX.Stock")
    assert {row[1] for row in console.rows("Column scores by day")} == {"product"}


def test_a_weekly_bar_says_that_it_is_a_week(console, edited_console):
    file = edited_console("update gold.fct_findings set date_key = 20200325 where finding_type = 'column_renamed'")
    canvas = console.open(file, view="schema", window="all").card("Drift by class").locator("canvas")
    title = """(canvas) => {
        const chart = Chart.getChart(canvas);
        return chart.config.options.plugins.tooltip.callbacks.title([{raw: chart.data.datasets[0].data[0]}]);
    }"""
    assert canvas.evaluate(title) == "Week of 23 Mar 2020"


def test_a_column_that_no_longer_comes_is_found(console, edited_console):
    file = edited_console("update gold.dim_columns set is_present = false where column_name = 'bags'")
    assert [row[0] for row in console.open(file, view="governance", q="bags").rows("Catalog")] == [
        "Logistics_Depot_MX.Stock"
    ]


def test_each_undeployed_commit_is_marked_and_a_quiet_entity_s_commit_is_listed(console, edited_console):
    file = edited_console("""
        update gold.fct_config_changes
        set is_undeployed = config_file = 'Logistics_Carrier_US' and change_type = 'modified';
        update gold.fct_config_effects set batch_count_before = 0, flagged_count_before = 0
    """)
    rows = console.open(file, view="governance", source="Carrier").rows("Config changes")
    assert sum("Undeployed" in row[3] for row in rows) == 2
    rows = console.open(file, view="quality", window=30, source="Carrier").rows("From finding to fix")
    assert [row[3] for row in rows] == ["no batch"] * 2
