"""Checks on a batch as a whole: its size, its unreadable lines, a gap before it, and whether it came before."""

from collections.abc import Iterator

from grifo.audit.subject import Subject
from grifo.core.wording import counted, percent
from grifo.journal.records import Finding
from grifo.journal.state import Batch
from grifo.read.partitions import declared_folder_values
from grifo.stage.first_pass import FABRIC_TEXT_BYTES


def volume_findings(subject: Subject) -> Iterator[Finding]:
    entity, rows, check = subject.entity, subject.seen.rows, subject.entity.checks.volume_check
    # What a comparison found is as much as has changed, and no delivery of a usual size.
    is_bounded = check.enabled and not subject.batch.manifest.is_compared
    low, high = (check.min_rows, check.max_rows) if is_bounded else (None, None)
    if entity.load.mode == "snapshot" and not rows and low != 0:
        message = "The snapshot is empty. Publishing it would delete every row from Silver."
        yield Finding("volume_out_of_range", "empty_snapshot", message, "quarantine", observed=0, expected_low=low or 1)
    elif (low is not None and rows < low) or (high is not None and rows > high):
        name, bound = ("min_rows", f"at least {low:,}") if low and rows < low else ("max_rows", f"at most {high:,}")
        message = f"The batch has {counted(rows, 'row')}; volume_check expects {bound}."
        yield Finding(
            "volume_out_of_range", name, message, check.action, observed=rows, expected_low=low, expected_high=high
        )


def reject_findings(subject: Subject) -> Iterator[Finding]:
    entity, rows, rejects = subject.entity, subject.seen.rows, subject.staged.rejects
    if not rejects.count and not rejects.has_broken_quote:
        return
    share = rejects.count / max(rejects.count + rows, 1)
    is_tolerated = share <= entity.format.tolerance and not rejects.has_broken_quote
    yield Finding(
        "rows_rejected",
        "broken_quote" if rejects.has_broken_quote else "unparsed",
        f"{counted(rejects.count, 'record')} ({percent(share)}) could not be parsed; 'format.tolerance' is "
        f"{percent(entity.format.tolerance)}. {rejects.cause}".strip(),
        "warn" if is_tolerated else "quarantine",
        affected_rows=rejects.count,
        observed=share,
        expected_low=0.0,
        expected_high=entity.format.tolerance,
        place=rejects.place,
        detail=rejects.detail,
    )


def expiry_findings(subject: Subject) -> Iterator[Finding]:
    """The batch itself is sound. It is held so that a person must acknowledge the loss, while later batches load."""
    if gaps := [offsets for offsets in subject.batch.manifest.offsets if offsets.expired]:
        lost = sum(gap.expired for gap in gaps)
        where = ", ".join(
            f"partition {gap.partition}: {gap.first - gap.expired} to {gap.first - 1}" for gap in gaps[:5]
        )
        message = (
            f"{counted(lost, 'offset')} expired on the broker before being read ({where}{' …' * (len(gaps) > 5)}). "
            "Those messages are lost. Release the batch to accept that, and load more often."
        )
        yield Finding("volume_out_of_range", "expired_offsets", message, "quarantine", observed=lost)


def duplicate_findings(subject: Subject) -> Iterator[Finding]:
    entity, state, batch, landing = subject.entity, subject.state, subject.batch, subject.staged.landing
    if not landing.fingerprints:
        return
    earlier: dict[tuple[str, int], tuple[Batch, str, set[str]]] = {}
    is_added = entity.load.on_change == "add"
    for other in state.since_refresh():
        if other.seq < batch.seq and other.status in ("published", "approved", "held"):
            for file, fingerprint in zip(other.manifest.files, other.landing.fingerprints, strict=False):
                earlier[other.known_as(file), other.seq * is_added] = (other, file.origin, {file.sha256, fingerprint})
    # A file is no duplicate of its own earlier version, if it replaces that.
    for file in batch.manifest.files:
        earlier.pop((batch.known_as(file), 0), None)
    seen = {
        mark: (other, origin)
        for other, origin, marks in earlier.values()
        if not entity.snapshot_date_from or other.manifest.snapshot_date == batch.manifest.snapshot_date
        for mark in marks
    }
    for file, rows, fingerprint in zip(batch.manifest.files, landing.file_rows, landing.fingerprints, strict=True):
        # Where a column comes from the folder's name, identical files in two folders give different rows.
        same_bytes = None if declared_folder_values(entity, file.origin) else seen.get(file.sha256)
        if rows and (found := same_bytes or seen.get(fingerprint)):
            yield Finding(
                "duplicate_delivery",
                "same_rows",
                f"A file has the same {counted(rows, 'row')} as one in batch {found[0].id}"
                f"{', under another name' * (found[1] != file.origin)}.",
                "quarantine",
                affected_rows=rows,
                place=file.origin,
                detail=f"{file.origin} repeats {found[1]}.",
            )
            return
        seen[fingerprint] = (batch, file.origin)


def long_text_findings(subject: Subject) -> Iterator[Finding]:
    tellers = {name: subject.state.batches[batch_id] for name, batch_id in subject.state.long_text.items()}
    told = {name for name, batch in tellers.items() if batch.status == "published" and batch.id != subject.batch.id}
    judged = {check.column for check in subject.staged.checks if check.type == "max_bytes"}
    message = (
        f"Some values are longer than {FABRIC_TEXT_BYTES:,} bytes. Bronze has them whole, "
        "but a Fabric Warehouse cannot: there, Silver takes such a row only without this column."
    )
    for name in subject.seen.columns:
        if name not in told | judged and (rows := subject.staged.long_texts.get(name)):
            yield Finding("contract_violation", "long_text", message, column=name, affected_rows=rows)
