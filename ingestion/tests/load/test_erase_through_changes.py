"""An erasure takes the person and nobody else, and holds through whatever changes afterwards."""

import json
import shutil
from datetime import timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from grifo.core import clock
from load.test_erase import (
    ANA,
    COLUMNS,
    HEADER,
    MARKER,
    corrections,
    database,
    erase,
    ids,
    people,
    receipt,
    run_sql,
    traces,
)
from support.http import http_server

pytestmark = pytest.mark.slow

PII = {"security.classification": "PII"}
BO = "2,bo@example.com,b\n"


def family(project, *entities):
    project.write("entities/Sales_Shop.yml", json.dumps({"config": {"source_type": "file"}, "entities": entities}))


def expire(project):
    project.write("grifo.yml", "environments: {dev: {raw_retention: 1d}}")
    with clock.simulated(clock.now() + timedelta(days=3)):
        project.grifo("maintain")


def restore(backup, folder):
    shutil.rmtree(folder)
    shutil.copytree(backup, folder)


@pytest.mark.parametrize(
    ("column", "key"),
    [({"type": "integer"}, ""), ({"type": "integer"}, "N/A"), ({}, "N/A"), ({"pattern": r"\d+"}, "later")],
)
def test_a_key_that_is_not_whole_and_valid_is_nobodys(project, column, key):
    columns = [{"name": "shop"}, {"name": "id", "tolerance": 1} | column]
    project.declare(columns=columns, primary_key=["shop", "id"], load={"on_duplicate_key": "keep_last"})
    project.write("data/1.csv", f"shop,id,email\na,{key},{ANA}\na,{key},bo@example.com\n")
    project.ingest()
    erase(project)
    project.write("data/2.csv", f"shop,id,email\na,{key},cy@example.com\n")
    project.ingest()
    assert project.values("select email from sales_shop.orders order by 1") == ["bo@example.com", "cy@example.com"]


@pytest.mark.parametrize("where", ["id=1", f"email={ANA}"])
def test_a_key_stops_standing_for_her_when_it_is_widened(project, where):
    project.declare(primary_key=["id"])
    project.write("data/1.csv", f"shop,id,email\na,1,{ANA}\na,2,bo@example.com\n")
    project.ingest()
    erase(project, where=where)
    project.declare(primary_key=["shop", "id"])
    project.write("data/2.csv", "shop,id,email\nb,1,cy@example.com\n")
    project.ingest()
    assert project.tuples("select shop, id from sales_shop.orders order by all") == [("a", "2"), ("b", "1")]


def test_a_row_screened_for_its_key_is_told_once_and_the_mark_can_be_lifted(project):
    people(project)
    project.write("data/1.csv", HEADER + f"1,{ANA},a\n" + BO)
    project.ingest()
    erase(project)
    for day in (2, 3):
        project.write(f"data/{day}.csv", HEADER + f"1,cy@example.com,c\n{day + 1},di@example.com,d\n")
    assert "--lift" in project.grifo("ingest").err
    assert project.values("select count(*) from control.findings where check_name = 'erased_key'") == [1]
    assert "No row is screened" in erase(project, "Orders", "--lift", where="id=2", expect=2).err
    project.grifo("erase", "Orders", "--where", "id=01", "--lift", "--reason", "It is a new customer.")
    project.write("data/4.csv", HEADER + f"1,cy@example.com,c\n9,{ANA},a\n")
    project.ingest()
    assert ids(project) == [1, 2, 3, 4] and not traces(project) and ("lift", 0) in corrections(project)


@pytest.mark.parametrize("name", ["Orders", "Buyers"])
def test_her_marks_outlive_a_drop(project, name):
    people(project)
    project.write("data/1.csv", HEADER + f"1,{ANA},a\n" + BO)
    project.ingest()
    erase(project)
    project.declare(name="Other", path="other/*.csv")
    project.grifo("drop", "Orders", "--reason", "To load anew.")
    people(project, name=name, **({"renamed_from": "Orders"} if name != "Orders" else {}))
    project.ingest()
    assert ids(project, f"sales_shop.{name}") == [2] and not traces(project)


@pytest.mark.parametrize("restored", ["lake/bronze", "lake/bronze/Tables/sales_shop/orders"])
def test_her_marks_outlive_a_restore_after_raw_has_expired(project, tmp_path_factory, restored):
    people(project)
    project.write("data/1.csv", HEADER + f"1,{ANA},a\n" + BO)
    project.write("data/2.csv", HEADER + "3,cy@example.com,c\n")
    project.ingest()
    expire(project)
    backup = shutil.copytree(project.root / restored, tmp_path_factory.mktemp("backup") / "copy")
    erase(project)
    restore(backup, project.root / restored)
    assert traces(project)
    if (ran := project.grifo("ingest", expect=None)).status:
        assert "grifo replay" in ran.err
        project.grifo("replay", "Orders")
    assert ids(project) == [2, 3] and not traces(project)
    project.ingest()


def test_her_value_is_screened_in_whichever_column_it_comes(project):
    project.declare(post_ingestion_tasks={"schema_capture": {"breaking": "warn"}})
    project.write("data/1.csv", f"id,email,friend\n1,{ANA},\n2,bo@example.com,{ANA}\n")
    project.ingest()
    assert receipt(erase(project))["mentions in bronze"] == (None, 1)
    project.write("data/2.csv", f"id,contact,friend\n1,{ANA.upper()},\n3,cy@example.com,ask {ANA} first\n")
    project.write("data/3.csv", f"id,email,friend,boss\n4,,,{ANA}\n")
    project.ingest()
    expected = [("2", None), ("3", "ask *** first"), ("4", None)]
    assert project.tuples("select id, friend from sales_shop.orders order by id") == expected and not traces(project)
    project.grifo("replay", "Orders")
    assert project.tuples("select id, friend from sales_shop.orders order by id") == expected


def test_a_word_that_others_have_in_another_column_stays_and_is_named(project):
    project.declare()
    project.write("data/1.csv", "id,surname,country\n1,Jordan,Peru\n2,Paz,Jordan\n")
    project.ingest()
    assert "column country, 1 row" in erase(project, where="surname=Jordan", expect=3).err
    assert project.tuples("select id, country from sales_shop.orders") == [("2", "Jordan")]
    project.declare(columns=[{"name": "country", "land": "drop"}])
    project.ingest()
    erase(project, where="surname=Jordan")


def test_a_file_that_may_have_a_short_value_under_a_new_name_is_not_stored(project):
    project.declare()
    project.write("data/1.csv", "client,size,note\n7,1,a\n8,7,b\n")
    project.ingest()
    erase(project, where="client=7")
    project.write("data/2.csv", f"buyer,size,note\n7,2,{MARKER}\n9,7,c\n")
    assert "source_names" in project.grifo("ingest", expect=1).err
    project.declare(columns=[{"name": "client", "source_names": ["buyer"]}])
    project.ingest()
    assert project.values("select client from sales_shop.orders order by 1") == ["8", "9"] and not traces(project)


def test_a_message_with_her_address_as_its_key_is_screened(project):
    def send(name, *messages):
        rows = [
            {"partition": 0, "offset": offset, "key": key.encode(), "value": value and json.dumps(value).encode()}
            for offset, (key, value) in enumerate(messages)
        ]
        table = pa.Table.from_pylist(rows).append_column("headers", pa.nulls(len(rows), pa.string()))
        pq.write_table(table, project.root / "sent", compression="none")
        project.write(f"data/{name}.messages", (project.root / "sent").read_bytes())

    project.declare(path="data/*", format={"tolerance": 0.5})
    send(1, ("k", {"id": 1, "email": ANA}), ("k", {"id": 2, "email": "bo@example.com"}), (ANA, {"id": 5}))
    project.ingest()
    erase(project)
    send(2, (ANA, None), ("k", {"id": 3, "email": "cy@example.com"}))
    send(3, (f'"{ANA}"', {"id": 1}), ("k", {"id": 4, "email": "di@example.com"}))
    project.ingest()
    assert ids(project) == ["2", "3", "4"] and not traces(project)


def test_hashed_rows_go_in_any_usual_case_and_under_an_earlier_secret(project, monkeypatch):
    monkeypatch.setenv("GRIFO_HASH_KEY", "first")
    project.declare(columns=[{"name": "id", "type": "integer"}, {"name": "email", "type": "string", "land": "hash"}])
    project.write("data/1.csv", HEADER + "1,Zq7marker@Example.com,a\n" + BO)
    project.ingest()
    monkeypatch.setenv("GRIFO_HASH_KEY", "second")
    project.ingest("Orders", "--full-refresh")
    assert "another secret" in erase(project, expect=3).err and ids(project) == [1, 2, 2]
    for secret in ("first", "second"):
        monkeypatch.setenv("GRIFO_HASH_KEY", secret)
        erase(project)
    monkeypatch.setenv("GRIFO_HASH_KEY", "third")
    project.ingest("Orders", "--full-refresh")
    assert ids(project) == [2, 2, 2]


@pytest.mark.parametrize("has_raw", [True, False])
def test_an_erasure_by_a_path_that_was_declared_after_the_load(project, has_raw):
    project.declare(path="data/*")
    project.write("data/1.json", json.dumps([{"id": 1, "buyer": {"nick": MARKER}}, {"id": 2, "buyer": {"nick": "bo"}}]))
    project.write("data/2.json", '[{"id": 3, "buyer": {"nick": "cy"}}]')
    project.ingest()
    if not has_raw:
        expire(project)
    project.declare(path="data/*", columns=[{"name": "nick", "path": "buyer.nick"}])
    erase(project, where=f"nick={MARKER}")
    assert ids(project) == ["2", "3"] and not traces(project)


def test_a_child_that_has_left_the_yaml_loses_her_items(project):
    orders = {"name": "Orders", "path": "data/*", "primary_key": ["id"]}
    family(project, orders, {"name": "Lines", "parent": "Orders", "records": "lines"})
    rows = [{"id": 1, "email": ANA, "lines": [{"gift": MARKER}]}, {"id": 2, "email": "b", "lines": [{"gift": "x"}]}]
    project.write("data/1.json", json.dumps(rows))
    project.ingest()
    family(project, orders)
    project.ingest()
    assert "Sales_Shop.Lines" in erase(project).out and not traces(project)
    assert project.values("select gift from sales_shop.lines") == ["x"]
    project.grifo("drop", "Lines", "--reason", "Unused.")


def test_an_erased_key_makes_no_orphan_also_before_a_rename_has_loaded(project):
    buyers = {"name": "Buyers", "path": "buyers/*", "primary_key": ["id"], "columns": COLUMNS}
    buyer = {"name": "buyer", "type": "integer", "references": "Buyers.id"}
    family(project, buyers, {"name": "Payments", "path": "payments/*", "columns": [buyer]})
    project.write("buyers/1.csv", HEADER + f"1,{ANA},a\n" + BO)
    project.write("payments/1.csv", "buyer,amount\n1,5\n2,6\n")
    project.ingest()
    renamed = buyers | {"name": "Clients", "renamed_from": "Buyers"}
    payments = {"name": "Payments", "path": "payments/*", "columns": [buyer | {"references": "Clients.id"}]}
    family(project, renamed, payments)
    assert receipt(erase(project, "Clients", "--dry-run"))["bronze"] == (None, 1)
    project.grifo("replay", "Payments")
    assert project.values("select count(_violations) from sales_shop.payments") == [0]
    erase(project, "Clients")
    project.write("payments/2.csv", "buyer,amount\n1,7\n2,8\n")
    project.write("payments/3.csv", "buyer,amount\n3,7\n2,9\n")
    assert [row["status"] for row in project.ingest("Payments", expect=3)] == ["published", "quarantined"]


def test_a_held_file_that_had_expired_and_was_stored_again_stays(project):
    checks = {"volume_check": {"max_rows": 2}}
    people(project, post_ingestion_tasks=checks)
    project.write("data/1.csv", HEADER + BO + "3,cy@example.com,c\n4,di@example.com,d\n")
    project.write("data/2.csv", HEADER + f"1,{ANA},a\n")
    first, _ = project.ingest(expect=3)
    project.grifo("quarantine", "discard", first["batch_id"], "--reason", "Too many.")
    expire(project)
    assert not list(project.root.glob("lake/bronze/Files/raw/**/*_1.csv"))
    held, _ = project.ingest("Orders", "--full-refresh", expect=3)
    erase(project)
    project.grifo("quarantine", "release", held["batch_id"], "--reason", "Fine.")
    assert ids(project) == [2, 3, 4]


def test_the_pages_of_an_api_are_screened_together_and_only_hers_are_replaced(project):
    pages = {page: {"data": [{"id": page, "email": f"p{page}@example.com"}]} for page in range(1, 5)}
    with http_server(lambda request: pages.get(int(request.query["page"]), {"data": []})) as server:
        config = {"source_type": "rest", "connection": {"base_url": server.url}}
        paging = {"type": "page", "ignore": ["shifts"]}
        project.declare(config=config, endpoint="/people", records="data", pagination=paging, columns=COLUMNS[:2])
        erase(project)
        pages[2]["data"].insert(0, {"id": 9, "email": ANA})
        pages[4]["included"] = [{"owner": ANA}]
        project.ingest()
    assert ids(project) == [1, 2, 3, 4] and not traces(project)
    assert len(list(project.root.glob("lake/bronze/Files/raw/**/*.json"))) == 2


@pytest.mark.parametrize("key", ["id", "email"])
def test_anonymise_blanks_her_pii_and_keeps_every_amount(project, key):
    columns = [
        {"name": "id", "type": "integer"},
        {"name": "email", "type": "string", "tags": PII, "required": True, "pattern": ".*@.*"},
        {"name": "born", "type": "date", "tags": PII, "required": True},
        {"name": "nick", "path": "more.nick", "tags": PII, "required": True},
        {"name": "tip", "type": "integer", "path": "more.tip"},
        {"name": "amount", "type": "integer", "required": True},
    ]
    items = [{"name": "guest", "tags": PII, "required": True}, {"name": "price", "type": "integer"}]
    orders = {"name": "Orders", "path": "data/*", "primary_key": [key], "columns": columns}
    family(project, orders, {"name": "Lines", "parent": "Orders", "records": "lines", "columns": items})

    def deliver(day, **more):
        rows = [
            {"id": number, "email": f"{who}@example.com", "born": "1980-01-02", "amount": 10 * day}
            | {"more": {"nick": who, "tip": 1}, "lines": [{"guest": who, "price": 3}]}
            | dict.fromkeys(more, who)
            for number, who in enumerate([MARKER, "bo"])
        ]
        project.write(f"data/{day}.json", json.dumps(rows))
        project.ingest()

    def sums():
        query = f"select sum(amount), sum(tip), count(born), count(nick), count(distinct {key}), count(_violations)"
        return project.tuples(f"{query} from sales_shop.orders") + project.tuples(
            "select sum(price), count(guest) from sales_shop.lines"
        )

    deliver(1)
    assert receipt(erase(project, "Orders", "--anonymise"))["bronze"] == (None, 1)
    assert sums() == [(20, 2, 1, 1, 2, 0), (6, 1)] and not traces(project)
    deliver(2, alias=True)
    assert sums() == [(60, 4, 2, 2, 2, 0), (12, 2)] and not traces(project)
    for _ in ("from raw", "from Bronze"):
        project.grifo("replay", "Orders")
        project.grifo("replay", "Lines")
        assert sums() == [(60, 4, 2, 2, 2, 0), (12, 2)]
        assert project.values("select count(_violations) from sales_shop.lines") == [0]
        expire(project)


def test_a_synced_table_that_is_anonymised_or_given_land_has_nothing_to_repair(project):
    columns = [{"name": "id", "type": "integer"}, {"name": "email", "type": "string", "tags": PII, "required": True}]
    database(project, columns=columns, mode="sync", cursor=None)
    run_sql(project, f"insert into contacts values (1, '{ANA}', 'a', 5), (2, 'bo@example.com', '{MARKER}', 6)")
    project.ingest()
    erase(project, "Contacts", "--anonymise")
    database(project, columns=[*columns, {"name": "note", "land": "drop"}], mode="sync", cursor=None)
    assert [row["status"] for row in project.ingest()] == ["no_change"] and not traces(project)
    run_sql(project, "update contacts set version = 7 where id = 1")
    assert [row["rows_landed"] for row in project.ingest()] == [1]
    project.grifo("reconcile", "Contacts")
    assert project.tuples("select version, email from sales_crm.contacts where id = 1 order by 1") == [
        (5, None),
        (7, None),
    ]
