"""Plays a few months through the real engine once, building as it goes, and asks Gold about them."""

import shutil
from datetime import UTC, date, datetime, timedelta
from types import SimpleNamespace

import pytest

from grifo.core import clock
from grifo.lake.control import ControlLog, query_metadata
from grifo.lake.lakehouse import Lakehouse
from grifo.transform.runner import GOLD_SELECTOR
from support.dbt import dbt, failed, new_project, snapshot, warehouse
from support.workspace import Workspace

START = datetime(2026, 1, 5, 6, tzinfo=UTC)
LAST_DAY = 120
ORDERS = "sales_shop_mx.orders"
COLUMNS = [
    {"name": "id", "type": "integer"},
    {"name": "amount", "type": "integer", "source_names": ["total"], "tolerance": 0.5},
    {"name": "note", "type": "string"},
]


def on_day(number):
    return clock.simulated(START + timedelta(days=number))


def commit(project, day, message):
    moment = (START + timedelta(days=day)).isoformat()
    return project.commit(message, GIT_AUTHOR_DATE=moment, GIT_COMMITTER_DATE=moment)


def declare_orders(project, min_rows, columns=COLUMNS):
    project.declare(
        "Sales_Shop_MX",
        {"tags": {"security.sensitivity": "internal", "governance.data_owner": "Sales"}},
        path="orders/*.csv",
        freshness="60h",
        columns=columns,
        post_ingestion_tasks={"volume_check": {"min_rows": min_rows}},
    )


def write_late_rows(project):
    """Stamped before the watermark, as a slow commit is: a new finding and profile, and a repeat of a finding."""
    metadata = Lakehouse(project.root, "lake/metadata")
    finding = query_metadata(metadata, "control.findings", "from records order by found_at limit 1")[0]
    profile = query_metadata(metadata, "control.column_profiles", f"from records where entity_id ilike '{ORDERS}'")[0]
    late = {"finding_id": "late", "entity_id": "Hr_Unheard_DE.Of", "snapshot_date": date(1970, 1, 1)}
    with on_day(-1):
        control = ControlLog(metadata)
        control.add("control.findings", [finding, finding | late])
        control.add("control.column_profiles", [profile | {"record_id": "late", "column_name": "late"}])
        control.flush()
    with on_day(LAST_DAY):
        control.add("control.findings", [finding])
        control.flush()


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    project = new_project(tmp_path_factory.mktemp("gold") / "it's a project")
    with on_day(0):
        empty_run = dbt(project, "build")
    empty = snapshot(project, "gold")

    respelled = project.declare("Hr_old", name="Badges")
    commit(project, -403, "Add badges")
    respelled = respelled.rename(respelled.with_name("Hr_Old.yml"))
    commit(project, -402, "Mend the name")
    respelled.unlink()
    commit(project, -401, "Remove badges")
    project.declare("Hr_Legacy", name="Staff", path="staff/*.csv")
    commit(project, -400, "Add staff")
    declare_orders(project, min_rows=1)
    commit(project, 0, "Add orders")
    project.write("staff/1.csv", "grade\n1\n2\n3\n4\n")
    project.write("orders/1.csv", "id,amount,note\n1,10,a\n2,oops,a\n3,,a\n4,10,\n")
    with on_day(0):
        project.ingest()
    declare_orders(project, min_rows=3)
    commit(project, 1, "Expect more orders")
    project.write("orders/2.csv", "id,amount,note\n5,50,b\n")
    project.write("orders/3.csv", "id,sum,note\n6,1,c\n7,2,c\n8,3,c\n")
    with on_day(2):
        small, renamed = (row["batch_id"] for row in project.ingest(expect=3) if row["status"] == "quarantined")
        dbt(project, "build")
    while_held = snapshot(project, "gold")

    amount = COLUMNS[1] | {"source_names": ["sum"]}
    declare_orders(project, 3, [COLUMNS[0], amount, COLUMNS[2]])
    project.write("orders/4.csv", "id,amount,note,email\n9,1,d,a@example.com\n10,2,d,b@example.com\n11,3,d,\n")
    with on_day(4):
        project.grifo("quarantine", "release", small, "--reason", "A quiet day")
        project.grifo("quarantine", "recheck")
        project.ingest()
    (detected,) = project.values("select finding_id from control.findings where finding_type = 'pii_detected'")
    email = {"name": "email", "tags": {"security.classification": "PII"}}
    declare_orders(project, 3, [COLUMNS[0], amount, COLUMNS[2], email])
    commit(project, 6, f"Tag the address\n\nGrifo-Finding: {detected}")
    with on_day(6):
        project.ingest()
    project.write("staff/2.csv", "grade\n5\n")
    with on_day(LAST_DAY):
        project.ingest()
    write_late_rows(project)
    with warehouse(project) as connection:
        # As the last release built it. Its old rows must get the column too.
        connection.execute("alter table gold.fct_loads drop column data_date_key")

    builds = []
    for arguments in ([], ["--full-refresh"]):
        with on_day(LAST_DAY + 1):
            dbt(project, "build", "--select", GOLD_SELECTOR, *arguments)
        builds.append(snapshot(project, "gold"))
    return SimpleNamespace(**locals())


def test_the_first_build_passes_before_any_load(story):
    assert {node.status for node in story.empty_run.nodes} == {"succeeded"}
    assert {node.layer for node in story.empty_run.nodes} == {"staging", "gold", "governance"}
    assert all(START <= node.started_at <= node.ended_at < START + timedelta(hours=1) for node in story.empty_run.nodes)
    assert {name for name, rows in story.empty.items() if rows} == {
        "dim_build",
        "dim_countries",
        "dim_data_dates",
        "dim_dates",
        "dim_runbooks",
        "fct_attention",
    }
    assert [row["summary"] for row in story.empty["fct_attention"]] == ["Nothing has been loaded yet"]
    assert len(story.empty["dim_dates"]) == 365
    assert {"NA", "NO", "ZZ"} <= {row["country_key"] for row in story.empty["dim_countries"]}


def test_the_warehouse_has_no_view_to_break(story):
    with warehouse(story.project) as connection:
        assert connection.sql("select view_name from duckdb_views() where not internal").fetchall() == []


def test_incremental_builds_equal_a_full_refresh(story):
    incremental, full = ({name: rows for name, rows in gold.items() if name != "dim_build"} for gold in story.builds)
    assert incremental == full
    assert [row["finding_id"] for row in incremental["fct_findings"]].count(story.detected) == 1
    assert "late" in {row["finding_id"] for row in incremental["fct_findings"]}
    assert "late" in {row["column_name"] for row in incremental["fct_quality_metrics"]}


def test_a_fact_that_the_catalog_does_not_know_still_joins(story):
    assert story.project.tuples(
        """select entity_id, domain, country_name, date_day, is_active from gold.fct_findings as findings
        join gold.dim_entities using (entity_key) join gold.dim_dates using (date_key)
        join gold.dim_countries on findings.country_key = dim_countries.country_key where finding_id = 'late'"""
    ) == [("Hr_Unheard_DE.Of", "Hr", "Germany", "1970-01-01", False)]


def test_a_file_whose_name_changed_in_case_is_one_member(story):
    assert story.project.tuples(
        """select distinct config_file, first_committed_at::date from gold.fct_config_changes
        full join gold.dim_config_files using (config_file) where config_file ilike 'hr_old'"""
    ) == [("Hr_Old", "2024-11-28")]


def test_scores_follow_their_definitions(story):
    assert story.project.tuples(
        f"""select column_name, completeness, round(uniqueness, 2), validity from gold.fct_quality_metrics
        where entity_key = '{ORDERS}' and row_count = 4 and column_name <> 'late' order by 1"""
    ) == [("amount", 0.75, 0.5, 0.75), ("id", 1, 1, 1), ("note", 0.75, 0.33, 1)]


def test_a_recheck_replaces_the_first_audit_and_a_release_is_noticed(story):
    def audits(gold, batch):
        rows = (row for row in gold["fct_quality_metrics"] if row["batch_id"] == batch)
        return {(row["column_name"], row["is_published"]) for row in rows}

    assert ("sum", False) in audits(story.while_held, story.renamed)
    assert ("id", False) in audits(story.while_held, story.small)
    for batch in (story.renamed, story.small):
        assert audits(story.builds[0], batch) == {("id", True), ("amount", True), ("note", True)}


def test_a_hold_and_its_release_are_two_events_and_one_batch(story):
    events = f"""select event_type from gold.fct_findings
        where batch_id = '{story.small}' and finding_id <> 'late' order by found_at, 1"""
    assert story.project.values(events) == ["finding", "hold", "release"]
    assert {row["status"] for row in story.while_held["fct_quarantine"]} == {"held"}
    assert story.project.tuples(
        f"""select status, runbook_ref, row_count, expected_rows_min, round(held_minutes / 1440)
        from gold.fct_quarantine where batch_id = '{story.small}'"""
    ) == [("released", "CFG-THRESHOLD-01", 1, 3, 2)]


def test_landed_rows_equal_bronze(story):
    assert story.project.tuples(
        f"""select (select sum(rows_landed) from gold.fct_loads where entity_key = '{ORDERS}'),
        (select sum(row_count) from gold.fct_runs where config_file = 'Sales_Shop_MX'), count(*) from {ORDERS}"""
    ) == [(11, 11, 11)]


def test_coverage_falls_with_a_new_column_and_returns_with_its_commit(story):
    days = f"from gold.fct_coverage where entity_key = '{ORDERS}' order by coverage_date"
    assert story.project.values(f"select classification_coverage {days}") == [1] * 4 + [0.75] * 2 + [1] * 116
    answers = "select distinct finding_type from gold.fct_config_changes join gold.fct_findings using (finding_id)"
    assert story.project.values(answers) == ["pii_detected"]


def test_lateness_is_judged_by_the_simulated_clock(story):
    assert not any(row["is_late"] for row in story.while_held["fct_entity_status"])
    assert story.project.values("select entity_key from gold.fct_entity_status where is_late") == [ORDERS]
    assert story.project.values("select built_at::date from gold.dim_build") == ["2026-05-06"]


def test_the_calendar(story):
    assert story.project.tuples(
        """select week_start_date, quarter_number, month_name, weekday_name, is_weekend
        from gold.dim_dates where date_key = 20260405"""
    ) == [("2026-03-30", 2, "Apr", "Sun", True)]


def test_who_changed_a_classification(story):
    assert story.project.tuples(
        "select column_name, new_classification, author, committed_at::date from governance.pii_classification_changes"
    ) == [("email", "PII", "Data Team", "2026-01-11")]


def test_what_changed_before_a_quarantine_spike(story):
    assert story.project.tuples(
        """select spike_date, old_value, new_value, hold_rate_before, hold_rate_on_day, hold_rate_after
        from governance.changes_before_quarantine where change_id in (
            select change_id from gold.fct_config_changes where change_type = 'modified')"""
    ) == [("2026-01-07", "1", "3", 0, 1, 0)]


def test_which_files_are_untouched(story):
    assert story.project.tuples(
        "select config_file, rows_90_days_before, rows_last_90_days, is_falling from governance.untouched_config_files"
    ) == [("Hr_Legacy", 4, 1, 1)]


def test_how_many_sources_were_added(story):
    assert story.project.tuples(
        """select quarter_number, is_current_quarter, sources_added, entities_added
        from governance.sources_added_by_quarter where year_number = 2026 order by 1"""
    ) == [(1, 0, 1, 1), (2, 1, 0, 0)]


def test_what_we_hold(story):
    assert story.project.tuples(
        "select entity_id, data_owner, pii_columns, classification_coverage from governance.data_inventory order by 1"
    ) == [("Hr_Legacy.Staff", None, None, 0), ("Sales_Shop_MX.Orders", "Sales", "email", 1)]


def test_damage_to_gold_fails_its_tests(story, tmp_path):
    copy = Workspace(shutil.copytree(story.project.root, tmp_path / "copy"))
    with warehouse(copy) as connection:
        connection.execute("""
            insert into gold.fct_quality_metrics from gold.fct_quality_metrics limit 1;
            insert into gold.dim_config_files select * replace (upper(config_file) as config_file)
                from gold.dim_config_files limit 1;
            update gold.fct_loads set country_key = 'XX';
            update gold.dim_columns set source_name = 'ada@example.com' where column_name = 'note';
        """)
    run = dbt(copy, "test", succeeds=False)
    assert failed(run) == {
        "fct_quality_metrics_grain",
        "grifo_unique_in_power_bi_dim_config_files_config_file",
        "gold_reconciles_with_its_sources",
        "fct_loads_relationships",
        "gold_holds_no_personal_text",
    }
    assert "ada@" not in run.output + (copy.root / "logs/dbt.log").read_text()


@pytest.mark.slow
def test_verify_runs_the_tests_that_a_scheduled_run_leaves_out(story, tmp_path):
    copy = Workspace(shutil.copytree(story.project.root, tmp_path / "copy"))
    with warehouse(copy) as connection:
        connection.execute("update gold.fct_loads set country_key = 'XX'")
    upkeep = copy.grifo("maintain", "--verify", "--format", "json", expect=1).rows
    (fault,) = (row for row in upkeep if row["status"] == "failed")
    assert fault["table"] == "gold" and "1 dbt node failed, first fct_loads_relationships" in fault["message"]
