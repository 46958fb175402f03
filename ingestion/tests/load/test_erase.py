"""Each test plants a marker in one person's rows, and looks for it in every decoded file afterwards."""

import gzip
import json
import re
import shlex
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest
from openpyxl import Workbook

import grifo
from grifo.core import clock
from support import REPOSITORY
from support.dbt import new_project, snapshot, warehouse
from support.examples import examples
from support.http import http_server
from support.searching import places_holding

MARKER = "zq7marker"
ANA = f"{MARKER}@example.com"
HEADER = "id,email,note\n"
COLUMNS = [
    {"name": "id", "type": "integer"},
    {"name": "email", "type": "string", "silver": "keep"},
    {"name": "note", "type": "string", "max_length": 20, "tolerance": 1},
]


def people(project, **more):
    project.declare(**{"columns": COLUMNS, "primary_key": ["id"]} | more)


def erase(project, entity="Orders", *options, where=f"email={ANA}", expect=0):
    ran = project.grifo(
        "erase", entity, "--where", where, "--reason", "Asked.", "--format", "json", *options, expect=expect
    )
    assert MARKER not in ran.out + ran.err
    return ran


def receipt(ran):
    return {row["place"]: (row["files"], row["rows"]) for row in ran.rows}


def traces(project):
    return places_holding(project.root / "lake", MARKER, any_case=True)


def ids(project, table="sales_shop.orders"):
    return project.values(f"select id from {table} order by id")


def corrections(project):
    return project.tuples("select action, row_count from control.corrections order by event_at")


def silver(project):
    """Without `_definition`, which in a child changes with its parent's rows."""
    return {name: [row | {"_definition": None} for row in rows] for name, rows in snapshot(project, "silver").items()}


def run_sql(project, script):
    with closing(sqlite3.connect(project.root / "crm.db")) as database:
        database.executescript(script)


def write_workbook(project, name, **sheets):
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(project.root / "book.xlsx")
    project.write(name, (project.root / "book.xlsx").read_bytes())


def database(project, *, columns=COLUMNS, **load):
    config = {"source_type": "relational", "connection": {"url": "sqlite:///crm.db"}}
    load = {key: value for key, value in ({"mode": "delta", "cursor": "version"} | load).items() if value}
    project.declare(
        "Sales_Crm", config, name="Contacts", table="contacts", load=load, primary_key=["id"], columns=columns
    )
    run_sql(project, "create table if not exists contacts (id int, email text, note text, version int)")


@pytest.mark.slow
def test_a_marker_in_csv_xlsx_a_database_and_an_api_is_found_nowhere(tmp_path):
    project = new_project(tmp_path / "project")
    rows = [(1, ANA, MARKER), (2, "bo@example.com", "fine"), (1, ANA, f"{MARKER} breaks the contract")]
    people(project)
    project.write("data/a.csv", HEADER + "".join(f"{n},{email},{note}\n" for n, email, note in rows))
    project.declare("Sales_Book", name="Members", path="books/*.xlsx", columns=COLUMNS)
    write_workbook(project, "books/a.xlsx", members=[("id", "email", "note"), *rows])
    database(project)
    run_sql(project, f"insert into contacts values {', '.join(str((*row, 1)) for row in rows[:2])}")
    tickets = [{"id": n, "email": email, "note": note, "lines": [{"id": n, "note": note}]} for n, email, note in rows]
    with http_server(
        lambda request: [{"id": 9, "note": rows[int(request.path[-1]) - 1][2]}] if "notes" in request.path else tickets
    ) as server:
        entities = [
            {"name": "Tickets", "endpoint": "/tickets", "primary_key": ["id"], "columns": COLUMNS},
            {"name": "Lines", "parent": "Tickets", "records": "lines", "columns": COLUMNS[::2]},
            {"name": "Notes", "parent": "Tickets", "endpoint": "/notes/{id}", "columns": COLUMNS[::2]},
        ]
        config = {"source_type": "rest", "connection": {"base_url": server.url}}
        project.write("entities/Support_Desk.yml", json.dumps({"config": config, "entities": entities}))
        project.grifo("run")
    # The old name's raw files and Silver tables stay behind.
    project.declare("Sales_Book", name="Readers", renamed_from="Members", path="books/*.xlsx", columns=COLUMNS)
    project.ingest("Readers")
    project.grifo("maintain")
    before = silver(project)
    assert all(MARKER in str(rows) for name, rows in before.items() if not name.endswith("__rejects"))
    assert MARKER in str(before["sales_shop__orders__rejects"])
    with warehouse(project) as connection:
        file = (
            project.root / connection.sql("select path from duckdb_databases() where path is not null").fetchall()[0][0]
        )
        connection.execute(f"pragma force_compression = 'uncompressed'; create table gone as select '{ANA}' as email")
        connection.execute("checkpoint; drop table gone")
    assert MARKER.encode() in file.read_bytes()

    for entity in ("Orders", "Readers", "Contacts", "Tickets"):
        erase(project, entity, expect=0 if entity == "Tickets" else 3)

    assert not traces(project)
    after = silver(project)
    assert MARKER not in str(after) and MARKER.encode() not in file.read_bytes()
    kept = {
        name: [row for row in rows if MARKER not in str(row)] for name, rows in before.items() if "members" not in name
    }
    assert after == kept and all(rows for name, rows in after.items() if not name.endswith("__rejects"))
    project.grifo("run", "Sales")
    project.grifo("maintain", "--verify")
    assert project.values("select row_count from gold.fct_corrections where action = 'erase' order by 1") == [
        1,
        *[2] * 5,
    ]
    with warehouse(project) as connection:
        for schema, name in connection.sql("select schema_name, table_name from duckdb_tables()").fetchall():
            assert MARKER not in str(connection.sql(f"from {schema}.{name}").to_arrow_table().to_pydict())
    assert not places_holding(project.root / "logs", MARKER) + places_holding(project.root / "target", MARKER)


def test_the_example_of_the_manual(project):
    blocks = examples("erasing.md")
    project.write("entities/Sales_Shop.yml", blocks["entities/Sales_Shop.yml"])
    for day in (1, 2):
        project.write(f"data/{day}.csv", f"id,email,card\n1,ana@example.com,{MARKER}\n{day + 1},bo@example.com,4\n")
    project.ingest()
    for command in re.findall("^grifo (.*)", (REPOSITORY / "docs/erasing.md").read_text(), re.MULTILINE):
        ran = project.grifo(*shlex.split(command))
    assert re.findall(r"[\w.]+", ran.out) == blocks["The receipt"].split()
    assert not traces(project) and not places_holding(project.root / "lake", "ana@example.com")


def test_every_kind_of_batch_loses_the_person_and_still_replays(project):
    people(project, format={"tolerance": 0.4}, post_ingestion_tasks={"volume_check": {"max_rows": 3}}, path="data/*")
    project.write("data/1.csv", HEADER + f"1,old-{ANA},{MARKER}\n2,bo@example.com,a\n")
    project.write("data/2.csv.gz", gzip.compress(f"{HEADER}3,cy@example.com,b\n1, {ANA.upper()} ,c\n".encode()))
    project.write("data/3.csv", HEADER + f"4,di@example.com,d\n5,ed@example.com,e\n9,{ANA},too,many\n")
    project.write("data/4.csv", HEADER + f"1,{ANA},f\n" + "".join(f"{n},x@example.com,held\n" for n in (6, 7, 8)))
    project.write("data/5.csv", HEADER + f"10,{ANA},retracted\n11,fi@example.com,g\n")
    project.write("data/6.json", f'[{{"id": 1, "email": "{ANA}", ')
    project.write("data/7.csv", HEADER + "12,gu@example.com,untouched\n")
    batches = [row["batch_id"] for row in project.ingest(expect=1)]
    project.grifo("retract", batches[4], "--reason", "Wrong.")
    project.grifo("maintain")
    project.write("lake/bronze/Files/raw/sales_shop/orders/2020/01/01/left_by_a_kill.csv", ANA)
    stored = {file: file.read_bytes() for file in (project.root / "lake").rglob("*") if file.is_file()}

    expected = {"raw": (3, 2), "unpublished raw": (2, 2), "unreadable raw": (1, None), "bronze": (None, 2)}
    assert receipt(erase(project, "Orders", "--dry-run")) == expected
    assert {file: file.read_bytes() for file in (project.root / "lake").rglob("*") if file.is_file()} == stored
    assert receipt(erase(project)).items() > expected.items()

    assert not traces(project) and ids(project) == [2, 3, 4, 5, 12]
    assert len(list(project.root.glob("lake/bronze/Files/raw/**/*_7.csv"))) == 1
    query = "select * exclude (_generation, _load_date_utc) from sales_shop.orders order by id"
    before = project.sql(query)
    project.grifo("maintain", "--verify")
    project.grifo("replay", "Orders")
    assert project.sql(query) == before
    assert project.grifo("trace", batches[0], "--format", "json").rows[0]["hash_check"] == "verified"
    for batch in batches[3:5]:
        project.grifo("quarantine", "release", batch, "--reason", "Fine.")
    assert [row["status"] for row in project.ingest()] == ["no_change"]
    assert ids(project) == [2, 3, 4, 5, 6, 7, 8, 11, 12] and not traces(project)
    assert project.tuples(
        "select reason, row_count from control.corrections where action = 'erase' and actor <> ''"
    ) == [("Asked.", 2)]


def test_a_later_delivery_is_screened_and_counted_through_a_rename_until_a_drop(project):
    people(project, format={"tolerance": 0.5})
    project.write("data/1.csv", HEADER + f"1,{ANA},a\n2,bo@example.com,b\n")
    project.ingest()
    erase(project)
    people(project, format={"tolerance": 0.5}, name="Buyers", renamed_from="Orders")
    project.write("data/2.csv", HEADER + f"7,{ANA},a\n1,new-{ANA},same key\n3,cy@example.com,c\n")
    project.write("data/3.csv", HEADER + f"4,di@example.com,d\n8,{ANA},too,many\n")
    project.write("data/4.csv", HEADER + "2,bo@example.com,b\n")
    assert [row["status"] for row in project.ingest(expect=3)] == ["published", "published", "quarantined"]
    assert ids(project, "sales_shop.buyers") == [2, 3, 4] and not traces(project)
    assert corrections(project) == [("erase", 1), ("rename", 1), ("screen", 2)]

    project.write("data/5.csv", HEADER + f'5,ed@example.com,e\n9,{ANA},"never closed\n')
    assert "Nothing was stored" in project.grifo("ingest", expect=1).err and not traces(project)
    project.write("data/5.csv", HEADER + "5,ed@example.com,e\n")
    key = project.root / "lake/bronze/Files/erasures/key"
    key.rename(project.root / "key")
    assert "erasures/key" in project.grifo("ingest", expect=1).err
    (project.root / "key").rename(key)
    assert [row["status"] for row in project.ingest()] == ["published"]

    project.declare(name="Other", path="other/*.csv")
    project.grifo("drop", "Buyers", "--reason", "Unused.")
    left = [file for folder in ("raw", "batches") for file in project.root.glob(f"lake/bronze/Files/{folder}/**/*.*")]
    assert [file for file in left if not re.fullmatch(r"(\d{8}|checkpoint-v3)\.json", file.name)] == []


def test_a_delta_source_that_keeps_the_person_lands_nothing_twice(project):
    database(project, lookback=100, deletes={"scan_every": "0s"})
    run_sql(
        project, f"insert into contacts values (1, '{ANA}', '', 1), (2, 'b', '', 1), (3, 'c', '', 1), (4, 'd', '', 1)"
    )
    run_sql(project, "insert into contacts values (5, 'e', '', 1), (6, 'f', '', 1)")
    project.ingest()
    run_sql(project, "delete from contacts where id < 3")
    project.ingest()
    assert receipt(erase(project, "Contacts"))["bronze"] == (None, 2)
    run_sql(project, f"insert into contacts values (1, '{ANA}', 'back', 2)")
    assert [row["status"] for row in project.ingest()] == ["no_change"]
    run_sql(project, "update contacts set version = 3 where id = 3")
    assert [row["rows_landed"] for row in project.ingest()] == [1]
    assert [row["status"] for row in project.ingest()] == ["no_change"]
    project.grifo("replay", "Contacts")
    assert ids(project, "sales_crm.contacts") == [2, 2, 3, 3, 4, 5, 6] and not traces(project)
    assert corrections(project) == [("delete", 2), ("erase", 2), ("screen", 1)]


def test_rows_whose_raw_has_expired_are_erased_and_stay_so(project):
    project.write("grifo.yml", "environments: {dev: {raw_retention: 1d}}")
    people(project)
    project.write("data/1.csv", HEADER + f"1,{ANA},{MARKER}\n2,bo@example.com,b\n")
    project.write("data/2.csv", HEADER + "3,cy@example.com,c\n")
    project.ingest()
    with clock.simulated(clock.now() + timedelta(days=3)):
        project.grifo("maintain")
    assert receipt(erase(project))["raw"] == (0, 0)
    project.grifo("replay", "Orders")
    assert ids(project) == [2, 3] and not traces(project)


def test_another_sheet_goes_and_what_stays_is_named(project):
    project.declare(path="data/*.xlsx")
    write_workbook(project, "data/a.xlsx", first=[("id", "email"), (1, "bo@example.com")], second=[(ANA,)])
    project.ingest()
    assert traces(project) and receipt(erase(project))["raw"] == (1, 0) and not traces(project)
    write_workbook(
        project, "data/cy@example.com.xlsx", first=[("id", "email", "by"), (2, "di@example.com", "cy@example.com")]
    )
    project.ingest()
    told = erase(project, where="email=cy@example.com", expect=3).err
    assert "name of a file" in told and "cy@" not in told
    assert project.tuples('select id, "by" from sales_shop.orders order by id') == [("1", None), ("2", None)]


@pytest.mark.parametrize(
    ("column", "values", "left"),
    [("id", ["007", "9.4"], [8, 9]), ("code", ["Ab", "it's; --"], [8]), ("id", ["x"], [7, 8, 9])],
)
def test_values_match_exactly(project, column, values, left):
    project.declare(columns=[{"name": "id", "type": "integer"}])
    project.write("data/1.csv", "id,code\n7,Ab\n8,AB\n9,it's; --\n")
    project.ingest()
    result = grifo.open_project(project.root).erase("Orders", column, values, reason="Asked.")
    assert ids(project) == left and bool(result.remarks) == (len(left) == 3)


def test_many_values_come_from_a_file(project):
    people(project)
    project.write("data/1.csv", HEADER + "".join(f"{n},p{n}@example.com,\n" for n in range(3000)))
    project.ingest()
    project.write("list.txt", "".join(f"email=p{n}@example.com\r\n" for n in range(1, 3000)).encode("utf-8-sig"))
    project.grifo("erase", "Orders", "--where-file", "list.txt", "--reason", "Asked.")
    assert ids(project) == [0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--where", ANA], "COLUMN=VALUE"),
        (["--where", "email= "], "blank"),
        (["--where", f"emial={ANA}"], "Did you mean 'email'"),
        (["--where", f"{ANA}=email"], "no such column"),
        (["--where", "note=Ana", MARKER], "in quotes"),
        (["--where", f"email={ANA}", "--where", "id=1"], "one column"),
        (["--where", f"email={ANA}", "--reason", f"For {ANA}."], "must not hold a value"),
        (["--where", f"email={ANA}", "--reason", "2041"], "in words"),
    ],
)
def test_bad_usage_is_refused_without_repeating_the_value(project, arguments, message):
    people(project)
    ran = project.grifo("erase", "Orders", "--reason", "Asked.", *arguments, expect=2)
    assert message in ran.err and MARKER not in ran.err and not traces(project)
    assert not list(project.root.glob("lake/*/Files/erasures/**/*.json"))


def test_no_entry_has_a_value_and_the_journal_has_none_of_a_pii_column(project):
    tagged = [{"name": name, "tags": {"security.classification": "PII"}} for name in ("who", "pin")]
    project.declare(columns=tagged, format={"tolerance": 0.5})
    project.write(
        "data/1.csv", "who,pin,contact,colour\n" + f"{MARKER},987654321,{ANA},teal\n" * 3 + f"{MARKER},1,2,3,4\n"
    )
    project.ingest()
    journal = project.root / "lake/bronze/Files/batches"
    assert not places_holding(journal, MARKER) and not places_holding(journal, "987654321")
    assert [file.parent.name for file in places_holding(journal, "teal")] == ["values"]
