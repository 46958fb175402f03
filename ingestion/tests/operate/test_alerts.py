import json

import pytest

from grifo.operate.digest import Item, digest
from support.feeds import deliver, orders, usual
from support.http import Reply, http_server


@pytest.fixture
def hook(project, monkeypatch):
    with http_server(lambda request: Reply(status=202)) as server:
        for name in ("all", "sales", "grave"):
            monkeypatch.setenv(f"HOOK_{name.upper()}", f"{server.url}/{name}?sig=s3cret")
        routes(project, '{type: webhook, url: "${HOOK_ALL}"}')
        contract = [{"name": "stage", "allowed_values": ["open"]}]
        project.declare(config={"tags": {"governance.data_owner": "Sales"}}, columns=contract)
        project.write("data/private-name.csv", "stage\nprivate-value\n")
        yield server


def routes(project, *declared):
    project.write("grifo.yml", f"environments: {{dev: {{alerts: [{', '.join(declared)}]}}}}")


def told(server):
    """What each route was sent since the last look."""
    sent = [(request.path, sorted(item["type"] for item in request.json["items"])) for request in server.requests]
    server.requests.clear()
    return sent


def test_a_run_sends_each_route_one_digest_and_never_repeats(project, hook):
    routes(
        project,
        '{type: webhook, url: "${HOOK_ALL}", min_severity: info}',
        '{type: webhook, url: "${HOOK_SALES}", owners: [sales]}',
        '{type: webhook, url: "${HOOK_GRAVE}", min_severity: error}',
    )
    project.declare("Stock_Depot", path="nowhere.csv")
    project.declare("Stock_Yard", path="yard/*.csv")
    project.write("yard/1.csv", "a\n1\n")
    project.write("yard/2.csv", "a,b\n2,x\n")
    project.ingest(expect=1)
    assert all(item["command"].endswith(" --env dev") for item in hook.requests[0].json["items"])
    assert told(hook) == [
        ("/all", ["column_added", "contract_violation", "load_failed"]),
        ("/sales", ["contract_violation"]),
        ("/grave", ["contract_violation", "load_failed"]),
    ]
    project.ingest(expect=1)
    assert told(hook) == []


def test_a_noted_change_is_in_no_alert(project, hook):
    routes(project, '{type: webhook, url: "${HOOK_ALL}", min_severity: info}')
    deliver(project, "Mix", [*usual(8), orders(8, status=lambda row, rng: rng.choice(["active", "inactive"]))])
    project.ingest(expect=3)
    assert "category_mix" in project.values("select check_name from control.findings")
    assert told(hook) == [("/all", ["contract_violation"])]


@pytest.mark.parametrize("kind", ["teams", "slack", "webhook"])
def test_an_item_names_its_runbook_and_no_value(project, hook, kind):
    routes(project, f'{{type: {kind}, url: "${{HOOK_ALL}}"}}')
    project.ingest(expect=3)
    (request,) = hook.requests
    assert b"CFG-CONTRACT-01" in request.body
    assert b"private" not in request.body
    assert "Authorization" not in request.headers


@pytest.mark.parametrize("reply", [Reply(status=500), Reply(status=302, headers={"Location": "/elsewhere"}), None])
def test_a_dead_webhook_fails_no_load_and_is_caught_up(project, hook, reply):
    answer, hook.answer = hook.answer, lambda request: reply or request.no_answer
    ran = project.grifo("ingest", expect=3)
    assert "was not sent" in ran.err
    assert "s3cret" not in ran.err
    assert [request.path for request in hook.requests] == ["/all"]
    hook.answer = answer
    hook.requests.clear()
    project.ingest()
    assert told(hook) == [("/all", ["contract_violation"])]


def test_a_failing_task_is_told_once_until_it_recovers(project, hook, dbt_calls):
    project.yaml("_tasks.yml", "tasks: [{name: export, type: command, command: test -e ready}]")
    counts = []
    for is_ready in (False, False, True, False):
        project.write("ready", "") if is_ready else (project.root / "ready").unlink(missing_ok=True)
        project.grifo("run", "export", expect=None)
        counts.append(len(told(hook)))
    assert counts == [1, 0, 0, 1]


def test_a_teams_card_stays_within_its_limit_and_reads_no_markup():
    item = Item("id", "error", "Sales_Shop.Orders", "load_failed", "漢" * 5000, "OPS-LOAD-01", "x", None, "[a](b)")
    body = digest("teams", "prod", "run", [item] * 500)
    (attachment,) = body["attachments"]
    assert (body["type"], attachment["contentType"]) == ("message", "application/vnd.microsoft.card.adaptive")
    assert len(json.dumps(body)) < 28_000
    assert {block["type"] for block in attachment["content"]["body"]} == {"RichTextBlock"}
    assert " more" in json.dumps(attachment["content"]["body"][-2])
