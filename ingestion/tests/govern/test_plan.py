"""`grifo plan` tells what a YAML edit would do, and leaves the project and its lake as they were."""

import json
import re
import shutil

import msgspec
import pytest

import grifo
from grifo.audit import verdict
from grifo.config.document import Document
from grifo.config.entity import Entity
from grifo.config.entity_file import EntityFile, read_entities
from grifo.config.environment import Environment
from grifo.journal.records import Finding
from grifo.ledger.catalog import describe
from support import REPOSITORY
from support.examples import examples
from support.lake import contents, write_manifest
from support.workspace import Workspace

PII = {"security.classification": "PII"}
COLUMNS = {
    "id": {"type": "integer"},
    "total": {"type": "decimal(10,2)"},
    "city": {"type": "string"},
    "owner": {"type": "string", "tags": PII},
    "email": {"type": "string"},
}
VALUES = ("Zanzibar", "Quillon", "quillon@", "7341", "9182", "ledger_")


def declare(project, entity=None, **changes):
    columns = {name: COLUMNS.get(name, {}) | (changes.get(name) or {}) for name in COLUMNS | changes}
    kept = [{"name": name, **keys} for name, keys in columns.items() if changes.get(name, {}) is not None]
    project.declare(columns=kept, **(entity or {}))


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    project = Workspace(tmp_path_factory.mktemp("loaded"))
    declare(project)
    for day, total in enumerate(("7341.25", "0.50", "9182.75")):
        rows = f"1{day},{total},Zanzibar,Quillon,quillon@example.com\n2{day},0.25,Zanzibar,Quillon,b@example.com\n"
        project.write(f"data/ledger_{day}.csv", "id,total,city,owner,email\n" + rows)
    project.ingest()
    write_manifest(project)
    return project


@pytest.fixture
def shop(loaded, project):
    shutil.copytree(loaded.root, project.root, dirs_exist_ok=True)
    return project


def plan(project, *arguments, expect):
    """Every plan is also shown to write nothing and to print no value."""
    before = contents(project.root)
    ran = project.grifo("plan", *arguments, "--format", "json", expect=expect)
    assert contents(project.root) == before
    assert [value for value in VALUES if value.lower() in (ran.out + ran.err).lower()] == []
    return ran.rows


def test_the_yaml_that_last_ran_changes_nothing(shop):
    assert plan(shop, expect=0) == []
    assert "Nothing would change" in shop.grifo("plan").out


def test_a_lake_that_does_not_exist_is_not_made(project):
    declare(project, owner={"silver": "keep"})
    (orders,) = plan(project, expect=0)
    assert (orders["change"], orders["pii_exposed"]) == ("new", ["owner"])
    assert not (project.root / "lake").exists()


def test_a_new_bound_names_its_check_its_batches_and_what_is_downstream(shop):
    declare(shop, total={"max": 1})
    (orders,) = plan(shop, expect=3)
    assert (orders["change"], orders["batches_judged"], orders["batches_held"]) == ("changed", 3, 2)
    assert [(hold["check"], hold["new_batches"]) for hold in orders["holds"]] == [("total.max", 2)]
    assert (orders["models"], orders["exposures"]) == (["sales_shop__orders", "fct_revenue"], ["board_report"])
    assert [plan(shop, "--batches", 2, expect=3)[0][key] for key in ("batches_judged", "batches_held")] == [2, 1]
    markdown = shop.grifo("plan", "--format", "markdown", expect=3).out
    assert "| `Sales_Shop.Orders` | changed | yes | 2 of 3 | 1 |" in markdown
    assert "- **Problem:** `total.max` would hold 2 of 3 batches." in markdown
    assert [value for value in VALUES if value in markdown] == []


def test_a_check_that_is_already_in_force_is_no_problem_of_a_later_edit(shop):
    declare(shop, total={"max": 1})
    shop.ingest()
    declare(shop, total={"max": 1}, city={"description": "Where it was sold."})
    (orders,) = plan(shop, expect=0)
    assert [(hold["batches"], hold["new_batches"]) for hold in orders["holds"]] == [(2, 0)]


def test_a_looser_contract_says_that_a_held_batch_would_pass(shop):
    declare(shop, id={"max": 50})
    shop.write("data/ledger_3.csv", "id,total,city,owner,email\n99,1,Zanzibar,Quillon,quillon@example.com\n")
    shop.ingest(expect=3)
    declare(shop)
    assert "1 batch now held or failed would pass." in plan(shop, expect=0)[0]["notes"]


def test_a_new_type_needs_a_replay_as_the_load_then_says(shop):
    declare(shop, total={"type": "integer"})
    (orders,) = plan(shop, expect=3)
    assert (orders["needs_replay"], orders["batches_held"]) == (True, 3)
    assert "grifo replay Sales_Shop.Orders" in shop.ingest(expect=1)[0]["message"]


def test_a_new_land_is_told_as_the_load_then_finds_it(shop, monkeypatch):
    monkeypatch.setenv("GRIFO_HASH_KEY", "a secret that only this test knows")
    declare(shop, city={"land": "drop"})
    for_good = "The next load applies `land` to the earlier rows of `city`, for good."
    assert plan(shop, expect=3)[0]["problems"] == [for_good, "Silver loses `city`."]
    declare(shop, city={"land": "hash"})
    assert plan(shop, expect=3)[0]["problems"] == [for_good, "Silver begins to hash `city`."]
    shop.ingest()
    assert shop.values("select distinct length(city) from sales_shop.orders") == [64]
    declare(shop)
    assert "--full-refresh" in plan(shop, expect=3)[0]["problems"][0]
    shop.write("data/ledger_3.csv", "id,total,city,owner,email\n99,1,Zanzibar,Quillon,quillon@example.com\n")
    assert "--full-refresh" in shop.ingest(expect=1)[0]["message"]


def test_a_column_under_a_new_name_is_filled_only_by_a_replay(shop):
    declare(shop, city=None, town={"type": "string", "source_names": ["city"]})
    (orders,) = plan(shop, expect=3)
    assert (orders["columns_gained"], orders["columns_lost"], orders["needs_replay"]) == (["town"], ["city"], True)
    write_manifest(shop, with_mart=False)
    plan(shop, expect=0)
    (shop.root / "target/manifest.json").write_text('{"nodes": ')
    assert "`dbt parse` writes it" in shop.grifo("plan", expect=3).out


@pytest.mark.parametrize(
    ("changes", "exposed", "hidden", "status"),
    [
        ({"owner": {"tags": {}}}, [], [], 0),
        ({"owner": {"silver": "keep"}}, ["owner"], [], 3),
        ({"owner": {"silver": "hash"}}, [], [], 0),
        ({"email": {"tags": {"security.classification": "Public"}}}, ["email"], [], 3),
        ({"city": {"tags": PII}}, [], ["city"], 3),
    ],
)
def test_pii_that_silver_gains_or_loses(shop, changes, exposed, hidden, status):
    declare(shop, **changes)
    (orders,) = plan(shop, expect=status)
    assert (orders["pii_exposed"], orders["pii_hidden"]) == (exposed, hidden)


def test_a_rename_is_judged_on_the_old_batches_and_an_unstated_one_is_a_problem(shop):
    declare(shop, {"name": "Sales", "renamed_from": "Orders"}, total={"max": 1})
    (sales,) = plan(shop, expect=3)
    assert (sales["change"], sales["renamed_from"], sales["batches_held"]) == ("renamed", "Sales_Shop.Orders", 2)
    assert "`sales_shop__orders` becomes `sales_shop__sales`" in sales["problems"][0]
    declare(shop, {"name": "Sales"}, total={"max": 1})
    new, removed = plan(shop, expect=3)
    assert (new["change"], removed["change"], removed["exposures"]) == ("new", "removed", ["board_report"])
    assert "renamed_from: Sales_Shop.Orders" in new["problems"][0]
    assert "renamed_from: Sales_Shop.Orders" in shop.ingest(expect=1)[0]["message"]


@pytest.mark.parametrize("file_format", [{"skip_rows": 1}, {"delimiter": ";"}, {"type": "json"}])
def test_a_format_that_misreads_the_files_is_a_problem_and_shows_no_row(shop, file_format):
    declare(shop, {"format": file_format})
    assert plan(shop, expect=3)[0]["batches_held"] == 3


def test_batches_without_raw_are_counted_and_not_taken_for_passed(shop):
    next((shop.root / "lake/bronze/Files/raw").rglob("*ledger_0.csv")).unlink()
    declare(shop, total={"max": 1})
    (orders,) = plan(shop, expect=3)
    assert (orders["batches_judged"], orders["notes"][-1]) == (2, "1 batch could not be judged: raw is gone.")


def test_any_check_in_the_audits_table_counts_and_its_words_stay_text(shop, monkeypatch):
    def check(subject):
        if subject.entity.description:
            yield Finding("contract_violation", "planted", "<img> [a](b) @team", "quarantine")

    monkeypatch.setattr(verdict, "BATCH_CHECKS", (*verdict.BATCH_CHECKS, check))
    declare(shop, {"description": "Orders."})
    result = grifo.open_project(shop.root).plan()
    assert (result.ok, [hold.check for hold in result.entities[0].holds]) == (False, ["planted"])
    assert r"\<img\> \[a\](b) \@team" in shop.grifo("plan", "--format", "markdown", expect=3).out


def test_a_journal_without_the_last_contract_is_still_planned(shop):
    for file in (shop.root / "lake/bronze/Files/batches").rglob("*.json"):
        entry = json.loads(file.read_text())
        entry.get("state", entry).get("description", {}).pop("contract", None)
        file.write_text(json.dumps(entry))
    assert plan(shop, expect=0) == []
    declare(shop, total={"max": 1}, city=None)
    (orders,) = plan(shop, expect=3)
    assert (orders["batches_held"], orders["columns_lost"]) == (2, ["city"])


def test_the_manuals_example(project):
    shown = examples("plan.md")
    edited = shown["entities/Finance_Billing.yml"]
    project.yaml(
        "Finance_Billing.yml", edited.replace(", max: 100", "").replace("classification: PII", "sensitivity: Low")
    )
    for day, total in enumerate((500, 50, 700)):
        project.write(f"data/{day}.csv", f"id,total,contact\n1{day},{total},x\n2{day},1,y\n")
    project.ingest()
    write_manifest(project, "finance_billing", "invoices")
    project.yaml("Finance_Billing.yml", edited)
    assert project.grifo("plan", expect=3).out.endswith(shown["grifo plan"])


def test_the_journal_remembers_each_documented_contract_and_not_how_its_source_is_reached():
    pages = (page.read_text() for page in (REPOSITORY / "docs").glob("*.md"))
    texts = [text for page in pages for text in re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)]
    documents = [Document("Sales_Shop.yml", text.encode(), EntityFile) for text in texts if "\nentities:" in text]
    entities = [entity for document in documents for entity in read_entities(document)]
    assert len(entities) > 10
    for entity in entities:
        contract = describe(entity, Environment("dev")).contract
        again = msgspec.json.decode(contract, type=Entity)
        assert (again.columns, again.load, again.checks) == (entity.columns, entity.load, entity.checks)
        assert "${" not in contract


def test_references_and_batch_rules_count_in_a_plan_and_in_a_dry_run(shop):
    shop.declare(
        "Sales_Places",
        name="Cities",
        path="cities.csv",
        columns=[{"name": "name"}],
        primary_key=["name"],
        load={"on_change": "replace"},
    )
    shop.write("cities.csv", "name\nLima\n")
    shop.ingest()
    rule = {"name": "small", "expression": "sum(total) < 8000"}
    declare(shop, {"batch_rules": [rule]}, city={"references": "Sales_Places.Cities.name"})
    holds = plan(shop, expect=3)[0]["holds"]
    assert {hold["check"]: hold["new_batches"] for hold in holds} == {"city.references": 3, "small": 1}
    shop.write("cities.csv", "name\nQuito\n")
    shop.write("data/ledger_3.csv", "id,total,city,owner,email\n9,1,Quito,Quillon,quillon@example.com\n")
    assert [row["status"] for row in shop.ingest("--dry-run")] == ["published", "published"]


def test_a_reference_to_an_entity_that_has_not_loaded_is_not_judged(shop):
    shop.declare("Sales_Places", name="Cities", path="cities.csv", columns=[{"name": "name"}], primary_key=["name"])
    declare(shop, city={"references": "Sales_Places.Cities.name"})
    orders = next(row for row in plan(shop, expect=0) if row["entity_id"] == "Sales_Shop.Orders")
    assert any("`city.references` cannot be judged" in note for note in orders["notes"])


def test_batches_from_before_a_column_came_do_not_count_against_declaring_it(shop):
    shop.write("data/ledger_3.csv", "id,total,city,owner,email,note\n13,0.25,Zanzibar,Quillon,b@example.com,a\n")
    shop.ingest()
    (finding,) = shop.values("select finding_id from control.findings where finding_type = 'column_added'")
    shop.grifo("propose", finding, "--apply")
    assert plan(shop, expect=0)[0]["batches_held"] == 0
    declare(shop, note={"type": "string"}, never_sent={"type": "string"})
    assert plan(shop, expect=3)[0]["batches_held"] == 4


def test_a_rule_that_earlier_rows_break_needs_a_replay(shop):
    for bound, is_needed in ((0, False), (0.3, True)):
        declare(shop, {"rules": [{"name": "worth_it", "expression": f"total > {bound}", "tolerance": 1}]})
        assert plan(shop, expect=0)[0]["needs_replay"] == is_needed
