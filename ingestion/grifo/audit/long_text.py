"""Warns of text that Bronze holds whole, but that is too long for Fabric's SQL endpoint, once for each column."""

from collections.abc import Iterator

from grifo.audit.subject import Subject
from grifo.journal.records import Finding
from grifo.stage.first_pass import FABRIC_TEXT_BYTES


def long_text_findings(subject: Subject) -> Iterator[Finding]:
    tellers = {name: subject.state.batches[batch_id] for name, batch_id in subject.state.long_text.items()}
    told = {name for name, batch in tellers.items() if batch.status == "published" and batch.id != subject.batch.id}
    message = (
        f"Some values are longer than {FABRIC_TEXT_BYTES:,} bytes. Bronze has them whole, "
        "but on Fabric, Silver may get them cut or fail on them. `grifo doctor` tries which."
    )
    for name in subject.seen.columns:
        if name not in told and (rows := subject.staged.long_texts.get(name)):
            yield Finding("contract_violation", "long_text", message, column=name, affected_rows=rows)
