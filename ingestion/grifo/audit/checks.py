"""The table of batch checks. A new one is a function of a Subject, and a line here."""

from collections.abc import Callable, Iterable

from msgspec import structs

from grifo.audit.batch_rules import judge_batch_rules
from grifo.audit.contract_findings import judge_contract
from grifo.audit.deletions import deletion_findings
from grifo.audit.delivery_checks import (
    duplicate_findings,
    expiry_findings,
    long_text_findings,
    reject_findings,
    volume_findings,
)
from grifo.audit.lost_rows import changed_file_findings, duplicate_key_findings, overlap_findings
from grifo.audit.pii.detection import pii_findings
from grifo.audit.pii.erased_keys import erased_key_findings
from grifo.audit.schema.drift import drift_findings, unfit_findings
from grifo.audit.schema.header import header_findings
from grifo.audit.shifts import find_shifts
from grifo.audit.subject import Subject
from grifo.journal.records import CheckResult, Finding

# A CheckResult becomes a row of control.check_results, whether it passed or not.
BatchCheck = Callable[[Subject], Iterable[Finding | CheckResult]]


def shift_findings(subject: Subject) -> Iterable[Finding]:
    seen = structs.replace(subject.seen, findings=subject.findings)
    return find_shifts(seen, subject.history, subject.entity.checks.distribution_check, subject.holidays)


# Causes come before their symptoms: a check sees the findings above it, and the first of the strictest is the reason.
BATCH_CHECKS: tuple[BatchCheck, ...] = (
    expiry_findings,
    header_findings,
    reject_findings,
    erased_key_findings,
    duplicate_findings,
    overlap_findings,
    changed_file_findings,
    duplicate_key_findings,
    volume_findings,
    drift_findings,
    judge_contract,
    judge_batch_rules,
    unfit_findings,
    lambda subject: subject.staged.rows.notes,
    long_text_findings,
    pii_findings,
    shift_findings,
)
# A batch of deleted keys has no columns or values to judge.
DELETION_CHECKS: tuple[BatchCheck, ...] = (deletion_findings,)
