"""Sends each route one digest of what it has not been told yet.

Findings are read from control.findings, so those of a killed run, or of a run whose webhook was down, go with the next.
"""

import shlex
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime, timedelta

import msgspec

from grifo.access.secrets import resolve
from grifo.config.entity import OWNER_TAG
from grifo.config.environment import AlertRoute
from grifo.core import clock
from grifo.core.errors import GrifoError
from grifo.core.names import stable_id
from grifo.lake.control import query_metadata
from grifo.lake.locks import housekeeping_lock
from grifo.ledger.runbooks import TASK_RUNBOOK
from grifo.operate.digest import Item, Member, digest
from grifo.run.failure import as_grifo_error
from grifo.run.run import Run
from grifo.transform.dependents import Dependent, columns_at_fault, exposure_names, model_names, read_manifest

TIMEOUT_SECONDS = 10
GIVE_UP_AFTER = timedelta(days=7)
# Longer than a month, so that an incident of a monthly feed is still known at its next batch.
FORGET_AFTER = timedelta(days=40)

_GRAVITY = {"info": 0, "warning": 1, "error": 2}

TaskEndings = Mapping[str, tuple[str, str | None]]


class _Told(msgspec.Struct):
    """A route hears of nothing from before `since`, when it was first used."""

    since: datetime
    findings: dict[str, datetime] = {}
    # The time of each incident's latest finding.
    incidents: dict[str, datetime] = {}
    failing_tasks: set[str] = set()


def send_alerts(run: Run, tasks: TaskEndings) -> Iterator[str]:
    """`tasks` has the status and message of each task that ran. Yields what went wrong, and raises nothing."""
    for number, route in enumerate(run.project.environment.alerts, 1):
        try:
            _serve_in_turn(run, route, tasks)
        except Exception as error:
            cause = as_grifo_error(error).message
            yield f"Alert {number} ({route.type}) of grifo.yml was not sent; the next run tries again. {cause}"


def _serve_in_turn(run: Run, route: AlertRoute, tasks: TaskEndings) -> None:
    route_id = stable_id(route.type, route.url, route.owners)
    with housekeeping_lock(run.lake.bronze, f"_alerts.{route_id}", run.id, wait_seconds=2 * TIMEOUT_SECONDS):
        _serve(run, route, f"Files/alerts/{route_id}.json", tasks)


def _serve(run: Run, route: AlertRoute, key: str, tasks: TaskEndings) -> None:
    metadata, now = run.lake.metadata, clock.now()
    # Where the record is damaged, it is better to tell a finding twice than never.
    since = run.started_at if metadata.read(key) is None else now - GIVE_UP_AFTER
    told = metadata.read_cached(key, _Told) or _Told(since)
    told.since = max(told.since, now - GIVE_UP_AFTER)
    told.findings = {finding: at for finding, at in told.findings.items() if at >= told.since}
    told.incidents = {incident: at for incident, at in told.incidents.items() if at >= now - FORGET_AFTER}
    told.failing_tasks -= {name for name, (status, _) in tasks.items() if status == "succeeded"}
    failures = [item for item in _task_items(tasks) if item.id not in told.failing_tasks and _wants(route, item)]
    findings = [
        item for item in _finding_items(run, told.since) if item.id not in told.findings and _wants(route, item)
    ]
    incidents = list(_incidents(findings))
    news = [item for item in incidents if _is_news(item, told)]
    try:
        if items := sorted([*failures, *news], key=lambda item: -_GRAVITY[item.severity]):
            environment = run.project.environment.name
            whole = [replace(item, command=f"{item.command} --env {shlex.quote(environment)}") for item in items]
            _post(run, route, digest(route.type, environment, run.id, _with_dependents(run, whole)))
        told.findings |= {item.id: now for item in findings}
        told.incidents |= {item.incident_id or item.id: now for item in incidents}
        told.failing_tasks |= {item.id for item in failures}
    finally:
        metadata.write(key, msgspec.json.encode(told))


def _incidents(findings: Iterable[Item]) -> Iterator[Item]:
    """One item for each: its first finding of the gravest kind, with the others as members."""
    grouped: dict[str, list[Item]] = {}
    for item in sorted(findings, key=lambda item: -_GRAVITY[item.severity]):
        grouped.setdefault(item.incident_id or item.id, []).append(item)
    for lead, *others in grouped.values():
        yield replace(lead, related=tuple(Member(one.id, one.subject, one.type, one.column_name) for one in others))


def _is_news(incident: Item, told: _Told) -> bool:
    """A warning that only goes on is told once. Whatever stops a batch is always told."""
    return incident.severity == "error" or incident.incident_id not in told.incidents


def _wants(route: AlertRoute, item: Item) -> bool:
    is_theirs = not route.owners or (item.owner or "").lower() in map(str.lower, route.owners)
    return is_theirs and _GRAVITY[item.severity] >= _GRAVITY[route.min_severity]


def _finding_items(run: Run, since: datetime) -> Iterator[Item]:
    entities = {entity.id: entity for entity in run.project.entities}
    is_noted = "finding_type = 'distribution_shift' and severity = 'info'"
    sql = f"select distinct on (finding_id) * from records where found_at >= ? and not ({is_noted}) order by found_at"
    rows = query_metadata(run.lake.metadata, "control.findings", sql, since)
    sql = "select finding_id, incident_id from records where event_at >= ? and incident_id is not null"
    opened = query_metadata(run.lake.metadata, "control.finding_states", sql, since) if rows else []
    incidents = {row["finding_id"]: row["incident_id"] for row in opened}
    for row in rows:
        entity = entities.get(row["entity_id"])
        yield Item(
            *(row["finding_id"], row["severity"], row["entity_id"], row["finding_type"], row["message"]),
            *(row["runbook_ref"], f"grifo explain {row['finding_id']}"),
            owner=entity.tags_of(row["column_name"]).get(OWNER_TAG) if entity else None,
            column_name=row["column_name"],
            batch_id=row["batch_id"],
            incident_id=incidents.get(row["finding_id"]),
        )


def _task_items(tasks: TaskEndings) -> Iterator[Item]:
    for name, (status, message) in tasks.items():
        if severity := {"failed": "error", "warned": "warning"}.get(status):
            yield Item(name, severity, name, "task_failed", message or "", TASK_RUNBOOK, "grifo run --resume")


def _with_dependents(run: Run, items: list[Item]) -> list[Item]:
    if not (manifest := read_manifest(run.project.root)):
        return items
    entities, named = {entity.id: entity for entity in run.project.entities}, []
    for item in items:
        # An incident can span entities.
        findings: dict[str, list[tuple[str, str | None]]] = {}
        for one in (Member(item.id, item.subject, item.type, item.column_name), *item.related):
            findings.setdefault(one.subject, []).append((one.type, one.column_name))
        found: list[Dependent] = []
        for entity in filter(None, map(entities.get, findings)):
            columns = columns_at_fault(entity, findings[entity.id], entities.values())
            found += [below for below in manifest.dependents(entity, columns) if below not in found]
        named.append(replace(item, models=model_names(found), exposures=exposure_names(found)))
    return named


def _post(run: Run, route: AlertRoute, body: object) -> None:
    import requests

    url = resolve(route.url, run.project.environment.credential)
    try:
        # The URL is the secret, so no error of the library is passed on. `auth` keeps .netrc from adding a header.
        reply = requests.post(url, json=body, timeout=TIMEOUT_SECONDS, allow_redirects=False, auth=lambda call: call)
    except (requests.RequestException, ValueError) as error:
        raise GrifoError(f"The webhook could not be reached ({type(error).__name__}). Check its 'url'.") from None
    if reply.status_code >= 300:
        raise GrifoError(f"The webhook answered {reply.status_code}. Check its 'url'.")
