"""A finding with its history, its values and the commands that deal with it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from grifo.config.project import Project
from grifo.core.errors import GrifoError
from grifo.govern.evidence import Evidence
from grifo.govern.findings import remedies
from grifo.journal.entries import Verdict
from grifo.journal.state import Batch
from grifo.lake.control import Row
from grifo.ledger.catalog import public_name
from grifo.ledger.runbooks import finding_runbook
from grifo.transform.dependents import Manifest, columns_at_fault, exposure_names, model_names

HISTORY_SHOWN = 10
VALUES_SHOWN = 10
MAX_VALUE_LENGTH = 200


@dataclass(frozen=True)
class Explanation:
    finding_id: str
    entity_id: str
    finding_type: str
    severity: str
    column_name: str | None
    found_at: datetime
    run_id: str
    batch_id: str | None
    batch_status: str | None
    place: str | None
    message: str
    detail: str | None
    note: str | None
    runbook_ref: str
    models: list[str] | None
    exposures: list[str] | None
    history: list[Row]
    values: list[Row]
    next: list[Row]


def explain(project: Project, evidence: Evidence, *, show_pii: bool, manifest: Manifest | None) -> Explanation:
    """With no `manifest`, the models and exposures downstream are unknown, and so None."""
    finding, batch = evidence.finding, evidence.batch
    columns = columns_at_fault(evidence.entity, [(finding.type, finding.column)], project.entities)
    below = manifest.dependents(evidence.entity, columns) if manifest else None
    is_detail_hidden = bool(finding.detail) and not show_pii and _detail_may_hold_pii(evidence)
    try:
        values, trouble = list(_values(evidence, show_pii)), None
    except GrifoError as error:
        values, trouble = [], f"The values cannot be shown. {error}"
    is_masked = is_detail_hidden or any(row["is_masked"] for row in values)
    offered = remedies(project, [evidence.id])[evidence.id]
    return Explanation(
        finding_id=evidence.id,
        entity_id=evidence.entity.id,
        finding_type=finding.type,
        severity=finding.severity,
        column_name=finding.column if show_pii else public_name(evidence.journal.state, finding.column),
        found_at=evidence.entry.at,
        run_id=evidence.entry.run_id,
        batch_id=batch.id if batch else None,
        batch_status=batch.status if batch else None,
        place=finding.place or (batch.place if batch else None),
        message=finding.message,
        detail=None if is_detail_hidden else finding.detail or None,
        note=trouble or ("What may be personal data is masked; --show-pii shows it." if is_masked else None),
        runbook_ref=finding_runbook(finding),
        models=None if below is None else model_names(below),
        exposures=None if below is None else exposure_names(below),
        history=list(_history(evidence, show_pii)),
        values=values,
        next=[step for step in offered if not step["command"].startswith("grifo explain ")],
    )


def mask(text: str) -> str:
    """Keeps the shape, which is often all that is wrong."""
    return re.sub(r"[^\W\d]", "x", re.sub(r"\d", "#", text))


def _detail_may_hold_pii(evidence: Evidence) -> bool:
    finding, entry = evidence.finding, evidence.entry
    if finding.column:
        return any(map(evidence.is_pii, filter(None, (finding.column, finding.segment_column))))
    if finding.type in ("duplicate_delivery", "duplicate_key"):
        return False
    # A detail can quote a whole record, so it is shown only if the PII check saw the rows and found none.
    was_examined = isinstance(entry, Verdict) and entry.landing.counts.rows and evidence.entity.checks.pii_check.enabled
    return not (isinstance(entry, Verdict) and was_examined) or any(map(evidence.is_pii, entry.profiles))


def _values(evidence: Evidence, show_pii: bool) -> Iterator[Row]:
    names, rows = evidence.offending_values(VALUES_SHOWN)
    hidden = [not show_pii and evidence.is_pii(name) for name in names]
    origins = {file.key: file.origin for file in evidence.batch.manifest.files} if evidence.batch else {}
    for row in rows:
        texts = [_shown(value, is_hidden) for value, is_hidden in zip(row["values"], hidden, strict=True)]
        value = texts[0] if len(names) == 1 else ", ".join(map("{} = {}".format, names, texts))
        where = {"file": origins[row["file"]], "first_row": row["first_row"]}
        yield {"value": value, "rows": row["rows"], **where, "is_masked": any(hidden)}


def _shown(value: str | None, is_hidden: bool) -> str:
    return "null" if value is None else repr((mask(value) if is_hidden else value)[:MAX_VALUE_LENGTH])


def _history(evidence: Evidence, show_pii: bool) -> Iterator[Row]:
    batches = [batch for batch in evidence.journal.state.batches.values() if batch.verdicts]
    until = batches.index(evidence.batch) + 1 if evidence.batch else len(batches)
    for batch in batches[:until][-HISTORY_SHOWN:]:
        row = {"snapshot_date": batch.manifest.snapshot_date, "batch_id": batch.id, "status": batch.status}
        yield row | {"rows": batch.landing.counts.rows} | _column_history(evidence, batch, show_pii)


def _column_history(evidence: Evidence, batch: Batch, show_pii: bool) -> Row:
    name = evidence.finding.column
    if not name or not (profile := evidence.journal.verdict(batch).profiles.get(name)):
        return {}
    is_hidden, top = not show_pii and evidence.is_pii(name), profile.shape.top
    commonest = sorted(top, key=top.__getitem__, reverse=True)[:3]
    shares = (f"{_shown(value[:30], is_hidden)} {top[value] / profile.shape.sampled:.0%}" for value in commonest)
    return {"nulls": profile.nulls, "distinct": profile.distinct, "invalid": profile.invalid} | {
        "commonest": ", ".join(shares) or None
    }
