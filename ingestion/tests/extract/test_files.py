"""Which files are taken, and how they make batches: in a folder, on abfss:// and on s3://."""

import io
import os
import sys
import threading
import zipfile

import pytest

from support.searching import places_holding
from support.storage import azurite_server, moto_server


@pytest.fixture(scope="module")
def azurite():
    with azurite_server() as server:
        yield server


@pytest.fixture(scope="module")
def moto():
    with moto_server() as server:
        yield server


class Place:
    def __init__(self, kind, request):
        self.project = project = request.getfixturevalue("project")
        self.url, self.credential, self.put = ".", None, project.write
        self.delete = lambda name: (project.root / name).unlink()
        if kind == "abfss":
            server = request.getfixturevalue("azurite")
            (self.url, container), self.credential = server.container(), server.credential
            self.put = lambda name, text: container.upload_blob(name, text, overwrite=True)
            self.delete = container.delete_blob
        elif kind == "s3":
            server = request.getfixturevalue("moto")
            (self.url, bucket), self.credential = server.bucket(), server.credential
            self.put = lambda name, text: bucket.put_object(Key=name, Body=text)
            self.delete = lambda name: bucket.Object(name).delete()

    def declare(self, path, **entity):
        config = {"connection": {"credential": self.credential}} if self.credential else None
        self.project.declare(config=config, path=f"{self.url}/{path}", **entity)


@pytest.fixture(params=["folder", "abfss", "s3"])
def place(request):
    return Place(request.param, request)


def taken(project, expect=0):
    return [(batch["source"] or "").rpartition("/")[2] for batch in project.ingest(expect=expect) if batch["batch_id"]]


def test_new_and_changed_files_are_taken_once(place):
    names = ("part 10.csv", "part 9.csv", "año #1 (50%).csv", "~$part 9.csv", ".hidden.csv", "deep/no.csv", "no.txt")
    for number, name in enumerate(names):
        place.put(f"in/{name}", f"id\n{number}\n")
    place.declare("in/*.csv")
    assert taken(place.project) == ["año #1 (50%).csv", "part 9.csv", "part 10.csv"]
    place.put("in/part 10.csv", "id\n0\n")
    place.put("in/part 9.csv", "id\n1\n8\n")
    assert taken(place.project) == ["part 9.csv"]
    assert taken(place.project) == []


@pytest.mark.parametrize(
    ("path", "names"),
    [("in/a.csv", "a"), ("in", "a b"), ("in/**/*.csv", "a b c"), ("i?/[!a].csv", "b"), ("*/deep/*", "c")],
)
def test_paths_mean_the_same_everywhere(place, path, names):
    from grifo.config.credential import Credential
    from grifo.extract.bucket import list_bucket
    from grifo.extract.folder import list_folder

    for name in ("in/a.csv", "in/b.csv", "in/deep/c.csv", "inbox/d.csv"):
        place.put(name, "id\n1\n")
    if place.credential:
        files = list_bucket(f"{place.url}/{path}", Credential(**place.credential))
    else:
        files = list_folder(place.project.root, path)
    assert sorted(file.origin[-5] for file in files) == names.split()


def test_a_path_that_never_existed_is_an_error(place):
    place.declare("absent/*.csv")
    assert "Nothing exists at this path" in place.project.ingest(expect=1)[0]["message"]


@pytest.mark.parametrize("place", ["abfss", "s3"], indirect=True)
def test_a_missing_container_is_named(place):
    place.url = place.url.replace("://", "://no")
    place.declare("in/*.csv")
    assert "does not exist" in place.project.ingest(expect=1)[0]["message"]
    assert places_holding(place.project.root, os.environ["AZURITE_KEY" if "abfss" in place.url else "MOTO_KEY"]) == []


def test_a_file_open_for_writing_waits_for_the_next_run(project):
    if sys.platform != "linux":
        pytest.skip("only Linux tells whether a file is open for writing")
    project.declare()
    with project.write("data/a.csv", "id\n1\n").open("a") as writer:
        (batch,) = project.ingest()
        writer.write("2\n")
    assert (batch["status"], "still being written" in batch["message"]) == ("skipped", True)
    assert project.ingest()[0]["rows_landed"] == 2


def test_a_file_that_keeps_growing_waits_for_the_next_run(project):
    project.declare()
    file, done = project.write("data/a.csv", "id\n"), threading.Event()

    def append():
        with file.open("a") as writer:
            writer.write("1\n")

    def grow():
        while not done.wait(0.05):
            append()

    append()
    threading.Thread(target=grow).start()
    try:
        assert project.ingest()[0]["status"] == "skipped"
    finally:
        done.set()


def test_a_rewrite_that_keeps_size_and_time_is_seen(project):
    project.declare(load={"on_change": "replace"})
    before = project.write("data/a.csv", "id\n1\n").stat()
    project.ingest()
    os.utime(project.write("data/a.csv", "id\n2\n"), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert taken(project) == ["a.csv"]


def test_a_snapshot_is_all_the_files_of_one_date(project):
    project.declare(load={"mode": "snapshot"}, snapshot_date_from="%Y%m%d")
    for name in ("n_20240102_1", "n_20240102_2", "n_20240101235959"):
        project.write(f"data/{name}.csv", f"id\n{name}\n")

    def landed():
        return [(batch["snapshot_date"], batch["rows_landed"]) for batch in project.ingest()]

    assert landed() == [("2024-01-01", 1), ("2024-01-02", 2)]
    project.write("data/n_20240102_2.csv", "id\nx\ny\n")
    assert landed() == [("2024-01-02", 3)]
    (project.root / "data/n_20240102_2.csv").unlink()
    assert landed() == [("2024-01-02", 1)]


def test_a_date_may_be_in_a_folder_s_name_and_a_file_with_none_stops_no_other(project):
    project.declare(path="data/**/*.csv", snapshot_date_from="%Y-%m-%d")
    project.write("data/2024-03-01/a.csv", "id\n1\n")
    project.write("data/2024-13-45.csv", "id\n2\n")
    good, bad = project.ingest(expect=1)
    assert (good["status"], good["snapshot_date"]) == ("published", "2024-03-01")
    assert "2024-13-45.csv: The file's name has no date" in bad["message"]


def test_source_files_may_live_in_the_lakehouse_without_raw_coming_back(project):
    project.declare(path="lake/bronze/**/*.csv")
    project.write("lake/bronze/Files/landing/a.csv", "id\n1\n")
    assert [taken(project), taken(project)] == [["a.csv"], []]


def test_a_file_that_failed_stops_failing_once_it_is_taken_away(place):
    place.declare("in/*")
    place.put("in/good.csv", "id\n1\n")
    place.put("in/bad.parquet", "This is no Parquet.")
    assert [taken(place.project, expect=1) for _ in range(2)] == [["bad.parquet", "good.csv"], ["bad.parquet"]]
    place.delete("in/bad.parquet")
    assert [batch["status"] for batch in place.project.ingest()] == ["no_change"]


def test_members_of_a_zip_file_land_from_any_place(place):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("orders.csv", "id\n1\n")
        archive.writestr("notes.pdf", "")
    place.put("in/a.zip", content.getvalue())
    place.declare("in/*.zip/*.csv")
    assert [[batch["status"] for batch in place.project.ingest()] for _ in "12"] == [["published"], ["no_change"]]
    assert place.project.values("select id from sales_shop.orders") == ["1"]
