"""That a column is PII stays with its values, whatever becomes of its name or its YAML."""

import json

import pytest

from support.dbt import new_project
from support.silver import silver_builds

PII = {"security.classification": "PII"}
NAMES = ["Zebra Keeper", "Zebra Rider", "Zebra Tamer"]


def table(header, *columns, first=1):
    return f"id,{header}\n" + "".join(
        f"{n},{','.join(row)}\n" for n, row in enumerate(zip(*columns, strict=True), first)
    )


def personal(project):
    current = "qualify version_number = max(version_number) over (partition by column_name)"
    rows = f"from catalog.columns where entity_id = 'Sales_Shop.Orders' {current}"
    return set(project.values(f"select column_name from ({rows}) where pii_classification = 'PII'"))


def finding(project, kind, column):
    query = f"select finding_id from control.findings where finding_type = '{kind}' and column_name = '{column}'"
    return project.values(query)[0]


@pytest.mark.parametrize("is_compared", [True, False])
def test_a_detected_column_that_the_source_renames_stays_pii(project, is_compared):
    project.declare(post_ingestion_tasks={"schema_capture": {"enabled": is_compared}})
    project.write("data/1.csv", table("full_name,size", NAMES, "123"))
    project.write("data/2.csv", table("who,size", NAMES, "456", first=4))
    project.ingest()
    assert personal(project) == {"full_name", "who"}
    assert "Zebra" not in project.grifo("explain", finding(project, "pii_detected", "who")).out


def test_only_a_tag_of_its_own_lifts_the_status_of_a_column_that_was_tagged(project):
    project.write("data/1.csv", table("salary", "123"))
    for column, expected in (
        ({"name": "salary", "tags": PII}, {"salary"}),
        ({"name": "salary"}, {"salary"}),
        ({"name": "id"}, {"salary"}),
        ({"name": "salary", "tags": {"security.classification": "none"}}, set()),
    ):
        project.declare(columns=[column])
        project.ingest()
        assert personal(project) == expected


def test_a_replay_passes_the_status_to_a_new_name_and_examines_what_it_fills_in(project):
    project.write(
        "data/1.json", json.dumps([{"id": n, "salary": n, "more": {"to": f"p{n}@example.com"}} for n in (1, 2)])
    )
    columns = [{"name": "salary", "tags": PII}]
    project.declare(path="data/*", columns=columns)
    project.ingest()
    project.declare(
        path="data/*", columns=[{"name": "pay", "source_names": ["salary"]}, {"name": "to", "path": "more.to"}]
    )
    project.grifo("replay", "Orders")
    assert personal(project) >= {"pay", "to", "more"}


def test_propose_leaves_a_new_column_open_to_detection(project):
    project.declare(columns=[{"name": "id"}])
    project.write("data/1.csv", "id\n1\n2\n")
    project.write("data/2.csv", "id,extra\n3,\n4,\n")
    project.ingest()
    project.grifo("propose", finding(project, "column_added", "extra"), "--apply")
    project.write("data/3.csv", "id,extra\n5,ana@example.com\n")
    project.ingest()
    assert personal(project) == {"extra"}


def test_secrets_full_names_and_members_of_json_are_found(project):
    project.declare(path="data/*")
    token = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl"
    secret = {"password": "x", "api_key": "x", "reset_token": "x", "blob": token, "buyer": {"last_name": "Bell"}}
    plain = {"token_count": 3, "sort_key": "x", "next_page_token": "x", "item": {"name": "Red Chair", "size": 2}}
    project.write("data/1.json", json.dumps([secret | plain | {"name": name} for name in ("MARY SMITH", "José Paz")]))
    project.ingest()
    assert personal(project) == {*secret, "name"}


@pytest.mark.slow
def test_silver_has_no_plain_value_and_every_hash_joins(tmp_path, monkeypatch):
    monkeypatch.setenv("GRIFO_HASH_KEY", "a long random secret")
    project = new_project(tmp_path)
    upper = {"type": "string", "clean": {"case": "upper"}}
    hashed = {
        "in_silver": upper | {"silver": "hash"},
        "landed": upper | {"land": "hash"},
        "both": upper | {"land": "hash", "silver": "hash"},
        "tagged": upper | {"land": "hash", "tags": PII},
    }
    record = {"id": 1, "buyer": {"nick": "zebra"}, "lines": [{"guest": "zebra"}], "salary": "zebra", "code": "zebra"}
    project.write("data/1.json", json.dumps([record | dict.fromkeys([*hashed, "later"], "zebra")]))

    def declare(**changed):
        columns = hashed | {"id": {}, "buyer": {}, "lines": {}, "nick": {"path": "buyer.nick", "tags": PII}} | changed
        orders = {"name": "Orders", "path": "data/*", "primary_key": ["id"]}
        orders["columns"] = [{"name": name} | column for name, column in columns.items()]
        lines = {"name": "Lines", "parent": "Orders", "records": "lines", "columns": [{"name": "guest", "tags": PII}]}
        project.write(
            "entities/Sales_Shop.yml", json.dumps({"config": {"source_type": "file"}, "entities": [orders, lines]})
        )
        project.grifo("generate")

    declare(salary={"tags": PII}, code={"tags": PII, "silver": "hash"}, later=hashed["in_silver"] | {"tags": PII})
    project.ingest()
    declare(salary={}, code={"land": "drop"}, later=hashed["in_silver"])
    with silver_builds(project) as silver:
        silver.build("run")
        (row,) = silver.tables()["sales_shop__orders"]
        assert "zebra" not in str(silver.tables()).lower()
        assert len({row[name] for name in hashed}) == 1 and len(row["landed"]) == 64
    declare(later=hashed["landed"] | {"silver": "keep"})
    with silver_builds(project) as silver:
        assert "still has plain values" in silver.build("run", succeeds=False).output
        assert "zebra" not in str(silver.tables()).lower()
