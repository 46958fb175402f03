"""Two copies of one task have one run id, and race for one position."""

import pytest

from grifo.core.errors import SupersededError
from grifo.journal.entries import Notice
from grifo.journal.log import Journal
from grifo.journal.records import Finding
from grifo.lake.lakehouse import Lakehouse


def notice(run_id, detail):
    return Notice(
        run_id=run_id, topic="load_failed", finding=Finding("load_failed", "load", "It failed.", "fail", detail=detail)
    )


@pytest.mark.parametrize("losing_run", ["run", "another"])
def test_the_loser_leaves_the_winners_values_and_none_of_its_own(tmp_path, losing_run):
    bronze = Lakehouse(tmp_path, "bronze")
    winner, loser = (Journal(bronze, "sales", "orders") for _ in range(2))
    winner.append(notice("run", "won"))
    with pytest.raises(SupersededError):
        loser.append(notice(losing_run, "lost"))
    assert Journal(bronze, "sales", "orders").entry(1).finding.detail == "won"
    assert len(winner.side_files()) == 1


def test_the_winner_replaces_the_values_of_a_copy_that_was_killed(tmp_path):
    bronze = Lakehouse(tmp_path, "bronze")
    Journal(bronze, "sales", "orders").append(notice("run", "killed"))
    bronze.delete("Files/batches/sales/orders/00000001.json")
    Journal(bronze, "sales", "orders").append(notice("run", "won"))
    assert Journal(bronze, "sales", "orders").entry(1).finding.detail == "won"
