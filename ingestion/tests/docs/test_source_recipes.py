"""The examples of docs/python-sources.md and docs/extending.md, run as they are written."""

import base64
import json
import os
import re
import shutil
import struct
import subprocess
import sys

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from support import REPOSITORY
from support.examples import examples
from support.http import Reply, http_server
from support.searching import places_holding
from support.sftp import sftp_server


@pytest.fixture
def recipes(project, monkeypatch):
    monkeypatch.setenv("CRM_TOKEN", "planted-token")
    for name, text in examples("python-sources.md").items():
        project.write(name, text)
    return project


def landed(project, entity):
    return [row["rows_landed"] for row in project.ingest(entity)]


def test_the_first_example_xml_and_fixed_width(recipes):
    products = '<all><product sku="007"><price>2.50</price></product><product sku="8"><price/></product></all>'
    recipes.write("data/products.xml", products)
    recipes.write(
        "data/balances.txt", "000017Málaga       120.50\r\n000018              -3.00\r\n\r\n".encode("cp1252")
    )
    assert [row["rows_landed"] for row in recipes.ingest("Tickets", "Products", "Balances")] == [2, 2, 1]
    assert recipes.tuples("select sku, price::varchar from stock_supplier.products order by 1") == [
        ("007", "2.50"),
        ("8", None),
    ]
    assert recipes.tuples("select account, branch, balance::varchar from finance_ledger.balances order by 1") == [
        ("000017", "Málaga", "120.50"),
        ("000018", None, "-3.00"),
    ]


def test_a_dlt_resource(recipes, monkeypatch):
    issues = [{"id": day, "updated_at": f"2024-05-0{day}T10:00:00+00:00"} for day in (1, 2, 3)]

    def answer(request):
        if "rest" in request.query:
            return issues[2:]
        return Reply(issues[:2], headers={"Link": f'<{server.url}/issues?rest=1>; rel="next"'})

    with http_server(answer) as server:
        monkeypatch.setenv("HELPDESK_URL", server.url)
        assert landed(recipes, "Issues") == [3]
        issues.append({"id": 4, "updated_at": "2024-05-04T10:00:00+00:00"})
        assert landed(recipes, "Issues") == [1]
    assert [request.query.get("since") for request in server.requests[::2]] == [None, "2024-05-03T09:50:00+00:00"]

    recipes.write(
        "sources/wrapped.py",
        "import dlt\n"
        "plain = dlt.resource([{'id': 1}, {'id': 2}], name='plain')\n"
        "@dlt.source\ndef both():\n    return plain, dlt.resource([{'id': 3}], name='issues')\n"
        "def issues():\n    return both().resources['issues']\n",
    )
    for name in ("plain", "issues"):
        recipes.declare(f"Dlt_{name}", {"source_type": "python"}, path=None, function=f"sources.wrapped:{name}")
    assert landed(recipes, "Dlt") == [1, 2]

    import dlt

    assert dlt.config.get("runtime.dlthub_telemetry", bool) is False


def hide_row(folder, number):
    """Deletes a row of a table's one file by a deletion vector, which Fabric writes and delta-rs cannot."""
    log = folder / "_delta_log"
    actions = [json.loads(line) for line in max(log.glob("*.json")).read_text().splitlines()]
    (added,) = (action["add"] for action in actions if "add" in action)
    bitmap = struct.pack("<IQI", 1681511377, 1, 0) + struct.pack("<IIHHIH", 12346, 1, 0, 0, 16, number)
    # Z85 is base 85 with another alphabet.
    signs = zip("!#$%&()*+-;<=>?@^_`{|}~", ".-:+=^!/*?&<>()[]{}@%$#", strict=True)
    text = base64.b85encode(bitmap, pad=True).decode().swapcase().translate(str.maketrans(dict(signs)))
    vector = {"storageType": "i", "pathOrInlineDv": text, "sizeInBytes": len(bitmap), "cardinality": 1}
    features = {"readerFeatures": ["deletionVectors"], "writerFeatures": ["deletionVectors"]}
    commit = [
        {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, **features}},
        {"remove": {"path": added["path"], "dataChange": True}},
        {"add": added | {"deletionVector": vector}},
    ]
    (log / f"{DeltaTable(folder).version() + 1:020d}.json").write_text("\n".join(map(json.dumps, commit)))


def test_a_mirrored_table(recipes, tmp_path, monkeypatch):
    monkeypatch.setenv("ERP_MIRROR", str(tmp_path))
    folder, rows = tmp_path / "Tables/dbo/Orders", {"OrderId": list(range(10)), "Status": ["open"] * 10}
    write_deltalake(folder, pa.table(rows))
    assert [landed(recipes, "Sales_Erp"), landed(recipes, "Sales_Erp")] == [[10], [0]]
    write_deltalake(folder, pa.table(rows | {"Status": ["paid", *["open"] * 9]}), mode="overwrite")
    hide_row(folder, 3)
    assert landed(recipes, "Sales_Erp") == [1, 1]
    changes = "select order_id, status, _is_deleted from sales_erp.orders where _batch_seq > 1 order by 1"
    assert recipes.tuples(changes) == [(0, "paid", False), (3, None, True)]
    recipes.grifo("reconcile", "Sales_Erp")


def test_sftp(recipes, tmp_path, monkeypatch):
    (outbox := tmp_path / "outbox").mkdir()
    (outbox / "1.csv").write_text("id,amount\n1,5\n2,6\n")
    (outbox / "readme.txt").write_text("No data.")
    with sftp_server(tmp_path, "planted-password") as (port, known_host):
        recipes.write("known_hosts", known_host)
        for name, value in {"HOST": "127.0.0.1", "PORT": str(port), "PASSWORD": "planted-password"}.items():
            monkeypatch.setenv(f"BANK_{name}", value)
        assert landed(recipes, "Payments") == [2]
        (outbox / "2.csv").write_text("id,amount\n3,7\n")
        assert [(row["source"], row["rows_landed"]) for row in recipes.ingest("Payments")] == [("2.csv", 1)]
        assert landed(recipes, "Payments") == [0]
    assert places_holding(recipes.root, "planted") == []


def test_a_source_type_and_a_check_each_take_one_module_and_one_line(project, tmp_path):
    shutil.copytree(REPOSITORY / "ingestion/grifo", tmp_path / "ingestion/grifo")
    for title, text in examples("extending.md").items():
        if edit := re.fullmatch(r"In (\S+), at the end of (\w+)", title):
            code = (tmp_path / edit[1]).read_text()
            end = re.compile(r"^[)}]$", re.MULTILINE).search(code, code.index(f"\n{edit[2]}")).start()
            imports = "from grifo.audit.empty_columns import empty_column_findings\n" * ("checks" in edit[1])
            (tmp_path / edit[1]).write_text(imports + code[:end] + text + code[end:])
        else:
            (tmp_path if title.endswith(".py") else project.root).joinpath(title).write_text(text)
    variables = os.environ | {"PYTHONPATH": str(tmp_path / "ingestion")}
    command = [sys.executable, "-m", "grifo", "ingest"]
    ran = subprocess.run(command, cwd=project.root, env=variables, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    (project.root / "entities/Ops_Python.yml").unlink()
    assert "duckdb" in project.values("select package from ops_python.packages")
    assert project.values("select column_name from control.findings where check_name = 'empty_column'") == ["comment"]
