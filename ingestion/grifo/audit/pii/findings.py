"""Raises each untagged column that seems to hold personal data, once."""

from collections.abc import Iterator

from grifo.audit.pii.detection import detect_pii
from grifo.audit.subject import Subject
from grifo.config.entity import CLASSIFICATION_TAG, says_pii
from grifo.journal.records import Finding


def pii_findings(subject: Subject) -> Iterator[Finding]:
    """A finding's `check` is the kind of data."""
    entity, state, check = subject.entity, subject.state, subject.entity.checks.pii_check
    if not check.enabled or says_pii(entity.tags):
        return
    # Where PII holds batches, a column is asked about until one with it has been let through.
    raised = {name for name in state.pii if check.action == "warn" or name in state.columns}
    settled = raised | {column.name for column in entity.columns if CLASSIFICATION_TAG in column.tags}
    untagged = [column for name, column in subject.seen.columns.items() if column.is_present and name not in settled]
    detected = detect_pii(subject.staged.sample, untagged, entity.name)
    # Some personal data, such as a salary, is known only by the tag of its former name.
    former_names = {one.column: one.previous_column for one in subject.findings if one.previous_column}
    renamed = {
        column.name: "renamed_pii_column"
        for column in untagged
        if (former := former_names.get(column.name)) and says_pii(entity.tags_of(former))
    }
    for name, kind in (renamed | detected).items():
        message = (
            f"This untagged column seems to hold personal data ({kind.replace('_', ' ')}). It is treated as PII until "
            f"the YAML gives it a {CLASSIFICATION_TAG} tag."
        )
        yield Finding("pii_detected", kind, message, check.action, name)
