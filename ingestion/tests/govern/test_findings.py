"""A finding's life: what opens it, what it is one incident with, and what closes it."""

from datetime import UTC, datetime

import pytest

from grifo.core import clock
from support.feeds import deliver, findings_by_feed, orders, told, usual
from support.http import Reply, http_server
from support.workspace import Workspace

GOOD = "id,stage\n1,open\n2,open\n"
STAGES = [{"name": "stage", "allowed_values": ["open"]}]
WARNING = {"contract_check": {"action": "warn"}}


def listed(project, *options):
    return project.grifo("findings", "list", *options, "--format", "json").rows


def endings(project):
    return [(row["finding_type"], row["closed_by"], row["outcome"]) for row in listed(project, "--all")]


def close(project, *ids, outcome="fixed", expect=0):
    return project.grifo("findings", "close", *ids, "--as", outcome, "--reason", "We looked.", expect=expect)


def scaled(factor):
    return lambda row, rng: f"{float(row['amount']) * factor:.2f}"


def muting(*mute):
    return {"post_ingestion_tasks": {"distribution_check": {"mute": list(mute)}}}


@pytest.mark.slow
def test_no_outcome_and_no_narrow_mute_blinds_the_check(tmp_path):
    """Day 10 is threefold, and is closed. Day 11 is what the outcome says will come, and day 12 a hundredfold."""
    project = Workspace(tmp_path)
    level_after = {"expected": 3, "fixed": 1, "false-alarm": 3}
    names = {outcome: outcome.title().replace("-", "") for outcome in level_after}
    for name in (*names.values(), "Unclosed"):
        deliver(project, name, [*usual(10), orders(10, amount=scaled(3))])
    cents = [*usual(10), orders(10, amount=scaled(100))]
    deliver(project, "Muted", cents, **muting({"column": "Amount", "check": "magnitude", "until": "2024-01-11"}))
    deliver(project, "Ended", cents, **muting({"column": "amount", "check": "magnitude", "until": "2024-01-10"}))
    deliver(project, "Other", cents, **muting("status", {"column": "amount", "check": "null_rate"}))
    project.ingest(expect=3)
    for outcome, name in names.items():
        (finding,) = findings_by_feed(project)[name]
        close(project, finding["finding_id"], outcome=outcome)
    for name, level in {**{names[outcome]: level for outcome, level in level_after.items()}, "Unclosed": 3}.items():
        days = [orders(11, amount=scaled(level)), orders(12, amount=scaled(100 * level))]
        deliver(project, name, days, first=11)
    project.ingest(expect=3)

    found = {name: told(rows) for name, rows in findings_by_feed(project).items()}
    for name in names.values():
        assert found[name] == [(10, "amount", "magnitude"), (12, "amount", "magnitude")], name
    assert (11, "amount", "magnitude") in found["Unclosed"]
    assert (10, "amount", "magnitude") not in found.get("Muted", [])
    assert found["Ended"] == found["Other"] == [(10, "amount", "magnitude")]


def test_propose_mutes_one_check_for_thirty_days(project):
    deliver(project, "Cents", [*usual(7, count=100), orders(7, 100, amount=scaled(4))])
    project.commit()
    project.ingest()
    (finding,) = listed(project)
    with clock.simulated(datetime(2024, 1, 20, tzinfo=UTC)):
        (proposal,) = project.grifo("propose", finding["finding_id"], "--apply", "--format", "json").rows
    assert "{column: amount, check: magnitude, until: 2024-02-19}" in proposal["diff"]
    assert "already answers" in project.grifo("propose", finding["finding_id"]).err
    assert listed(project) == [finding]
    project.commit(proposal["commit_message"])
    assert endings(project) == [("distribution_shift", "commit", "fixed")]


def test_a_commit_that_changes_only_a_comment_answers_nothing(project):
    """It leaves no row in catalog.yaml_changes, so Gold would keep the finding open."""
    file = project.declare(columns=STAGES, post_ingestion_tasks=WARNING)
    project.commit()
    project.write("data/1.csv", "stage\nlost\n")
    project.ingest()
    (finding,) = listed(project)
    file.write_text(f"# We know.\n{file.read_text()}")
    project.commit(f"Note it\n\nGrifo-Finding: {finding['finding_id']}")
    assert listed(project) == [finding]


def test_a_person_closes_an_incident_and_may_change_the_outcome(project):
    project.declare(columns=[*STAGES, {"name": "id", "type": "integer", "max": 2}], post_ingestion_tasks=WARNING)
    project.write("data/1.csv", GOOD + "3,lost\n")
    project.ingest()
    first, second = listed(project)
    assert first["incident_id"] == second["incident_id"]

    assert "There is no finding 'ffffffff'" in close(project, first["finding_id"], "ffffffff", expect=2).err
    project.grifo("findings", "close", first["finding_id"], "--as", "fixed", "--reason", " ", expect=2)
    assert len(listed(project)) == 2

    close(project, first["incident_id"][:8], outcome="expected")
    assert "No finding is open" in project.grifo("findings", "list").err
    close(project, first["finding_id"][:8], outcome="false-alarm")
    assert [(row["outcome"], row["reason"]) for row in listed(project, "--all")] == [
        ("false-alarm", "We looked."),
        ("expected", "We looked."),
    ]


@pytest.mark.parametrize(
    ("decision", "ending"),
    [("release", ("release", "expected")), ("discard", ("discard", "fixed")), ("recheck", ("recheck", "fixed"))],
)
def test_a_decision_about_a_held_batch_closes_what_held_it(project, decision, ending):
    project.declare(columns=STAGES)
    project.write("data/1.csv", "stage\nlost\n")
    (batch,) = project.ingest(expect=3)
    project.grifo("quarantine", "recheck", expect=3)
    assert endings(project) == [("contract_violation", None, None)]
    project.declare(columns=[{"name": "stage"}])
    project.grifo("quarantine", decision, batch["batch_id"], *(["--reason", "So."] * (decision != "recheck")))
    assert endings(project) == [("contract_violation", *ending)]


def test_closing_publishes_nothing_and_says_so(project):
    project.declare(columns=STAGES)
    project.write("data/1.csv", "stage\nlost\n")
    project.ingest(expect=3)
    assert "is still held" in close(project, listed(project)[0]["finding_id"], outcome="false-alarm").err
    project.grifo("quarantine", "recheck", expect=3)
    assert endings(project) == [("contract_violation", "person", "false-alarm")]


def test_a_retraction_closes_the_findings_of_its_batch_only(project):
    project.declare(columns=STAGES, post_ingestion_tasks=WARNING)
    project.write("data/1.csv", "stage\nlost\n")
    project.write("data/2.csv", "stage\ngone\n")
    first, second = project.ingest()
    project.grifo("retract", first["batch_id"], "--reason", "Wrong.")
    assert [row["batch_id"] for row in listed(project)] == [second["batch_id"]]


def test_a_failure_closes_when_its_own_cause_is_gone(project):
    project.declare(path="data/*.json")
    project.ingest(expect=1)
    project.write("data/1.json", '[{"id": 1}, {"id"')
    project.write("data/2.json", '[{"id": 2}]')
    project.ingest(expect=1)
    assert endings(project) == [("load_failed", "recovery", "fixed"), ("load_failed", None, None)]
    project.write("data/1.json", '[{"id": 1}]')
    project.ingest()
    assert endings(project)[1] == ("load_failed", "redelivery", "fixed")


def test_the_yaml_closes_what_it_declares_and_what_it_removes(project):
    project.declare()
    project.write("data/1.csv", "id\n1\n")
    project.write("data/2.csv", "id,email,note\n2,ana@example.com,x\n")
    project.ingest()
    project.declare(columns=[{"name": "email", "tags": {"security.classification": "PII"}}])
    project.ingest()
    assert [row["column_name"] for row in listed(project)] == ["note"]
    (project.root / "entities/Sales_Shop.yml").unlink()
    project.write("other.csv", "code\na\n")
    project.declare("Stock_Depot", name="Bins", path="other.csv")
    project.ingest()
    assert sorted(row["closed_by"] for row in listed(project, "--all")) == ["removal", "yaml", "yaml"]


def test_long_text_is_told_once_unless_its_batch_is_taken_back(project):
    project.declare()
    for number in (1, 2):
        project.write(f"data/{number}.csv", f"id,body\n{number},{'x' * 9000}\n")
    first, _ = project.ingest()
    assert [row["batch_id"] for row in listed(project)] == [first["batch_id"]]
    project.grifo("retract", first["batch_id"], "--reason", "Wrong.")
    project.write("data/3.csv", f"id,body\n3,{'x' * 9000}\n")
    (third,) = project.ingest()
    assert [row["batch_id"] for row in listed(project)] == [third["batch_id"]]


def test_an_incident_is_one_alert_until_it_grows_or_is_closed(project, monkeypatch):
    def alerts(number, *, bad):
        rows = "".join(f"{number}{n},{'lost,-1' if n < bad else 'open,1'}\n" for n in range(10))
        project.write(f"data/{number}.csv", f"id,stage,amount\n{rows}")
        server.requests.clear()
        project.ingest()
        return [1 + len(item["related"]) for request in server.requests for item in request.json["items"]]

    with http_server(lambda request: Reply(status=202)) as server:
        monkeypatch.setenv("HOOK", server.url)
        project.write("grifo.yml", 'environments: {dev: {alerts: [{type: webhook, url: "${HOOK}"}]}}')
        columns = [{"name": "id"}, *STAGES, {"name": "amount", "type": "integer", "min": 0}]
        project.declare(columns=columns, post_ingestion_tasks=WARNING | {"distribution_check": {"enabled": False}})
        assert [alerts(1, bad=1), alerts(2, bad=1), alerts(3, bad=9)] == [[2], [], [2]]
        close(project, listed(project)[-1]["incident_id"])
        assert alerts(4, bad=9) == [2]


@pytest.mark.slow
def test_a_day_that_empties_five_columns_is_one_incident_and_one_alert(project, monkeypatch):
    def flights(day, *, cancelled):
        def minutes(row, rng):
            return None if row["order_id"] % 10 < cancelled else rng.randrange(20, 90)

        return orders(day, **dict.fromkeys(("departure", "arrival", "air_time", "taxi_in", "taxi_out"), minutes))

    deliver(project, "Flights", [flights(day, cancelled=0) for day in range(10)])
    project.ingest()
    deliver(project, "Flights", [flights(10, cancelled=6)], first=10)
    with http_server(lambda request: Reply(status=202)) as server:
        monkeypatch.setenv("HOOK", server.url)
        project.write("grifo.yml", 'environments: {dev: {alerts: [{type: webhook, url: "${HOOK}"}]}}')
        project.ingest()
        ((alert,),) = (request.json["items"] for request in server.requests)
    found = listed(project)
    assert [row["check_name"] for row in found] == ["null_rate"] * 5
    assert (len({row["incident_id"] for row in found}), len(alert["related"])) == (1, 4)


@pytest.mark.slow
def test_entities_of_one_file_that_fail_together_are_one_incident(project):
    away = "config: {source_type: file}\nentities: [{name: A, path: away/a.csv}, {name: B, path: away/b.csv}]"
    project.yaml("Sales_Shop.yml", away)
    project.declare("Stock_Depot", path="away/c.csv")
    project.ingest(expect=1)
    incidents = {row["entity_id"]: row["incident_id"] for row in listed(project)}
    assert incidents["Sales_Shop.A"] == incidents["Sales_Shop.B"] != incidents["Stock_Depot.Orders"]
