import base64
import gzip
import json
import re
import shutil
import subprocess
import sys
import webbrowser

import duckdb
import pytest

from support.fabric import fabric_tenant


def data_in(file):
    """The JSON, with the bytes of each table of counts beside it."""
    packed = re.findall(r'<script id="(\w+)"[^>]*>(.*?)</script>', file.read_text(encoding="utf-8"))
    parts = {name: gzip.decompress(base64.b64decode(text)) for name, text in packed}
    return json.loads(parts.pop("data")) | parts


@pytest.fixture
def gold_only(demo, project):
    """A project with no lake and no YAML, whose warehouse has nothing but Gold."""
    shutil.copy(demo.root / "warehouse.duckdb", project.root)
    with duckdb.connect(project.root / "warehouse.duckdb") as connection:
        for (schema,) in connection.sql("select distinct schema_name from duckdb_tables()").fetchall():
            if schema != "gold":
                connection.execute(f"drop schema {schema} cascade")
    return project


def test_it_needs_only_gold_and_opens_the_file_unless_told_where_to_write(demo, gold_only, monkeypatch):
    opened = []
    monkeypatch.setattr(webbrowser, "open", opened.append)
    gold_only.grifo("console", "--output", "site/index.html")
    assert opened == []
    assert data_in(gold_only.root / "site/index.html") == data_in(demo.root / "console.html")

    assert "No browser" in gold_only.grifo("console").err
    assert opened == [(gold_only.root / "console.html").as_uri()]


def test_the_file_holds_no_row_value_file_name_reason_or_author(demo):
    text = str(data_in(demo.root / "console.html"))
    assert "buyer_email" in text
    for secret in ("@example.com", "closed_won", "espresso", ".csv", "public holiday", "Data Platform"):
        assert secret not in text


def test_fabric_gives_the_same_page(demo, project):
    with fabric_tenant(project, warehouse="warehouse_db", gold_warehouse="gold_db") as tenant:
        shutil.copy(demo.root / "warehouse.duckdb", tenant.folder / "gold_db.duckdb")
        project.grifo("console", "--env", "prod", "--output", "console.html")
    in_prod = {"environment": "prod"}
    assert data_in(project.root / "console.html") == data_in(demo.root / "console.html") | in_prod


def test_it_says_when_gold_is_missing(project):
    def complaint():
        return project.grifo("console", "--output", "console.html", expect=1).err

    assert "Gold is not built yet" in complaint()
    duckdb.connect(project.root / "warehouse.duckdb").close()
    assert "Gold is not built, or" in complaint()
    project.write("warehouse.duckdb", "not a database")
    assert "cannot open the warehouse" in complaint()
    assert not (project.root / "console.html").exists()


def test_it_says_when_the_warehouse_is_busy_and_leaves_it_free(gold_only):
    gold_only.grifo("console", "--output", "console.html")
    hold = "import duckdb; held = duckdb.connect('warehouse.duckdb'); print('open', flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", hold], cwd=gold_only.root, stdin=-1, stdout=-1, text=True) as writer:
        assert writer.stdout.readline() == "open\n"
        assert "The warehouse is in use" in gold_only.grifo("console", "--output", "console.html", expect=1).err
        writer.communicate("\n")
