import json
import shutil
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

from faults.victim import Victim
from grifo.core import clock
from support.dbt import dbt, new_project, snapshot
from support.storage import azurite_server

CHECKS = {"post_ingestion_tasks": {"volume_check": {"min_rows": 2}}}
ROWS = "select id, _batch_id from {} order by id"


@pytest.fixture
def cases(project):
    """Two published batches and a held one."""
    project.declare("Support_Desk", name="Cases", **CHECKS)
    for name, rows in {"a": "1,marker\n2,x", "b": "3,x\n4,x", "c": "5,marker"}.items():
        project.write(f"data/{name}.csv", f"id,note\n{rows}\n")
    project.ingest(expect=3)
    return project


def rename(project, file="Support_Help", name="Tickets", **keys):
    for old in project.root.glob("entities/*.yml"):
        old.unlink()
    project.declare(file, name=name, **CHECKS | keys)


def held(project):
    return project.grifo("quarantine", "list", "--format", "json").rows


def files_with(project, text):
    return [file for file in project.root.glob("lake/**/*") if file.is_file() and text.encode() in file.read_bytes()]


def assert_carried_over(project, before):
    assert project.sql(ROWS.format("support_help.tickets")) == before
    (waiting,) = held(project)
    assert waiting["entity_id"] == "Support_Help.Tickets"
    assert not (project.root / "lake/bronze/Tables/support_desk/cases").exists()
    renames = "select distinct entity_id, previous_entity_id, row_count from control.corrections where batch_id is null"
    assert project.tuples(renames) == [("Support_Help.Tickets", "Support_Desk.Cases", 4)]
    return waiting


def test_a_held_batch_is_listed_and_released_before_any_load_under_the_new_name(cases):
    rename(cases, renamed_from="Support_Desk.Cases")
    (waiting,) = held(cases)
    assert "c.csv" in cases.grifo("trace", waiting["batch_id"]).out
    cases.grifo("quarantine", "release", waiting["batch_id"], "--reason", "Right.")
    assert cases.values("select id from support_help.tickets order by id") == ["1", "2", "3", "4", "5"]


@pytest.mark.slow
def test_dbt_builds_no_empty_silver_before_the_rows_have_moved(tmp_path):
    project, columns = new_project(tmp_path), [{"name": "id", "type": "integer"}]
    project.declare("Support_Desk", name="Cases", columns=columns)
    project.write("data/a.csv", "id\n1\n")
    project.ingest()
    rename(project, renamed_from="Support_Desk.Cases", columns=columns)
    project.grifo("generate")
    refused = dbt(project, "run", "--select", "silver", succeeds=False)
    assert "Run `grifo ingest Support_Help.Tickets`" in refused.message
    project.grifo("ingest", "Support_Help.Tickets")
    dbt(project, "run", "--select", "silver")
    assert [row["id"] for row in snapshot(project, "silver")["support_help__tickets"]] == [1]


def test_history_and_held_batches_go_with_the_name(cases):
    before = cases.sql(ROWS.format("support_desk.cases"))
    rename(cases, renamed_from="Support_Desk.Cases")
    for _ in range(2):
        assert [outcome["status"] for outcome in cases.ingest()] == ["no_change"]
    waiting = assert_carried_over(cases, before)
    cases.grifo("explain", waiting["finding_id"])
    cases.grifo("quarantine", "release", waiting["batch_id"], "--reason", "Right.")
    cases.write("data/again.csv", "id,note\n4,x\n3,x\n")
    assert "same 2 rows" in cases.ingest(expect=3)[0]["message"]
    cases.grifo("replay", "Tickets")
    cases.grifo("maintain", "--verify")
    assert cases.values("select id from support_help.tickets order by 1") == list("12345")

    logged = "select record_id from control.column_profiles order by 1"
    ids = cases.values(logged)
    shutil.rmtree(cases.root / "lake/metadata")
    cases.ingest()
    assert cases.values(logged) == ids


def test_a_cursor_goes_with_the_name_on_remote_storage_too(project):
    def declare(name, **keys):
        config = {"source_type": "relational", "connection": {"url": "sqlite:///crm.db"}}
        project.declare(
            config=config, name=name, table="deals", primary_key=["id"], load={"mode": "delta", "cursor": "id"}, **keys
        )

    def add(*ids):
        with closing(sqlite3.connect(project.root / "crm.db")) as database:
            database.executescript(
                f"create table if not exists deals (id int); insert into deals values {ids}".replace(",)", ")")
            )

    with azurite_server() as azurite:
        azurite.host(project)
        declare("Deals")
        for number in (1, 2):
            add(number)
            project.ingest()
        declare("Sales", renamed_from="Deals")
        add(3)
        assert project.ingest()[0]["rows_landed"] == 1
        project.grifo("replay", "Sales_Shop.Sales")
        assert project.values("select id from sales_shop.sales order by 1") == [1, 2, 3]


@pytest.mark.parametrize("change", [{}, {"description": "Edited too."}], ids=["same yaml", "same files"])
def test_a_rename_that_is_not_stated_is_loud_and_can_still_be_stated(cases, change):
    before = cases.sql(ROWS.format("support_desk.cases"))
    rename(cases, **change)
    assert "Add 'renamed_from: Support_Desk.Cases'" in cases.ingest(expect=1)[0]["message"]
    rename(cases, renamed_from="Support_Desk.Cases", **change)
    cases.ingest()
    assert_carried_over(cases, before)


def test_a_new_entity_beside_a_removed_one_loads(cases):
    cases.write("other/a.csv", "id\n8\n9\n")
    rename(cases, path="other/*.csv")
    assert cases.ingest()[0]["status"] == "published"


def test_older_yaml_lands_nothing_and_the_name_can_be_taken_back(cases):
    before = cases.sql(ROWS.format("support_desk.cases"))
    rename(cases, renamed_from="Support_Desk.Cases")
    cases.ingest()
    rename(cases, "Support_Desk", "Cases")
    assert "add 'renamed_from: Support_Help.Tickets'" in cases.ingest(expect=1)[0]["message"]
    rename(cases, "Support_Desk", "Cases", renamed_from="Support_Help.Tickets")
    assert cases.ingest()[0]["status"] == "no_change"
    assert cases.sql(ROWS.format("support_desk.cases")) == before
    cases.grifo("replay", "Cases")


def test_a_history_has_one_heir(cases):
    cases.declare("Support_Help", name="Tickets", path="other/*.csv", renamed_from="Support_Desk.Cases")
    assert "Support_Help.yml:6" in cases.grifo("validate", expect=2).err
    cases.write("other/a.csv", "id\n8\n9\n")
    cases.declare("Support_Help", name="Tickets", path="other/*.csv")
    cases.ingest()
    rename(cases, path="other/*.csv", renamed_from="Support_Desk.Cases")
    assert "batches of its own" in cases.ingest(expect=1)[0]["message"]
    assert cases.values("select count(*) from support_desk.cases") == [4]


@pytest.mark.parametrize("step", ["described", "ended", "copy", "blank", "purged"])
def test_a_rename_survives_a_kill(cases, step):
    before = cases.sql(ROWS.format("support_desk.cases"))
    rename(cases, renamed_from="Support_Desk.Cases")
    assert Victim(cases, "ingest", at=step).end() == -9
    cases.ingest()
    assert_carried_over(cases, before)


def test_a_rename_waits_for_a_load_under_the_old_name(cases, pause):
    cases.write("data/d.csv", "id,note\n6,x\n7,x\n")
    old = pause(cases, "ingest", at="data file")
    rename(cases, renamed_from="Support_Desk.Cases")
    assert cases.ingest()[0]["status"] == "skipped"
    assert old.wake() == 0
    assert cases.ingest()[0]["status"] == "no_change"
    assert cases.values("select id from support_help.tickets order by 1") == list("123467")


def drop(project, name="Cases", reason="The desk closed.", expect=0):
    return project.grifo("drop", name, "--reason", reason, "--format", "json", expect=expect)


def test_drop_deletes_everything_and_frees_the_name(cases):
    assert "still has 'Cases'" in drop(cases, expect=2).err
    (cases.root / "entities/Support_Desk.yml").rename(cases.root / "kept")
    assert "in words" in drop(cases, reason="123", expect=2).err
    assert "no removed entity" in drop(cases, "Support", expect=2).err
    assert files_with(cases, "marker") and files_with(cases, "a.csv")
    assert drop(cases).rows[0]["rows_dropped"] == 4
    assert files_with(cases, "marker") + files_with(cases, "a.csv") == []
    assert cases.tuples("select action, reason, row_count from control.corrections") == [
        ("drop", "The desk closed.", 4)
    ]
    assert cases.values("select status from control.quarantine order by event_at") == ["held", "discarded"]

    next(cases.root.glob("lake/bronze/Files/batches/*/*/checkpoint*")).unlink()
    (cases.root / "kept").rename(cases.root / "entities/Support_Desk.yml")
    assert [outcome["rows_landed"] for outcome in cases.ingest(expect=3)] == [2, 2, 0]
    cases.grifo("replay", "Cases")
    assert cases.values("select id from support_desk.cases order by 1") == list("1234")


def test_dropping_an_old_name_leaves_the_raw_files_that_its_heir_needs(cases):
    rename(cases, renamed_from="Support_Desk.Cases")
    cases.ingest()
    drop(cases)
    cases.grifo("replay", "Tickets")
    (cases.root / "entities/Support_Help.yml").unlink()
    drop(cases, "Tickets")
    assert files_with(cases, "marker") == []


@pytest.mark.parametrize("step", ["ended", "blank"])
def test_the_next_run_finishes_a_drop_that_was_killed(cases, step):
    (cases.root / "entities/Support_Desk.yml").unlink()
    assert Victim(cases, "drop", "Cases", "--reason", "Closed.", at=step).end() == -9
    cases.ingest()
    assert files_with(cases, "marker") == []
    assert cases.tuples("select distinct action, row_count from control.corrections") == [("drop", 4)]


def test_retention_covers_a_removed_entity_and_an_old_name(cases):
    rename(cases, renamed_from="Support_Desk.Cases")
    cases.ingest()
    cases.grifo("quarantine", "discard", held(cases)[0]["batch_id"], "--reason", "Wrong.")
    (cases.root / "entities/Support_Help.yml").unlink()
    cases.write("grifo.yml", "environments: {dev: {raw_retention: 1d}}")
    with clock.simulated(clock.now() + timedelta(days=2)):
        cases.grifo("maintain")
    assert list(cases.root.glob("lake/bronze/Files/raw/**/*.csv")) == []


def test_types_and_names_change_after_raw_has_expired(project):
    first = [{"name": "n", "type": "integer", "tolerance": 1}, {"name": "kept", "type": "integer", "tolerance": 1}]
    project.declare(columns=first, format={"delimiter": ";", "decimal": ","})
    project.write("data/1.csv", "n;kept;day;importe\n1;x;31/01/2024;1.234,5\n2,5;7;soon;6\n")
    project.write("data/2.csv", "n;kept;day;importe\n3;8;01/02/2024;7\n")
    project.ingest()
    project.write("grifo.yml", "environments: {dev: {raw_retention: 1d}}")
    with clock.simulated(clock.now() + timedelta(days=2)):
        assert project.grifo("maintain", "Orders", "--format", "json").rows[0]["raw_expired"] == 1
    later = [
        {"name": "n", "type": "decimal(4,1)"},
        first[1],
        {"name": "day", "type": "date", "formats": ["%d/%m/%Y"]},
        {"name": "amount", "type": "float", "source_names": ["importe"]},
    ]
    project.declare(columns=later, format={"delimiter": ";", "decimal": ","})
    assert "grifo replay" in project.ingest(expect=1)[0]["message"]
    project.grifo("replay", "Orders")
    project.ingest()
    rows = project.tuples("select n, kept, day, amount, _rescued, _violations from sales_shop.orders order by n")
    assert [(*row[:4], json.loads(row[4] or "{}"), row[5]) for row in rows] == [
        (1, None, "2024-01-31", 1234.5, {"kept": "x"}, "kept.type"),
        (2.5, 7, None, 6, {"day": "soon"}, "day.type"),
        (3, 8, "2024-02-01", 7, {}, None),
    ]


@pytest.mark.slow
def test_silver_and_gold_follow_a_rename_and_a_drop(tmp_path):
    project, contract = new_project(tmp_path), {"columns": [{"name": "id", "type": "integer"}], "primary_key": ["id"]}
    project.declare("Support_Desk", name="Cases", **CHECKS | contract)
    project.write("data/a.csv", "id\n1\n2\n")
    project.write("data/b.csv", "id\n3\n")
    project.grifo("run", expect=3)
    rename(project, renamed_from="Support_Desk.Cases", **contract)
    project.grifo("run")
    assert project.values("select id from silver.support_help__tickets order by 1") == [1, 2]
    waiting = "select entity_id, status from gold.fct_quarantine join gold.dim_entities using (entity_key)"
    assert project.tuples(waiting) == [("Support_Help.Tickets", "held")]
    (project.root / "entities/Support_Help.yml").unlink()
    assert len(drop(project, "Tickets").rows[0]["silver_tables"]) == 4
    assert snapshot(project, "silver") == {}

    project.declare("Support_Help", name="Tickets", path="none/*.csv", **contract)
    (project.root / "none").mkdir()
    project.grifo("run")
    assert project.values("select count(*) from silver.support_help__tickets") == [0]
    assert project.values("select action from gold.fct_corrections order by event_at") == ["rename", "drop"]
    assert project.tuples(waiting) == [("Support_Help.Tickets", "discarded")]


def test_a_file_that_is_renamed_together_with_its_entity_keeps_its_rows(project):
    project.declare()
    file = project.write("data/a.csv", "id\n1\n2\n")
    project.ingest()
    project.declare(name="Sales", renamed_from="Orders")
    file.rename(file.with_name("kept.csv"))
    assert [row["status"] for row in project.ingest()] == ["no_change"]
