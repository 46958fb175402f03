"""The how-to guides' commands, run as they are written."""

import random
import re
import shlex
import shutil
import sqlite3
from contextlib import closing

import pytest
import yaml

from support import REPOSITORY
from support.browser import chromium
from support.dbt import new_project
from support.examples import examples
from support.workspace import Workspace

README = (REPOSITORY / "README.md").read_text()


def follow(project, page, having, **ids):
    """Runs the one block of commands that has the words `having`, and returns what they print."""
    blocks = re.findall(r"```sh\n(.*?)```", (REPOSITORY / "docs" / page).read_text(), re.DOTALL)
    (block,) = (block for block in blocks if having in block)
    commands = ([ids.get(word, word) for word in shlex.split(line)[1:]] for line in block.splitlines())
    return [project.grifo(*command).out for command in commands]


@pytest.mark.slow
def test_keep_silver_equal_to_a_database(tmp_path, monkeypatch):
    project = new_project(tmp_path / "project")
    monkeypatch.setenv("SHOP_URL", "sqlite:///shop.db")

    def silver_after(sql):
        with closing(sqlite3.connect(project.root / "shop.db")) as database:
            database.executescript(sql)
        if not (project.root / "entities/Sales_Shop.yml").exists():
            project.write("entities/Sales_Shop.yml", project.grifo("discover", "${SHOP_URL}").out)
            drafted, shown = (project.root / "entities/Sales_Shop.yml").read_text(), examples("incremental.md")
            assert yaml.safe_load(drafted) == yaml.safe_load(shown["entities/Sales_Shop.yml"])
        return re.findall(r"(\d+) +(\w+)", follow(project, "incremental.md", "grifo run")[-1])

    assert silver_after("""
        create table orders (id integer primary key, status text, updated_at timestamp);
        insert into orders values
            (1, 'new', '2026-01-01 10:00:00'), (2, 'new', '2026-01-01 11:00:00'), (3, 'new', '2026-01-01 12:00:00');
    """) == [("1", "new"), ("2", "new"), ("3", "new")]
    assert silver_after("""
        update orders set status = 'paid', updated_at = '2026-01-01 13:00:00' where id = 1;
        delete from orders where id = 2;
        insert into orders values (4, 'late', '2026-01-01 11:55:00');
    """) == [("1", "paid"), ("3", "new"), ("4", "late")]
    assert re.search(r"Orders +3 +0 +0 +0 +equal", follow(project, "incremental.md", "grifo reconcile")[0])
    assert project.tuples(
        "select status, missing_keys, changed_keys, extra_keys from gold.fct_reconciliations order by compared_at"
    ) == [("repaired", 3, 0, 0), ("repaired", 1, 1, 1)]
    project.grifo("console")
    (at,) = project.values("select strftime(last_equal_at, '%H:%M') from gold.fct_entity_status")
    with chromium() as console:
        page = console.open(project.root / "console.html", view="entity", id="Sales_Shop.Orders")
        assert re.search(rf"Equal to its source\s+.*{at} UTC", page.text())


def write_orders(project, day, amount_of):
    chance = random.Random(day)
    rows = "".join(f"{day * 1000 + row},{amount_of(row, chance.uniform(10, 60)):.2f}\n" for row in range(200))
    project.write(f"data/orders/{day}.csv", "order_id,amount\n" + rows)


def deliver(project, day, amount_of, expect=0):
    write_orders(project, day, amount_of)
    (outcome,) = project.ingest(expect=expect)
    return outcome["batch_id"]


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    project = Workspace(tmp_path_factory.mktemp("history"))
    project.write("entities/Sales_Shop.yml", re.search(r"```yaml\n(.*?)```", README, re.DOTALL)[1])
    for day in range(1, 6):
        deliver(project, day, lambda _, amount: amount)
    return project


@pytest.fixture
def shop(history, project):
    shutil.copytree(history.root, project.root, dirs_exist_ok=True)
    return project


def open_findings(project):
    return project.grifo("findings", "list", "--format", "json").rows


@pytest.mark.parametrize(("remedy", "rows"), [("discard", 1000), ("release", 1200), ("recheck", 1200)])
def test_handle_a_batch_that_was_held(shop, remedy, rows):
    batch = deliver(shop, 6, lambda row, amount: amount if row else -1, expect=3)
    (finding,) = shop.values("select finding_id from control.quarantine")
    listed, explained = follow(shop, "bad-batch.md", "findings list", FINDING=finding[:6])
    assert finding[:6] in listed and batch[:6] in explained
    follow(shop, "bad-batch.md", remedy, FINDING=finding, BATCH=batch)
    assert shop.values("select count(*) from sales_shop.orders") == [rows]
    assert open_findings(shop) == []


def words(text):
    return " ".join(re.sub(r"\b[0-9a-f]{16}\b", "ID", text).split())


def replay_the_readme(project, having, expect=0):
    """Runs the one session that has the words `having`. Each line that it shows must be printed."""
    (session,) = (block for block in re.findall(r"```console\n(.*?)```", README, re.DOTALL) if having in block)
    for step in session.split("$ grifo ")[1:]:
        command, *shown = step.splitlines()
        arguments, _, file = command.partition("#")[0].partition(">")
        ran = project.grifo(*shlex.split(arguments), expect=expect)
        if file:
            project.write(file.strip(), ran.out)
        assert [line for line in shown if words(line) not in words(ran.out + ran.err)] == []


def test_the_readme_stops_a_day_of_cents(shop):
    write_orders(shop, 6, lambda _, amount: round(amount * 100))
    replay_the_readme(shop, "is held", expect=3)
    assert shop.values("select count(*) from sales_shop.orders") == [1000]


def test_the_readme_proves_a_database_equal(project, monkeypatch):
    monkeypatch.setenv("CRM_URL", "sqlite:///crm.db")
    with closing(sqlite3.connect(project.root / "crm.db")) as database, database:
        database.execute("create table customers (id integer primary key, tier text)")
        database.executemany("insert into customers values (?, 'gold')", zip(range(1000)))
    replay_the_readme(project, "grifo reconcile")
    assert yaml.safe_load((project.root / "entities/Sales_Crm.yml").read_text())["entities"][0]["load"] == {
        "mode": "sync"
    }


@pytest.mark.parametrize(("remedy", "rows"), [("retract", 1000), ("findings close", 1200)])
def test_handle_a_batch_that_was_published(shop, remedy, rows):
    batch = deliver(shop, 6, lambda _, amount: amount * 4)
    (finding,) = open_findings(shop)
    follow(shop, "bad-batch.md", remedy, FINDING=finding["finding_id"], BATCH=batch)
    assert shop.values("select count(*) from sales_shop.orders") == [rows]
    assert open_findings(shop) == []


def test_the_index_has_every_page():
    index = (REPOSITORY / "docs/README.md").read_text()
    assert [page.name for page in (REPOSITORY / "docs").glob("*.md") if f"({page.name})" not in index] == ["README.md"]
