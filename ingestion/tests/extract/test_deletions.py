"""What reaches Bronze. Silver's side is in transform/test_silver_sequences.py."""

from datetime import timedelta

import pytest

from grifo.core import clock
from grifo.extract.compare import due
from support.http import http_server
from support.table import CONFIG, OrdersTable, standings

EACH_RUN = {"scan_every": "0s"}


def deleted(project):
    return project.values("select id from sales_shop.orders where _is_deleted order by _batch_seq, id")


def load(project, expect=0):
    return [(row["status"], row["rows_landed"]) for row in project.ingest(expect=expect)]


def test_a_scan_deletes_keys_and_brings_back_a_row_with_an_old_cursor(project):
    checks = {"volume_check": {"min_rows": 1}}
    table = OrdersTable(
        project, EACH_RUN, columns=[{"name": "id"}, {"name": "note", "required": True}], post_ingestion_tasks=checks
    )
    table.put(range(1, 10), changed=1)
    table.put([10], changed=5)
    project.ingest()
    table.delete([2, 3])
    assert load(project) == [("published", 2)]
    assert load(project) == [("no_change", 0)]
    table.put([2], changed=1, note="restored")
    assert load(project) == [("published", 1)]
    assert load(project) == [("no_change", 0)]
    project.grifo("replay", "Orders")
    project.grifo("maintain", "--verify")
    assert project.tuples(
        "select id, note, _is_deleted from sales_shop.orders where _batch_seq > 1 order by _batch_seq, id"
    ) == [
        (2, None, True),
        (3, None, True),
        (2, "restored", False),
    ]
    assert standings(project) == ["current", "deletions", "current"]
    assert project.tuples("select action, row_count from control.corrections") == [("delete", 2)]
    assert project.findings() == []


def test_an_unusual_share_is_held_once(project):
    table = OrdersTable(project, EACH_RUN)
    table.put(range(100), changed=1)
    project.ingest()
    table.delete(range(10))
    assert load(project) == [("published", 10)]
    table.delete(range(20))
    (held,) = project.ingest(expect=3)
    assert "lacks 10 keys, 11" in held["message"]
    assert load(project) == [("no_change", 0)]
    project.grifo("quarantine", "discard", held["batch_id"], "--reason", "It is being restored.")
    assert load(project) == [("no_change", 0)]

    table.put(range(10, 20), changed=1)
    project.ingest()
    table.delete(range(20))
    (again,) = project.ingest(expect=3)
    assert len(deleted(project)) == 10
    project.grifo("quarantine", "release", again["batch_id"], "--reason", "They were purged.")
    assert deleted(project) == list(range(20))
    table.run("delete from orders")
    assert load(project, expect=3) == [("quarantined", 0)]


def test_a_large_table_waits_until_its_scan_is_due(project, monkeypatch):
    monkeypatch.setattr(due, "SMALL_TABLE_ROWS", 1)
    table, start = OrdersTable(project, {"scan_every": "12h"}), clock.now()
    table.put(range(10), changed=1)
    found = []
    for key, hours in enumerate([0, 1, 11.9, 13]):
        table.delete([key])
        with clock.simulated(start + timedelta(hours=hours)):
            project.ingest()
        found.append(deleted(project))
    assert found == [[], [], [1, 2], [1, 2]]


def test_an_api_is_scanned_with_no_bound_and_by_the_key_as_silver_cleans_it(project):
    records = [{"id": key, "changed": 1} for key in "ABCD"]

    def answer(request):
        return [record for record in records if record["changed"] >= int(request.query.get("since", 0))]

    with http_server(answer) as server:
        project.declare(
            config={"source_type": "rest", "connection": {"base_url": server.url}},
            endpoint="/orders",
            primary_key=["id"],
            columns=[{"name": "id", "type": "string", "clean": {"case": "lower"}}],
            load={"mode": "delta", "cursor": "changed", "parameter": "since", "deletes": EACH_RUN},
        )
        project.ingest()
        records[:2] = [{"id": "a", "changed": 2}]
        project.ingest()
        assert deleted(project) == ["B"]
        records.append("no record")
        assert project.ingest(expect=None)[-1]["status"] == "failed"
        assert deleted(project) == ["B"]


def test_a_flagged_row_need_not_keep_the_contract(project):
    columns = [
        {"name": "id"},
        {"name": "note", "min_length": 2, "unique": True},
        {"name": "changed", "type": "integer"},
    ]
    table = OrdersTable(project, {"when": "changed % 2 = 0"}, columns=columns)
    table.put([1], changed=1, note="kept")
    table.put([2], changed=2, note="kept")
    table.put([3], changed=4, note="x")
    assert load(project) == [("published", 3)]
    assert (deleted(project), project.values("select count(_violations) from sales_shop.orders")) == ([2, 3], [0])
    assert project.tuples("select action, row_count from control.corrections") == [("delete", 2)]


@pytest.mark.parametrize(
    ("load", "message"),
    [
        ({"mode": "snapshot", "deletes": EACH_RUN}, "only with 'mode: delta'"),
        ({"mode": "delta", "cursor": "id", "deletes": EACH_RUN | {"when": "id > 1"}}, "either 'scan_every'"),
        ({"mode": "delta", "cursor": "id", "deletes": {"when": "gone"}}, "reads 'gone'"),
        ({"mode": "delta", "cursor": "id", "deletes": {"when": "id"}}, "true or false"),
    ],
)
def test_a_fault_in_deletes_is_named(project, load, message):
    project.declare(
        config=CONFIG, table="t", primary_key=["id"], columns=[{"name": "id", "type": "integer"}], load=load
    )
    result = project.grifo("validate", expect=2)
    assert message in result.out + result.err
