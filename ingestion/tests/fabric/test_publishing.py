"""The semantic model is refreshed only when OneLake shows the Gold that was built."""

import json
import os
import shutil
import struct
from base64 import b85encode
from datetime import UTC, datetime

import duckdb
import pyarrow as pa
import pytest
from deltalake import write_deltalake
from msgspec import structs

from grifo.config.environment import load_environment
from grifo.fabric import publishing
from support.dbt import fake_dbt
from support.fabric import WORKSPACE, item_id

REFRESH = "^POST .*/refreshes$"


def publish(table, rows=3):
    shutil.rmtree(table, ignore_errors=True)
    write_deltalake(table, pa.table({"id": pa.array(range(rows), pa.int64())}))


def make_old(table):
    for entry in table.glob("_delta_log/*"):
        os.utime(entry, (0, 0))


def commit_with(feature, table, *actions):
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": [feature], "writerFeatures": [feature]}
    lines = (json.dumps(action) + "\n" for action in ({"protocol": protocol}, *actions))
    (table / f"_delta_log/{1:020}.json").write_text("".join(lines))


LAGS = {
    "no log yet": shutil.rmtree,
    "the log of the table that was replaced, with as many rows": make_old,
    "created, and not yet filled": lambda table: publish(table, rows=0),
    "without the newest row": lambda table: publish(table, rows=2),
    "a log half written": lambda table: (table / f"_delta_log/{1:020}.json").write_text('{"add": {'),
}


@pytest.fixture
def table(tenant, monkeypatch):
    """The folder of gold.fct_runs. It and dim_dates have three rows, and only the test publishes them."""
    fake_dbt(monkeypatch)
    monkeypatch.setattr(publishing, "PUBLISHING_SECONDS", 0)
    tenant.configure(warehouse="warehouse_db", gold_warehouse="gold_db", semantic_model="Grifo")
    tenant.script("refreshMetadata$", {"value": []})
    tenant.set_database("gold_db", publishes=False)
    with duckdb.connect(tenant.folder / "gold_db.duckdb") as gold:
        gold.execute("create schema gold")
        for name in ("dim_dates", "fct_runs", "fct_runs__dbt_temp"):
            gold.execute(f"create table gold.{name} as from range(3)")
            gold.execute(f"comment on table gold.{name} is '{datetime.now(UTC):%F %T}'")
    tables = tenant.project.root / "lake/gold_db.Warehouse/Tables/gold"
    publish(tables / "dim_dates")
    publish(tables / "fct_runs")
    return tables / "fct_runs"


def test_the_refresh_waits_through_each_kind_of_lag(tenant, table, monkeypatch):
    lags, refreshes = list(LAGS.values()), []

    def time_passes(_):
        refreshes.append(len(tenant.calls(REFRESH)))
        publish(table)
        if lags:
            lags.pop()(table)

    lags.pop()(table)
    monkeypatch.setattr(publishing, "PUBLISHING_SECONDS", 60)
    monkeypatch.setattr("tenacity.nap.time", type("Time", (), {"sleep": time_passes}))
    tenant.project.grifo("run")
    assert (refreshes, len(tenant.calls(REFRESH))) == ([0] * len(LAGS), 1)


def test_a_table_that_stays_behind_fails_the_run_and_the_model_keeps_what_it_had(tenant, table, monkeypatch):
    make_old(table.with_name("dim_dates"))
    assert "OneLake does not show gold.dim_dates" in tenant.project.grifo("run", expect=1).err
    assert tenant.calls(REFRESH) == []
    monkeypatch.setattr("grifo.fabric.checks.check_lakehouses", lambda _: "")
    assert "gold.dim_dates" in tenant.project.grifo("doctor", "--format", "json", expect=1).rows[-1]["message"]


def test_paused_publishing_is_named_and_left_to_whoever_paused_it(tenant, table):
    tenant.set_database("gold_db", publishing="PAUSED")
    assert "DATA_LAKE_LOG_PUBLISHING = AUTO" in tenant.project.grifo("run", expect=1).err
    assert tenant.calls(REFRESH) == []
    tenant.set_database("gold_db", publishing="AUTO")
    tenant.project.grifo("run")
    assert "alter database" not in (tenant.folder / "statements.jsonl").read_text().lower()


def test_rows_that_a_deletion_vector_hides_are_not_counted(tenant, table):
    publish(table, rows=5)
    entry = (table / f"_delta_log/{0:020}.json").read_text().splitlines()
    (add,) = (action["add"] for action in map(json.loads, entry) if "add" in action)
    # Delta's magic number, then a 64-bit Roaring bitmap of rows 0 and 1, in Z85.
    bitmap = struct.pack("<IQIIIHHIHH", 1681511377, 1, 0, 12346, 1, 0, 1, 16, 0, 1)
    digits, lower, upper = b"0123456789", b"abcdefghijklmnopqrstuvwxyz", b"ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    z85 = bytes.maketrans(
        digits + upper + lower + b"!#$%&()*+-;<=>?@^_`{|}~", digits + lower + upper + b".-:+=^!/*?&<>()[]{}@%$#"
    )
    inline = b85encode(bitmap).translate(z85).decode()
    vector = {"storageType": "i", "pathOrInlineDv": inline, "sizeInBytes": len(bitmap), "cardinality": 2}
    remove = {"path": add["path"], "dataChange": True}
    commit_with("deletionVectors", table, {"remove": remove}, {"add": add | {"deletionVector": vector}})
    assert publishing.await_published_gold(load_environment(tenant.project.root)) == 2


def test_a_log_that_delta_rs_is_too_old_for_is_judged_by_its_time(tenant, table):
    commit_with("someLaterFeature", table)
    tenant.project.grifo("run")
    make_old(table)
    tenant.project.grifo("run", expect=1)


@pytest.mark.parametrize(
    ("workspace", "lakehouse", "warehouse"),
    [(WORKSPACE, item_id("metadata_db"), item_id("gold_db")), ("Data", "metadata_db.Lakehouse/", "gold_db.Warehouse")],
)
def test_the_warehouse_is_addressed_as_the_lakehouses_are(tenant, table, workspace, lakehouse, warehouse):
    """The URLs are never opened."""
    onelake = f"abfss://{workspace}@onelake.dfs.fabric.microsoft.com"
    environment = structs.replace(load_environment(tenant.project.root), metadata=f"{onelake}/{lakehouse}")
    assert publishing._in_onelake(environment).location == f"{onelake}/{warehouse}"
