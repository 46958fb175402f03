"""What the earlier formats kept outside the journal, or spelled otherwise, is carried over."""

import time

import pytest

from release.released import ReleasedWorkspace
from support.workspace import Workspace

pytestmark = pytest.mark.slow


def write(project, name, row):
    return project.write(f"data/{name}.csv", f"id\n{row}\n")


def counting(project):
    return project.values("""
        select id from sales_shop.orders semi join (
            select distinct on (batch_id, file_number) * from control.deliveries order by version_number desc
        ) on _batch_id = batch_id and status = 'current' order by id
    """)


@pytest.mark.parametrize("version", [1, 2])
def test_stamps_and_expired_files_outlive_every_checkpoint(tmp_path, released, version):
    old = ReleasedWorkspace(tmp_path, released(version))
    old.write("grifo.yml", "environments: {dev: {raw_retention: 1s}}")
    old.declare()
    first, _ = write(old, "a", 1), write(old, "b", 2)
    old.ingest()
    time.sleep(1)
    old.grifo("maintain", "Orders")

    new = Workspace(tmp_path)
    new.ingest()
    for file in tmp_path.glob("lake/bronze/Files/batches/*/*/[a-z]*.json"):
        file.unlink()
    first.rename(first.with_name("moved.csv"))
    assert new.ingest()[0]["status"] == "no_change"
    new.grifo("replay", "Orders")
    assert counting(new) == ["1", "2"]


def test_a_log_that_format_1_held_after_its_rotation_counts_once(tmp_path, released):
    old = ReleasedWorkspace(tmp_path, released(1))
    old.declare()
    log = write(old, "app", 1)
    old.ingest()
    log.rename(log.with_name("app.1.csv"))
    write(old, "app", 2)
    (held,) = (row["batch_id"] for row in old.ingest(expect=3) if row["status"] == "quarantined")

    new = Workspace(tmp_path)
    new.ingest()
    assert counting(new) == ["1", "2"]
    new.grifo("quarantine", "release", held, "--reason", "It is the old log.")
    assert counting(new) == ["1", "2"]


def test_a_column_that_landed_without_its_marks_keeps_its_name(tmp_path, released):
    old = ReleasedWorkspace(tmp_path, released(2))
    old.grifo("init", ".")
    old.yaml(
        "Sales_Shop.yml",
        """
        config: {source_type: file}
        entities:
          - name: Orders
            path: data/*.csv
            primary_key: [ผู้ซื้อ]
            columns:
              - {name: ผู้ซื้อ, type: string}
        """,
    )
    old.write("data/a.csv", "ผู้ซื้อ\na\n")
    old.ingest()

    new = Workspace(tmp_path)
    new.write("data/b.csv", "ผู้ซื้อ\nb\n")
    assert "{name: ผ_ซ_อ, source_names: [ผู้ซื้อ]}" in new.ingest(expect=1)[0]["message"]
    new.grifo("generate")
    new.ingest()
    assert new.values("select ผ_ซ_อ from sales_shop.orders order by 1") == ["a", "b"]
    assert "ผ_ซ_อ" in next(tmp_path.glob("models/silver/*/*orders.sql")).read_text()
