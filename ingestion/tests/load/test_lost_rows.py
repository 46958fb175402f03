"""With no option set, no row leaves Silver or counts twice on a guess."""

import json
import sqlite3
from contextlib import closing

import pytest
import yaml

from support.dbt import new_project
from support.silver import silver_builds

COLUMNS = [{"name": "id", "type": "integer"}, {"name": "amount", "type": "integer"}]


def export(project, ids, name="export.csv", amounts=None):
    rows = (f"{n},{(amounts or {}).get(n, 10 + n % 7)}\n" for n in ids)
    return project.write(f"data/{name}", "id,amount\n" + "".join(rows))


def counted(project, column="id", table="orders"):
    """The values of the files that count, as `control.deliveries` tells Silver."""
    return project.values(f"""
        select {column} from sales_shop.{table} as bronze join (
            select distinct on (batch_seq, source_key) * from control.deliveries
            where bronze_table = 'sales_shop.{table}' order by version_number desc
        ) as files on _batch_seq = batch_seq and _source_key = source_key
        where status = 'current' order by all
    """)


def held(project):
    return project.grifo("quarantine", "list", "--format", "json").rows


def load_setting(project):
    return yaml.safe_load((project.root / "entities/Sales_Shop.yml").read_text())["entities"][0].get("load")


@pytest.mark.parametrize("key", [[], ["id"]])
def test_an_export_that_is_overwritten_each_day_is_held_until_it_adds(project, key):
    project.declare(columns=COLUMNS, primary_key=key)
    for day in range(3):
        export(project, range(50 * day, 50 * day + 50))
        (outcome,) = project.ingest(expect=3 if day else 0)
    assert "on_change" in outcome["message"] and "50 of its 50" in outcome["message"]
    assert counted(project) == list(range(50))

    project.grifo("propose", held(project)[0]["finding_id"], "--apply")
    assert load_setting(project) == {"on_change": "add"}
    project.grifo("quarantine", "recheck")
    export(project, range(150, 200))
    project.ingest()
    assert counted(project) == list(range(200))


@pytest.mark.slow
def test_silver_gets_back_the_days_that_were_replaced(tmp_path):
    project = new_project(tmp_path / "project")
    project.declare(columns=COLUMNS, primary_key=["id"], load={"on_change": "replace"})
    project.grifo("generate")
    with silver_builds(project) as silver:
        for day in range(3):
            export(project, range(20 * day, 20 * day + 50))
            project.ingest()
        silver.build()
        assert sorted(silver.values("sales_shop__orders", "id")) == list(range(40, 90))
        project.declare(columns=COLUMNS, primary_key=["id"], load={"on_change": "add"})
        project.ingest()
        silver.build()
        assert sorted(silver.values("sales_shop__orders", "id")) == list(range(90))
    project.grifo("maintain", "--verify")


def test_a_window_with_no_key_is_neither_cut_nor_doubled(project):
    project.declare(columns=COLUMNS)
    export(project, range(50))
    project.ingest()
    export(project, range(1, 51))
    assert "primary_key" in project.ingest(expect=3)[0]["message"]
    project.declare(columns=COLUMNS, load={"on_change": "add"})
    assert "repeats 49 rows" in project.grifo("quarantine", "recheck", expect=3).err
    project.declare(columns=COLUMNS, load={"on_change": "add"}, primary_key=["id"])
    project.grifo("quarantine", "recheck")
    assert counted(project, "distinct id") == list(range(51))


@pytest.mark.parametrize(
    ("entity", "name", "ids", "amounts"),
    [
        ({"primary_key": ["id"]}, "export.csv", range(49, -1, -1), dict.fromkeys(range(50), 12)),
        ({}, "export.csv", range(60), {}),
        ({}, "export.csv", range(50), {3: 11, 40: 12}),
        ({}, "export_2024-03-01.csv", range(45), {}),
        ({"snapshot_date_from": "%y%j"}, "24061.csv", range(45), {}),
        ({"load": {"on_change": "replace"}}, "export.csv", range(100, 145), {}),
    ],
)
def test_a_correction_replaces_its_file(project, entity, name, ids, amounts):
    project.declare(columns=COLUMNS, **entity)
    export(project, range(50), name)
    project.ingest()
    export(project, ids, name, amounts)
    project.ingest()
    assert counted(project) == sorted(ids)


@pytest.mark.parametrize(
    ("entity", "name", "ids", "amounts", "proposed"),
    [
        ({"primary_key": ["id"]}, "export.csv", [*range(20), *range(21, 50)], {}, "replace"),
        ({}, "export.csv", range(50), dict.fromkeys(range(10), 99), "replace"),
        ({}, "export.csv", [], {}, "add"),
        ({"path": "data/since_2024-03-01.csv"}, "since_2024-03-01.csv", range(50, 99), {}, "add"),
    ],
)
def test_any_other_change_is_held_and_the_proposal_settles_it(project, entity, name, ids, amounts, proposed):
    project.declare(columns=COLUMNS, **entity)
    export(project, range(50), name)
    project.ingest()
    export(project, ids, name, amounts)
    project.ingest(expect=3)
    project.grifo("propose", held(project)[0]["finding_id"], "--apply")
    project.grifo("quarantine", "recheck")
    assert load_setting(project) == {"on_change": proposed}
    assert counted(project) == ([*range(50), *ids] if proposed == "add" else list(ids))


def test_a_correction_may_drop_the_rows_that_silver_never_had(project):
    project.declare(columns=[COLUMNS[0], COLUMNS[1] | {"min": 0, "tolerance": 0.1}], primary_key=["id"])
    export(project, range(50), amounts={7: -1})
    project.ingest()
    export(project, [n for n in range(50) if n != 7])
    assert project.ingest()[0]["status"] == "published"


def test_add_does_not_bring_back_a_version_whose_rows_a_later_one_has(project):
    project.declare(columns=COLUMNS)
    batches = []
    for rows in (30, 40, 50):
        export(project, range(rows))
        batches += project.ingest()
    project.declare(columns=COLUMNS, load={"on_change": "add"})
    export(project, range(50, 100))
    project.ingest()
    project.grifo("retract", batches[1]["batch_id"], "--reason", "A test.")
    assert counted(project) == list(range(100))
    project.grifo("retract", batches[2]["batch_id"], "--reason", "A test.")
    assert counted(project) == [*range(30), *range(50, 100)]


def test_with_add_an_earlier_day_that_comes_again_is_a_duplicate_and_a_failed_day_is_not_forgotten(project):
    project.declare(columns=COLUMNS, load={"on_change": "add"})
    for ids in (range(10), range(10, 20)):
        export(project, ids)
        project.ingest()
    export(project, range(10))
    assert "same 10 rows" in project.ingest(expect=3)[0]["message"]
    project.write("data/export.csv", b"\x00\x01\x02")
    (failed,) = project.ingest(expect=1)
    export(project, range(30, 40))
    assert {one["batch_id"]: one["status"] for one in project.ingest(expect=1)}[failed["batch_id"]] == "failed"


def test_with_add_a_full_refresh_counts_the_file_once(project):
    project.declare(columns=COLUMNS, load={"on_change": "add"})
    export(project, range(10))
    project.ingest()
    project.ingest("Orders", "--full-refresh")
    assert counted(project) == list(range(10))


def test_releasing_a_version_that_a_later_one_replaces_says_so(project):
    project.declare(columns=[COLUMNS[0], COLUMNS[1] | {"min": 0}])
    export(project, range(10), amounts={1: -1})
    (first,) = project.ingest(expect=3)
    export(project, range(10, 20))
    project.ingest()
    released = project.grifo("quarantine", "release", first["batch_id"], "--reason", "It is right.")
    assert "on_change: add" in released.err


@pytest.mark.parametrize(
    "remedy", [{"primary_key": ["id"]}, {"load": {"mode": "snapshot"}}, {"load": {"on_change": "add"}}]
)
def test_a_table_that_is_appended_whole_is_held_before_it_doubles(project, remedy):
    config = {"source_type": "relational", "connection": {"url": "sqlite:///shop.db"}}
    project.declare(config=config, table="orders")
    with closing(sqlite3.connect(project.root / "shop.db")) as database:
        database.executescript("create table orders (id int); insert into orders values (1), (2)")
        project.ingest()
        database.executescript("insert into orders values (3)")
    assert "mode: snapshot" in project.ingest(expect=3)[0]["message"]
    project.declare(config=config, table="orders", **remedy)
    project.grifo("quarantine", "recheck")


LINES = "order_id,line,amount\n" + "".join(f"{n // 3},{n % 3},{n}\n" for n in range(90))


@pytest.mark.parametrize("mode", ["append", "snapshot"])
@pytest.mark.parametrize("remedy", [{"primary_key": ["order_id", "line"]}, {"on_duplicate_key": "keep_last"}])
def test_different_rows_with_one_key_are_held(project, mode, remedy):
    project.declare(primary_key=["order_id"], load={"mode": mode})
    project.write("data/lines.csv", LINES)
    message = project.ingest(expect=3)[0]["message"]
    assert "(order_id)" in message and "on_duplicate_key" in message and "60 rows of 30 keys" in message
    assert "row 1." in project.grifo("explain", held(project)[0]["finding_id"]).out
    load = {"mode": mode} | ({} if "primary_key" in remedy else remedy)
    project.declare(primary_key=remedy.get("primary_key", ["order_id"]), load=load)
    project.grifo("quarantine", "recheck")


def test_identical_rows_and_the_rows_of_two_files_are_not_held(project):
    project.declare(primary_key=["id"], batch="per_run")
    export(project, [1, 1, 2], "a.csv")
    export(project, [2], "b.csv", {2: 99})
    assert project.ingest()[0]["rows_landed"] == 4


def test_keys_are_compared_as_silver_cleans_them(project):
    project.declare(primary_key=["code"], columns=[{"name": "code", "clean": {"case": "lower"}}, {"name": "amount"}])
    project.write("data/a.csv", "code,amount\nab,1\nAB,2\n")
    assert "on_duplicate_key" in project.ingest(expect=3)[0]["message"]


@pytest.mark.parametrize(("versions", "status"), [((1, 2), 0), ((1, 1), 3)])
def test_a_cursor_orders_the_rows_of_a_key_unless_it_is_the_same(project, versions, status):
    config = {"source_type": "relational", "connection": {"url": "sqlite:///shop.db"}}
    project.declare(config=config, table="orders", primary_key=["id"], load={"mode": "delta", "cursor": "version"})
    with closing(sqlite3.connect(project.root / "shop.db")) as database, database:
        database.execute("create table orders (id int, amount int, version int)")
        database.execute("insert into orders values (1, 5, ?), (1, 6, ?)", versions)
    project.ingest(expect=status)


def family(project, *, child=None, **parent):
    entities = [
        {"name": "Orders", "path": "data/*.json", "primary_key": ["id"], **parent},
        {"name": "Lines", "parent": "Orders", "records": "lines", **(child or {})},
    ]
    project.write("entities/Sales_Shop.yml", yaml.safe_dump({"config": {"source_type": "file"}, "entities": entities}))


def orders(project, *ids, name="a.json"):
    records = [{"id": n, "lines": [{"line": 1, "sku": f"a{n}"}], "gifts": [{"line": 1, "sku": f"g{n}"}]} for n in ids]
    project.write(f"data/{name}", json.dumps(records))


def test_the_items_of_two_parents_may_not_share_a_key(project):
    family(project, child={"primary_key": ["line"]})
    orders(project, 1, 2)
    assert "on_duplicate_key" in project.ingest(expect=3)[0]["message"]
    family(project, child={"primary_key": ["line"], "load": {"on_duplicate_key": "keep_last"}})
    project.grifo("quarantine", "recheck")


def test_the_items_of_two_versions_of_a_parent_may(project):
    family(project, child={"primary_key": ["line"]}, load={"on_duplicate_key": "keep_last"})
    project.write("data/a.json", json.dumps([{"id": 1, "lines": [{"line": 1, "sku": sku}]} for sku in "ab"]))
    project.ingest()


def test_a_parent_that_is_loaded_or_released_brings_its_child(project):
    family(project, columns=[{"name": "id", "type": "integer", "max": 5}])
    orders(project, 1)
    project.ingest("Orders")
    assert counted(project, "sku", "lines") == ["a1"]
    orders(project, 9, name="b.json")
    project.ingest("Orders", expect=3)
    project.grifo("quarantine", "release", held(project)[0]["batch_id"], "--reason", "It is right.")
    assert counted(project, "sku", "lines") == ["a1", "a9"]


def test_a_child_whose_records_change_reads_its_parent_again(project):
    family(project)
    orders(project, 1)
    orders(project, 2, name="b.json")
    project.ingest()
    family(project, child={"records": "gifts"})
    project.ingest()
    assert counted(project, "sku", "lines") == ["g1", "g2"]
    family(project, child={"records": "gift"})
    assert "Correct 'records'" in project.ingest(expect=1)[0]["message"]
    family(project)
    project.ingest()
    assert counted(project, "sku", "lines") == ["a1", "a2"]
    assert {outcome["status"] for outcome in project.ingest()} == {"no_change"}


def test_a_held_file_that_is_renamed_is_listed(project):
    project.declare(columns=[COLUMNS[0], COLUMNS[1] | {"min": 0}])
    file = export(project, range(3), amounts={1: -1})
    project.ingest(expect=3)
    file.rename(file.with_name("moved.csv"))
    project.ingest()
    assert [batch["superseded_by"] for batch in held(project)] == [None]


def test_an_approved_batch_that_lost_its_raw_file_can_be_given_up_and_read_again(project, monkeypatch):
    project.declare(columns=COLUMNS)
    export(project, range(5))
    with monkeypatch.context() as patch:
        patch.setattr("grifo.bronze.land.publish", lambda *_: (_ for _ in ()).throw(OSError("No space left")))
        project.ingest(expect=1)
    for raw in project.root.glob("lake/bronze/Files/raw/**/*.csv"):
        raw.unlink()
    command = project.ingest(expect=1)[0]["message"].split("`")[1].split()[1:]
    project.grifo(*command, "--reason", "Its raw file is lost.")
    project.ingest()
    assert counted(project) == list(range(5))
