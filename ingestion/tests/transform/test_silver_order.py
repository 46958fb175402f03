"""Silver keeps the right row where text, names and clocks suggest another, and a wrong one does not go unnoticed."""

import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest

from grifo.core import clock
from release.released import RELEASES, ReleasedWorkspace, check_out, python
from support.dbt import failed, new_project, warehouse
from support.http import http_server
from support.silver import silver_builds
from support.workspace import Workspace

pytestmark = pytest.mark.slow

NOW = datetime(2026, 6, 1, tzinfo=UTC)
KEYED = "primary_key: [id], columns: [{name: id, type: integer}, {name: state}"
FILES = f"""
    config: {{source_type: file}}
    entities:
      - {{name: PerRun, path: per_run/*.csv, batch: per_run, {KEYED}]}}
      - {{name: Rotated, path: rotated/*.csv, {KEYED}]}}
      - {{name: Keyless, path: rotated/*.csv, columns: [{{name: id, type: integer}}, {{name: state}}]}}
      - {{name: Undated, path: undated.csv, load: {{mode: snapshot}}, {KEYED}]}}
"""
DATABASE = f"""
    config: {{source_type: relational, connection: {{url: "sqlite:///shop.db"}}}}
    entities:
      - {{name: Versioned, table: versioned, load: {{mode: delta, cursor: version}}, {KEYED}]}}
      - {{name: Mistyped, table: mistyped, load: {{mode: delta, cursor: changed, lookback: 30d}},
          {KEYED}, {{name: changed, type: date}}]}}
"""
API = f"""
    config: {{source_type: rest, connection: {{base_url: "URL"}}}}
    entities:
      - {{name: Answered, endpoint: /rows, load: {{mode: delta, cursor: version}}, {KEYED}]}}
"""
INGEST_AT = """
import sys, datetime, grifo.cli, grifo.core.clock
with grifo.core.clock.simulated(datetime.datetime.fromisoformat(sys.argv[1])):
    grifo.cli.main(["ingest"])
"""
RIGHT = {
    "shop_api__answered": [(1, "right")],
    "shop_db__versioned": [(1, "right")],
    "shop_db__mistyped": [(1, "right")],
    "shop_files__per_run": [(1, "right")],
    "shop_files__undated": [(1, "right")],
    "shop_files__rotated": [(1, "first file"), (2, "second file"), (3, "third file")],
    "shop_files__keyless": [(1, "first file"), (2, "second file"), (3, "third file")],
}


def change(project, sql):
    with closing(sqlite3.connect(project.root / "shop.db")) as database:
        database.executescript(sql)


def rotate(project, *names, new_row):
    for older, newer in pairwise(names):
        (project.root / "rotated" / newer).rename(project.root / "rotated" / older)
    project.write("rotated/app.csv", f"id,state\n{new_row}\n")


def deliver_all(project, server, load):
    """`load` is given the time that the machine's clock shows."""
    server.answer = lambda _: [{"id": 1, "state": "wrong", "version": 9}]
    change(project, "create table versioned (id, state, version); insert into versioned values (1, 'wrong', 9)")
    change(project, "create table mistyped (id, state, changed); insert into mistyped values (1, 'old', '2026-05-20')")
    project.write("per_run/1_initial.csv", "id,state\n1,wrong\n")
    project.write("per_run/2_fix.csv", "id,state\n1,right\n")
    project.write("rotated/app.csv", "id,state\n1,first file\n")
    project.write("undated.csv", "id,state\n1,wrong\n")
    load(NOW + timedelta(days=400))

    server.answer = lambda _: [{"id": 1, "state": "right", "version": 10}]
    change(project, "update versioned set state = 'right', version = 10")
    change(project, "update mistyped set state = 'wrong', changed = '2062-05-10'")
    rotate(project, "app.1.csv", "app.csv", new_row="2,second file")
    project.write("undated.csv", "id,state\n1,right\n")
    load(NOW)

    # The corrected date is also before the one that the row had at first.
    change(project, "update mistyped set state = 'right', changed = '2026-05-10'")
    rotate(project, "app.2.csv", "app.1.csv", "app.csv", new_row="3,third file")
    load(NOW)


def declare(project, server):
    project.yaml("Shop_Files.yml", FILES)
    project.yaml("Shop_Db.yml", DATABASE)
    project.yaml("Shop_Api.yml", API.replace("URL", server.url))


def current_rows(project):
    return {model: project.tuples(f"select id, state from silver.{model} order by 1") for model in RIGHT}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = new_project(tmp_path_factory.mktemp("order"))
    with http_server() as server:
        declare(project, server)
        project.grifo("generate")
        with silver_builds(project) as silver:

            def load(moment):
                with clock.simulated(moment):
                    project.ingest()
                silver.build("run")

            deliver_all(project, server, load)
            project.merged_rows = current_rows(project)
            silver.build("build", "--full-refresh")
    return project


@pytest.fixture
def copy(built, tmp_path):
    return Workspace(shutil.copytree(built.root, tmp_path / "copy"))


def test_the_right_row_stands_after_merging_and_after_a_full_refresh(built):
    assert built.merged_rows == current_rows(built) == RIGHT


def test_rows_that_the_release_wrote_get_the_right_order_without_their_raw_files(tmp_path):
    release = check_out(RELEASES[1], tmp_path / "release")
    old = ReleasedWorkspace(tmp_path / "project", release)
    old.grifo("init", ".")
    with http_server() as server:
        declare(old, server)
        deliver_all(old, server, load=lambda moment: python(release, "-c", INGEST_AT, moment.isoformat(), cwd=old.root))
    old.grifo("generate")
    shutil.rmtree(old.root / "lake/bronze/Files/raw")

    project = Workspace(old.root)
    project.grifo("generate")
    with silver_builds(project) as silver:
        silver.build()
    assert current_rows(project) == RIGHT


def test_a_renamed_file_is_neither_loaded_again_nor_held(built):
    assert built.values("select count(*) from shop_files.rotated") == [3]
    assert built.values("select count(*) from control.quarantine") == [0]


def verified(project, expect):
    rows = project.grifo("maintain", "Shop", "--verify", "--format", "json", expect=expect).rows
    return {row["table"].replace(".", "__"): row for row in rows}


def test_verify_compares_every_row(built):
    assert {model: row["silver_verified"] for model, row in verified(built, expect=0).items()} == {
        model: len(rows) for model, rows in RIGHT.items()
    }


def test_a_model_that_keeps_the_wrong_row_fails_a_check(copy):
    faults = {
        "shop_api__answered": ("_cursor_number desc", "_cursor desc"),
        "shop_db__versioned": ("_cursor_number desc", "cast(_cursor as varchar) desc"),
        "shop_db__mistyped": ("sign(_batch_seq - _last_future_batch_seq) desc,", ""),
        "shop_files__per_run": ("_file_number desc", "len(_raw_file) desc"),
        "shop_files__keyless": ("        state,", "        upper(state) as state,"),
        "shop_files__rotated": ("where _violations is null", "where _batch_seq > 1"),
    }
    for model, (right, wrong) in faults.items():
        (file,) = copy.root.glob(f"models/silver/*/{model}.sql")
        assert right in file.read_text()
        file.write_text(file.read_text().replace(right, wrong))
    with silver_builds(copy) as silver:
        silver.build("run")
        with warehouse(copy) as connection:
            connection.execute("update silver.shop_files__undated set state = 'wrong', _batch_seq = 1")
        assert failed(silver.build("test", succeeds=False)) == {"shop_files__undated__reconciles"}

        found = verified(copy, expect=1)
        assert {model: row["status"] for model, row in found.items()} == dict.fromkeys(RIGHT, "failed")
        assert (
            "lacks 1 row that it should have, and has 1 row that it should not" in found["shop_db__mistyped"]["message"]
        )
        assert "wrong" not in str(found)

        copy.grifo("generate")
        silver.build("build", "--full-refresh")
    verified(copy, expect=0)


def test_a_build_whose_rows_do_not_fit_the_journal_changes_nothing(copy):
    (file,) = copy.root.glob("models/silver/*/shop_files__undated.sql")
    file.write_text(file.read_text().replace("where _recency = 1", "where _recency = 2"))
    with silver_builds(copy) as silver:
        run = silver.build("run", select="shop_files__undated", succeeds=False)
    assert "do not fit the journal's counts" in run.message
    assert current_rows(copy) == RIGHT
