"""Microsoft's Kusto client against a loopback server."""

import gzip
import json
import threading

import pytest

from support.http import Reply

INGEST = "/v1/rest/ingest/Logs/activity_log"


@pytest.fixture
def project_with_a_file(tenant):
    tenant.configure(kql_database="Logs")
    tenant.project.declare()
    tenant.project.write("data/a.csv", "id,secret\n1,hush-hush\n")
    return tenant.project


def test_the_activity_log_is_streamed(tenant, project_with_a_file):
    assert "Eventhouse" not in project_with_a_file.grifo("ingest").err
    (request,) = tenant.calls(INGEST)
    assert request.query == {"streamFormat": "multijson", "mappingName": "grifo"}
    assert request.headers["Authorization"].startswith("Bearer ey")
    (row,) = map(json.loads, gzip.decompress(request.body).splitlines())
    logged = project_with_a_file.tuples("select record_id, status, rows_landed from control.activity_log")
    assert [(row["record_id"], row["status"], row["rows_landed"])] == logged
    assert "hush" not in str(row)


@pytest.mark.parametrize("fault", ["refuses", "hangs", "is missing"])
def test_a_dead_eventhouse_never_fails_a_load(tenant, project_with_a_file, fault, monkeypatch):
    released = threading.Event()
    tenant.script(INGEST, lambda _: (fault == "hangs" and released.wait(60)) or Reply({}, 503))
    if fault == "hangs":
        monkeypatch.setattr("grifo.fabric.eventhouse.LAST_SEND_SECONDS", 0.3)
    if fault == "is missing":
        tenant.configure(kql_database="Gone")
    result = project_with_a_file.grifo("ingest", "--format", "json")
    released.set()
    assert [row["status"] for row in result.rows] == ["published"]
    assert "1 row did not reach the Eventhouse" in result.err
