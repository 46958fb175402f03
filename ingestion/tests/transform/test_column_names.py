"""A row value that stands where a column's name should goes no further than the Bronze lakehouse."""

import base64
import gzip
import json
import re

import pytest

from grifo.lake.tables import METADATA_TABLES
from support.dbt import dbt, new_project, snapshot
from support.http import http_server

HEADED = "patient,street,diagnosis\nCc Dd,Mill Road,flu\nEe Ff,Oak Way,gout\n"
BARE = "Zebra Keeper,Zebrawood Lane,zebrosis\nGg Hh,Elm Road,flu\nIi Jj,Ash Way,gout\n"
CONTRACT = {"columns": [{"name": name, "type": "string"} for name in ("patient", "street", "diagnosis")]}
# By name: the entity's keys, its files, and the check and status of the last batch.
DOUBTED = {
    "Later": ({}, [HEADED, BARE], "missing_header", "quarantined"),
    "Contract": (CONTRACT, [HEADED, BARE], "missing_header", "quarantined"),
    "ContractFirst": (CONTRACT, [BARE], "missing_header", "quarantined"),
    "OneLine": ({}, [HEADED, BARE.partition("\n")[0]], "missing_header", "quarantined"),
    "Split": ({"batch": "per_run"}, [HEADED, BARE], "missing_header", "quarantined"),
    "Unchecked": (
        {"post_ingestion_tasks": {"schema_capture": {"enabled": False, "breaking": "warn"}}},
        [HEADED, BARE],
        "missing_header",
        "published",
    ),
    "First": ({}, [BARE], "missing_header", "published"),
    "FirstWords": ({}, ["Zebra,Lima,zebrosis\nAna,Quito,flu\n"], "missing_header", "published"),
    "FirstNumbers": ({}, ["zebra,41,1985\nana,7,2011\n"], "missing_header", "published"),
    "FirstRepeats": ({}, ["zebra,flu\nana,flu\n"], "missing_header", "published"),
    "Again": ({}, [BARE, "Zebra Rider,Zebrawood Lane,zebrosis\nKk Ll,Fir Way,flu\n"], "missing_header", "published"),
    "AgainPlain": ({}, ["zebra,41\nana,7\n", "zebras,zebroid\nluis,flu\n"], "missing_header", "published"),
    "Map": ({}, ['{"Zebra Keeper": {"plan": "x"}, "zebra": {"plan": "y"}}'], "keys_are_values", "published"),
    "MapOfOne": ({}, ['{"Zebra Keeper": {"plan": "x"}}'], "keys_are_values", "published"),
    "MapOfText": ({}, ['{"Zebra Keeper": "flu", "Zebra Rider": "gout"}'], "keys_are_values", "published"),
    "KeyPerRecord": ({}, ['[{"zebra": 1}, {"zebras": 2}]'], "keys_are_values", "published"),
    "OtherKeys": ({}, ['[{"id": 1, "plan": "x"}]', '{"zebra": {"plan": "x"}}'], "new_names", "published"),
}
ORDINARY = {
    "Plain": HEADED,
    "Years": "country,2019,2020\nSpain,4700,1950\nPeru,3200,3300\n",
    "Words": "Country,Capital\nPeru,Lima\nSpain,Madrid\n",
    "Phrases": "First Name,Home Town\nAna Maria,San Juan\nJose Luis,La Paz\n",
    "Ranked": "Rank,Country,Capital,Home Town\n1,Peru,Lima,San Juan\n2,Spain,Madrid,La Paz\n",
    "Empty": "patient,street\n",
    "Record": '{"id": 1, "billing": {"city": "Lima"}, "shipping": {"city": "Quito"}}',
    "Sparse": '[{"id": 1, "a": 1}, {"id": 2, "b": "x"}, {"id": 3}]',
}


def deliver(project, name, files, **entity):
    project.declare(f"Clinic_{name}", path=f"{name}/*", **entity)
    for number, text in enumerate(files):
        project.write(f"{name}/{number}.{'json' if text[0] in '[{' else 'csv'}", text)


def names(project, source):
    current = "qualify version_number = max(version_number) over (partition by column_name)"
    columns = f"from catalog.columns where entity_id = 'Clinic_{source}.Orders' {current}"
    return project.values(f"select column_name from ({columns}) where is_present order by ordinal_position")


def metadata(project):
    return str([project.sql(f"from {table}") for table in METADATA_TABLES])


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    project = new_project(tmp_path_factory.mktemp("names"))
    for name, (entity, files, _, _) in DOUBTED.items():
        deliver(project, name, files, **entity)
    for name, text in ORDINARY.items():
        deliver(project, name, [text])
    with http_server(lambda _: {}) as hook, pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOOK", hook.url)
        project.write(
            "grifo.yml", 'environments: {dev: {alerts: [{type: webhook, url: "${HOOK}", min_severity: info}]}}'
        )
        project.printed = project.grifo("ingest", expect=3)
    project.alerts = [request.json for request in hook.requests]
    project.write("grifo.yml", "")
    project.doubts = project.tuples("""
        select split_part(entity_id, '.', 1)[8:], check_name, status, finding_id
        from control.findings join control.activity_log using (entity_id, batch_id)
        where finding_type = 'format_changed' order by found_at
    """)
    return project


def test_each_doubt_is_loud_and_an_ordinary_header_raises_none(clinic):
    assert {name: (check, status) for name, check, status, _ in clinic.doubts} == {
        name: case[2:] for name, case in DOUBTED.items()
    }
    assert names(clinic, "Years") == ["country", "2019", "2020"]
    unproven = {source for source in ORDINARY if any("masked" in name for name in names(clinic, source))}
    assert unproven == {"Words", "Phrases", "Record", "Sparse"}


@pytest.mark.slow
def test_no_doubted_name_is_printed_sent_or_written_outside_bronze(clinic):
    clinic.grifo("generate")
    dbt(clinic, "build")
    clinic.grifo("console", "--output", "console.html")
    parts = re.findall(r"H4sI[\w+/=]{100,}", (clinic.root / "console.html").read_text())
    finding = next(finding for name, _, _, finding in clinic.doubts if name == "Later")
    places = {
        "summary": clinic.printed.out + clinic.printed.err,
        "alerts": json.dumps(clinic.alerts),
        "metadata": metadata(clinic),
        "gold": str(snapshot(clinic, "gold")),
        "console": b"".join(gzip.decompress(base64.b64decode(part)) for part in parts).decode(errors="replace"),
    }
    assert [place for place, text in places.items() if "_masked_" not in text] == []
    places |= {"list": clinic.grifo("quarantine", "list").out, "explain": clinic.grifo("explain", finding).out}
    assert [place for place, text in places.items() if "zebr" in text.lower()] == []
    assert "Zebrawood Lane" in clinic.grifo("explain", finding, "--show-pii").out


def test_a_value_that_reads_as_a_name_lacks_evidence(project):
    cases = {
        "Words": ["Zebra,Lima\nLuis,Quito\n"],
        "OneLine": ["Zebra Keeper,zebrosis\n"],
        "Unlike": ["zebra,unknown\nAna Bell,41\nLuis Paz,7\n"],
        "Pivot": ["day,Zebra Keeper,Zebra Rider\n2024-01-01,1,2\n"],
        "NewColumn": ["id,plan\n1,x\n", "id,plan,Zebra Keeper\n2,x,flu\n"],
        "NewKey": ['[{"id": 1, "plan": "x"}, {"id": 2, "plan": "y", "Zebra Keeper": "flu"}]'],
        "Object": ['{"zebra": "asthma", "zebras": "flu"}'],
        "Released": [HEADED, BARE],
        "Grown": ["Zebra,Lima\nLuis,Quito\n"],
    }
    for name, files in cases.items():
        deliver(project, name, files)
    (held,) = [row["batch_id"] for row in project.ingest(expect=3) if row["status"] == "quarantined"]
    project.grifo("quarantine", "release", held, "--reason", "The rows are needed.")
    deliver(project, "Grown", ["Zebra,Lima\nLuis,Quito\nEva,Cali\n"])
    project.ingest()
    assert "zebr" not in metadata(project).lower()
    assert names(project, "Pivot")[0] == "day" and names(project, "NewKey")[:2] == ["id", "plan"]


@pytest.mark.parametrize("builds", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_finding_gains_the_name_once_it_has_come_again(tmp_path, builds):
    project = new_project(tmp_path)
    files = ['[{"id": 1}, {"id": 2}]', '[{"id": 3, "Tier": "a"}, {"id": 4}]', '[{"id": 5, "Tier": "b"}, {"id": 6}]']
    for count, expected in ((2, ("_masked_1", "_masked_1")), (3, ("tier", "Tier"))):
        deliver(project, "Later", files[:count])
        project.ingest()
        assert [row["column_name"] for row in project.grifo("findings", "list", "--format", "json").rows] == [
            expected[0]
        ]
        if builds:
            dbt(project, "run", "--select", "+fct_findings")
            assert project.tuples("select column_name, source_name from gold.fct_findings") == [expected]


def test_evidence_or_a_declaration_lets_the_names_out(project):
    deliver(project, "Renamed", [HEADED, "paciente,calle,mal\nGg Hh,Elm Road,flu\n"])
    deliver(project, "First", ["North Side,South Side\nMill Road,Oak Way\n"])
    (held,) = [row["batch_id"] for row in project.ingest(expect=3) if row["status"] == "quarantined"]
    assert not re.search("paciente|north", metadata(project), re.IGNORECASE)
    project.grifo("quarantine", "release", held, "--reason", "The source is in Spanish now")
    deliver(project, "First", [], columns=[{"name": "north_side"}])
    project.write("Renamed/2.csv", "paciente,calle,mal\nIi Jj,Ash Way,gout\n")
    project.ingest()
    assert names(project, "Renamed") == ["paciente", "calle", "mal"]
    assert names(project, "First") == ["north_side", "_masked_2"]


def test_the_remedy_for_a_file_with_no_header_recovers_its_first_row(project):
    deliver(project, "First", [BARE])
    project.ingest()
    deliver(project, "First", [], format={"header": False}, **CONTRACT)
    project.grifo("replay", "Orders")
    assert project.values("select min(street) from clinic_first.orders where patient like 'Z%'") == ["Zebrawood Lane"]
    deliver(project, "First", [], format={"skip_rows": 1})
    project.grifo("replay", "Orders")
    assert not re.search("zebr|elm", metadata(project), re.IGNORECASE)


def test_with_column_names_declared_no_other_name_leaves(project):
    project.write("grifo.yml", "environments: {dev: {column_names: declared}}")
    files = ["id,zebra,plan\n1,a,x\n", "id,zebras,plan,ZebraMail\n2,a,x,ana@example.com\n", "id,plan\n3,x\n"]
    deliver(project, "Strict", files, primary_key=["id"], columns=[{"name": "id"}, {"name": "plan"}])
    printed = project.grifo("ingest")
    assert ("pii_detected", "_masked_3") in project.findings()
    assert "zebr" not in (metadata(project) + printed.out + printed.err).lower()
    assert names(project, "Strict") == ["id", "plan"]
    project.write("grifo.yml", "")
    project.ingest()
    assert "zebra_mail" in project.values("select column_name from catalog.columns where pii_kind = 'email'")


@pytest.mark.slow
def test_pii_found_under_a_masked_name_stays_out_of_silver_once_it_is_declared(tmp_path):
    project = new_project(tmp_path)
    project.write("grifo.yml", "environments: {dev: {column_names: declared}}")
    deliver(project, "Strict", ["id,contact\n1,ana@example.com\n"], columns=[{"name": "id"}])
    project.ingest()
    deliver(project, "Strict", [], columns=[{"name": "id"}, {"name": "contact"}])
    project.grifo("generate")
    dbt(project, "run", "--select", "clinic_strict__orders")
    (row,) = snapshot(project, "silver")["clinic_strict__orders"]
    assert (row["id"], "contact" in row) == ("1", False)
