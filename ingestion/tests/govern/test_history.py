import subprocess

from support.workspace import Workspace

CHANGES = """
    select change_type, entity_id, key_path, old_value, new_value from catalog.yaml_changes
    where commit_hash = '{}' order by all
"""
ORDERS = "Sales_Shop.Orders"


def changes(project, commit):
    return project.tuples(CHANGES.format(commit))


def start(project, **entity):
    project.write("data/a.csv", "id\n1\n")
    project.declare(**entity)
    return project.commit()


def test_each_changed_key_is_a_row_with_its_author(project):
    first = start(project, columns=[{"name": "id"}], freshness="1d")
    project.declare(columns=[{"name": "id", "tags": {"security.classification": "PII"}}], freshness="2d")
    second = project.commit(GIT_AUTHOR_NAME="Privacy Team")
    project.ingest()
    project.declare(columns=[{"name": "id", "tags": {"security.classification": "PII"}}])
    third = project.commit()
    project.ingest()
    project.ingest()
    assert {("created", None, None, None, None), ("created", ORDERS, "freshness", None, "1d")} < {
        *changes(project, first)
    }
    assert changes(project, second) == [
        ("created", ORDERS, "columns.id.tags.security.classification", None, "PII"),
        ("modified", ORDERS, "freshness", "1d", "2d"),
    ]
    assert changes(project, third) == [("deleted", ORDERS, "freshness", "2d", None)]
    who = "select author, column_name from catalog.yaml_changes where key_name = 'security.classification'"
    assert project.tuples(who) == [("Privacy Team", "id")]


def test_renames_of_a_file_and_of_an_entity_are_followed(project):
    start(project)
    project.git("mv", "entities/Sales_Shop.yml", "entities/Sales_Store.yml")
    moved = project.commit()
    project.declare("Sales_Store", name="Sales")
    renamed = project.commit()
    project.ingest()
    assert changes(project, moved) == [
        ("renamed", "Sales_Store.Orders", None, ORDERS, "Sales_Store.Orders"),
        ("renamed", None, None, "Sales_Shop", "Sales_Store"),
    ]
    assert changes(project, renamed) == [("renamed", "Sales_Store.Sales", None, "Orders", "Sales")]


def test_a_merge_counts_only_for_what_it_decided(project):
    start(project, freshness="1d", description="a")
    project.git("checkout", "-qb", "side")
    project.declare(freshness="2d", description="b")
    side = project.commit()
    project.git("checkout", "-q", "main")
    project.declare(freshness="3d", description="a")
    project.commit()
    project.git("merge", "-q", "--no-commit", "-s", "ours", "side")
    project.declare(freshness="2d", description="b")
    merge = project.commit()
    project.ingest()
    assert len(changes(project, side)) == 2
    assert changes(project, merge) == [("modified", ORDERS, "freshness", "3d", "2d")]


def test_broken_yaml_and_an_old_password_do_no_harm(project):
    start(project, freshness="1d")
    project.yaml("Sales_Shop.yml", "config: [")
    leak = project.declare("Sales_Crm", {"connection": {"url": "postgresql://app:hunter2@db/crm"}})
    project.commit()
    leak.unlink()
    project.declare(freshness="2d")
    mended = project.commit()
    project.ingest()
    assert [row for row in changes(project, mended) if row[1] == ORDERS] == [
        ("modified", ORDERS, "freshness", "1d", "2d")
    ]
    assert "hunter2" not in str(project.sql("from catalog.yaml_changes"))


def test_a_shallow_clone_says_so_and_is_completed_later(project, tmp_path):
    start(project, path=str(project.root / "data/*.csv"))
    project.declare(path=str(project.root / "data/a.csv"))
    project.commit()
    subprocess.run(["git", "clone", "-q", "--depth=1", project.root.as_uri(), tmp_path / "clone"], check=True)
    clone = Workspace(tmp_path / "clone")
    assert "shallow" in clone.grifo("ingest").err
    assert clone.values("select count(*) from catalog.yaml_changes") == [0]
    clone.git("fetch", "-q", "--unshallow")
    assert "shallow" not in clone.grifo("ingest").err
    assert clone.values("select count(distinct commit_hash) from catalog.yaml_changes") == [2]


def test_a_project_outside_git_says_so(project):
    project.declare()
    project.write("data/a.csv", "id\n1\n")
    assert "no git commit" in project.grifo("ingest").err


def test_a_project_may_be_a_folder_of_its_repository(project):
    project.git("init", "-q", "-b", "main")
    inner = Workspace(project.root / "platform")
    inner.write("data/a.csv", "id\n1\n")
    inner.declare()
    inner.git("add", "entities")
    inner.git("commit", "-qm", "Add the shop")
    inner.ingest()
    commits = "select commit_hash from catalog.yaml_changes intersect select commit_hash from control.pipeline_log"
    assert inner.values(commits) == [inner.git("rev-parse", "HEAD")]
