"""The control and catalog rows of each kind of journal entry."""

from collections.abc import Iterator, Mapping
from datetime import datetime

from msgspec import structs

from grifo.config.entity import Source
from grifo.core.names import stable_id
from grifo.journal.deliveries import published_files
from grifo.journal.entries import (
    Closed,
    Committed,
    Compared,
    Described,
    Description,
    Ended,
    Entry,
    Erased,
    Erasing,
    Manifest,
    Notice,
    Publishing,
    Refreshing,
    Removing,
    Replaying,
    Resolution,
    Retracting,
    Verdict,
    Work,
)
from grifo.journal.log import Journal, folder_of
from grifo.journal.open_findings import closed_by, finding_id, opened_by
from grifo.journal.records import Counts, Profile
from grifo.journal.state import Batch, OpenErasure, State
from grifo.ledger.catalog import Row, column_rows, entity_row, public_name
from grifo.ledger.deliveries import DELIVERIES, delivery_rows
from grifo.ledger.findings import finding_row
from grifo.ledger.runbooks import finding_runbook

RENAME_REASON = "The YAML has 'renamed_from'."

TableRows = Iterator[tuple[str, Row]]


def unwritten_rows(journal: Journal) -> Iterator[tuple[Entry, str, Row]]:
    """The rows of every entry after the checkpoint, each with its entry and its table."""
    if entries := journal.since_checkpoint():
        state = journal.checkpoint_state()
        # A killed run may have written standings that have since changed back, so after one all are stated anew.
        before = state if entries[0].run_id == entries[-1].run_id else State()
        # These are worked out first, since the ledger moves `state` on.
        deliveries = list(delivery_rows(journal, before, after=journal.state))
        ledger = _Ledger(journal, state)
        for entry in entries:
            for table, row in ledger.advance(entry):
                yield entry, table, row
        for row in deliveries:
            yield entries[0], DELIVERIES, row


def checkpointed_rows(journal: Journal) -> TableRows:
    """The rows of every entry up to the checkpoint, which the control tables should all have."""
    ledger = _Ledger(journal, State())
    for entry in journal.entries(0, journal.checkpoint_position):
        yield from ledger.advance(entry)
    for row in delivery_rows(journal, before=State(), after=journal.checkpoint_state()):
        yield DELIVERIES, row


def pipeline_row(run_id: str, file: str | None, status: str, started_at: datetime, rows: int) -> Row:
    row = {"record_id": stable_id(run_id, file), "run_id": run_id, "status": status, "started_at": started_at}
    source = Source(file) if file else None
    names = {"domain": source.domain, "source": source.system, "country": source.country} if source else {}
    return row | names | {"config_file": file, "row_count": rows}


def timing(started_at: datetime, ended_at: datetime) -> Row:
    duration = round((ended_at - started_at).total_seconds() * 1000)
    return {"started_at": started_at, "ended_at": ended_at, "duration_ms": max(duration, 0)}


def row_counts(counts: Counts, *, is_published: bool) -> Row:
    return {
        "rows_read": counts.rows + counts.rejected + counts.skipped,
        "rows_landed": counts.rows if is_published else 0,
        "rows_held": 0 if is_published else counts.rows,
        "rows_rejected": counts.rejected,
        "rows_skipped": counts.skipped,
    }


class _Ledger:
    def __init__(self, journal: Journal, state: State) -> None:
        self._journal = journal
        self._state = state
        self._columns = column_rows(self._state)

    def advance(self, entry: Entry) -> TableRows:
        state = self._state
        described_before, erasing = state.description, state.erasing
        intent = state.intents[entry.intent] if isinstance(entry, Committed) else None
        if isinstance(entry, Ended) and not entry.renamed_to:
            for held in state.with_status("held"):
                yield self._quarantine(entry, held, "discarded", entry.reason, entry.actor)
        yield from self._finding_states(entry, cause=intent or entry)
        state.apply(entry)
        match entry:
            case Described() if not described_before or _catalogued(entry.description) != _catalogued(described_before):
                version = {"valid_from": entry.at, "version_number": state.position, "commit_hash": entry.commit_hash}
                yield "catalog.entities", self._record(entry) | entity_row(entry.description) | version
                if described_before and described_before.entity_id != entry.description.entity_id:
                    # The same rows go on under a new id.
                    retired = entity_row(described_before) | version | {"is_active": False}
                    yield "catalog.entities", self._record(entry, None, "retired") | retired
                    yield from self._publications(entry, state.with_status("published"))
                    if entry.renamed_by:
                        yield from self._rename(entry, entry.renamed_by, described_before.entity_id)
            case Ended() if not entry.renamed_to:
                yield self._correction(entry, "drop", reason=entry.reason, actor=entry.actor, rows=entry.rows)
            case Verdict():
                yield from self._verdict(entry, state.batches[entry.batch_id])
            case Resolution():
                yield self._quarantine(entry, state.batches[entry.batch_id], entry.decision, entry.reason, entry.actor)
            case Manifest() if rows := sum(file.parsed.rows_left_out for file in entry.files if file.parsed):
                screened = state.batches[entry.batch_id]
                reason = "An erased person was delivered again."
                yield self._correction(entry, "screen", reason=reason, actor="Grifo", rows=rows, batch=screened)
            case Erasing() if entry.lifts:
                yield self._correction(entry, "lift", reason=entry.reason, actor=entry.actor, rows=0)
            case Erased() if erasing:
                yield from self._erasures(entry, erasing)
            case Refreshing():
                rows = sum(file.rows for file in published_files(state) if file.status == "current")
                yield self._correction(entry, "full_refresh", reason=entry.reason, actor=entry.actor, rows=rows)
            case Committed() if isinstance(intent, Retracting):
                gone = state.batches[intent.batch_id]
                yield self._correction(
                    intent,
                    "retract",
                    reason=intent.reason,
                    actor=intent.actor,
                    rows=gone.landing.counts.rows,
                    batch=gone,
                )
            case Committed() if isinstance(intent, Removing):
                for batch_id, profiles in intent.profiles.items():
                    changed = state.batches[batch_id]
                    yield from self._profiles(intent, changed, profiles, audit=self._journal.verdict(changed))
            case Compared():
                yield "control.reconciliations", self._record(entry) | _reconciliation(entry)
            case Notice() if entry.finding:
                about = {"run_id": entry.run_id, "entity_id": self._entity_id, "snapshot_date": entry.at.date()}
                yield "control.findings", about | finding_row(state, entry, entry.finding)
        batch = state.batches[intent.batch_id] if isinstance(intent, Publishing) else None
        if isinstance(intent, Publishing | Replaying):
            yield from self._commit(intent, batch, entry.at)
        if isinstance(entry, Described | Ended | Verdict | Committed):
            yield from self._column_versions(intent or entry, batch)

    @property
    def _entity_id(self) -> str:
        assert self._state.description
        return self._state.description.entity_id

    def _about(self, entry: Entry, batch: Batch | None) -> Row:
        about = {"run_id": entry.run_id, "entity_id": self._entity_id}
        return about | {"batch_id": batch.id, "snapshot_date": batch.manifest.snapshot_date} if batch else about

    def _record(self, entry: Entry, batch: Batch | None = None, *parts: object) -> Row:
        record_id = stable_id(folder_of(self._entity_id), self._state.position, entry.run_id, *parts)
        return {"record_id": record_id} | self._about(entry, batch)

    def _finding_states(self, entry: Entry, cause: Entry) -> TableRows:
        """Before the entry is applied."""
        state = self._state
        is_decided = isinstance(cause, Closed | Resolution | Retracting | Ended)
        why = {name: getattr(cause, name) for name in ("reason", "actor") if is_decided}
        changes: dict[str, Row] = {
            key: {"incident_id": one.incident_id} for key, one in opened_by(state, entry).items()
        }
        changes |= {
            key: {"closed_by": one.by, "outcome": one.outcome} | why for key, one in closed_by(state, entry).items()
        }
        for key, change in changes.items():
            event = {"finding_id": key, "event_at": cause.at, "version_number": state.position + 1}
            yield "control.finding_states", self._record(cause, None, key) | event | change

    def _verdict(self, verdict: Verdict, batch: Batch) -> TableRows:
        earlier = [entry for entry in map(self._journal.entry, batch.verdicts[:-1]) if isinstance(entry, Verdict)]
        told = {finding_id(entry, finding) for entry in earlier for finding in entry.findings}
        for finding in verdict.findings:
            if finding_id(verdict, finding) not in told:
                yield "control.findings", self._about(verdict, batch) | finding_row(self._state, verdict, finding)
        yield from self._measures(verdict, batch)
        was_held = any(entry.decision == "held" for entry in earlier)
        if verdict.decision == "approved":
            if was_held:
                yield self._quarantine(verdict, batch, "released", "It passed a recheck.", None)
            return
        cause = verdict.findings[0]
        why = {"error_code": cause.check, "message": cause.message, "runbook_ref": finding_runbook(cause)}
        status = "quarantined" if verdict.decision == "held" else "failed"
        yield "control.activity_log", self._activity(verdict, batch, verdict.work, status, verdict.at) | why
        if verdict.decision == "held" and not was_held:
            table, row = self._quarantine(verdict, batch, "held", f"{cause.type}: {cause.message}", None)
            yield table, row | {"finding_id": finding_id(verdict, cause)}

    def _measures(self, verdict: Verdict, batch: Batch) -> TableRows:
        audit = {"audited_at": verdict.at, "audit_number": len(batch.verdicts) + batch.recounts}
        rows = verdict.landing.counts.rows
        yield from self._profiles(verdict, batch, verdict.profiles, audit=verdict)
        for check in verdict.checks:
            result = {
                "check_name": check.name,
                "check_type": check.type,
                "column_name": check.column,
                "status": check.status,
                "rows_checked": rows,
                "rows_failed": check.rows_failed,
                "tolerance": check.tolerance,
            }
            yield "control.check_results", self._record(verdict, batch, check.name) | audit | result

    def _profiles(self, entry: Entry, batch: Batch, profiles: Mapping[str, Profile], *, audit: Verdict) -> TableRows:
        assert self._state.description
        types = {column.name: column.type for column in (*self._state.columns.values(), *audit.landing.columns)}
        for name, profile in profiles.items():
            counts = {
                "audited_at": audit.at,
                "audit_number": len(batch.verdicts) + batch.recounts,
                "column_name": public_name(self._state, name),
                "data_type": types[name],
                "row_count": batch.landing.counts.rows,
                "null_count": profile.nulls,
                "rescued_count": profile.rescued,
                "distinct_count": profile.distinct,
                "invalid_count": profile.invalid,
                "is_key": name in self._state.description.primary_key,
                "duplicate_key_count": batch.landing.counts.duplicate_keys,
            }
            place = (name,) if entry is audit else (name, batch.id)
            yield "control.column_profiles", self._record(entry, batch, *place) | counts

    def _quarantine(self, entry: Entry, batch: Batch, status: str, reason: str, actor: str | None) -> tuple[str, Row]:
        event = {"status": status, "reason": reason, "actor": actor, "event_at": entry.at}
        volume = {"row_count": batch.landing.counts.rows} | _expected(batch)
        return "control.quarantine", self._record(
            entry, batch, *([batch.id] if isinstance(entry, Ended) else [])
        ) | event | volume

    def _correction(
        self, entry: Entry, action: str, *, reason: str, actor: str, rows: int, batch: Batch | None = None
    ) -> tuple[str, Row]:
        event = {"action": action, "reason": reason, "actor": actor, "event_at": entry.at, "row_count": rows}
        return "control.corrections", self._record(entry, batch, action, batch and batch.id) | event

    def _erasures(self, entry: Erased, erasure: OpenErasure) -> TableRows:
        """One row for each request, however often it was retried. Of several that end at once, one gets the count."""
        asked = (begun for begun in map(self._journal.entry, erasure.entries) if isinstance(begun, Erasing))
        for number, (reason, actor) in enumerate(dict.fromkeys((begun.reason, begun.actor) for begun in asked)):
            table, row = self._correction(
                entry, "erase", reason=reason, actor=actor, rows=0 if number else erasure.rows
            )
            yield table, row | self._record(entry, None, "erase", number)

    def _rename(self, entry: Described, actor: str, previous_id: str) -> TableRows:
        """One row for the entity, and one for each held batch, by which Gold knows whose it now is."""
        published = sum(batch.landing.counts.rows for batch in self._state.with_status("published"))
        for batch in (None, *self._state.with_status("held")):
            rows = batch.landing.counts.rows if batch else published
            table, row = self._correction(entry, "rename", reason=RENAME_REASON, actor=actor, rows=rows, batch=batch)
            yield table, row | {"previous_entity_id": previous_id}

    def _commit(self, intent: Publishing | Replaying, batch: Batch | None, settled_at: datetime) -> TableRows:
        # After a crash the commit is noticed much later than it was made.
        is_prompt = self._journal.entry(self._state.position).run_id == intent.run_id
        ended_at = settled_at if is_prompt else intent.at
        if isinstance(intent, Publishing):
            assert batch
            yield "control.activity_log", self._activity(intent, batch, intent.work, "published", ended_at)
            yield from self._publications(intent, [batch])
            if deleted := batch.landing.counts.deleted:
                reason = f"The source {'no longer has' if batch.manifest.deletes_keys else 'flags'} these keys."
                yield self._correction(intent, "delete", reason=reason, actor="the source", rows=deleted, batch=batch)
            return
        rows = sum(landing.counts.rows for landing in intent.landings.values())
        replay = {"rows_processed": rows, "rows_inserted": rows, "message": f"{intent.actor}: {intent.reason}"}
        yield "control.activity_log", self._activity(intent, None, intent.work, "succeeded", ended_at) | replay
        yield from self._publications(intent, self._state.with_status("published"))

    def _activity(self, entry: Entry, batch: Batch | None, work: Work, status: str, ended_at: datetime) -> Row:
        row = self._record(entry, batch) | timing(work.started_at, ended_at)
        row |= {"layer": "bronze", "activity": work.activity, "status": status, "attempt": work.attempt}
        row |= {"config_hash": work.config_hash, "commit_hash": work.commit_hash}
        if batch:
            counts = batch.landing.counts
            row |= row_counts(counts, is_published=status == "published") | _expected(batch)
            row |= {"rows_invalid": counts.invalid, "rows_duplicate_key": counts.duplicate_keys}
            row |= {"rows_processed": row["rows_read"], "rows_inserted": row["rows_landed"], "rows_updated": 0}
        return row

    def _publications(self, entry: Entry, batches: list[Batch]) -> TableRows:
        for batch in batches:
            order = {"batch_seq": batch.seq, "publish_seq": batch.publish_seq, "generation": self._state.generation}
            rows: dict[str, int] = {}
            for file, count in zip(batch.manifest.files, batch.landing.file_rows, strict=True):
                rows[file.source_key] = rows.get(file.source_key, 0) + count
            for source_key, count in rows.items():
                file_row = {"source_key": source_key, "row_count": count, "published_at": batch.published_at}
                yield "control.publications", self._record(entry, batch, batch.id, source_key) | order | file_row

    def _column_versions(self, entry: Entry, batch: Batch | None) -> TableRows:
        before, self._columns = self._columns, column_rows(self._state)
        gone = {"is_present": False, "is_declared": False, "is_classified": False, "ordinal_position": None}
        changed = {key: row | gone for key, row in before.items() if key not in self._columns}
        for name, stand_in in self._state.masked_names.items():
            # The column goes on under its real name, and would otherwise be listed as PII twice.
            if (self._entity_id, name) in self._columns and (key := (self._entity_id, stand_in)) in changed:
                changed[key] |= {"pii_classification": None, "pii_kind": None}
        changed |= {key: row for key, row in self._columns.items() if row != before.get(key)}
        version = {"snapshot_date": entry.at.date(), "valid_from": entry.at, "version_number": self._state.position}
        for key, row in changed.items():
            yield "catalog.columns", version | self._record(entry, batch, *key) | row


def _catalogued(description: Description) -> Description:
    """After an upgrade an entry may only add these fields, which is no new version of the entity."""
    return structs.replace(description, contract="", items="")


def _reconciliation(compared: Compared) -> Row:
    return {
        "status": compared.status,
        "started_by": "load" if compared.purpose == "load" else "reconcile",
        "compared_by": "hashes" if compared.is_by_hashes else "values",
        "compared_at": compared.started_at,
        "source_rows": compared.source_rows,
        "missing_keys": compared.missing,
        "changed_keys": compared.changed,
        "extra_keys": compared.extra,
        "unrepaired_keys": sum(compared.left.values()),
    }


def _expected(batch: Batch) -> Row:
    return dict(zip(("expected_rows_min", "expected_rows_max"), batch.expected_rows, strict=True))
