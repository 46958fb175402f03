"""A database that is drafted once and then changes."""

import pyarrow.parquet as pq
import pytest
import yaml

from grifo.config.yaml_edit import append_item, remove_item
from grifo.discover import databases
from grifo.extract.databases.database import Database
from support.live import on

pytestmark = pytest.mark.slow

FILE = "entities/Sales_Shop.yml"


def drafted(live):
    live.project.write(FILE, text := live.project.grifo("discover", "${SHOP}").out)
    return {entity["name"]: entity for entity in yaml.safe_load(text)["entities"]}


def shop(live):
    live.run(
        "create table customers (id integer primary key, city varchar(9))",
        "create table orders (id integer primary key, customer_id integer, kind varchar(9), amount decimal(6,2), "
        "foreign key (customer_id) references customers (id))",
    )
    live.insert("customers", [(key, "Lima") for key in range(3)])
    live.insert("orders", [(key, key % 3, ("sale", "gift")[key % 2], 1.5) for key in range(60)])


def answer(live, finding_type):
    (finding,) = live.project.values(f"select finding_id from control.findings where finding_type = '{finding_type}'")
    return live.project.grifo("propose", finding, "--apply").err


def test_a_draft_syncs_each_table_with_a_key_and_holds_no_ordinary_change(live):
    shop(live)
    live.run("create table events (kind text)", "insert into events values ('a'), ('a')")
    modes = {name: entity["load"]["mode"] for name, entity in drafted(live).items()}
    assert modes == {"Customers": "sync", "Events": "snapshot", "Orders": "sync"}
    live.load()
    live.run("update orders set kind = 'refund' where id < 3")
    live.insert("events", [("b",)] * 2000)
    assert sorted(live.load()) == [("no_change", 0), ("published", 3), ("published", 2002)]


@on("sqlite", "postgres", "mariadb odbc")
def test_a_large_table_is_sampled(live, monkeypatch):
    shop(live)
    monkeypatch.setattr(databases, "SAMPLE_ROWS", 2)
    live.run("update orders set kind = '2024-1-1' where id > 50")
    copied, save = [], Database.save

    def watching(self, file, **given):
        rows = save(self, file, **given)
        copied.extend(pq.read_table(file)["id"].to_pylist())
        return rows

    with monkeypatch.context() as patch:
        patch.setattr(Database, "save", watching)
        columns = {column["name"]: column for column in drafted(live)["Orders"]["columns"]}
    assert copied == [2, 1, 59, 58]
    assert (columns["kind"]["type"], columns["customer_id"]["references"]) == ("string", "Customers.id")
    assert live.load() == [("published", 3), ("published", 60)]


@on("sqlite", "postgres", "mariadb odbc")
def test_a_new_table_is_told_once_and_update_adds_it(live):
    shop(live)
    drafted(live)
    file = live.project.root / FILE
    edited = file.read_text().replace("name: Customers", "name: Buyers").replace("Customers.id", "Buyers.id")
    edited = edited.replace("{name: city, type: string}", "{name: town, source_names: [city]}  # ours") + "# The end\n"
    file.write_text(edited)
    live.load()
    live.run(
        "create table refunds (id integer primary key, buyer integer, foreign key (buyer) references customers (id))",
        "insert into refunds values (1, 1)",
        "alter table customers add column tier varchar(9) not null default 'bronze'",
    )
    assert "1 new table that no entity reads" in live.project.grifo("ingest").err
    assert "new table" not in live.project.grifo("ingest").err

    assert "Added Refunds." in live.project.grifo("discover", "${SHOP}", "--update", FILE).err
    lines = iter(file.read_text().splitlines())
    assert all(line in lines for line in edited.splitlines()), "each line is there, in its order"
    buyers, _, refunds = yaml.safe_load(file.read_text())["entities"]
    assert [column["name"] for column in buyers["columns"]] == ["id", "town", "tier"]
    assert refunds["columns"][1]["references"] == "Buyers.id"
    assert sorted(live.load()) == [("no_change", 0), ("no_change", 0), ("published", 1)]
    assert live.project.grifo("findings", "list", "--format", "json").rows == []
    assert "Nothing is new." in live.project.grifo("discover", "${SHOP}", "--update", FILE).err
    assert "a file in entities/" in live.project.grifo("discover", "${SHOP}", "--update", "grifo.yml", expect=2).err


@on("postgres", "mariadb odbc")
def test_propose_answers_a_dropped_column_and_a_widened_type(live):
    shop(live)
    drafted(live)
    live.load()
    live.run("alter table orders drop column kind")
    assert [live.load("Orders", expect=3), live.load("Orders")] == [[("quarantined", 0)], [("no_change", 0)]]
    answer(live, "column_removed")
    live.project.grifo("quarantine", "recheck")

    widen = "modify amount" if "maria" in live.kind else "alter amount type"
    live.run(f"alter table orders {widen} decimal(12,4)", "update orders set amount = 12345.6789 where id = 1")
    assert live.load("Orders", expect=3) == [("quarantined", 0)]
    assert "grifo replay Sales_Shop.Orders" in answer(live, "type_changed")
    live.project.grifo("replay", "Orders")
    live.project.grifo("quarantine", "recheck")
    assert (live.load("Orders"), live.reconcile("Orders")) == ([("no_change", 0)], (60, 0, 0, 0, "equal"))
    assert live.project.tuples("select count(*), max(amount)::varchar from sales_shop.orders") == [(61, "12345.6789")]


@pytest.mark.parametrize(
    "text",
    [
        "items: [{n: a}, {n: b}]  # kept\n",
        "items:\r\n- {n: a}\r\n- n: b\r\n  m: c\r\n# kept\r\n",
        "items:\n  # kept\n  - n: a  # of a\n  - n: b\nother: x\n",
    ],
)
def test_items_come_and_go_in_any_layout(text):
    def names(edited):
        assert "# kept" in edited
        return "".join(item["n"] for item in yaml.safe_load(edited)["items"])

    assert [names(remove_item(text, ("items",), index)) for index in (0, 1)] == ["b", "a"]
    assert names(append_item(text, ("items",), ["- {n: c}"])) == "abc"
