"""Zip files, whose members are loaded as files."""

import gzip
import io
import warnings
import zipfile

from grifo.extract import archives, folder
from grifo.read import limits


def zipped(*members, method=zipfile.ZIP_DEFLATED):
    content = io.BytesIO()
    with warnings.catch_warnings(action="ignore"), zipfile.ZipFile(content, "w", method) as archive:
        for name, text in members:
            archive.writestr(name, text)
    return content.getvalue()


def ids(project):
    return project.values("select id from sales_shop.orders order by _batch_seq, id")


def test_each_member_is_a_file_and_lands_once(project, monkeypatch):
    project.declare(path="data/*.ZIP", snapshot_date_from="%Y-%m-%d")
    members = [("b/", ""), ("b\\2024-01-02.csv", "id\n2\n"), ("../2024-01-01.csv.gz", gzip.compress(b"id\n1\n"))]
    project.write("data/a.ZIP", zipped(*members, ("__MACOSX/._2024-01-02.csv", "\0")))
    assert [(batch["source"], batch["snapshot_date"]) for batch in project.ingest()] == [
        ("data/a.ZIP/../2024-01-01.csv.gz", "2024-01-01"),
        ("data/a.ZIP/b/2024-01-02.csv", "2024-01-02"),
    ]
    with monkeypatch.context() as unread:
        unread.delattr(folder.FolderFile, "chunks")
        assert [batch["status"] for batch in project.ingest()] == ["no_change"]
    project.write("data/a.ZIP", zipped(*members, ("2024-01-03.csv", "id\n3\n")))
    assert [batch["source"] for batch in project.ingest()] == ["data/a.ZIP/2024-01-03.csv"]
    (project.root / "data/a.ZIP").unlink()
    project.grifo("replay", "Orders", "--reason", "to see that raw has the members")
    assert ids(project) == ["1", "2", "3"]


def test_the_path_can_choose_among_the_members(project):
    project.write("data/a.zip", zipped(("x/orders_1.csv", "id\n1\n"), ("x/stores.csv", "id\n9\n"), ("notes.pdf", "")))
    draft = project.grifo("discover", "data/*.zip/*orders*.csv").out
    project.write("entities/Sales_Shop.yml", draft)
    project.ingest()
    assert ids(project) == [1]


def test_a_snapshot_waits_for_its_damaged_archive(project):
    project.declare(path="data", load={"mode": "snapshot"})
    project.write("data/a.zip", zipped(("a.csv", "id\n1\n")))
    whole = zipped(("b.csv", "id\n2\n"), ("c.csv", "id\n3\n"), method=zipfile.ZIP_STORED)
    for damaged in (whole[:-9], whole.replace(b"id\n3", b"id\n4")):
        project.write("data/b.zip", damaged)
        (failed,) = project.ingest(expect=1)
        assert "damaged" in failed["message"]
    project.write("data/b.zip", whole)
    assert [batch["rows_landed"] for batch in project.ingest()] == [3]


def test_archives_that_are_refused_name_their_cause_and_stop_no_other(project, monkeypatch):
    monkeypatch.setattr(limits, "ANY_RATIO_BELOW_BYTES", 2**20)
    monkeypatch.setattr(archives, "MAX_ARCHIVE_MEMBERS", 2)
    locked = bytearray(zipped(("a.csv", "id\n")))
    locked[locked.index(b"PK\x01\x02") + 8] |= 1
    refused = {
        "500 times": zipped(("a.csv", "0" * 2**20), ("b.csv", "0" * 2**20)),
        "2 members": zipped(*((f"{number}.csv", "") for number in range(3))),
        "password": bytes(locked),
        "Deflate": zipped(("a.csv", "id\n"), method=zipfile.ZIP_BZIP2),
        "one name": zipped(("a.csv", "id\n1\n"), ("a.csv", "id\n2\n")),
        "damaged": b"id\n1\n",
    }
    project.declare(path="data", snapshot_date_from="%Y-%m-%d")
    for number, content in enumerate([*refused.values(), zipped(("2024-01-01.csv", "id\n7\n"))]):
        project.write(f"data/{number}.zip", content)
    messages = [batch["message"] for batch in project.ingest(expect=1) if batch["status"] == "failed"]
    assert [cause in message for cause, message in zip(refused, messages, strict=True)] == [True] * 6
    assert ids(project) == ["7"]
