import json

import pytest
import yaml

from grifo.operate.graph import plan
from support.http import Reply, http_server
from support.workspace import load_project

LINES = {"name": "Lines", "parent": "Orders", "records": "lines"}
ORDERS = {"name": "Orders", "path": "data/*", "primary_key": ["id"]}


def declare(project, *entities, **config):
    project.yaml("Sales_Shop.yml", yaml.safe_dump({"config": {"source_type": "file"} | config, "entities": entities}))


def order(key, *skus, **fields):
    return {"id": key, "lines": [{"sku": sku} for sku in skus], **fields}


def deliver(project, name, *orders):
    project.write(f"data/{name}.json", json.dumps(orders))


def lines(project):
    return project.tuples("select parent_id, sku from sales_shop.lines order by _batch_seq, _row_number")


def statuses(project, *selectors, expect=0):
    return [(row["entity_id"][11:], row["status"]) for row in project.ingest(*selectors, expect=expect)]


def test_each_item_lands_once_with_its_parent_s_key(project):
    declare(project, LINES, ORDERS)
    deliver(project, 1, order(1, "b", "a"), order(2), {"id": 3}, {"id": 4, "lines": None}, order(5, "c"))
    deliver(project, 2, order(6))
    assert statuses(project) == [("Lines", "published")] * 2 + [("Orders", "published")] * 2
    assert statuses(project) == [("Lines", "no_change"), ("Orders", "no_change")]
    for entity in ("Orders", "Lines"):
        project.grifo("replay", entity)
    project.ingest()
    assert lines(project) == [("1", "b"), ("1", "a"), ("5", "c")]
    parents = "select id from sales_shop.orders where concat(_batch_id, ':', _raw_file, ':', _row_number) = _parent_row"
    assert project.values(f"select ({parents}) from sales_shop.lines order by 1") == ["1", "1", "5"]
    assert project.findings() == []
    assert project.values("select distinct column_name from catalog.columns where column_name like '%parent%'") == [
        "parent_id"
    ]


def test_the_graph_has_a_child_after_its_parent(project):
    declare(project, LINES, ORDERS)
    steps = plan(load_project(project.root), ["Sales_Shop.Orders"])
    assert steps["Sales_Shop.Lines"].after == ("Sales_Shop.Orders",)


def test_items_of_any_shape_keep_their_values(project):
    child = LINES | {"records": "billing.lines", "primary_key": ["parent_id", "n"], "columns": [{"name": "n"}]}
    parts = {"name": "Parts", "parent": "Lines", "records": "parts"}
    declare(project, ORDERS | {"columns": [{"name": "id", "type": "integer"}]}, child, parts)
    items = '{"n": 1, "price": 12345678901234567.890, "parent_id": 9, "note": "a,\\"b\\"\\n", "parts": ["x", {}, 1.50]}'
    project.write(
        "data/1.jsonl",
        f'{{"id": 1, "billing": {{"lines": [{items}]}}}}\n{{"id": 2, "billing": {{"lines": {{"n": 7}}}}}}',
    )
    project.ingest()
    assert project.tuples("select parent_id, n, price, parent_id_2, note from sales_shop.lines order by 1") == [
        (1, "1", "12345678901234567.890", "9", 'a,"b"\n'),
        (2, "7", None, None, None),
    ]
    assert project.tuples("select parent_parent_id, parent_n, value from sales_shop.parts order by _row_number") == [
        ("1", "1", value) for value in ("x", None, "1.50")
    ]


def test_a_child_has_the_time_zone_and_the_tags_of_its_place_unless_it_gives_its_own(project):
    pii = {"security.classification": "PII"}
    parent = ORDERS | {"timezone": "Asia/Tokyo", "columns": [{"name": "id"}, {"name": "lines", "tags": pii}]}
    child = LINES | {"columns": [{"name": "sent", "type": "timestamp"}]}
    declare(project, parent, child, child | {"name": "Own", "timezone": "UTC", "tags": dict.fromkeys(pii, "none")})
    deliver(project, 1, {"id": 1, "lines": [{"sent": "2024-01-01 09:00"}]})
    project.ingest()
    assert [project.values(f"select hour(sent) from sales_shop.{table}") for table in ("lines", "own")] == [[0], [9]]
    labels = "select distinct entity_id[12:], pii_classification from catalog.columns where column_name = 'sent'"
    assert sorted(project.tuples(labels)) == [("Lines", "PII"), ("Own", "none")]


def test_a_child_lands_only_what_its_parent_published(project):
    declare(project, ORDERS | {"columns": [{"name": "id", "type": "integer", "max": "9"}]}, LINES)
    for number, key in enumerate((10, 11, 1)):
        deliver(project, number, order(key, f"of {key}"))
    released, discarded = (row["batch_id"] for row in project.ingest(expect=3) if row["status"] == "quarantined")
    assert lines(project) == [("1", "of 1")]
    project.grifo("quarantine", "release", released, "--reason", "It is right")
    project.grifo("quarantine", "discard", discarded, "--reason", "It is wrong")
    assert statuses(project, "Lines") == [("Lines", "no_change")]
    assert lines(project) == [("1", "of 1"), ("10", "of 10")]


def test_a_misspelled_list_fails_until_it_is_corrected_and_text_for_a_list_is_held(project):
    deliver(project, 1, {"id": 1, "billing": {"lines": [{"sku": "a"}]}})
    for wrong in ("lnes", "billing.lnes"):
        declare(project, ORDERS, LINES | {"records": wrong})
        assert f"No record of Orders has '{wrong}'" in project.ingest(expect=1)[0]["message"]
    declare(project, ORDERS, LINES | {"records": "billing.lines"})
    deliver(project, 2, {"id": 2, "billing": {"lines": "none"}})
    assert statuses(project, expect=3)[:2] == [("Lines", "published"), ("Lines", "quarantined")]
    assert lines(project) == [("1", "a")]


@pytest.fixture
def api(project):
    project.yaml("_scheduler.yml", "retry_policy: {max_attempts: 1}")

    def answer(request):
        if request.path == "/orders":
            return server.orders
        if request.path in server.broken:
            return Reply(status=server.broken[request.path])
        return {"data": [{"sku": request.path}] if request.query["page"] == "1" else []}

    def serve(**pagination):
        load = {"mode": "delta", "cursor": "version"}
        parent = {"name": "Orders", "endpoint": "/orders", "primary_key": ["id"], "load": load}
        child = LINES | {
            "endpoint": "/orders/{id}/lines",
            "records": "data",
            "pagination": {"type": "page"} | pagination,
        }
        declare(project, parent, child, source_type="rest", connection={"base_url": server.url})

    with http_server(answer) as server:
        server.orders, server.broken, server.serve = [], {}, serve
        serve()
        yield server


def test_an_endpoint_is_asked_for_each_new_parent_row_with_its_value_as_one_segment(project, api):
    api.orders = [{"id": key, "version": 1} for key in ("1", "a/b ?x=1#ñ", "${HOME}")]
    project.ingest()
    assert lines(project) == [
        ("1", "/orders/1/lines"),
        ("a/b ?x=1#ñ", "/orders/a%2Fb%20%3Fx%3D1%23%C3%B1/lines"),
        ("${HOME}", "/orders/%24%7BHOME%7D/lines"),
    ]
    api.orders += [{"id": "2", "version": 2}, {"id": "..", "version": 2}]
    api.requests.clear()
    assert "not asked for 1 parent row" in project.ingest(expect=1)[1]["message"]
    project.ingest()
    assert [request.path for request in api.requests] == ["/orders", *["/orders/2/lines"] * 3, "/orders"]


def test_a_failed_request_loses_no_child_and_a_parent_may_be_gone(project, api):
    api.orders = [{"id": key, "version": 1} for key in (1, 2, 3)]
    api.broken = {"/orders/2/lines": 500, "/orders/3/lines": 404}
    assert statuses(project, expect=1) == [("Lines", "failed"), ("Orders", "published")]
    del api.broken["/orders/2/lines"]
    assert "list 404 under 'ignore'" in project.ingest(expect=1)[0]["message"]
    api.serve(ignore=[404])
    project.ingest()
    assert [key for key, _ in lines(project)] == ["1", "2"]


@pytest.mark.parametrize(
    ("entities", "words"),
    [
        ([ORDERS, LINES | {"parent": "Ordres"}], "no entity 'Ordres'. Did you mean 'Orders'?"),
        ([ORDERS | {"primary_key": []}, LINES], "Give 'Orders' a 'primary_key'"),
        ([LINES | {"parent": "Lines"}], "each other's 'parent'"),
        ([LINES, LINES | {"name": "Orders", "parent": "Lines"}], "each other's 'parent'"),
        ([ORDERS, LINES | {"records": None}], "A child needs 'records'"),
        ([ORDERS, LINES | {"path": "x.json"}], "Remove 'path'"),
        ([ORDERS, LINES | {"load": {"mode": "snapshot"}}], "Remove 'load'"),
        ([ORDERS, LINES | {"endpoint": "/lines"}], "a column of its parent in braces"),
        ([ORDERS | {"method": "POST"}], "'method' belongs to a rest source"),
        ([ORDERS | {"body": {"a": {"password": "x"}}}], "'password' holds a literal secret"),
        ([ORDERS | {"function": "sources/crm.py"}], "'function' is a module and a name in it"),
    ],
)
def test_validation_names_the_fault(project, entities, words):
    declare(project, *entities)
    refused = project.grifo("validate", expect=2)
    assert words in refused.out + refused.err
