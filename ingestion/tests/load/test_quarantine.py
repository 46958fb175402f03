import pytest

ORDERS = "sales_shop.orders"
EVENTS = "select status from control.quarantine order by event_at"


def declare(project, min_rows):
    project.declare(post_ingestion_tasks={"volume_check": {"min_rows": min_rows}})


@pytest.fixture
def held(project):
    """A batch of one row is held, and a later one of two rows has landed."""
    declare(project, 2)
    project.write("data/1.csv", "id\n1\n")
    project.write("data/2.csv", "id\n2\n3\n")
    first, second = project.ingest(expect=3)
    assert (first["status"], second["status"]) == ("quarantined", "published")
    return first["batch_id"]


def queue(project):
    return [row["batch_id"] for row in project.grifo("quarantine", "list", "--format", "json").rows]


def test_a_release_publishes_after_the_later_batch_and_records_why(project, held):
    assert queue(project) == [held]
    project.grifo("quarantine", "release", held[:8], "--reason", "A bank holiday.")
    order = project.tuples(f"select id, _batch_seq, _publish_seq from {ORDERS} order by id")
    assert order == [("1", 1, 2), ("2", 2, 1), ("3", 2, 1)]
    assert project.values(EVENTS) == ["held", "released"]
    assert project.values("select reason from control.quarantine where status = 'released'") == ["A bank holiday."]
    assert queue(project) == []


def test_a_discarded_batch_never_returns(project, held):
    project.grifo("quarantine", "discard", held, "--reason", "A partial export.")
    assert [row["status"] for row in project.ingest()] == ["no_change"]
    assert project.values(EVENTS) == ["held", "discarded"]
    assert project.values(f"select count(*) from {ORDERS}") == [2]


@pytest.mark.parametrize("first", ["release", "discard"])
@pytest.mark.parametrize("second", ["release", "discard"])
def test_a_batch_is_decided_once(project, held, first, second):
    project.grifo("quarantine", first, held, "--reason", "First.")
    assert "is not held" in project.grifo("quarantine", second, held, "--reason", "Second.", expect=2).err
    assert project.values(f"select count(*) from {ORDERS}") == [3 if first == "release" else 2]


def test_a_decision_needs_a_reason_and_a_batch(project, held):
    project.grifo("quarantine", "release", held, expect=2)
    project.grifo("quarantine", "release", held, "--reason", " ", expect=2)
    assert "no batch" in project.grifo("quarantine", "release", "0123456789", "--reason", "x", expect=2).err
    assert queue(project) == [held]


def test_a_recheck_follows_the_yaml(project, held):
    project.grifo("quarantine", "recheck", expect=3)
    assert (queue(project), len(project.findings())) == ([held], 1)
    declare(project, 1)
    project.grifo("quarantine", "recheck", held)
    assert project.values(EVENTS) == ["held", "released"]
    assert project.values(f"select count(*) from {ORDERS}") == [3]


def test_a_tampered_raw_file_is_not_released(project, held):
    next(project.root.glob("lake/bronze/Files/raw/**/*_1.csv")).write_text("id\n9\n")
    assert "hash" in project.grifo("quarantine", "release", held, "--reason", "x", expect=1).err
    assert queue(project) == [held]
