"""Lists findings with what became of them, and closes them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from grifo.config.entity import Entity
from grifo.config.project import Project
from grifo.core.actor import current_actor
from grifo.core.errors import UsageError
from grifo.core.sql import literal
from grifo.correct.decisions import MIN_PREFIX
from grifo.correct.resume import acting_on
from grifo.govern.evidence import Evidence, find_evidence
from grifo.govern.history import answered_findings
from grifo.journal.entries import Closed
from grifo.journal.records import Closing, ClosingOutcome
from grifo.run.run import Run
from grifo.transform.package import macro_sql
from grifo.warehouse.query import query_table

_FINDINGS = """
    with states as (
        select distinct on (finding_id) finding_id, outcome, closed_by, event_at, actor, reason,
            min(incident_id) over (partition by finding_id) as incident_id
        from control.finding_states order by version_number desc
    ),
    keyed as (
        select distinct on (finding_id) * replace (coalesce(incident_id, finding_id) as incident_id),
            lower(entity_id) as entity_key, finding_type = 'distribution_shift' and severity = 'info' as is_noted
        from control.findings left join states using (finding_id)
    ),
    commits as (
        select finding_id, committed_at from catalog.yaml_changes where finding_id is not null
        union select answer[1], answer[2]::timestamptz from (select unnest({in_git}::varchar[][]) as answer)
    ),
    answered as ({answered}),
    unmasked as (select finding_id, masked_name as column_name, column_name as shown_name from ({unmasked}))
    select keyed.finding_id, incident_id, entity_id, batch_id, finding_type, check_name,
        coalesce(shown_name, column_name) as column_name, severity, message, runbook_ref, found_at,
        if(outcome is null and committed_at is null, if(is_noted, 'noted', 'open'), 'closed') as status,
        coalesce(outcome, if(committed_at is null, null, 'fixed')) as outcome,
        coalesce(closed_by, if(committed_at is null, null, 'commit')) as closed_by,
        if(outcome is null, committed_at, event_at) as closed_at, actor, reason
    from keyed left join answered using (finding_id) left join unmasked using (finding_id, column_name)
    where {with_closed} or (outcome is null and committed_at is null and not is_noted)
    order by min(found_at) over (partition by incident_id), incident_id, found_at, finding_id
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


def list_findings(project: Project, *, with_closed: bool) -> list[ListedFinding]:
    """The oldest incident first. Git is asked too, so a commit counts before a run has recorded it."""
    answers = (f"[{literal(finding)}, {literal(at.isoformat())}]" for finding, at in answered_findings(project.root))
    answered = macro_sql("gold/answered_findings.sql", "answered_findings('keyed', 'commits')")
    unmasked = macro_sql("pii/unmasked.sql", "unmasked_findings('keyed', 'catalog.columns')")
    sql = _FINDINGS.format(
        unmasked=unmasked, in_git=f"[{', '.join(answers)}]", answered=answered, with_closed=with_closed
    )
    return [ListedFinding(**row) for row in query_table(project, sql).to_pylist()]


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
