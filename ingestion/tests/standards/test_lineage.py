import json
import sys
import threading

import jsonschema
import pytest
from referencing import Registry, Resource

from grifo.standards import lineage
from support import shared
from support.examples import examples
from support.http import Reply, http_server

TOKEN = "planted-token"


@pytest.fixture
def shop(project, monkeypatch):
    monkeypatch.setenv("LINEAGE_TOKEN", TOKEN)
    project.write("grifo.yml", examples("lineage.md")["grifo.yml"])
    project.declare(columns=[{"name": "city"}, {"name": "amount", "type": "integer", "min": 0}])
    project.write("data/quillon-1.csv", "city,amount\nZanzibar,987654\nZanzibar,\n")
    return project


def written(project):
    return [json.loads(line) for line in (project.root / "logs/lineage.jsonl").read_text().splitlines()]


def ingest_to(shop, monkeypatch, url):
    monkeypatch.setenv("LINEAGE_URL", url)
    result = shop.grifo("ingest", "--env", "prod")
    assert url not in result.err and TOKEN not in result.err
    return result.err


def check_against_the_specification(event):
    schemas = {file.stem: json.loads(file.read_text()) for file in shared("schemas/openlineage").glob("*.json")}
    registry = Registry().with_resources((one["$id"], Resource.from_contents(one)) for one in schemas.values())

    def check(instance, name, definition):
        schema = {"$ref": f"{schemas[name]['$id']}#/$defs/{definition}"}
        formats = jsonschema.FormatChecker()
        jsonschema.Draft202012Validator(schema, registry=registry, format_checker=formats).validate(instance)

    check(event, "OpenLineage", "RunEvent")
    for dataset in (*event["inputs"], *event["outputs"]):
        for key in ("facets", "inputFacets", "outputFacets"):
            for facet in dataset.get(key, {}).values():
                check(facet, name := facet["_schemaURL"].rpartition("/")[2], name)


def test_each_load_tells_its_schema_counts_and_checks_and_no_value(shop):
    shop.write("data/quillon-2.csv", "city,amount,ana@example.com\nTimbuktu,-424242,x\n")
    shop.write("data/quillon-3.csv", b"city,amount\n\xff\xfeOuagadougou\x00,1\n")
    statuses = [batch["status"] for batch in shop.ingest(expect=1)]
    events = written(shop)
    assert statuses == ["published", "quarantined", "failed"]
    assert [event["eventType"] for event in events] == ["START", "COMPLETE", "START", "FAIL", "START", "FAIL"]
    assert [event["run"]["runId"] for event in events[::2]] == [event["run"]["runId"] for event in events[1::2]]
    (source,), (table,) = events[1]["inputs"], events[1]["outputs"]
    assert (table["namespace"], table["name"]) == ("file", f"{shop.root}/lake/bronze/Tables/sales_shop/orders")
    assert [(f["name"], f["type"]) for f in table["facets"]["schema"]["fields"]] == [
        ("city", "string"),
        ("amount", "integer"),
    ]
    assert source["inputFacets"]["dataQualityMetrics"]["columnMetrics"]["amount"]["nullCount"] == 1
    assert [event["outputs"][0]["outputFacets"]["outputStatistics"]["rowCount"] for event in events[1::2]] == [2, 0, 0]
    checks = {one["name"]: one for one in events[3]["inputs"][0]["inputFacets"]["dataQualityAssertions"]["assertions"]}
    assert (checks["amount.min"]["success"], checks["amount.min"]["actual"], checks["amount.type"]["success"]) == (
        False,
        "1",
        True,
    )
    text = json.dumps(events)
    assert [
        value for value in ("Zanzibar", "Timbuktu", "Ouaga", "987654", "424242", "quillon", "example") if value in text
    ] == []

    shop.grifo("quarantine", "release", shop.values("select batch_id from control.quarantine")[0], "--reason", "Fine.")
    assert written(shop)[-1]["outputs"][0]["outputFacets"]["outputStatistics"]["rowCount"] == 1
    for event in written(shop):
        check_against_the_specification(event)


@pytest.mark.parametrize("path", ["/catalog", "/catalog/api/v1/lineage"])
def test_only_the_collector_of_grifo_yml_is_contacted(shop, monkeypatch, path):
    with http_server(lambda _: {}) as collector, http_server(lambda _: {}) as other:
        monkeypatch.setenv("OPENLINEAGE_URL", other.url)
        shop.write("openlineage.yml", f"transport: {{type: http, url: '{other.url}'}}")
        assert "Lineage" not in ingest_to(shop, monkeypatch, collector.url + path)
        sent = [
            (call.path, call.headers["Authorization"], call.json["job"]["namespace"]) for call in collector.requests
        ]
        assert sent == [("/catalog/api/v1/lineage", f"Bearer {TOKEN}", "grifo-prod")] * 2
        collector.answer = lambda _: Reply(status=307, headers={"Location": other.url})
        assert "2 events of 2 could not be sent" in ingest_to(shop, monkeypatch, collector.url)
        assert other.requests == []


@pytest.mark.parametrize(("status", "types"), [(503, ["START", "START", "COMPLETE"]), (413, ["START", "COMPLETE"])])
def test_one_failure_of_the_collector_loses_no_other_event(shop, monkeypatch, status, types):
    with http_server(lambda _: Reply(status=status) if len(collector.requests) == 1 else {}) as collector:
        told = ingest_to(shop, monkeypatch, collector.url)
    assert [call.json["eventType"] for call in collector.requests] == types
    assert ("1 event of 2" in told) == ("Lineage" in told) == (status == 413)


def test_a_collector_that_refuses_hangs_or_is_gone_fails_nothing(shop, monkeypatch):
    ended = threading.Event()
    with http_server(lambda _: Reply(status=503)) as collector:
        assert "answered 503" in ingest_to(shop, monkeypatch, collector.url)
        assert len(collector.requests) == 4
        collector.answer = lambda _: ended.wait(60)
        monkeypatch.setattr(lineage, "ALL_SECONDS", 0.2)
        assert "took more than" in ingest_to(shop, monkeypatch, collector.url)
        ended.set()
    monkeypatch.setattr(lineage, "ALL_SECONDS", 15)
    assert "ConnectionError" in ingest_to(shop, monkeypatch, collector.url)
    counted = shop.grifo("sql", "select count(*) as n from sales_shop.orders", "--env", "prod", "--format", "json")
    assert counted.rows == [{"n": 2}]


def test_a_missing_client_is_named_and_a_dry_run_sends_nothing(shop, monkeypatch):
    shop.grifo("ingest", "--dry-run")
    monkeypatch.delitem(sys.modules, "grifo.standards.lineage_events", raising=False)
    monkeypatch.setitem(sys.modules, "openlineage.client", None)
    assert "pip install 'grifo[lineage]'" in shop.grifo("ingest").err
    assert not (shop.root / "logs/lineage.jsonl").exists()


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ("{url: 'http://a', file: b}", "either 'url'"),
        ("{namespace: a}", "either 'url'"),
        ("{url: catalog}", "starts with https://"),
        ("{url: 'http://a', token: hunter2}", "literal secret"),
        ("{file: 's3://a/b'}", "on this machine"),
    ],
)
def test_a_faulty_block_is_refused(shop, block, message):
    shop.write("grifo.yml", f"environments:\n  dev:\n    lineage: {block}\n")
    result = shop.grifo("validate", expect=2)
    assert "grifo.yml:3" in result.out + result.err and message in result.out + result.err
