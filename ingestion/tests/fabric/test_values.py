"""Values that T-SQL would cut or take for equal: on the stand-in, or with `make test-fabric` on a tenant."""

import io
import json
import sqlite3
import unicodedata
from contextlib import closing

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.dbt import new_project
from support.fabric.site import fabric_site, only_on_stand_in
from support.silver import silver_builds

pytestmark = pytest.mark.slow

ID = {"name": "id", "type": "integer"}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with fabric_site(new_project(tmp_path_factory.mktemp("v") / "project")) as site:
        yield site


def parquet(**columns):
    pq.write_table(pa.table(columns), file := io.BytesIO())
    return file.getvalue()


def build(site, source, **expected):
    site.project.grifo("generate")
    with silver_builds(site.project) as silver:
        return silver.build(select=f"silver.{source}", **expected)


def test_keys_that_differ_stay_apart(site):
    project, floats, long = site.project, [10000001.0, 10000002.0, 10000003.0], "x" * 7990
    columns = [{"name": "id"}, {"name": "secret", "silver": "hash"}, {"name": "label", "clean": {"trim": True}}]
    project.declare("Keys_Float", path="floats.parquet", primary_key=["id"], columns=columns)
    project.write("floats.parquet", parquet(id=floats, secret=floats, label=floats))
    columns = [{"name": "a"}, {"name": "b"}, {"name": "secret", "silver": "hash"}]
    project.declare("Keys_Long", path="long.parquet", primary_key=["a", "b"], columns=columns)
    endings = [f"{'y' * 20}{number}" for number in (1, 2)]
    project.write("long.parquet", parquet(a=[long, long], b=endings, secret=[f"{long}1", f"{long}2"]))
    project.declare("Keys_Binary", path="binary.parquet", primary_key=["id"], columns=[{"name": "id"}])
    project.write("binary.parquet", parquet(id=[b"\xfe", b"\xff"]))
    project.ingest("Keys")
    build(site, "keys_*")
    rows = site.rows("select id, label, secret from silver.keys_float__orders order by id")
    assert [(key, float(label)) for key, label, _ in rows] == list(zip(floats, floats, strict=True))
    assert len({secret for *_, secret in rows}) == 3
    assert len(set(site.rows("select secret from silver.keys_long__orders"))) == 2
    assert site.rows("select id from silver.keys_binary__orders order by id") == [(b"\xfe",), (b"\xff",)]


def test_trailing_spaces_count_in_a_map_and_in_a_rejects_key(site):
    columns = [
        {"name": "code", "type": "string"},
        {"name": "size", "type": "string", "clean": {"map": {"S": "small", "M ": "medium", "": "none"}}},
        {"name": "city", "type": "string", "clean": {"trim": True}},
        {"name": "units", "type": "integer", "min": 0, "tolerance": 0.5},
    ]
    site.project.declare("Text_Padded", path="padded/*.parquet", primary_key=["code"], columns=columns)
    sizes = ["S", "S ", "M", "M ", None, "S", "S"]
    spaces = "".join(sign for sign in map(chr, range(0x4000)) if unicodedata.category(sign) == "Zs")
    first = parquet(code=[*"abcdef", "g "], size=sizes, city=[f"Lima{spaces}"] * 7, units=[1, 2, 3, 4, 5, -1, -2])
    site.project.write("padded/1.parquet", first)
    site.project.write("padded/2.parquet", parquet(code=["f", "g"], size=["S", "S"], city=["Lima"] * 2, units=[6, 7]))
    site.project.ingest("Text_Padded")
    build(site, "text_padded")
    mapped = site.rows("select size from silver.text_padded__orders where units <= 5 order by units")
    assert mapped == [("small",), ("S ",), ("M",), ("medium",), (None,)]
    assert set(site.rows("select city from silver.text_padded__orders")) == {("Lima",)}
    answered = site.rows("select code, _is_answered from silver.text_padded__orders__rejects order by code")
    assert answered == [("f", True), ("g ", False)]


def test_text_that_would_be_cut_never_reaches_silver(site):
    project, fits, long = site.project, "ñ" * 3998, "ñ" * 4500
    columns = [ID, {"name": "note"}, {"name": "body", "silver": "drop"}]
    project.declare("Text_Long", path="notes/*.csv", primary_key=["id"], columns=columns)

    project.write("notes/1.csv", f"id,note,body\n1,{fits},{long}\n2,{long},a\n")
    project.ingest("Text_Long", "--env", "local")
    assert "note has a value that Fabric would cut" in build(site, "text_long", succeeds=False).message
    project.grifo("replay", "Text_Long")

    project.write("notes/2.csv", f"id,note,body\n3,short,{long}\n4,{long},a\n")
    assert "`silver: drop`" in project.grifo("ingest", "Text_Long", expect=3).err
    (held,) = project.grifo("quarantine", "list", "--format", "json").rows
    project.grifo("quarantine", "release", held["batch_id"], "--reason", "One long note.")

    build(site, "text_long")
    assert site.rows("select id, note from silver.text_long__orders order by id") == [(1, fits), (3, "short")]
    rejects = site.rows("select id, note, _violations from silver.text_long__orders__rejects order by id")
    assert rejects == [(2, None, "note.max_bytes"), (4, None, "note.max_bytes")]
    assert "not compared" not in project.grifo("maintain", "Text_Long", "--verify").err


def test_a_synced_table_has_its_history(site):
    project = site.project
    config = {"source_type": "relational", "connection": {"url": "sqlite:///crm.db"}}
    columns = [ID, {"name": "city", "type": "string"}]
    settings = {"load": {"mode": "sync"}, "primary_key": ["id"], "history": True, "columns": columns}
    project.declare("Crm_Synced", config, table="people", **settings)
    project.grifo("generate")
    others = "".join(f", ({number}, 'Quito')" for number in range(10, 50))
    changes = (
        "create table people (id integer primary key, city text);"
        f"insert into people values (1, 'Lima'), (2, 'Oslo'){others}",
        "update people set city = 'Lima ' where id = 1; delete from people where id = 2",
        "insert into people values (2, 'Bern')",
    )
    with silver_builds(project) as silver, closing(sqlite3.connect(project.root / "crm.db")) as database:
        for change in changes:
            database.executescript(change)
            project.ingest("Crm_Synced")
            silver.build(select="silver.crm_synced")
    assert site.rows("select id, city from silver.crm_synced__orders where id < 10 order by id") == [
        (1, "Lima "),
        (2, "Bern"),
    ]
    versions = site.rows(
        "select id, city, _is_current, _valid_from, _valid_to from silver.crm_synced__orders__history "
        "where id < 10 order by id, _valid_from"
    )
    assert [row[:3] for row in versions] == [
        (1, "Lima", False),
        (1, "Lima ", True),
        (2, "Oslo", False),
        (2, "Bern", True),
    ]
    assert versions[0][4] == versions[1][3] and versions[2][4] < versions[3][3]


@only_on_stand_in
def test_a_snapshot_keeps_its_table_and_so_its_grants_until_a_column_changes(site):
    project, log = site.project, site.tenant.folder / "statements.jsonl"

    def drops_table(rows, columns):
        project.declare("Stock_Whole", path="stock.csv", load={"mode": "snapshot"}, primary_key=["id"], columns=columns)
        project.write("stock.csv", f"id,units\n{rows}")
        project.ingest("Stock_Whole")
        log.write_text("")
        build(site, "stock_whole")
        statements = map(json.loads, log.read_text().splitlines())
        return any(sql.startswith("drop table") and sql.endswith("[stock_whole__orders]") for sql in statements)

    assert not drops_table("1,5\n", [ID])
    assert not drops_table("2,6\n", [ID])
    assert site.rows("select id from silver.stock_whole__orders") == [(2,)]
    assert drops_table("3,7\n", [ID, {"name": "units"}])
    assert site.rows("select id, units from silver.stock_whole__orders") == [(3, "7")]
