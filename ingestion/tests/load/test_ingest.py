import hashlib
import os

import duckdb
import pytest
from deltalake import DeltaTable

from grifo.lake.tables import LINEAGE_COLUMNS

ORDERS = "sales_shop.orders"


def statuses(rows):
    return [row["status"] for row in rows]


def test_a_file_lands_once_with_its_raw_copy_and_lineage(project):
    project.declare(snapshot_date_from="%Y-%m-%d")
    source = project.write("data/orders-2024-03-01.csv", "Order ID,Zip\r\n1,00501\r\n2,NA\r\n")
    (landed,) = project.ingest()
    assert statuses(project.ingest()) == ["no_change"]

    rows = project.sql(f"from {ORDERS} order by _row_number")
    assert list(rows[0]) == ["order_id", "zip", *LINEAGE_COLUMNS]
    assert [(row["zip"], row["_row_number"], row["_snapshot_date"]) for row in rows] == [
        ("00501", 1, "2024-03-01"),
        ("NA", 2, "2024-03-01"),
    ]
    assert (rows[0]["_batch_id"], rows[0]["_run_id"]) == (landed["batch_id"], landed["run_id"])
    raw = project.root / "lake/bronze" / rows[0]["_raw_file"]
    assert raw.read_bytes() == source.read_bytes()
    assert raw.name.startswith(hashlib.sha256(source.read_bytes()).hexdigest()[:16])
    table = DeltaTable(project.root / "lake/bronze/Tables/sales_shop/orders")
    assert (table.version(), table.count()) == (1, 2)

    runs = "select domain, status, row_count from control.pipeline_log order by started_at"
    assert project.tuples(runs) == [("Sales", "succeeded", 2), ("Sales", "succeeded", 0)]
    profile = "select row_count, null_count, distinct_count from control.column_profiles where column_name = 'zip'"
    assert project.tuples(profile) == [(2, 0, 2)]


def test_a_changed_file_lands_again_and_a_renamed_copy_is_held(project):
    project.declare()
    project.write("data/report.csv", "id\n1\n")
    project.ingest()
    project.write("data/report.csv", "id\n1\n2\n")
    assert statuses(project.ingest()) == ["published"]
    project.write("data/report (1).csv", "\ufeffid\r\n2\r\n1\r\n")
    assert statuses(project.ingest(expect=3)) == ["quarantined"]
    assert project.findings() == [("duplicate_delivery", None)]
    assert project.values(f"select count(*) from {ORDERS}") == [3]


def test_the_same_rows_on_another_date_are_no_duplicate(project):
    project.declare(snapshot_date_from="%Y%m%d")
    project.write("data/20240101.csv", "id\n1\n")
    project.write("data/20240102.csv", "id\n1\n")
    assert statuses(project.ingest()) == ["published", "published"]


def test_rows_are_accounted_for(project):
    project.declare(format={"tolerance": 0.5})
    project.write("data/a.csv", "id,name\n1,a\n2,b,extra\n3,c\n")
    project.ingest()
    counts = "select rows_read, rows_landed, rows_rejected, rows_skipped from control.activity_log"
    assert project.tuples(counts) == [(3, 2, 1, 0)]
    assert project.findings() == [("rows_rejected", None)]


@pytest.mark.parametrize(("rows", "status"), [(1, 3), (2, 0), (3, 0), (4, 3)])
def test_volume_out_of_range_is_held(project, rows, status):
    project.declare(post_ingestion_tasks={"volume_check": {"min_rows": 2, "max_rows": 3}})
    project.write("data/a.csv", "id\n" + "".join(f"{n}\n" for n in range(rows)))
    project.ingest(expect=status)
    assert project.values(f"select count(*) from {ORDERS}") == [0 if status else rows]
    assert project.values("select status from control.quarantine") == (["held"] if status else [])


def test_an_empty_snapshot_is_held(project):
    project.declare(load={"mode": "snapshot"})
    project.write("data/a.csv", "id\n1\n2\n")
    project.ingest()
    project.write("data/a.csv", "id\n")
    (held,) = project.ingest(expect=3)
    project.grifo("quarantine", "release", held["batch_id"], "--reason", "The shop closed.")
    assert project.values("select row_count from control.publications order by publish_seq") == [2, 0]


def test_a_failure_stops_no_other_entity_and_no_later_file(project):
    project.declare(path="data/*.json")
    project.declare("Sales_Till", path="nowhere/*.csv")
    project.declare("Stock_Depot", path="stock.csv")
    project.write("data/1.json", '[{"id": 1}, {"id"')
    project.write("data/2.json", '[{"id": 2}]')
    project.write("stock.csv", "id\n1\n")
    ran = project.grifo("ingest", "--format", "json", expect=1)
    assert statuses(ran.rows) == ["failed", "published", "failed", "published"]
    assert "data/1.json" in ran.err
    assert "nowhere" in ran.err
    assert project.values(f"select id from {ORDERS}") == ["2"]


def test_a_broken_file_fails_every_run_with_one_finding_until_it_is_mended(project):
    project.declare(path="data/*.json")
    project.write("data/1.json", '[{"id": 1}, {"id"')
    project.ingest(expect=1)
    project.ingest(expect=1)
    assert project.findings() == [("load_failed", None)]
    assert project.values("select status from control.activity_log") == ["failed", "failed"]
    project.write("data/1.json", '[{"id": 1}]')
    assert statuses(project.ingest()) == ["published"]
    assert statuses(project.ingest()) == ["no_change"]


def test_a_failed_file_lands_from_raw_once_the_yaml_is_mended(project):
    project.declare()
    source = project.write("data/a.csv", "city\nMálaga\n".encode("cp1252"))
    assert "encoding" in project.ingest(expect=1)[0]["message"]
    source.unlink()
    assert statuses(project.ingest()) == ["no_change"]
    project.declare(format={"encoding": "cp1252"})
    project.ingest()
    assert project.values(f"select city from {ORDERS}") == ["Málaga"]


def test_a_deleted_bronze_table_is_noticed_and_replayed(project):
    project.declare()
    project.write("data/a.csv", "id\n1\n")
    project.ingest()
    (project.root / "lake/bronze/Tables/sales_shop").rename(project.root / "lost")
    project.write("data/b.csv", "id\n2\n")
    assert "grifo replay" in project.ingest(expect=1)[0]["message"]
    project.grifo("replay", "Orders")
    project.ingest()
    assert project.values(f"select id from {ORDERS} order by 1") == ["1", "2"]


def test_a_lost_checkpoint_loses_and_repeats_nothing(project):
    project.declare()
    project.write("data/a.csv", "id\n1\n")
    project.ingest()
    next(project.root.glob("lake/bronze/Files/batches/*/*/checkpoint*")).write_text("{")
    assert statuses(project.ingest()) == ["no_change"]
    assert project.values("select count(*) from control.column_profiles") == [1]
    assert project.values("select distinct status from control.pipeline_log") == ["succeeded"]


@pytest.mark.parametrize(
    ("old", "new", "words"), [('"format_version":3', '"format_version":4', "newer Grifo"), ("{", "[", "damaged")]
)
def test_a_journal_that_cannot_be_trusted_stops_its_entity(project, old, new, words):
    project.declare()
    project.write("data/a.csv", "id\n1\n")
    project.ingest()
    journal = project.root / "lake/bronze/Files/batches/sales_shop/orders"
    next(journal.glob("checkpoint*")).unlink()
    entry = journal / "00000002.json"
    entry.write_text(entry.read_text().replace(old, new))
    assert words in project.ingest(expect=1)[0]["message"]
    assert project.values(f"select count(*) from {ORDERS}") == [1]


def test_many_unchanged_entities_are_counted_in_the_table_and_listed_in_json(project):
    for number in range(22):
        project.declare(f"Sales_Shop{number}", path=f"data/{number}/*.csv")
        (project.root / f"data/{number}").mkdir(parents=True)
    project.write("data/7/a.csv", "id\n1\n")
    table = project.grifo("ingest").out.splitlines()
    assert [line.split()[0] for line in table if line.startswith("Sales_")] == ["Sales_Shop7.Orders"]
    assert table[-1] == "21 entities had nothing new."
    assert [row["status"] for row in project.ingest()] == ["no_change"] * 22


def csv_of(project, select):
    file = project.write("data/a.csv", "")
    duckdb.sql(select).write_csv(str(file))
    os.utime(file, (0, 0))
    return file


def test_long_rows_load_within_the_memory_limit(project):
    project.declare()
    file = csv_of(project, "select range as id, repeat(md5(range::varchar), 300) as body from range(40000)")
    load = project.spawn("ingest")
    assert load.wait() == 0, load.stderr.read()
    file.unlink()
    assert project.values("select count(*) from sales_shop.orders") == [40000]


def test_distinct_counts_of_a_wide_batch_belong_to_their_columns(project):
    project.declare()
    columns = ", ".join(f"range % {size} as c{size}" for size in range(1, 21))
    csv_of(project, f"select {columns} from range(30000)")
    project.ingest()
    found = project.tuples("select column_name, distinct_count from control.column_profiles")
    assert dict(found) == {f"c{size}": size for size in range(1, 21)}
