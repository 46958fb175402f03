"""What Gold's models say of a lake, run as the commands run them."""

import csv
import shlex
from datetime import timedelta
from typing import get_args

import pytest

from grifo import open_project
from grifo.core import clock
from grifo.journal.records import FindingType
from grifo.warehouse.live_gold import live_gold
from support import REPOSITORY
from support.table import OrdersTable
from support.workspace import load_project

AT_LEAST_TWO = {"volume_check": {"min_rows": 2}}
TWO_ENVIRONMENTS = "environments: {dev: {}, prod: {bronze: prod/bronze, metadata: prod/metadata}}"


def gold(project, columns, model, rest=""):
    with live_gold(load_project(project.root), empty=()) as live:
        return [tuple(row.values()) for row in live.rows(f"select {columns} from {{{{ ref('{model}') }}}} {rest}")]


def status(project):
    (entity,) = open_project(project.root).status()
    return entity


def follow(project, command):
    return project.grifo(*shlex.split(command)[1:])


@pytest.mark.parametrize(("decision", "ending"), [("release", "published"), ("discard", "discarded")])
def test_the_status_follows_a_decision(project, decision, ending):
    project.declare(post_ingestion_tasks=AT_LEAST_TWO)
    project.write("data/1.csv", "id\n1\n")
    (held,) = project.ingest(expect=3)
    assert (status(project).status, status(project).message) == ("quarantined", held["message"])
    for placeholder in ("…", "...", " ", "<why>"):
        refusal = project.grifo("quarantine", decision, held["batch_id"], "--reason", placeholder, expect=2)
        assert "placeholder" in refusal.err
    project.grifo("quarantine", decision, held["batch_id"], "--reason", "4711")
    assert (status(project).status, status(project).held) == (ending, 0)


@pytest.mark.slow
def test_a_cut_off_file_that_is_removed_leaves_nothing_and_fails_again_if_it_returns(project):
    project.declare(path="data/*.json")
    project.write("data/2.json", '[{"id": 2}]')
    cut = project.write("data/1.json", '[{"id": 1}, {"id"')
    project.ingest(expect=1)
    cut.rename(project.root / "away")
    project.ingest()
    assert open_project(project.root).attention() == []
    assert gold(project, "closed_by", "fct_finding_status") == [("withdrawal",)]
    (project.root / "away").rename(cut)
    project.ingest(expect=1)
    assert [item.attention_type for item in open_project(project.root).attention()] == ["failing"]


def test_a_batch_that_fails_its_contract_is_one_item(project):
    strict = {"contract_check": {"action": "fail"}}
    project.declare(columns=[{"name": "id", "type": "integer", "max": 1}], post_ingestion_tasks=strict)
    project.write("data/1.csv", "id\n2\n")
    project.ingest(expect=1)
    (item,) = open_project(project.root).attention()
    assert (item.attention_type, item.title) == ("failing", "Contract broken")


@pytest.mark.slow
def test_a_renamed_entity_keeps_its_findings_its_loads_and_its_freshness(project):
    entity = {"freshness": "1h", "post_ingestion_tasks": AT_LEAST_TWO}
    project.declare(**entity)
    project.write("data/1.csv", "id\n1\n2\n")
    project.write("data/2.csv", "id,note\n3,a\n4,b\n")
    project.write("data/3.csv", "id,note\n5,c\n")
    with clock.simulated(clock.now() - timedelta(minutes=50)):
        *_, held = project.ingest(expect=3)
    for name, former in (("Sales", "Orders"), ("Deals", "Sales")):
        project.declare(name=name, renamed_from=f"Sales_Shop.{former}", **entity)
        project.ingest()

    def still_open():
        return sorted((one.entity_id, one.finding_type) for one in open_project(project.root).findings())

    assert still_open() == [("Sales_Shop.Deals", "column_added"), ("Sales_Shop.Deals", "volume_out_of_range")]
    for model in ("fct_loads", "fct_quality_metrics", "fct_quarantine", "fct_entity_days"):
        assert gold(project, "distinct entity_key", model) == [("sales_shop.deals",)], model
    with clock.simulated(clock.now() + timedelta(minutes=20)):
        assert (status(project).late_by, status(project).held) == ("10m", 1)
    project.grifo("quarantine", "discard", held["batch_id"], "--reason", "Cut short.")
    assert still_open() == [("Sales_Shop.Deals", "column_added")]


@pytest.mark.slow
def test_an_entity_that_fails_before_the_catalog_knows_it_is_failing(project):
    project.declare()
    project.write("data/1.csv", "id\n1\n")
    project.write("other.csv", "id\n2\n")
    project.declare("Sales_Other", path="other.csv")
    project.ingest()
    (project.root / "entities/Sales_Other.yml").unlink()
    project.declare(renamed_from="Sales_Other.Orders")
    project.ingest(expect=1)
    assert status(project).status == "failed"
    assert [item.subject for item in open_project(project.root).attention()] == ["rename_refused"]


@pytest.mark.slow
def test_a_proposed_freshness_ends_a_delay_that_has_grown_since_its_finding(project):
    project.declare(freshness="1h")
    project.commit()
    project.write("data/1.csv", "id\n1\n")
    for hours in (30, 27):
        with clock.simulated(clock.now() - timedelta(hours=hours)):
            project.ingest()
    (item,) = open_project(project.root).attention()
    project.grifo("propose", item.finding_id, "--apply")
    project.ingest()
    assert open_project(project.root).attention() == []


def test_the_discard_that_is_offered_loses_no_row_behind_a_cursor(project):
    table = OrdersTable(project, post_ingestion_tasks=AT_LEAST_TWO)
    table.put([1], changed=1)
    project.ingest(expect=3)
    (item,) = open_project(project.root).attention()
    assert item.next_command in project.grifo("quarantine", "list").err
    follow(project, item.next_command)
    table.put([2], changed=2)
    assert [row["rows_landed"] for row in project.ingest()] == [2]


@pytest.mark.slow
def test_a_held_batch_leads_with_what_is_left_to_do(project):
    def lead():
        (item,) = open_project(project.root).attention()
        return item

    project.declare(columns=[{"name": "id", "type": "integer", "max": 1}], post_ingestion_tasks=AT_LEAST_TWO)
    project.commit()
    project.write("data/1.csv", "id\n2\n")
    project.ingest(expect=3)
    first = lead()
    project.declare(columns=[{"name": "id", "type": "integer", "max": 1}])
    project.commit()
    project.grifo("quarantine", "recheck", expect=3)
    assert (first.title, lead().title) == ("Volume out of range", "Contract broken")
    (proposal,) = project.grifo("propose", lead().finding_id, "--apply", "--format", "json").rows
    project.commit(proposal["commit_message"])
    assert lead().next_command.startswith("grifo quarantine recheck")


def test_no_edit_and_no_closing_is_offered_for_personal_data_under_a_masked_name(project):
    project.write("grifo.yml", "environments: {dev: {column_names: declared}}")
    project.declare()
    project.write("data/1.csv", "email\n" + "".join(f"p{n}@example.com\n" for n in range(8)))
    project.ingest()
    (item,) = open_project(project.root).attention()
    assert (item.attention_type, item.next_command) == ("pii", "grifo ingest Sales_Shop.Orders --env dev")


def test_each_suggested_command_has_the_environment(project):
    project.write("grifo.yml", TWO_ENVIRONMENTS)
    project.declare(post_ingestion_tasks=AT_LEAST_TWO)
    project.write("data/1.csv", "id\n1\n")
    said = project.grifo("ingest", "--env", "prod", expect=3).err
    (held,) = open_project(project.root, "prod").held()
    assert f"Next: grifo explain {held.finding_id} --env prod (runbook" in said
    assert "`grifo findings list --all --env prod`" in project.grifo("explain", "f" * 8, "--env", "prod", expect=2).err
    steps = [step["command"] for step in open_project(project.root, "prod").explain(held.finding_id).next]
    assert all(step.endswith(" --env prod") for step in steps)
    assert [step.split()[2] for step in steps[:3]] == ["discard", "recheck", "release"]


def test_a_key_is_as_unique_as_the_whole_of_it(project):
    pairs = [f"{store},{sku}\n" for store in range(10) for sku in range(50)]
    project.declare(primary_key=["store", "sku"])
    project.write("data/1.csv", "store,sku\n" + "".join(pairs))
    project.write("data/2.csv", "store,sku\n" + "".join([*pairs[:75], *pairs[:25]]))
    project.ingest()
    scores = gold(project, "row_count, uniqueness", "fct_quality_metrics", "order by all")
    assert scores == [(100, 0.75)] * 2 + [(500, 1)] * 2
    assert gold(project, "sum(distinct_key_count), sum(key_count)", "fct_quality_metrics") == [(575, 600)]


@pytest.mark.slow
def test_a_column_that_did_not_come_is_empty_for_a_week(project):
    project.declare()
    start = clock.now()
    for day, header in ((0, "id,note"), (1, "id"), (2, "id"), (3, "id,note"), (4, "id"), (12, "id")):
        project.write(f"data/{day:02}.csv", f"{header}\n{header.replace('id', str(day))}\n")
        with clock.simulated(start + timedelta(days=day)):
            project.ingest()
    scores = gold(project, "completeness", "fct_quality_metrics", "where column_name = 'note' order by audited_at")
    assert scores == [(1,), (0,), (0,), (1,), (0,)]


def test_scores_are_those_of_the_rows_that_an_erasure_left(project):
    columns = [{"name": "shop"}, {"name": "id"}, {"name": "age", "type": "integer", "max": 99, "tolerance": 1}]
    project.declare(primary_key=["shop", "id"], columns=columns)
    project.write("data/1.csv", "shop,id,age\na,ana,\na,ana,\na,bob,100\na,cy,old\na,di,30\na,ed,\n")
    project.ingest()
    counts = "row_count, null_count, typed_count, invalid_count"
    assert gold(project, counts, "fct_quality_metrics", "where column_name = 'age'") == [(6, 3, 2, 2)]
    project.grifo("erase", "Orders", "--where", "id=ana", "--reason", "She asked.")
    assert gold(project, counts, "fct_quality_metrics", "where column_name = 'age'") == [(4, 1, 2, 2)]
    assert gold(project, "sum(distinct_key_count), sum(key_count)", "fct_quality_metrics") == [(4, 4)]


def test_each_type_of_finding_has_a_title():
    with (REPOSITORY / "seeds/grifo_titles.csv").open() as seed:
        titled = {row["topic"] for row in csv.DictReader(seed) if not row["priority"] and not row["check_name"]}
    assert titled == set(get_args(FindingType))
