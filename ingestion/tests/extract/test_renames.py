"""A renamed file keeps its rows, and a copy or a second delivery is still held."""

import os

import pytest

COUNTING = """
    select id from sales_shop.orders semi join (
        from control.deliveries
        qualify row_number() over (partition by batch_id, file_number order by version_number desc) = 1
    ) on _batch_id = batch_id and _source_key = source_key and status = 'current'
    order by id
"""


@pytest.fixture
def logs(project):
    project.declare(load={"on_change": "replace"})
    write(project, "app", 1)
    project.ingest()
    return project


def write(project, name, row):
    return project.write(f"data/{name}.csv", f"id\n{row}\n")


def move(project, old, new):
    (project.root / f"data/{old}.csv").replace(project.root / f"data/{new}.csv")


def statuses(project, expect=0):
    return [outcome["status"] for outcome in project.ingest(expect=expect)]


def test_a_rotation_keeps_every_row_once_also_when_the_oldest_file_is_overwritten(logs):
    for row in (2, 3, 4):
        if row > 2:
            move(logs, "app.1", "app.2")
        move(logs, "app", "app.1")
        write(logs, "app", row)
        assert statuses(logs) == ["published"]
    assert statuses(logs) == ["no_change"]
    assert logs.values(COUNTING) == ["1", "2", "3", "4"]


def test_the_old_name_may_be_used_later_and_the_new_one_takes_corrections(logs):
    move(logs, "app", "kept")
    assert statuses(logs) == ["no_change"]
    write(logs, "app", 2)
    assert statuses(logs) == ["published"]
    assert logs.values(COUNTING) == ["1", "2"]
    write(logs, "kept", 3)
    logs.ingest()
    assert logs.values(COUNTING) == ["2", "3"]


@pytest.mark.parametrize("is_first_removed", [False, True])
def test_a_copy_and_a_second_delivery_are_held(logs, is_first_removed):
    os.utime(write(logs, "again", 1), (0, 0))
    if is_first_removed:
        (logs.root / "data/app.csv").unlink()
    assert statuses(logs, expect=3) == ["quarantined"]


def test_a_file_that_is_emptied_is_not_taken_for_another_that_was_empty(logs):
    logs.write("data/other.csv", "id\n")
    logs.ingest()
    logs.write("data/app.csv", "id\n")
    write(logs, "other", 2)
    logs.ingest()
    assert logs.values(COUNTING) == ["2"]


def test_a_log_that_grew_before_its_rotation_counts_each_row_once(project):
    project.declare()
    write(project, "app", 1)
    project.ingest()
    write(project, "app", "1\n2")
    move(project, "app", "app.1")
    write(project, "app", 3)
    project.ingest()
    assert project.values(COUNTING) == ["1", "2", "3"]


def test_a_rename_is_recognised_with_no_checkpoint(logs):
    (checkpoint,) = logs.root.glob("lake/bronze/Files/batches/**/checkpoint*")
    checkpoint.unlink()
    move(logs, "app", "kept")
    assert logs.ingest()[0]["status"] == "no_change"
