"""What control.deliveries says about each published file."""

CURRENT = """
    select batch_seq, file_number, status, row_count from control.deliveries
    qualify row_number() over (partition by batch_seq, file_number order by version_number desc) = 1
    order by batch_order, file_number
"""


def test_a_corrected_file_is_superseded_and_the_rest_of_its_batch_is_not(project):
    project.declare(batch="per_run", load={"on_change": "replace"})
    project.write("data/part-10.csv", "id\n1\n")
    project.write("data/part-9.csv", "id\n2\n3\n")
    project.ingest()
    project.write("data/part-9.csv", "id\n")
    project.ingest()
    assert project.tuples(CURRENT) == [(1, 1, "superseded", 2), (1, 2, "current", 1), (2, 1, "current", 0)]
    assert project.values("select count(*) from control.deliveries") == [4]
    assert "part-" not in str(project.sql("from control.deliveries"))


def test_snapshots_stand_in_the_order_of_their_dates_and_fall_back_as_far_as_a_clean_one(project):
    columns = [{"name": "id", "type": "integer", "min": 0, "tolerance": 1}]
    project.declare(load={"mode": "snapshot"}, snapshot_date_from="%Y-%m-%d", columns=columns)
    for day, value in ((4, -1), (1, 1), (2, 2), (3, -2)):
        project.write(f"data/2026-01-0{day}.csv", f"id\n{value}\n")
        project.ingest()
    assert [(row[0], row[2]) for row in project.tuples(CURRENT)] == [
        (2, "superseded"),
        (3, "fallback"),
        (4, "fallback"),
        (1, "current"),
    ]


def test_a_file_is_replaced_at_the_time_of_its_next_version_or_of_a_full_refresh(project):
    project.declare(load={"on_change": "replace"})
    project.write("data/lost.csv", "id\n9\n")
    for value in (1, 2):
        project.write("data/changed.csv", f"id\n{value}\n")
        project.ingest()
    (project.root / "data/lost.csv").unlink()
    project.ingest("Orders", "--full-refresh")
    successors = """
        select own.batch_seq, next.batch_seq from control.deliveries as own
        left join control.deliveries as next on own.replaced_at = next.extracted_at
        qualify row_number() over (partition by own.batch_seq order by own.version_number desc) = 1 order by 1
    """
    assert project.tuples(successors) == [(1, 3), (2, 4), (3, 4), (4, None)]
