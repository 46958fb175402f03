"""A project that was written and built in format 2 goes on, and what was taken back in it stays so."""

import pytest

from grifo.journal.entries import FORMAT_VERSION
from release.released import ReleasedWorkspace
from release.upgrading import change_crm, held_batches, upgraded
from support.searching import places_holding
from support.workspace import Workspace

pytestmark = pytest.mark.slow

SHOP = """
    config: {source_type: file}
    entities:
      - name: Orders
        path: data/orders/*.jsonl
        primary_key: [id]
        columns: [{name: id, type: integer}, {name: total, type: integer, max: 100}]
      - {name: Lines, parent: Orders, records: lines, columns: [{name: sku, type: string}]}
      - path: data/people/*.csv
        primary_key: [id]
        columns: [{name: id, type: integer}, {name: who, type: string}]
"""
CRM = """
    config: {source_type: relational, connection: {url: "sqlite:///crm.db"}}
    entities:
      - name: Deals
        table: deals
        primary_key: [id]
        load: {mode: delta, cursor: version, deletes: {scan_every: 0s}}
        columns: [{name: id, type: integer}, {name: version, type: integer}]
"""
ERASED = "zzmarker"


def deliver_order(project, number, total, *skus):
    lines = ", ".join(f'{{"sku": "{sku}"}}' for sku in skus)
    project.write(f"data/orders/{number}.jsonl", f'{{"id": {number}, "total": {total}, "lines": [{lines}]}}\n')


def current(project):
    columns = {"shop__orders": "id", "shop__lines": "sku", "shop__customers": "who", "crm__deals": "id"}
    return [project.values(f"select {name} from silver.sales_{table} order by 1") for table, name in columns.items()]


def closings(project):
    listed = project.grifo("findings", "list", "--all", "--format", "json").rows
    return [row["finding_id"] for row in listed if "The source added it." in row.values()]


@pytest.fixture
def old(tmp_path, released):
    old = ReleasedWorkspace(tmp_path / "platform", released(2))
    old.grifo("init", ".")
    old.yaml("Sales_Shop.yml", SHOP + "        name: People\n")
    old.yaml("Sales_Crm.yml", CRM)
    deliver_order(old, 1, 10, "a", "b")
    deliver_order(old, 2, 20, "c")
    old.write("data/people/1.csv", f"id,who\n1,{ERASED}\n2,bo\n")
    change_crm(old, "create table deals (id int, version int); insert into deals values (1, 1), (2, 2), (3, 3), (4, 4)")
    mistake = [outcome["batch_id"] for outcome in old.ingest() if outcome["entity_id"] == "Sales_Shop.Orders"][1]
    old.grifo("retract", mistake, "--reason", "Sent by mistake.")
    old.grifo("erase", "People", "--where", f"who={ERASED}", "--reason", "Asked.")

    old.yaml("Sales_Shop.yml", SHOP + "        name: Customers\n        renamed_from: People\n")
    deliver_order(old, 3, 5000, "d")
    old.write("data/people/2.csv", "id,who,colour\n3,cy,teal\n")
    change_crm(old, "delete from deals where id = 2")
    old.grifo("generate")
    old.ingest(expect=3)
    (added,) = old.values("select finding_id from control.findings where column_name = 'colour'")
    old.grifo("findings", "close", added, "--as", "expected", "--reason", "The source added it.")
    old.grifo("run")
    return old, mistake, added


def test_a_released_project_upgrades_and_goes_on(old):
    old, mistake, added = old
    assert current(old) == [[1], ["a", "b"], ["bo", "cy"], [1, 3, 4]]
    assert set(old.values("select action from control.corrections")) >= {"retract", "erase", "rename"}

    new = upgraded(old)
    assert closings(new) == [added]
    (waiting,) = held_batches(new)
    new.grifo("quarantine", "discard", waiting["batch_id"], "--reason", "No order is so large.")
    deliver_order(new, 4, 40, "e")
    new.write("data/people/3.csv", f"id,who,colour\n4,di,red\n5,{ERASED},red\n")
    change_crm(new, "delete from deals where id = 3; insert into deals values (5, 5)")
    new.ingest()
    for entity in ("Orders", "Lines", "Customers", "Deals"):
        new.grifo("replay", entity)
    new.grifo("run")
    assert current(new) == [[1, 4], ["a", "b", "e"], ["bo", "cy", "di"], [1, 4, 5]]
    assert not places_holding(new.root / "lake", ERASED)

    new.grifo("quarantine", "release", mistake, "--reason", "It was no mistake.")
    new.grifo("run")
    assert current(new)[:2] == [[1, 2, 4], ["a", "b", "c", "e"]]
    assert closings(new) == [added]
    new.grifo("maintain", "--verify")

    is_newer = FORMAT_VERSION > 2
    assert ("newer Grifo" in old.grifo("ingest", "Orders", "--format", "json", expect=int(is_newer)).out) == is_newer


def test_an_upgraded_table_lands_only_what_its_cursor_had_missed(tmp_path, released):
    old = ReleasedWorkspace(tmp_path / "platform", released(2))
    old.yaml("Sales_Crm.yml", CRM)
    change_crm(old, "create table deals (id int, version int); insert into deals values (1, 5), (2, 6), (3, 7)")
    old.ingest()
    change_crm(old, "insert into deals values (4, 1)")
    new = Workspace(old.root)
    assert [outcome["rows_landed"] for outcome in new.ingest() + new.ingest()] == [1, 0]
    assert new.values("select compared_by from control.reconciliations order by compared_at") == ["values", "hashes"]
