import json
import shutil
import sqlite3
from contextlib import closing

import pytest
import yaml

from support import shared
from support.databases import PASSWORD, mariadb_server, postgres_server
from support.reading import parquet, workbook


class Drafted:
    def __init__(self, project, *arguments):
        result = project.grifo("discover", *arguments)
        self.project, self.text, self.log = project, result.out, result.err
        self.entities = {entity["name"]: entity for entity in yaml.safe_load(self.text)["entities"]}
        self.entity = next(iter(self.entities.values()))
        self.columns = {column["name"]: column for column in self.entity.get("columns", [])}
        self.types = {name: column.get("type") for name, column in self.columns.items()}

    def load(self):
        """Lands the data under the draft, with no hold, and counts the rows."""
        self.project.write("entities/Sales_Shop.yml", self.text)
        batches = self.project.ingest()
        assert {batch["status"] for batch in batches} == {"published"}
        return sum(batch["rows_landed"] for batch in batches)


def drafted(project, content, *options, name="orders.csv"):
    project.write(f"data/{name}", content)
    return Drafted(project, f"data/{name}", *options)


def table(delimiter=",", **columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


def test_types_hold_the_rows_after_any_sample(project):
    draft = drafted(project, "id,qty,area\n" + "n,1,12345\n" * 30_000 + "30001,2.75,00501\n")
    assert draft.types == {"id": "string", "qty": "decimal(18,2)", "area": "string"}
    assert draft.load() == 30_001


def test_each_kind_of_text_gets_its_type(project):
    expected = {
        "count": ("integer", ["1", "-20"]),
        "customer_id": ("integer", ["13313.0", ""]),
        "ratio": ("float", ["0.30000000000000004", "1e-07"]),
        "wide": ("decimal(38,2)", ["12345678901234567890.12", "1"]),
        "account": ("string", ["12345678901234567890123", "1"]),
        "area_code": ("string", ["212", "415"]),
        "flag": ("boolean", ["TRUE", "false"]),
        "day": ("date", ["13/02/2024", "01/03/2024"]),
        "order_date": ("date", ["20240213", "20240301"]),
        "batch": ("integer", ["20240213", "20240301"]),
        "seen": ("timestamp", ["2024-02-13T10:00:00+02:00", "2024-03-01 00:00"]),
        "no_day": ("string", ["2024-02-30", "2024-03-01"]),
        "gaps": ("string", ["NA", "5"]),
        "empty": ("string", ["", ""]),
    }
    draft = drafted(project, table(**{name: values for name, (_, values) in expected.items()}))
    assert draft.types == {name: data_type for name, (data_type, _) in expected.items()}
    assert draft.columns["day"]["formats"] == ["%d/%m/%Y"]
    assert "format.null_values had NA" in draft.text
    assert draft.load() == 2


def test_a_decimal_comma_is_stated(project):
    draft = drafted(project, table(";", price=["1.234,5", "0,75"], units=["1.200", "3"]))
    assert (draft.entity["format"], draft.types) == ({"decimal": ","}, {"price": "decimal(18,2)", "units": "integer"})


def test_what_is_ambiguous_stays_text_until_it_is_settled(project):
    content = table("|", day=["01/02/2024", "03/04/2024"], units=["1,234", "5"])
    draft = drafted(project, content)
    assert draft.types == {"day": "string", "units": "string"}
    assert 'formats: ["%d/%m/%Y"] or' in draft.text
    assert "format.decimal" in draft.text
    assert drafted(project, content, "--set", "format.decimal=.").types["units"] == "integer"


def test_key_cursor_categories_pii_and_volume(project):
    numbers = range(60)
    draft = drafted(
        project,
        table(
            status=["NO", "open", "it's: #1"] * 20,
            order_id=numbers,
            first_name=["Ana", "Bob"] * 30,
            c4=["ana@example.com", "bob@example.com"] * 30,
            handled=["Ana Pérez", "Bob Lee"] * 30,
            created=["2024-01-01 10:00:00"] * 60,
            updated_at=[f"2024-01-01 10:{minute:02}:00" for minute in numbers],
        ),
    )
    assert draft.entity["primary_key"] == ["order_id"]
    assert "Candidate cursor: updated_at" in draft.text
    assert yaml.safe_load(draft.text.partition("allowed_values: ")[2].splitlines()[0]) == ["NO", "it's: #1", "open"]
    assert [name for name, column in draft.columns.items() if "tags" in column] == ["first_name", "c4"]
    assert "ana" not in draft.text.lower()
    volume = draft.entity["post_ingestion_tasks"]["volume_check"]
    assert 0 < volume["min_rows"] < 60 < volume["max_rows"]
    assert draft.load() == 60
    header, *rows = (project.root / "data/orders.csv").read_text().splitlines()
    project.write("data/orders.csv", "\n".join([header, *rows, rows[1].replace("open,1,", "refunded,60,")]) + "\n")
    assert draft.load() == 61, "a new category is ordinary change"


def test_a_key_that_may_be_unique_by_chance_is_only_suggested(project):
    draft = drafted(project, table(city=["Oslo", "Oslo"], units=[1, 2]))
    assert "primary_key" not in draft.entity
    assert "# primary_key: [units]" in draft.text
    draft = drafted(project, table(city=["Oslo", "Oslo"], customer_id=[1, 2]))
    assert "primary_key" not in draft.entity
    assert "# primary_key: [customer_id]" in draft.text


def test_a_header_that_looks_like_data_gets_a_hint(project):
    assert "format.header=false" in drafted(project, "1,a\n2,b\n").text


def test_columns_that_differ_between_files_are_left_undeclared(project):
    project.write("data/sales_2024-01-13.jsonl", '{"id": 1, "v": 1}\n')
    project.write("data/sales_2024-01-14.jsonl", '{"id": 2, "v": "x", "late": true}\n')
    project.write("data/~$sales_2024-01-14.jsonl", "locked")
    draft = Drafted(project, "data/sales_2024-01-13.jsonl", "data/sales_2024-01-14.jsonl")
    assert (draft.entity["path"], draft.entity["snapshot_date_from"]) == ("data/*.jsonl", "%Y-%m-%d")
    assert draft.types == {"id": "integer"}
    assert draft.load() == 2


WRAPPED = json.dumps({"next": None, "items": [{"id": 1, "s": "12", "o": {"a": 1}}, {"id": 2, "s": "3", "o": [1]}]})
SOURCES = {
    "wrapped json": ({"a.json": WRAPPED}, [], {"id": "integer", "s": "string", "o": "string"}),
    "parquet": (parquet(b=[b"\xff", b""], d=["2024-01-31", None]), [], {"b": None, "d": "date"}),
    "sheet": (
        workbook(x=[["a", "b"], [1, 2]], y=[["Report"], [], ["n", "kg"], [1, 1.234], [2, 5]]),
        ["format.sheet=y"],
        {"n": "integer", "kg": "decimal(18,3)"},
    ),
    "no header": (
        {"1.txt": "1;é\n2;x\n".encode("cp1252")},
        ["format.header=false", "format.encoding=cp1252"],
        {"column_1": "integer", "column_2": "string"},
    ),
    "awkward names": (
        {"it's: #1.csv": 'no,"x: ""y""\n#",Net %,Net €,\n1,a,1,2.5,z\n2,b,1,3,z\n'},
        [],
        {"no": "integer", "x_y": "string", "net": "integer", "net_2": "decimal(18,1)", "column_5": "string"},
    ),
}


@pytest.mark.parametrize("source", SOURCES)
def test_the_draft_of_any_file_loads_it(project, source):
    files, settings, types = SOURCES[source]
    ((name, content),) = files.items()
    draft = drafted(project, content, *(f"--set={setting}" for setting in settings), name=name)
    assert draft.types == types
    assert draft.load() == 2


@pytest.mark.parametrize("content", ["", "a,b\n"])
def test_the_draft_of_a_file_without_rows_loads_it(project, content):
    assert drafted(project, content).load() == 0


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["nowhere/*.csv"], 2, "No file is there"),
        (["ragged.csv"], 1, "ragged.csv, line 3"),
        (["ragged.csv", "--set", "format.encodng=x"], 2, "Did you mean 'encoding'?"),
        (["ragged.csv", "--table", "x"], 2, "only to a database"),
        (["host=db password=hunter2"], 2, "No file is there"),
        (["mysql://app:hunter2@127.0.0.1/db"], 1, "use 'odbc'"),
    ],
)
def test_what_cannot_be_drafted_prints_no_yaml(project, arguments, status, message):
    project.write("ragged.csv", "a,b\n1,2\n3\n")
    result = project.grifo("discover", *arguments, expect=status)
    assert message in result.err
    assert (result.out, "hunter2" in result.err) == ("", False)


def test_a_sqlite_file_gives_an_entity_for_each_table(project):
    with closing(sqlite3.connect(project.root / "shop.db")) as database:
        database.executescript("""
            create table "order.lines" (OrderId int, Line int, Modified text, primary key (OrderId, Line));
            insert into "order.lines" values (1, 1, '2024-01-01 10:00:00'), (1, 2, '2024-01-02 10:00:00');
            create table order_lines (x int);
            create table gone (x int); create view broken as select * from gone; drop table gone;
        """)
    draft = Drafted(project, "shop.db")
    assert list(draft.entities) == ["OrderLines", "OrderLines_2"]
    assert (draft.entity["primary_key"], draft.types["modified"]) == (["order_id", "line"], "timestamp")
    assert '# load: {mode: sync, cursor: Modified, compare_every: "1d"}' in draft.text
    assert "Left out broken" in draft.log
    assert draft.load() == 2
    assert len(Drafted(project, "sqlite:///shop.db", "--table", "ORDER_LINES").entities) == 1


def test_a_password_is_never_printed(project, monkeypatch):
    with postgres_server() as server:
        server.run(
            "create table items (id int primary key, price numeric(9,2))",
            "insert into items values (1, 2.5)",
        )
        for key, address in (("url", server.url), ("odbc", server.odbc)):
            draft = Drafted(project, address)
            assert yaml.safe_load(draft.text)["config"]["connection"] == {key: f"${{SOURCE_{key.upper()}}}"}
            assert PASSWORD not in draft.text + draft.log
            assert (draft.entity["primary_key"], draft.types["price"]) == (["id"], "decimal(9,2)")
        monkeypatch.setenv("SHOP_URL", server.url)
        assert Drafted(project, server.url).text == (draft := Drafted(project, "${SHOP_URL}")).text
        assert draft.load() == 1


def stated(draft, key):
    entities = draft.entities.items()
    return {f"{name}.{c['name']}": c[key] for name, entity in entities for c in entity["columns"] if key in c}


def test_only_the_foreign_keys_that_would_load_become_references(project):
    with closing(sqlite3.connect(project.root / "shop.db")) as database:
        database.executescript("""
            create table a (id int primary key, BossId int references A, b_id int references b (ID), t text not null);
            create table b (id int primary key, a_id int references a, unique_id int unique);
            create table c (
                x int references a, y int references gone, z int references b (unique_id), w text references b,
                foreign key (x, y) references pairs
            );
            insert into a values (1, null, 5, ''), (2, 1, 5, 'x');
            insert into b values (5, 1, 7);
            insert into c values (3, 1, 7, '5');
        """)
    draft = Drafted(project, "shop.db")
    assert stated(draft, "references") == {"A.boss_id": "A.id", "A.b_id": "B.id", "C.w": "B.id"}
    for cause in (
        "b (a_id): it would close a cycle",
        "c (x): 1 row",
        "c (y): gone is not",
        "c (z)",
        "c (x, y): it has",
    ):
        assert f"Left out the foreign key of {cause}" in draft.log
    assert draft.load() == 4


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["url", "odbc", "mariadb"])
def test_a_server_gives_its_constraints_and_comments(project, monkeypatch, kind):
    note, inline = 'Who: "buys" {{ x }} #1', kind == "mariadb"
    comment = f"comment '{note}'" * inline
    statements = [
        f"create table shop_a (id int primary key, title varchar(9) not null {comment}, remark varchar(9)) {comment}",
        "create table shopxa (n int primary key, remark int not null, a int, foreign key (a) references shop_a (id))",
        "insert into shop_a values (1, 'a', 'b')",
        "insert into shopxa values (1, 1, 1), (2, 2, null)",
        *(f"comment on {what} is '{note}'" for what in ("table shop_a", "column shop_a.title") if not inline),
    ]
    with (mariadb_server if inline else postgres_server)() as server:
        server.run(*statements)
        monkeypatch.setenv("SHOP", server.url if kind == "url" else server.odbc)
        draft = Drafted(project, "${SHOP}")
        assert stated(draft, "references") == {"Shopxa.a": "ShopA.id"}
        assert set(stated(draft, "required")) == {"ShopA.id", "ShopA.title", "Shopxa.n", "Shopxa.remark"}
        assert (stated(draft, "description"), draft.entities["ShopA"]["description"]) == ({"ShopA.title": note}, note)
        assert draft.load() == 3


def test_chinook(project):
    draft = Drafted(project, shared("data/chinook/Chinook_Sqlite.sqlite"))
    assert len(draft.entities) == 11
    assert draft.entities["PlaylistTrack"]["primary_key"] == ["playlist_id", "track_id"]
    assert draft.text.count("references:") == 11
    assert draft.load() == 15_607


@pytest.mark.parametrize(
    ("pattern", "step", "some_types"),
    [
        ("jhu-covid-daily/*.csv", 7, {"last_update": "timestamp", "confirmed": "integer"}),
        ("online-retail-daily/*.csv", 14, {"invoice_no": "string", "unit_price": "decimal(18,2)"}),
        ("bike-sharing/hour.csv", 1, {"instant": "integer", "dteday": "date"}),
        ("csvkit-examples/realdata/ne_1033_data.xlsx", 1, {"ship_date": "date"}),
        ("csvkit-examples/realdata/ks_1033_data.csv", 1, {"ship_date": "timestamp"}),
    ],
)
def test_public_files(project, pattern, step, some_types):
    (project.root / "data").mkdir()
    for path in sorted(shared("data").glob(pattern))[::step]:
        shutil.copy2(path, project.root / "data")
    draft = Drafted(project, "data")
    assert draft.types.items() >= some_types.items()
    assert f"# {draft.load():,} rows" in draft.text


def test_a_spelling_of_null_gets_its_hint_in_a_column_of_any_type(project):
    content = table(day=["2024-02-13", "NULL"], seen=["13/02/2024 10:00", "NULL"], paid=["yes", "NULL"], n=[1, "NULL"])
    draft = drafted(project, content)
    for kind in ("dates", "timestamps", "booleans", "numbers"):
        assert f"{kind}, if format.null_values had NULL" in draft.text
    mended = drafted(project, content, "--set", "format.null_values=NULL")
    assert mended.types == {"day": "date", "seen": "timestamp", "paid": "boolean", "n": "integer"}


def test_a_surrogate_key_is_no_address(project):
    draft = drafted(project, table(c_customer_sk=[1, 2], c_current_addr_sk=[32946, 31655]))
    assert draft.columns["c_current_addr_sk"] == {"name": "c_current_addr_sk", "type": "integer"}


@pytest.mark.parametrize("path", ["data/sales", "data/sales/*/*.parquet"])
def test_columns_in_folders_are_drafted(project, path):
    for region in "NS":
        project.write(f"data/sales/region={region}/part-0.parquet", parquet(units=[5, 5])["orders.parquet"])
    draft = Drafted(project, path)
    assert (draft.entity["name"], draft.types) == ("Sales", {"units": "integer", "region": "string"})
    assert draft.load() == 4
    assert project.values("select region from sales_shop.sales order by 1") == ["N", "N", "S", "S"]


def test_a_draft_keeps_the_marks_and_symbols_of_names(project):
    draft = drafted(project, "ผู้ซื้อ,Margin %\na,1\n")
    assert draft.columns["margin"]["source_names"] == ["Margin %"]
    draft.load()
    assert project.tuples("select ผู้ซื้อ, margin from sales_shop.orders") == [("a", 1)]


def test_nested_fields_and_lists_are_drafted_and_load(project):
    def order(number):
        lines = [{"line_no": at, "price": 1.25, "parts": [{"part": "a"}] * at} for at in range(number % 3)]
        customer = {"tier": "gold", "contact": {"email": f"u{number}@example.com"}, "seen": {f"Aa{number}": 1}}
        return {"id": number, "customer": customer, "lines": lines, "tags": ["x"], "to": {"people": [{"phone": "1"}]}}

    draft = drafted(project, json.dumps([order(number) for number in range(6)]), name="orders.json")
    assert list(draft.entities) == ["Orders", "OrdersLines", "OrdersLinesParts", "OrdersToPeople"]
    paths = {name: column["path"] for name, column in draft.columns.items() if "path" in column}
    assert paths == {"customer_tier": "customer.tier", "customer_contact_email": "customer.contact.email"}
    assert [name for name, column in draft.columns.items() if "tags" in column] == [
        "customer",
        "to",
        "customer_contact_email",
    ]
    lines = draft.entities["OrdersLines"]
    assert (lines["parent"], lines["records"], lines["primary_key"]) == ("Orders", "lines", ["parent_id", "line_no"])
    assert [column["type"] for column in lines["columns"]] == ["integer", "decimal(18,2)", "json"]
    assert draft.load() == 6 + 6 + 2 + 6
    parts = "select parent_parent_id, parent_line_no from sales_shop.orders_lines_parts order by 1"
    assert project.tuples(parts) == [(2, 1), (5, 1)]


def test_a_list_becomes_no_child_of_an_entity_without_a_key(project):
    draft = drafted(project, '{"note": "a", "lines": [{"n": 1}]}\n' * 2, name="orders.jsonl")
    assert list(draft.entities) == ["Orders"]
    assert "with a primary_key, its list can be a child entity" in draft.text
