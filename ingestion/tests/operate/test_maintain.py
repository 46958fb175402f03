from datetime import timedelta

import pytest

from grifo.core import clock
from grifo.operate import maintain

ROWS = "from sales_shop.orders order by id"


@pytest.fixture
def loaded(project):
    project.declare(post_ingestion_tasks={"volume_check": {"max_rows": 1}})
    for name, content in enumerate(["id\n1\n", "id\n2\n3\n", "id,note\n4,x\n", "id,note\n5,y\n"]):
        project.write(f"data/{name}.csv", content)
    project.ingest(expect=3)
    return project


def upkeep(project, *arguments, expect=0):
    return project.grifo("maintain", *arguments, "--format", "json", expect=expect).rows[0]


def raw_files(project):
    return sorted(path.name.partition("_")[2] for path in project.root.glob("lake/bronze/Files/raw/**/*.csv"))


def test_upkeep_keeps_the_rows_and_the_fence(loaded, monkeypatch):
    before = loaded.sql(ROWS)
    table = loaded.root / "lake/bronze/Tables/sales_shop/orders"
    assert (upkeep(loaded)["files_compacted"], len(list(table.glob("*.parquet")))) == (3, 4)
    monkeypatch.setattr(maintain, "VACUUM_AFTER_HOURS", 0)
    assert upkeep(loaded)["files_vacuumed"] == 3
    for entry in sorted(table.glob("_delta_log/*.json"))[:-1]:
        entry.unlink()
    assert loaded.sql(ROWS) == before
    loaded.write("data/9.csv", "id,note\n9,z\n")
    loaded.ingest()
    assert len(loaded.sql(ROWS)) == 4


def test_verify_names_a_changed_raw_file(loaded):
    assert upkeep(loaded, "--verify")["raw_verified"] == 4
    next(loaded.root.glob("lake/bronze/Files/raw/**/*_2.csv")).write_text("id\n")
    upkeep(loaded)
    assert "_2.csv" in upkeep(loaded, "--verify", expect=1)["message"]


def test_raw_expires_only_when_configured_and_never_while_it_is_needed(loaded):
    with clock.simulated(clock.now() + timedelta(days=400)):
        upkeep(loaded)
        assert len(raw_files(loaded)) == 4
        loaded.write("grifo.yml", "environments: {dev: {raw_retention: 500d}}")
        assert upkeep(loaded)["raw_expired"] == 0
        loaded.write("grifo.yml", "environments: {dev: {raw_retention: 365d}}")
        upkeep(loaded, "--verify")
        assert raw_files(loaded) == ["1.csv", "3.csv"]
        assert loaded.ingest()[0]["status"] == "no_change"
