"""A damaged lake never shrinks Silver or lets personal data into it. The build says how to mend the lake."""

import shutil
from contextlib import nullcontext

import pytest

from support.dbt import failed, new_project
from support.fabric import fabric_tenant
from support.silver import silver_builds

pytestmark = pytest.mark.slow

COLUMNS = [{"name": "id", "type": "integer"}, {"name": "contact", "type": "string"}]
FULL_REFRESH_OR_NOT = (["run"], ["run", "--full-refresh"])


def newest(table, pattern):
    return max(table.glob(pattern))


def garble(file):
    file.write_bytes(file.read_bytes()[:-40] + b"\xff" * 40)


DAMAGE = {
    "lost_commit": lambda table: newest(table, "_delta_log/*.json").unlink(),
    "deleted": shutil.rmtree,
    "emptied_commit": lambda table: newest(table, "_delta_log/*.json").write_text(""),
    "torn_commit": lambda table: newest(table, "_delta_log/*.json").write_text('{"add": {"pa'),
    "lost_file": lambda table: newest(table, "*.parquet").unlink(),
    "garbled_file": lambda table: garble(newest(table, "*.parquet")),
}


def declare(project, names):
    for name in names:
        project.declare(f"Shop_{name.title().replace('_', '')}", path="data/*.csv", primary_key=["id"], columns=COLUMNS)
    project.grifo("generate")


def on(engine, project):
    return fabric_tenant(project, warehouse="warehouse_db") if engine == "fabric" else nullcontext()


def lakehouse(project, name):
    return next(project.root.glob(f"lake/{name}*"))


# A table that cannot be read at all fails the endpoint's refresh on Fabric, before dbt starts.
@pytest.mark.parametrize(("engine", "kinds"), [("duckdb", list(DAMAGE)), ("fabric", ["lost_commit", "deleted"])])
def test_silver_keeps_its_rows_until_a_replay_mends_bronze(tmp_path, engine, kinds):
    project, schemas = new_project(tmp_path / "project"), {kind: f"shop_{kind.replace('_', '')}" for kind in kinds}
    declare(project, kinds)
    with on(engine, project), silver_builds(project) as silver:
        project.write("data/1.csv", "id,contact\n1,a\n")
        project.write("data/2.csv", "id,contact\n2,b\n")
        project.ingest()
        silver.build("run")
        before = silver.tables()
        for kind, schema in schemas.items():
            DAMAGE[kind](lakehouse(project, "bronze") / "Tables" / schema / "orders")

        for command in FULL_REFRESH_OR_NOT:
            run = silver.build(*command, succeeds=False)
            assert failed(run) == before.keys()
            assert [node.message for node in run.nodes if "`grifo replay " not in node.message] == []
            assert silver.tables() == before

        for schema in schemas.values():
            project.grifo("replay", f"{schema}.orders")
        silver.build()
        assert [sorted(silver.values(f"{schema}__orders", "id")) for schema in schemas.values()] == [[1, 2]] * len(
            kinds
        )


@pytest.mark.parametrize("engine", ["duckdb", "fabric"])
@pytest.mark.parametrize("last_load", ["published", "quarantined"])
def test_restored_control_tables_neither_shrink_silver_nor_show_detected_pii(tmp_path, engine, last_load):
    project, backup = new_project(tmp_path / "project"), tmp_path / "backup"
    limit = {"volume_check": {"max_rows": 9 if last_load == "published" else 1}}
    project.declare(primary_key=["id"], columns=COLUMNS, post_ingestion_tasks=limit)
    project.grifo("generate")
    with on(engine, project), silver_builds(project) as silver:
        project.write("data/1.csv", "id,contact\n1,none\n")
        project.ingest()
        metadata = lakehouse(project, "metadata")
        shutil.copytree(metadata, backup)
        project.write("data/2.csv", "id,contact\n2,ada@example.com\n3,bo@example.com\n")
        assert project.ingest(expect=None)[0]["status"] == last_load
        silver.build("run")
        before = silver.tables()
        assert "contact" not in before["sales_shop__orders"][0]

        shutil.rmtree(metadata)
        backup.rename(metadata)
        for command in FULL_REFRESH_OR_NOT:
            assert "Run `grifo ingest`" in silver.build(*command, succeeds=False).message
            assert silver.tables() == before

        project.ingest(expect=None)
        silver.build()
        assert silver.tables() == before


def test_silver_follows_a_new_lake_only_when_told_to(tmp_path):
    project = new_project(tmp_path)
    project.declare(primary_key=["id"], columns=COLUMNS)
    project.grifo("generate")
    with silver_builds(project) as silver:
        project.write("data/1.csv", "id,contact\n1,a\n2,b\n")
        project.ingest()
        silver.build("run")
        shutil.rmtree(project.root / "lake")
        project.write("data/1.csv", "id,contact\n3,c\n")
        project.ingest()
        assert "dbt build --full-refresh" in silver.build("run", succeeds=False).message
        assert sorted(silver.values("sales_shop__orders", "id")) == [1, 2]
        silver.build("build", "--full-refresh")
        assert silver.values("sales_shop__orders", "id") == [3]
