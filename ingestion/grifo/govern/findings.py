"""Lists findings with what became of them, and closes them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import datetime

from grifo.config.entity import Entity
from grifo.config.project import Project
from grifo.core.actor import current_actor
from grifo.core.errors import UsageError
from grifo.correct.decisions import MIN_PREFIX
from grifo.correct.resume import acting_on
from grifo.govern.evidence import Evidence, find_evidence
from grifo.govern.history import answering_rows
from grifo.journal.entries import Closed
from grifo.journal.records import Closing, ClosingOutcome
from grifo.lake.control import Row
from grifo.run.run import Run
from grifo.warehouse.live_gold import live_gold

# Gold has no free text, so the control tables add who decided and why, and the words of an error.
_FINDINGS = """
    select statuses.* replace (written.message as message), entities.entity_id, states.actor, states.reason
    from {{ ref('fct_finding_status') }} as statuses
    join {{ ref('dim_entities') }} as entities using (entity_key)
    join (select distinct finding_id, message from {{ source('control', 'findings') }}) as written using (finding_id)
    left join (
        select distinct on (finding_id) * from {{ source('control', 'finding_states') }} order by version_number desc
    ) as states using (finding_id)
    where ? or statuses.status = 'open'
    order by min(found_at) over (partition by statuses.incident_id), statuses.incident_id, found_at, finding_id
"""
_REMEDIES = """
    select finding_id, command, purpose from {{ ref('fct_remedies') }}
    where list_contains(?, finding_id) order by remedy_number
"""


@dataclass(frozen=True)
class ListedFinding:
    """`status` is `open`, `noted` or `closed`. `actor` and `reason` are there where a person decided."""

    finding_id: str
    incident_id: str
    entity_id: str
    batch_id: str | None
    finding_type: str
    check_name: str
    column_name: str | None
    severity: str
    message: str
    runbook_ref: str
    found_at: datetime
    status: str
    outcome: str | None
    closed_by: str | None
    closed_at: datetime | None
    actor: str | None
    reason: str | None
    title: str
    segment_column: str | None


def list_findings(project: Project, *, with_closed: bool) -> list[ListedFinding]:
    """The oldest incident first."""
    with live_gold(project, answering_rows(project.root)) as gold:
        rows = gold.rows(_FINDINGS, with_closed)
    return [ListedFinding(**{field.name: row[field.name] for field in fields(ListedFinding)}) for row in rows]


def remedies(project: Project, finding_ids: Sequence[str]) -> dict[str, list[Row]]:
    """For each finding, every `command` with its `purpose`. The first is the one that most likely fits."""
    found: dict[str, list[Row]] = {finding_id: [] for finding_id in finding_ids}
    with live_gold(project, answering_rows(project.root)) as gold:
        for row in gold.rows(_REMEDIES, list(finding_ids)):
            found[row.pop("finding_id")].append(row)
    return found


def find_findings(project: Project, wanted: Sequence[str]) -> list[Evidence]:
    """Each of `wanted` is the id of a finding or of an incident, or a beginning of it that fits no other."""
    listed, ids = list_findings(project, with_closed=True), list[str]()
    for start in wanted:
        incident = [one for one in listed if len(start) >= MIN_PREFIX and one.incident_id.startswith(start.lower())]
        is_finding = any(one.finding_id.startswith(start.lower()) for one in listed)
        if is_finding or len({one.incident_id for one in incident}) != 1:
            ids.append(start)
        elif still_open := [one.finding_id for one in incident if one.status == "open"]:
            ids += still_open
        else:
            raise UsageError(f"Incident {start} has no open finding. To change an outcome, name the finding.")
    return list({evidence.id: evidence for evidence in (find_evidence(project, one) for one in ids)}.values())


def close_findings(run: Run, findings: Sequence[Evidence], *, outcome: ClosingOutcome, reason: str) -> None:
    by_entity: dict[str, list[Evidence]] = defaultdict(list)
    for evidence in findings:
        by_entity[evidence.entity.id].append(evidence)
    for group in by_entity.values():
        _close(run, group[0].entity, group, outcome=outcome, reason=reason)
    run.remarks += dict.fromkeys(filter(None, map(_what_still_stands, findings)))


def _close(run: Run, entity: Entity, findings: Sequence[Evidence], *, outcome: ClosingOutcome, reason: str) -> None:
    with acting_on(run, entity) as session:
        for evidence in findings:
            session.journal.append(
                Closed(
                    run_id=run.id,
                    finding_id=evidence.id,
                    batch_id=evidence.batch.id if evidence.batch else None,
                    closing=Closing(column=evidence.finding.column, check=evidence.finding.check, outcome=outcome),
                    reason=reason,
                    actor=current_actor(),
                )
            )


def _what_still_stands(evidence: Evidence) -> str | None:
    """Closing records an opinion. It publishes nothing, and tags nothing."""
    batch, finding = evidence.batch, evidence.finding
    if batch and batch.status == "held":
        return f"Batch {batch.id} is still held. `grifo quarantine` releases or discards it."
    if batch and batch.status == "failed":
        return f"Batch {batch.id} is still not loaded. Mend it, or give it up with `grifo quarantine discard`."
    if finding.type == "pii_detected" and evidence.id in evidence.journal.state.open_findings:
        return f"The column of {evidence.id} is still treated as PII, until the YAML gives it a classification."
    return None
