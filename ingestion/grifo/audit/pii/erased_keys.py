"""Tells of rows that were screened only for their key, since a source can give an erased person's key to another."""

from collections.abc import Iterator

from grifo.audit.subject import Subject
from grifo.core.wording import counted
from grifo.journal.records import Finding
from grifo.read.part import lines_of


def erased_key_findings(subject: Subject) -> Iterator[Finding]:
    """Once for each key."""
    batch, entity = subject.batch, subject.entity
    found = {
        key: (file, row) for file in batch.manifest.files if file.parsed for key, row in file.parsed.rows_by_key.items()
    }
    if not found or entity.parent:
        return
    earlier = (
        file for other in subject.state.batches.values() if other.seq < batch.seq for file in other.manifest.files
    )
    told = {key for file in earlier if file.parsed for key in file.parsed.rows_by_key}
    if new := [place for key, place in found.items() if key not in told]:
        where = " ".join(f"--where {name}=…" for name in entity.primary_key)
        message = (
            f"Rows were left out only because they have {counted(len(new), 'key')} of an erased person. If the source "
            f"has given one to someone else, run `grifo erase {entity.id} {where} --lift --reason …`."
        )
        place = "; ".join(lines_of(file.origin, [row], 1, "row") for file, row in new[:10])
        yield Finding("rows_rejected", "erased_key", message, place=place)
