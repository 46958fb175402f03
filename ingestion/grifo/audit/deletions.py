"""The check on a batch of keys that a comparison missed at the source."""

from collections.abc import Iterator

from grifo.audit.subject import Subject
from grifo.core.wording import counted, percent
from grifo.journal.records import Finding
from grifo.journal.state import Batch

DELETED_SHARE = "deleted_share"
USUAL_SHARE = 0.1
# Deleting this few keys is not unusual, unless they are most of the table.
FEW_KEYS = 5
SCANS_TO_LEARN_FROM = 3


def deletion_findings(subject: Subject) -> Iterator[Finding]:
    """A source that was emptied, half restored or read with too few rights looks just like one that deleted a lot."""
    check, keys = subject.entity.checks.volume_check, subject.seen.rows
    share = keys / (subject.batch.manifest.scanned_keys or 1)
    earlier = [batch for batch in subject.state.with_status("published") if batch.manifest.deletes_keys]
    shares = [_share(batch) for batch in earlier[-SCANS_TO_LEARN_FROM:]]
    learned = min(2 * min(shares), 0.9) if len(shares) == SCANS_TO_LEARN_FROM else 0
    limit = max(0.5 if keys <= FEW_KEYS else USUAL_SHARE, learned)
    if check.enabled and share > limit:
        yield Finding(
            "volume_out_of_range",
            DELETED_SHARE,
            f"The source lacks {counted(keys, 'key')}, {percent(share)} of those that it had; up to {percent(limit)} "
            "is usual. Publishing the batch deletes them from Silver.",
            check.action,
            affected_rows=keys,
            observed=share,
            expected_low=0.0,
            expected_high=limit,
        )


def _share(batch: Batch) -> float:
    return batch.landing.counts.rows / (batch.manifest.scanned_keys or 1)
