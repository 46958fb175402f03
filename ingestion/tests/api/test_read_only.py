"""`read_only: true` lets a developer read and build on a shared lake, and lets nothing change it."""

import pytest

from grifo.lake.delta import open_or_create
from grifo.lake.lakehouse import Lakehouse, ReadOnlyError
from support.dbt import fake_dbt, new_project
from support.examples import examples
from support.lake import contents

COLUMNS = [{"name": "id", "type": "integer", "max": 5}]


@pytest.fixture
def developer(tmp_path):
    """Prod has loaded two entities and holds a batch. The developer's branch has only one of them."""
    project = new_project(tmp_path / "project")
    project.write("grifo.yml", examples("teams.md")["grifo.yml"])
    project.declare(columns=COLUMNS)
    theirs = project.declare("Sales_Other")
    project.write("data/a.csv", "id\n1\n2\n")
    project.write("data/b.csv", "id\n9\n")
    project.ingest("--env", "prod", expect=3)
    theirs.unlink()
    project.write("data/c.csv", "id\n3\n")
    before = contents(tmp_path / "team")
    yield project
    assert contents(tmp_path / "team") == before


def test_commands_that_write_are_refused_and_the_others_work(developer):
    (held,) = developer.grifo("quarantine", "list", "--format", "json").rows
    published = developer.values("select _batch_id from sales_shop.orders")[0]
    reason = ("--reason", "A mistake.")
    for command in (
        ("ingest",),
        ("ingest", "Orders", "--full-refresh"),
        ("tick",),
        ("deploy",),
        ("maintain",),
        ("replay", "Orders"),
        ("retract", published, *reason),
        ("drop", "Sales_Other.Orders", *reason),
        ("quarantine", "release", held["batch_id"], *reason),
        ("quarantine", "discard", held["batch_id"], *reason),
        ("quarantine", "recheck"),
    ):
        assert "read_only: true" in developer.grifo(*command, expect=2).err, command
    for command in ("status",), ("locks", "list"), ("trace", published):
        developer.grifo(*command)
    for command in ("explain", "propose"):
        developer.grifo(command, held["finding_id"])
    assert developer.ingest("--dry-run")[0]["rows_landed"] == 1
    assert [row["change"] for row in developer.grifo("plan", "--format", "json").rows] == ["removed"]


def test_a_run_has_only_dbts_steps_and_resumes_them(developer, monkeypatch):
    developer.yaml("_tasks.yml", "tasks: [{name: publish, type: command, command: touch published}]")
    fake_dbt(monkeypatch, failure="It failed.")
    developer.grifo("run", expect=1)
    fake_dbt(monkeypatch)
    assert [row["step"] for row in developer.grifo("run", "--resume", "--format", "json").rows] == ["silver", "gold"]
    assert developer.grifo("run", "--resume", "--format", "json").rows == []
    assert not (developer.root / "published").exists()


@pytest.mark.slow
def test_a_run_builds_the_developers_own_warehouse(developer):
    developer.grifo("run")
    assert developer.values("select id from silver.sales_shop__orders order by id") == [1, 2]
    assert developer.values("select count(*) from gold.dim_entities where is_active") == [2]
    assert [path.name for path in developer.root.glob("*.duckdb")] == ["dev.duckdb"]


def test_the_storage_itself_refuses_each_kind_of_write(tmp_path):
    Lakehouse(tmp_path, "lake").write("Files/a", b"1")
    (tmp_path / "file").write_text("2")
    lakehouse, before = Lakehouse(tmp_path, "lake", read_only=True), contents(tmp_path)
    for write in (
        lambda: lakehouse.write("Files/a", b"2"),
        lambda: lakehouse.write_once("Files/b", b"2"),
        lambda: lakehouse.move_in("Files/b", tmp_path / "file"),
        lambda: lakehouse.copy("Files/a", "Files/b"),
        lambda: lakehouse.delete("Files/a"),
        lambda: lakehouse.prune("Files"),
        lambda: open_or_create(lakehouse, "sales", "orders", {"id": "integer"}),
    ):
        with pytest.raises(ReadOnlyError):
            write()
    assert not lakehouse.scratch("run").is_relative_to(tmp_path)
    assert (lakehouse.read("Files/a"), contents(tmp_path)) == (b"1", before)


@pytest.mark.parametrize(
    ("dev", "prod", "remedy"),
    [
        ("{}", "{target: prod}", "Set 'bronze' and 'metadata' in both"),
        ("{bronze: ./lake/bronze/, metadata: a}", "{}", "Set 'bronze' in both"),
        ("{bronze: a}", "{bronze: b}", "Set 'metadata' in both"),
        ("{bronze: a, metadata: b}", "{bronze: a, metadata: b}", None),
        ("{bronze: a, metadata: b}", "{}", None),
        ("{read_only: true}", "{}", None),
    ],
)
def test_environments_that_share_a_lake_by_default_are_refused(project, dev, prod, remedy):
    project.write("grifo.yml", f"environments:\n  dev: {dev}\n  prod: {prod}\n")
    project.declare()
    project.write("data/a.csv", "id\n1\n")
    for command in ("validate",), ("plan", "--format", "json"), ("ingest", "--env", "prod"):
        told = project.grifo(*command, expect=2 if remedy else 0).err
        assert told.count("'dev' and 'prod' share a lake by default") == bool(remedy)
        assert (remedy or "") in told
    assert bool(list(project.root.glob("**/Files"))) != bool(remedy)
