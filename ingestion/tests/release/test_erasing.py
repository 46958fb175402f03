"""The first release kept values in its journal entries and, after a compaction, in the Delta log."""

import pytest

from release.released import ReleasedWorkspace
from support.searching import places_holding
from support.workspace import Workspace

# The greatest value of its column, as the log records it.
MARKER = "zzmarker"


@pytest.mark.slow
def test_an_erasure_reaches_all_that_the_release_stored(tmp_path, released):
    old, lake = ReleasedWorkspace(tmp_path / "platform", released(1)), tmp_path / "platform/lake"
    old.declare(primary_key=["id"], format={"tolerance": 0.5})
    old.write("data/1.csv", f"id,who,colour\n1,{MARKER},red\n2,bo,teal\n")
    old.write("data/2.csv", f"id,who,colour\n3,cy,teal\n4,{MARKER},too,many\n")
    old.write("data/3.csv", "id,who,colour\n5,di,olive\n")
    old.ingest()
    old.grifo("maintain")
    folders = {file.parent.name for file in places_holding(lake, MARKER)}
    assert folders > {"_delta_log", "orders"} and places_holding(lake / "bronze/Files/batches", MARKER)

    project = Workspace(old.root)
    project.grifo("erase", "Orders", "--where", f"who={MARKER}", "--reason", "Asked.")
    assert not places_holding(lake, MARKER)
    assert [file.parent.name for file in places_holding(lake / "bronze/Files/batches", "olive")] == ["values"]
    project.write("data/4.csv", f"id,who,colour\n6,ed,red\n7,{MARKER},red\n")
    project.ingest()
    project.grifo("maintain", "--verify")
    project.grifo("replay", "Orders")
    assert project.values("select who from sales_shop.orders order by id") == ["bo", "cy", "di", "ed"]
    assert not places_holding(lake, MARKER)
