"""Runs every check on a staged batch, and decides."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import date, timedelta

from grifo.audit.checks import BATCH_CHECKS, DELETION_CHECKS
from grifo.audit.pii.masking import value_like_names
from grifo.audit.pii.personal_values import impersonal_finding, impersonal_profiles, impersonal_shapes
from grifo.audit.schema.evidence import weigh_names
from grifo.audit.schema.header import HEADER_CHECKS, new_names
from grifo.audit.shifts import HISTORY_LENGTH, expected_rows
from grifo.audit.subject import STRICTNESS, Subject
from grifo.audit.versions import compare_versions
from grifo.config.entity import Entity
from grifo.config.pii import personal_columns
from grifo.core.engine import Connection
from grifo.core.sql import parquet
from grifo.journal.entries import Verdict, Work
from grifo.journal.log import Journal
from grifo.journal.records import CheckResult, Finding, Observation, Profile
from grifo.journal.state import Batch
from grifo.lake.lakehouse import Lakehouse
from grifo.stage.segments import choose_segments, with_segments
from grifo.stage.shapes import measure_shapes
from grifo.stage.staging import Staged


def audit(
    connection: Connection,
    bronze: Lakehouse,
    entity: Entity,
    journal: Journal,
    batch: Batch,
    staged: Staged,
    work: Work,
    *,
    holidays: Collection[date] = (),
) -> Verdict:
    """Writes nothing, so a batch can be judged without being landed."""
    state, landing = journal.state, staged.landing
    history, is_deletion = accepted_history(journal, batch), batch.manifest.deletes_keys
    columns = {column.name: column for column in landing.columns}
    profiles = _profiles(connection, entity, staged, history, personal_columns(entity, columns, state.known_pii))
    seen = Observation(batch.manifest.snapshot_date, landing.counts.rows, columns, profiles)
    holidays = _holiday_dates(entity, batch, holidays)
    changes = compare_versions(connection, bronze, journal, entity, batch, staged)
    subject = Subject(connection, entity, state, batch, staged, seen, history, holidays=holidays, changes=changes)
    subject = replace(subject, before=_batch_before(journal, batch, history))
    results: list[Finding | CheckResult] = []
    findings: list[Finding] = []
    for check in DELETION_CHECKS if is_deletion else BATCH_CHECKS:
        results += check(replace(subject, findings=tuple(findings)))
        findings = [result for result in results if isinstance(result, Finding)]
    value_like = value_like_names(entity, landing.columns, list(state.columns))
    is_doubted = any(finding.type == "format_changed" and finding.check in HEADER_CHECKS for finding in findings)
    doubted = new_names(entity, staged, state.columns) if is_doubted else ()
    unproven, proven = weigh_names(entity, state, batch, staged)
    findings.sort(key=lambda finding: -STRICTNESS[finding.action])
    strictest = findings[0].action if findings else "warn"
    pii = {finding.column or "": finding.check for finding in findings if finding.type == "pii_detected"}
    personal = personal_columns(entity, columns, state.known_pii | pii)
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
        findings=tuple(impersonal_finding(finding, personal) for finding in findings),
        landing=landing,
        profiles=impersonal_profiles(profiles, personal),
        checks=tuple(result for result in results if isinstance(result, CheckResult)),
        expected_rows=(None, None) if is_deletion else _expected_rows(entity, seen, history, holidays),
        pii=pii,
        value_like_names=value_like,
        doubted_names=tuple(name for name in doubted if name not in value_like),
        unproven_names=tuple(name for name in unproven if name not in value_like),
        proven_names=() if is_doubted else proven,
        contains={
            change.file.source_key: change.earlier_batch.id
            for change in changes
            if change.loses_nothing and change.file.is_known_by_name and not entity.load.on_change
        },
    )


def accepted_history(journal: Journal, batch: Batch) -> list[Observation]:
    """The published batches extracted before this one, oldest first."""
    state = journal.state
    is_snapshot = state.description and state.description.load_mode == "snapshot"
    refreshed = {batch_id: refresh.after for refresh in state.refreshes for batch_id in refresh.batch_ids}
    accepted = [
        earlier
        for earlier in state.with_status("published")
        if earlier.seq < batch.seq and not earlier.manifest.deletes_keys
    ]
    if batch.manifest.cursor or (state.description and state.description.load_mode == "sync"):
        # A first load, a full refresh and a repair are like no other batch.
        unlike = {one.id for one in (*accepted, batch) if one.seq == 1 or one.manifest.is_repair} | refreshed.keys()
        accepted = [earlier for earlier in accepted if not {earlier.id, batch.id} & unlike]
    elif batch.manifest.is_dated or (batch.manifest.files[0].is_known_by_name and not is_snapshot):
        # Files that a full refresh reads again would otherwise be in the history twice.
        start = max((refreshed.get(other.id, 0) for other in (*accepted, batch)), default=0)
        accepted = [earlier for earlier in accepted if earlier.seq > start]
    return [observation(earlier, journal.verdict(earlier)) for earlier in accepted[-HISTORY_LENGTH:]]


def _batch_before(journal: Journal, batch: Batch, history: Sequence[Observation]) -> Observation | None:
    """The last with rows. One that is no part of the history still shows which column was renamed."""
    earlier = [b for b in journal.state.with_status("published") if b.seq < batch.seq and b.landing.counts.rows]
    unlike = (observation(b, journal.verdict(b)) for b in reversed(earlier) if not b.manifest.deletes_keys)
    return next((seen for seen in reversed(history) if seen.rows), None) or next(unlike, None)


def observation(batch: Batch, verdict: Verdict) -> Observation:
    columns = {column.name: column for column in verdict.landing.columns}
    rows = verdict.landing.counts.rows
    return Observation(
        snapshot_date=batch.manifest.snapshot_date,
        rows=rows,
        columns=columns,
        profiles=verdict.profiles,
        findings=verdict.findings,
        was_released=batch.was_released,
        closed_as={(one.column, one.check): one.outcome for one in batch.closings.values()},
    )


def _holiday_dates(entity: Entity, batch: Batch, holidays: Collection[date]) -> set[date]:
    """A snapshot holds the whole table, holiday or not. A batch dated by its run may hold the previous day's data."""
    if entity.load.mode == "snapshot":
        return set()
    following = (day + timedelta(1) for day in holidays if day < date.max and not batch.manifest.is_dated)
    return {*holidays, *following}


def _profiles(
    connection: Connection, entity: Entity, staged: Staged, history: Sequence[Observation], personal: Collection[str]
) -> dict[str, Profile]:
    tally, rows, check = staged.tally, staged.landing.counts.rows, entity.checks.distribution_check
    # The history has no values of these columns, so there is nothing to compare theirs with.
    shapes = impersonal_shapes(measure_shapes(staged.sample), personal)
    if check.enabled and rows:
        allowed = {name: shape for name, shape in shapes.items() if name not in personal and name not in check.mute}
        before = [name for one in history[-1:] for name, profile in one.profiles.items() if profile.shape.segments]
        by = choose_segments(allowed, before) if check.segments is None else [n for n in allowed if n in check.segments]
        with_nulls = [name for name in shapes if tally.filled[name] < rows]
        shapes = with_segments(connection, parquet(staged.file), shapes, by, with_nulls=with_nulls)
    return {
        name: Profile(
            rows - tally.filled[name] - rescued, tally.distinct[name], rescued, tally.invalid.get(name, 0), shape
        )
        for name, shape in shapes.items()
        for rescued in [tally.rescued.get(name, 0)]
    }


def _expected_rows(
    entity: Entity, seen: Observation, history: Sequence[Observation], holidays: Collection[date]
) -> tuple[int | None, int | None]:
    volume, shifts = entity.checks.volume_check, entity.checks.distribution_check
    if volume.enabled and (volume.min_rows is not None or volume.max_rows is not None):
        return volume.min_rows, volume.max_rows
    return (shifts.enabled and expected_rows(seen.snapshot_date, history, shifts, holidays)) or (None, None)
