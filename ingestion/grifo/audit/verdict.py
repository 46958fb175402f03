"""Runs every audit on a staged batch, and decides."""

from collections.abc import Iterator, Sequence

from msgspec import structs

from grifo.audit.contract_findings import judge_contract
from grifo.audit.delivery_checks import duplicate_findings, reject_findings, volume_findings
from grifo.audit.header import doubt_header
from grifo.audit.long_text import long_text_findings
from grifo.audit.masking import value_like_names
from grifo.audit.pii import detect_pii
from grifo.audit.schema_drift import SchemaDrift
from grifo.audit.shapes import measure_shapes
from grifo.audit.shifts import HISTORY_LENGTH, expected_rows, find_shifts
from grifo.audit.staging import SAMPLE, Staged
from grifo.config.entity import CLASSIFICATION_TAG, Entity, says_pii
from grifo.core.engine import Connection
from grifo.core.wording import counted
from grifo.journal.entries import Verdict, Work
from grifo.journal.log import Journal
from grifo.journal.records import Finding, Observation, Profile
from grifo.journal.state import Batch, State
from grifo.read.rows import UNSTORABLE

_STRICTNESS = {"warn": 0, "quarantine": 1, "fail": 2}


def audit(
    connection: Connection, entity: Entity, journal: Journal, batch: Batch, staged: Staged, work: Work
) -> Verdict:
    """Writes nothing, so a batch can be judged without being landed."""
    state, landing = journal.state, staged.landing
    rows = landing.counts.rows
    history = accepted_history(journal, batch)
    columns = {column.name: column for column in landing.columns}
    seen = Observation(batch.manifest.snapshot_date, rows, columns, _profiles(connection, staged))
    before = next((earlier for earlier in reversed(history) if earlier.rows), None)
    # A batch judged again after later ones landed is compared with the source as it was then.
    known = state.columns if batch.seq > state.columns_batch_seq else before.columns if before else {}
    drift = list(SchemaDrift(entity, seen, known, before, staged.rows.has_fixed_columns).findings())
    judged = list(judge_contract(entity, staged.checks, staged.tally, rows))
    pii = _detect_pii(connection, entity, state, staged)
    doubt = doubt_header(entity, staged, state.columns, hidden=state.masked_names.keys() - state.cleared_names)
    value_like = value_like_names(entity, landing.columns, list(state.columns))
    findings = [
        *([doubt.finding] if doubt else ()),
        *reject_findings(entity, staged.rejects, rows),
        *duplicate_findings(entity, state, batch, landing),
        *volume_findings(entity, rows),
        *drift,
        *(finding for _, finding in judged if finding and not _is_explained(finding, drift)),
        *_unfit_findings(entity, staged, drift),
        *staged.rows.notes,
        *long_text_findings(connection, staged),
        *_pii_findings(entity, pii),
    ]
    if entity.checks.distribution_check.enabled:
        findings += find_shifts(
            structs.replace(seen, findings=tuple(findings)), history, entity.checks.distribution_check
        )
    findings.sort(key=lambda finding: -_STRICTNESS[finding.action])
    strictest = findings[0].action if findings else "warn"
    return Verdict(
        run_id=staged.lineage.run_id,
        batch_id=batch.id,
        work=work,
        # A held batch stays in the queue until it passes or a person decides.
        decision="approved"
        if strictest == "warn"
        else "failed"
        if strictest == "fail" and not batch.held_at
        else "held",
        findings=tuple(findings),
        landing=landing,
        profiles=seen.profiles,
        checks=tuple(result for result, _ in judged),
        expected_rows=_expected_rows(entity, seen, history),
        pii=pii,
        value_like_names=value_like,
        doubted_names=tuple(name for name in doubt.names if name not in value_like) if doubt else (),
    )


def accepted_history(journal: Journal, batch: Batch) -> list[Observation]:
    """The published batches extracted before this one, oldest first."""
    accepted = [earlier for earlier in journal.state.with_status("published") if earlier.seq < batch.seq]
    return [observation(earlier, journal.verdict(earlier)) for earlier in accepted[-HISTORY_LENGTH:]]


def observation(batch: Batch, verdict: Verdict) -> Observation:
    columns = {column.name: column for column in verdict.landing.columns}
    rows = verdict.landing.counts.rows
    return Observation(
        batch.manifest.snapshot_date, rows, columns, verdict.profiles, verdict.findings, batch.was_released
    )


def _profiles(connection: Connection, staged: Staged) -> dict[str, Profile]:
    present = [column for column in staged.landing.columns if column.is_present]
    shapes = measure_shapes(connection, SAMPLE, present) if present else {}
    tally, rows = staged.tally, staged.landing.counts.rows
    return {
        name: Profile(
            rows - tally.filled[name] - rescued, tally.distinct[name], rescued, tally.invalid.get(name, 0), shape
        )
        for name, shape in shapes.items()
        for rescued in [tally.rescued.get(name, 0)]
    }


def _is_explained(violation: Finding, drift: Sequence[Finding]) -> bool:
    """A missing or retyped column breaks its checks too. That is one cause, unless the contract is the stricter."""
    return any(
        violation.column is not None
        and violation.column == (change.previous_column or change.column)
        and change.drift_class == "breaking"
        and (change.type != "type_changed" or violation.check.endswith(".type"))
        and _STRICTNESS[change.action] >= _STRICTNESS[violation.action]
        for change in drift
    )


def _unfit_findings(entity: Entity, staged: Staged, drift: Sequence[Finding]) -> Iterator[Finding]:
    """A value can also miss the type that an undeclared column first landed with. No check would say so."""
    told = {change.column for change in drift if change.type == "type_changed"}
    told |= {check.column for check in staged.checks if check.type == "type"}
    unstorable = {note.column: note.affected_rows or 0 for note in staged.rows.notes if note.check == UNSTORABLE}
    for name, count in staged.tally.rescued.items():
        if name not in told and count > unstorable.get(name, 0):
            yield Finding(
                "type_changed",
                "rescued",
                f"{counted(count, 'value')} did not fit the Bronze column's type and went to _rescued. "
                f"`grifo replay {entity.id}` gives the column a type that holds them all.",
                entity.checks.schema_capture.breaking or "warn",
                name,
                "breaking",
                affected_rows=count,
            )


def _detect_pii(connection: Connection, entity: Entity, state: State, staged: Staged) -> dict[str, str]:
    check = entity.checks.pii_check
    if not check.enabled or says_pii(entity.tags):
        return {}
    # Where PII holds batches, a column is asked about until one with it has been let through.
    raised = {name for name in state.pii if check.action == "warn" or name in state.columns}
    tagged = {column.name for column in entity.columns if CLASSIFICATION_TAG in column.tags}
    untagged = [column for column in staged.landing.columns if column.is_present and column.name not in raised | tagged]
    return detect_pii(connection, SAMPLE, untagged, entity.name) if untagged else {}


def _pii_findings(entity: Entity, pii: dict[str, str]) -> Iterator[Finding]:
    for name, kind in pii.items():
        message = (
            f"This untagged column seems to hold personal data ({kind.replace('_', ' ')}). It is treated as PII until "
            f"the YAML gives it a {CLASSIFICATION_TAG} tag."
        )
        yield Finding("pii_detected", kind, message, entity.checks.pii_check.action, name)


def _expected_rows(entity: Entity, seen: Observation, history: Sequence[Observation]) -> tuple[int | None, int | None]:
    volume, shifts = entity.checks.volume_check, entity.checks.distribution_check
    if volume.enabled and (volume.min_rows is not None or volume.max_rows is not None):
        return volume.min_rows, volume.max_rows
    return (shifts.enabled and expected_rows(seen.snapshot_date, history, shifts)) or (None, None)
