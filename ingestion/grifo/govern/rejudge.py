"""Audits an entity's recent batches again, from raw, under a contract that it does not run yet."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from msgspec.structs import replace

from grifo.audit.verdict import audit
from grifo.bronze.raw_rows import staged_batch
from grifo.config.entity import Entity
from grifo.core import clock
from grifo.core.scratch import process_folder
from grifo.journal.entries import Verdict, Work
from grifo.journal.log import Journal
from grifo.journal.records import Finding
from grifo.journal.state import Batch
from grifo.ledger.catalog import public_name
from grifo.run.failure import as_grifo_error, failure_finding
from grifo.stage.references import Keys

# Faults of the machine or the lake. A plan stops at one, since it cannot tell what the contract would do.
_STOPS_THE_PLAN = ("disk_full", "permission_denied", "out_of_memory", "journal_damaged", "table_damaged")
_RAW_IS_LOST = ("raw_missing", "raw_changed")

_Cause = tuple[str, str, str | None]


@dataclass(frozen=True)
class Hold:
    """One check that stops batches. Today's contract lets `new_batches` of them pass. `message` is of the newest."""

    check: str
    finding_type: str
    column: str | None
    batches: int
    new_batches: int
    message: str


@dataclass
class Rejudged:
    """Counts of batches: `freed` are held or failed today and would pass, and the raw of those `unread` is gone.

    `filled` are the declared columns that raw has values for. Bronze marks the rows of `remarked` batches otherwise.
    """

    judged: int = 0
    held: int = 0
    freed: int = 0
    unread: int = 0
    remarked: int = 0
    holds: list[Hold] = field(default_factory=list)
    filled: set[str] = field(default_factory=set)


def rejudge(
    keys: Keys,
    journal: Journal,
    entity: Entity,
    *,
    today: Entity | None,
    count: int,
    holidays: Collection[date],
    notify: Callable[[str], None],
) -> Rejudged:
    """`today` is the contract that the entity runs, where the journal has it."""
    batches = [b for b in journal.state.with_status("published", "held", "failed") if not b.manifest.deletes_keys]
    recent = batches[max(len(batches) - count, 0) :]
    result, stopped = Rejudged(), defaultdict[_Cause, list[tuple[Finding, bool]]](list)
    for number, batch in enumerate(recent, 1):
        notify(f"{entity.id}: judging batch {number} of {len(recent)}")
        if journal.state.has_expired(batch) or not (verdict := _judge(keys, journal, entity, batch, holidays)):
            result.unread += 1
            continue
        causes = _stopping(one for one in verdict.findings if not _came_later(journal, batch, one))
        new = causes.keys() - _stopping(journal.verdict(batch).findings).keys()
        # The batch may be older than today's contract, and break that too.
        if new and today and (before := _judge(keys, journal, today, batch, holidays)):
            new -= _stopping(before.findings).keys()
        for cause, finding in causes.items():
            stopped[cause].append((finding, cause in new))
        result.judged += 1
        result.held += bool(causes)
        result.freed += not causes and batch.status != "published"
        if batch.status == "published":
            result.remarked += verdict.landing.counts.invalid != batch.landing.counts.invalid
            result.filled |= {c.name for c in verdict.landing.columns if c.is_present and entity.column(c.name)}
    result.holds = [_hold(journal, entity, found) for found in stopped.values()]
    return result


def _judge(keys: Keys, journal: Journal, entity: Entity, batch: Batch, holidays: Collection[date]) -> Verdict | None:
    """None where the batch's raw files are lost."""
    work = Work("recheck", clock.now(), 1, entity.config_hash)
    try:
        then = replace(keys, also_at=batch.published_at)
        with (
            tempfile.TemporaryDirectory(dir=process_folder()) as scratch,
            staged_batch(then, entity, journal.state, batch, Path(scratch)) as (connection, staged),
        ):
            return audit(connection, keys.bronze, entity, journal, batch, staged, work, holidays=holidays)
    except Exception as error:
        cause = as_grifo_error(error)
        if cause.transient or cause.code in _STOPS_THE_PLAN:
            raise cause from None
        if cause.code in _RAW_IS_LOST:
            return None
        return Verdict(run_id="", batch_id=batch.id, work=work, decision="failed", findings=(failure_finding(cause),))


def _came_later(journal: Journal, batch: Batch, finding: Finding) -> bool:
    """A batch from before the source gained a column says nothing of the loads to come."""
    column = journal.state.columns.get(finding.column or "")
    is_older = batch.status == "published" and batch.seq < journal.state.columns_batch_seq
    return finding.type == "column_removed" and is_older and column is not None and column.is_present


def _stopping(findings: Iterable[Finding]) -> dict[_Cause, Finding]:
    return {(found.type, found.check, found.column): found for found in findings if found.action != "warn"}


def _hold(journal: Journal, entity: Entity, found: list[tuple[Finding, bool]]) -> Hold:
    newest, state = found[-1][0], journal.state
    column = newest.column
    if column and not entity.column(column):
        # Another `format` can make a header of a row, so only a name that is known already is shown.
        column = public_name(state, column) if column in state.columns else None
    return Hold(
        check=newest.check,
        finding_type=newest.type,
        column=column,
        batches=len(found),
        new_batches=sum(is_new for _, is_new in found),
        message=newest.message,
    )
