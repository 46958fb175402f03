"""The releases published a file's row of totals as data."""

import pytest

from release.released import ReleasedWorkspace
from support.workspace import Workspace


@pytest.mark.slow
def test_a_published_total_stays_through_a_replay_and_an_erasure_until_the_yaml_sets_it_aside(tmp_path, released):
    old = ReleasedWorkspace(tmp_path / "platform", released(2))
    old.declare()
    old.write("data/1.csv", "who,amount\nzzmarker,10\nb,80\nc,120\nTotal,210\n")
    old.ingest()

    project, names = Workspace(old.root), "select who from sales_shop.orders order by _batch_seq, _row_number"
    project.write("data/2.csv", "who,amount\nd,5\ne,6\nTotal,11\n")
    project.ingest()
    project.grifo("replay", "Orders")
    assert project.values(names) == ["zzmarker", "b", "c", "Total", "d", "e"]
    project.grifo("erase", "Orders", "--where", "who=zzmarker", "--reason", "Asked.")
    project.grifo("replay", "Orders")
    assert project.values(names) == ["b", "c", "Total", "d", "e"]
    project.declare(format={"extra_rows": "set_aside"})
    project.grifo("replay", "Orders")
    assert project.values(names) == ["b", "c", "d", "e"]
