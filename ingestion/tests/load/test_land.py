import hashlib
import json

import pytest

from load.test_erase import ANA, MARKER, database, erase, run_sql, traces, write_workbook
from load.test_erase_through_changes import expire, family
from support.searching import places_holding

DROPPED = {"name": "card", "type": "integer", "land": "drop"}
HASHED = {"name": "email", "type": "string", "land": "hash", "clean": {"case": "lower"}}
SECRET = "a long random secret"


def hashed(text):
    return hashlib.sha256((SECRET + hashlib.sha256((SECRET + text).encode()).hexdigest()).encode()).hexdigest()


@pytest.fixture(autouse=True)
def secret(monkeypatch):
    monkeypatch.setenv("GRIFO_HASH_KEY", SECRET)


def test_the_values_are_in_no_file_whatever_the_format(project):
    columns = [{"name": "id", "type": "integer"}, DROPPED, HASHED]
    project.declare(path="data/*", columns=columns, format={"tolerance": 0.5})
    project.write("data/1.csv", f"id,Card,email,card\n1,{MARKER},{ANA.upper()},{MARKER}\n9,{MARKER},,,,x\n")
    project.write("data/2.jsonl", json.dumps({"id": 2, "card": {"number": MARKER}, "email": ANA}) + '\n{"id": 3}')
    write_workbook(project, "data/3.xlsx", first=[("id", "card", "email"), (4, MARKER, "bo@example.com")])
    project.write("data/4.csv", "")
    project.ingest()
    expected = [(1, None, hashed(ANA)), (2, None, hashed(ANA)), (3, None, None), (4, None, hashed("bo@example.com"))]
    query = "select id, card, email from sales_shop.orders order by id"
    assert project.tuples(query) == expected and not traces(project)
    project.grifo("replay", "Orders")
    project.grifo("maintain", "--verify")
    assert project.tuples(query) == expected

    assert "'land: drop'" in erase(project, where="card=1", expect=2).err
    erase(project)
    project.write("data/5.csv", f"id,card,email\n5,1,{ANA}\n")
    project.ingest()
    project.grifo("replay", "Orders")
    assert project.tuples(query) == expected[2:]


@pytest.mark.parametrize("has_raw", [True, False])
def test_land_removes_what_landed_before(project, has_raw):
    orders = {"name": "Orders", "path": "data/*", "primary_key": ["email"]}
    orders["post_ingestion_tasks"] = {"volume_check": {"max_rows": 1}}
    lines = {"name": "Lines", "parent": "Orders", "records": "lines"}
    columns = [{"name": "email", "type": "string"}, {"name": "card", "type": "integer", "tolerance": 1}]
    family(project, orders | {"columns": columns}, lines)
    for day, who in enumerate([[ANA.upper()], ["bo"], [ANA, "cy"]]):
        rows = [{"email": one, "card": [MARKER, "987654321", "1"][day], "lines": [{"n": day}]} for one in who]
        project.write(f"data/{day}.json", json.dumps(rows))
    (held,) = [row["batch_id"] for row in project.ingest(expect=3) if row["status"] == "quarantined"]
    if not has_raw:
        expire(project)
    family(project, orders | {"columns": [HASHED, DROPPED]}, lines)
    assert "for good" in project.grifo("plan", expect=3).out
    project.ingest()
    assert not traces(project) and not places_holding(project.root / "lake", "987654321")
    project.grifo("quarantine", "release", held, "--reason", "Fine.")
    expected = sorted(map(hashed, [ANA, "bo", ANA, "cy"]))
    for _ in ("as changed", "as replayed"):
        assert project.values("select concat(email, card, _rescued) from sales_shop.orders order by 1") == expected
        assert project.values("select parent_email from sales_shop.lines order by 1") == expected
        project.grifo("replay", "Orders")
        project.grifo("replay", "Lines")


@pytest.mark.parametrize(("before", "after"), [({}, {"land": "hash"}), ({"land": "hash"}, {})])
def test_a_retracted_refresh_mixes_no_plain_and_hashed_keys(project, before, after):
    project.write("data/1.csv", "id,size\na,1\n")
    project.write("data/2.csv", "id,size\na,2\nb,2\n")
    for land, options in ((before, ()), (after, ("--full-refresh",))):
        project.declare(primary_key=["id"], columns=[{"name": "id", "type": "string"} | land])
        first, _ = project.ingest("Orders", *options)
    project.grifo("retract", first["batch_id"], "--reason", "Wrong.")
    latest = "from control.deliveries qualify version_number = max(version_number) over (partition by batch_id)"
    counting = f"from sales_shop.orders where _batch_id in (select batch_id from ({latest}) where status = 'current')"
    assert project.values(f"select distinct length(id) {counting}") == [64 if after else 1]


def test_a_file_that_cannot_be_screened_is_not_stored_until_the_yaml_is_mended(project):
    project.declare(columns=[DROPPED])
    project.write("data/1.csv", f"id,pan\n1,{MARKER}\n")
    assert "source_names" in project.grifo("ingest", expect=1).err and not traces(project)
    project.declare(columns=[DROPPED | {"source_names": ["pan"]}])
    project.write("data/2.csv", f"id,pan\n2,{MARKER}\n3,{MARKER},extra\n")
    assert "data/2.csv, line 3" in project.grifo("ingest", expect=1).err and not traces(project)
    assert project.values("select id from sales_shop.orders") == ["1"]


def test_a_hashed_key_is_compared_as_a_hash_and_never_with_another_secret(project, monkeypatch):
    columns = [{"name": "id", "type": "string", "land": "hash"}, DROPPED | {"name": "note"}]
    database(project, columns=columns, lookback=10, deletes={"scan_every": "0s"})
    run_sql(project, f"insert into contacts values (1, '', '{MARKER}', 1), (2, '', '', 1), (3, '', '', 1)")
    project.ingest()
    assert [row["status"] for row in project.ingest()] == ["no_change"]
    run_sql(project, "delete from contacts where id = 2")
    project.ingest()
    assert project.values("select id from sales_crm.contacts where _is_deleted") == [hashed("2")]
    assert not traces(project)

    monkeypatch.delenv("GRIFO_HASH_KEY")
    assert "GRIFO_HASH_KEY" in project.grifo("ingest", expect=1).err
    monkeypatch.setenv("GRIFO_HASH_KEY", "another")
    assert "--full-refresh" in project.grifo("ingest", expect=1).err
    assert [row["rows_landed"] for row in project.ingest("Contacts", "--full-refresh")] == [2]
    assert [row["status"] for row in project.ingest()] == ["no_change"]


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ({"land": "hash", "type": "integer"}, "A hash is text"),
        ({"land": "drop", "path": "a.b"}, "outer column"),
        ({"land": "drop", "required": True}, "'required' would judge"),
        ({"land": "hash", "type": "string", "pattern": "a"}, "'pattern' would judge"),
        ({"land": "hash", "type": "string", "references": "Orders.id"}, "both columns"),
        ({"land": "drop", "name": "id"}, "land: hash"),
    ],
)
def test_a_land_that_could_not_work_is_a_fault(project, column, message):
    columns = {"id": {"name": "id"}} | {column.get("name"): {"name": "card"} | column}
    project.declare(columns=list(columns.values()), primary_key=["id"])
    ran = project.grifo("validate", expect=2)
    assert message in ran.out + ran.err
