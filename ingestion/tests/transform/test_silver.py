"""Silver's columns: PII, clean-ups, users' text, and changes of contract between builds."""

import hashlib
import json
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import duckdb
import pytest
from sqlfluff.dialects.dialect_tsql_keywords import RESERVED_KEYWORDS

from grifo.transform.silver_sql import RESERVED_WORDS
from support import REPOSITORY
from support.dbt import dbt, failed, new_project, snapshot, warehouse
from support.workspace import Workspace

KEY, NEXT_KEY = "it's a secret key", "the key after rotation"
PII = {"security.classification": "PII"}
AWKWARD = "it's {{ 1 / 0 }} {% if %} {# \\ \" ñ\n-- Rebuilt from all of Bronze.\n?"
PEOPLE = [
    {"name": "id", "type": "integer"},
    {"name": "order", "description": AWKWARD, "clean": {"trim": True, "case": "lower", "map": {"a'b": AWKWARD}}},
    {"name": "surname", "tags": PII},
    {"name": "login", "tags": PII, "silver": "hash", "clean": {"case": "lower"}},
    {"name": "town", "tags": PII, "silver": "keep"},
    {"name": "contact", "type": "string"},
    {"name": "helpdesk", "tags": {"security.classification": "public"}},
    {"name": "age", "type": "integer", "min": 0, "tolerance": 0.5},
]
HEADER = "id,order,surname,login,town,contact,helpdesk,age"


def keyed_hash(key, text):
    return hashlib.sha256((key + hashlib.sha256((key + text).encode()).hexdigest()).encode()).hexdigest()


def shown(rows):
    return [{name: value for name, value in row.items() if name == "_violations" or name[0] != "_"} for row in rows]


def declare(project, people, price_type):
    project.declare("Hr_App", name="People", path="people/*.csv", primary_key=["id"], columns=people)
    visits = [{"name": "email", "tags": PII}, {"name": "visits", "type": "integer"}]
    project.declare(
        "Hr_Web",
        name="Visits",
        path="visits/*.csv",
        batch="per_run",
        primary_key=["email"],
        columns=visits,
        load={"on_duplicate_key": "keep_last"},
    )
    project.declare(columns=[{"name": "price", "type": price_type}])
    project.grifo("generate")


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    project = new_project(tmp_path_factory.mktemp("silver"))

    def build(key, **options):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("GRIFO_HASH_KEY", key)
            return dbt(project, "build", "--select", "silver", **options), snapshot(project, "silver")

    declare(project, PEOPLE, "string")
    _, before_any_load = build("")

    rows = (
        "1, A'B ,Ruiz,ADA,Lima,ada@example.com,desk@example.com,30\n2,x,Sato,,Oslo,bo@example.com,desk@example.com,-1"
    )
    project.write("people/1.csv", f"{HEADER}\n{rows}\n")
    project.write("visits/1.csv", "email,visits\nada@example.com,1\nbo@example.com,1\n")
    project.write("data/1.csv", "price\n7\n")
    project.ingest()
    first_run, first = build(KEY)

    declare(project, [*PEOPLE[:5], PEOPLE[5] | {"silver": "keep"}, *PEOPLE[6:], {"name": "team"}], "integer")
    project.grifo("replay", "Orders")
    project.write("people/2.csv", f"{HEADER},team\n3,y,Wu,cy,Bern,cy@example.com,desk@example.com,40,blue\n")
    # One batch, in which the last file's row must win although it comes earlier in its file.
    project.write("visits/part-9.csv", "email,visits\nada@example.com,8\nada@example.com,9\n")
    project.write("visits/part-10.csv", "email,visits\nada@example.com,2\n")
    project.ingest()
    _, second = build(NEXT_KEY)
    return SimpleNamespace(**locals())


def test_silver_builds_before_the_first_load_and_without_a_key(story):
    assert len(story.before_any_load) == 6
    assert not any(story.before_any_load.values())


@pytest.mark.slow
def test_one_model_builds_on_a_fresh_warehouse_with_no_macro_in_the_project(tmp_path):
    project = new_project(tmp_path)
    shutil.rmtree(project.root / "macros")
    project.write("dbt_project.yml", "{name: bare, profile: grifo}")
    declare(project, PEOPLE, "string")
    project.write("data/1.csv", "price\n7\n")
    project.ingest("Orders")
    run = dbt(project, "build", "--select", "+sales_shop__orders")
    assert [(node.name, node.rows_inserted) for node in run.nodes] == [
        ("sales_shop__orders", 1),
        ("sales_shop__orders__reconciles", None),
    ]


@pytest.mark.slow
def test_generated_models_pass_sqlfluff(story, tmp_path):
    copy = Workspace(shutil.copytree(story.project.root, tmp_path / "copy"))
    shutil.copy(REPOSITORY / ".sqlfluff", copy.root)
    database = {"source_type": "relational", "connection": {"url": "sqlite:///shop.db"}}
    mapped = {"name": "name", "silver": "hash", "clean": {"map": {"x" * 200: "y"}}}
    columns = [{"name": "Größe"}, {"name": "2024"}, {"name": "ผู้ซื้อ", "clean": {"trim": True}}, mapped]
    load = {"mode": "delta", "cursor": "changed"}
    copy.declare("Sales_Db", database, table="orders", load=load, primary_key=["2024"], columns=columns)
    copy.grifo("generate")
    command = [Path(sys.executable).with_name("sqlfluff"), "lint", "--disable-progress-bar", "models/silver"]
    linted = subprocess.run(command, cwd=copy.root, capture_output=True, text=True)
    assert linted.returncode == 0, linted.stdout + linted.stderr


def test_every_word_that_either_engine_reserves_is_quoted():
    on_duckdb = duckdb.sql("select keyword_name from duckdb_keywords() where keyword_category <> 'unreserved'")
    words = {word for (word,) in on_duckdb.fetchall()} | {word.lower() for word in RESERVED_KEYWORDS}
    assert {word for word in words if word.isidentifier()} <= RESERVED_WORDS


def test_pii_is_left_out_hashed_or_kept_and_text_is_cleaned(story):
    login = keyed_hash(KEY, "ada")
    assert shown(story.first["hr_app__people"]) == [
        {"id": 1, "order": AWKWARD, "login": login, "town": "Lima", "helpdesk": "desk@example.com", "age": 30}
    ]


def test_rejects_name_the_rule_and_guard_pii_too(story):
    assert shown(story.first["hr_app__people__rejects"]) == [
        {"_violations": "age.min", "id": 2, "order": "x", "login": None, "town": "Oslo"}
        | {"helpdesk": "desk@example.com", "age": -1}
    ]


def test_detected_pii_is_withheld_with_a_notice_until_the_yaml_decides(story):
    assert "Hr_App.People: contact seems to hold personal data" in story.first_run.output
    assert [row["contact"] for row in story.second["hr_app__people"]] == ["ada@example.com", "cy@example.com"]


def test_a_key_that_is_pii_deduplicates_and_leaves_no_trace(story):
    assert [(row["visits"], row["_key"]) for row in story.second["hr_web__visits"]] == [(1, None), (2, None)]
    assert "example.com" not in str(story.second["hr_web__visits"])


def test_a_new_column_a_new_type_and_a_new_hash_key_need_no_full_refresh(story):
    assert [(row["login"], row["team"]) for row in story.second["hr_app__people"]] == [
        (keyed_hash(NEXT_KEY, "ada"), None),
        (keyed_hash(NEXT_KEY, "cy"), "blue"),
    ]
    assert [shown(build["sales_shop__orders"]) for build in (story.first, story.second)] == [
        [{"price": "7"}],
        [{"price": 7}],
    ]


def test_the_hash_key_is_in_no_file(story):
    for path in filter(lambda path: path.is_file(), story.project.root.rglob("*")):
        assert b"secret key" not in path.read_bytes() and NEXT_KEY.encode() not in path.read_bytes(), path


def test_a_description_stays_text(story):
    nodes = json.loads((story.project.root / "target/manifest.json").read_text())["nodes"]
    assert nodes["model.data_platform.hr_app__people"]["columns"]["order"]["description"] == AWKWARD


def test_failures_are_reported_without_a_row(story, tmp_path, monkeypatch):
    monkeypatch.delenv("GRIFO_HASH_KEY", raising=False)
    copy = Workspace(shutil.copytree(story.project.root, tmp_path / "copy"))
    copy.write(
        "models/marts/stumbles.sql",
        "{{ config(materialized='table') }} select cast(town as int) from silver.hr_app__people",
    )
    with warehouse(copy) as connection:
        connection.execute("update silver.sales_shop__orders set _batch_seq = 99")

    run = dbt(copy, "build", "--select", "silver marts", succeeds=False)

    assert failed(run) == {"hr_app__people", "hr_app__people__rejects", "stumbles", "sales_shop__orders__reconciles"}
    assert "Set GRIFO_HASH_KEY" in run.output
    stumbles = next(node for node in run.nodes if node.name == "stumbles")
    assert (stumbles.layer, stumbles.resource_type) == ("marts", "model")
    assert "Conversion Error" in stumbles.message
    assert "Lima" in run.output
    assert "Lima" not in str([run.message, run.nodes])
