from datetime import timedelta

from grifo.core import clock


def test_an_expired_raw_file_is_no_fault_and_a_lost_one_is(project):
    project.write("grifo.yml", "environments: {dev: {raw_retention: 1d}}")
    project.declare(primary_key=["id"])
    project.write("data/a.csv", "id\n1\n")
    project.write("data/b.csv", "id\n2\n")
    expired, lost = (outcome["batch_id"] for outcome in project.ingest())
    with clock.simulated(clock.now() + timedelta(days=2)):
        project.grifo("maintain", "Orders")
    (newest,) = project.root.glob("lake/bronze/Files/raw/**/*.csv")
    newest.unlink()

    for target, status, told in [([expired], 0, "expired"), (["Orders", "1"], 0, "expired"), ([lost], 1, "missing")]:
        assert project.grifo("trace", *target, "--format", "json", expect=status).rows[0]["hash_check"] == told
