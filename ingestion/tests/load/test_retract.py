"""Bronze, the journal and the control tables. Silver's side is in transform/test_silver_sequences.py."""

import pytest
from deltalake import DeltaTable

from load.test_children import LINES, ORDERS, declare, deliver, lines, order
from support.table import OrdersTable, standings
from support.workspace import Workspace

WHY = ("--reason", "It was in cents.")


def ids(project):
    return project.values("select id::int from sales_shop.orders order by 1")


def load(project, name, content, expect=0):
    project.write(f"data/{name}.csv", content)
    return project.ingest(expect=expect)[0]["batch_id"]


def test_a_batch_leaves_a_compacted_table_and_can_come_back(project, monkeypatch):
    monkeypatch.setenv("GRIFO_ACTOR", "Sales")
    project.declare(load={"on_change": "replace"})
    load(project, "a", "id\n1\n2\n")
    wrong = load(project, "a", "id\n3\n4\n5\n")
    load(project, "b", "id\n6\n")
    project.grifo("maintain")
    table = DeltaTable(project.root / "lake/bronze/Tables/sales_shop/orders")
    assert len(table.file_uris()) == 1

    assert "3 rows) left Bronze" in project.grifo("retract", wrong[:8], *WHY).err
    assert (ids(project), standings(project)) == ([1, 2, 6], ["current", "retracted", "current"])
    assert project.tuples("select action, batch_id, actor, reason, row_count from control.corrections") == [
        ("retract", wrong, "Sales", WHY[1], 3)
    ]
    table.update_incremental()
    assert table.transaction_version(f"grifo-batch-{wrong}") == 0
    assert project.ingest()[0]["status"] == "no_change"
    project.grifo("replay", "Orders")
    project.grifo("maintain", "--verify")
    assert ids(project) == [1, 2, 6]

    project.grifo("quarantine", "release", wrong, "--reason", "It was right after all.")
    assert (ids(project), standings(project)) == ([1, 2, 3, 4, 5, 6], ["superseded", "current", "current"])


def test_what_cannot_be_retracted_is_refused(project):
    project.declare(post_ingestion_tasks={"volume_check": {"min_rows": 2}})
    published, held = load(project, "a", "id\n1\n2\n"), load(project, "b", "id\n3\n", expect=3)
    for arguments, message in [
        ((held, *WHY), f"grifo quarantine discard {held}"),
        (("0123456789", *WHY), "There is no batch"),
        ((published, "--reason", "#4711"), "in words"),
        ((published, *WHY, "--refetch"), "only to the modes delta and sync"),
    ]:
        assert message in project.grifo("retract", *arguments, expect=2).err
    assert ids(project) == [1, 2]
    project.grifo("retract", published, *WHY)
    assert "already retracted" in project.grifo("retract", published, *WHY, expect=2).err
    assert ids(project) == []


def test_later_batches_are_judged_as_if_it_had_been_discarded(tmp_path):
    def day(number, scale=1, header="id,amount,note"):
        return f"{header}\n" + "".join(f"{number}{n:02d},{(10 + n * 7 % 80) * scale},x\n" for n in range(60))

    def story(action, *command):
        project = Workspace(tmp_path / action)
        checks = {"distribution_check": {"action": action}}
        project.declare(columns=[{"name": "amount", "type": "integer"}], post_ingestion_tasks=checks)
        for number in range(1, 7):
            project.write(f"data/{number}.csv", day(number))
        wrong = (load(project, 7, day(7), expect=0), load(project, 8, day(8, 100, "id,amount,extra"), expect=None))[1]
        finding = project.values("select finding_id from control.findings where check_name = 'magnitude'")[0]
        assert " ".join(("grifo", *command, wrong)) in project.grifo("explain", finding).out
        project.grifo(*command, wrong, *WHY)
        later = load(project, 9, day(9)), load(project, 10, day(10, 100), expect=None)
        findings = f"select message, observed, confidence from control.findings where batch_id in {later} order by 1"
        columns = "select column_name, arg_max(is_present, version_number) as p from catalog.columns group by 1"
        return project.tuples(findings), project.values(f"select column_name from ({columns}) where p order by 1")

    retracted = story("warn", "retract")
    assert retracted == story("quarantine", "quarantine", "discard")
    assert (len(retracted[0]), retracted[1]) == (1, ["amount", "id", "note"])


@pytest.mark.parametrize(("flags", "expected"), [((), [1, 4]), (("--refetch",), [1, 2, 3, 4])])
def test_refetch_rewinds_the_cursor(project, flags, expected):
    table, batches = OrdersTable(project), []
    for changed, keys in enumerate([[1], [2, 3], [4]], 1):
        table.put(keys, changed)
        batches.append(project.ingest()[0]["batch_id"])
    project.grifo("retract", batches[1], *WHY, *flags)
    project.ingest()
    assert ids(project) == expected


def test_a_child_s_batch_goes_and_comes_back_with_its_parent_s(project):
    declare(project, ORDERS, LINES)
    deliver(project, 1, order(1, "a"))
    deliver(project, 2, order(2, "b"))
    *_, child, _, parent = (row["batch_id"] for row in project.ingest())
    retracted = project.grifo("retract", parent, *WHY, "--format", "json").rows
    assert [(row["batch_id"], row["status"]) for row in retracted] == [(child, "retracted"), (parent, "retracted")]
    project.ingest()
    assert lines(project) == [("1", "a")]
    assert "Release that one" in project.grifo("quarantine", "release", child, *WHY, expect=2).err
    project.grifo("quarantine", "release", parent, *WHY)
    project.ingest()
    assert lines(project) == [("1", "a"), ("2", "b")]


def test_a_child_that_missed_the_retraction_follows_at_its_next_load(project):
    declare(project, ORDERS, LINES)
    deliver(project, 1, order(1, "a"))
    parent = project.ingest()[1]["batch_id"]
    declare(project, ORDERS)
    project.grifo("retract", parent, *WHY)
    declare(project, ORDERS, LINES)
    assert [row["status"] for row in project.ingest()] == ["retracted", "no_change"]
    assert project.values("select reason from control.corrections") == [WHY[1]] * 2


def test_a_full_refresh_follows_a_cursor_that_went_back(project):
    table = OrdersTable(project)
    table.put([1, 2], changed=10)
    project.ingest()
    table.run("delete from orders")
    assert "source empty" in project.ingest("Orders", "--full-refresh", expect=1)[0]["message"]
    assert standings(project) == ["current"]
    table.put([1], changed=3)
    refresh = project.ingest("Orders", "--full-refresh", "--reason", "It was restored.")[0]["batch_id"]
    table.put([3], changed=4)
    project.ingest()
    assert (ids(project), standings(project)) == ([1, 1, 2, 3], ["replaced", "current", "current"])
    assert ("full_refresh", "It was restored.", 2) in project.tuples(
        "select action, reason, row_count from control.corrections"
    )

    project.grifo("retract", refresh, *WHY, "--refetch")
    assert standings(project) == ["current", "retracted", "current"]
    assert project.ingest()[0]["rows_landed"] == 2
    assert standings(project) == ["replaced", "retracted", "replaced", "current"]


def test_a_full_refresh_of_files_drops_those_that_are_gone_and_keeps_one_whose_new_version_is_held(project):
    project.declare(post_ingestion_tasks={"volume_check": {"min_rows": 2}})
    for number, name in enumerate("abcd"):
        project.write(f"data/{name}.csv", f"id\n{number}1\n{number}2\n")
    project.ingest()
    (project.root / "data/b.csv").unlink()
    project.write("data/c.csv", "id\n9\n")
    (project.root / "data/d.csv").rename(project.root / "data/e.csv")
    refreshed = project.ingest("Orders", "--full-refresh", expect=3)
    assert [row["status"] for row in refreshed] == ["published", "quarantined", "published"]
    assert standings(project) == ["superseded", "replaced", "current", "replaced", "current", "current"]
    assert project.ingest()[0]["status"] == "no_change"


def test_a_full_refresh_is_never_by_accident(project):
    declare(project, ORDERS, LINES)
    for arguments, message in [
        (["--full-refresh"], "needs a selector"),
        (["Orders", "--full-refresh", "--from", "1"], "no --from"),
        (["Orders", "--full-refresh", "--reason", "42"], "in words"),
        (["Orders", *WHY], "goes with --full-refresh"),
        (["Lines", "--full-refresh"], "Select Sales_Shop.Orders too"),
    ]:
        assert message in project.grifo("ingest", *arguments, expect=2).err
