"""Warns of text that Bronze holds whole, but that is too long for Fabric's SQL endpoint, once for each column."""

from collections.abc import Iterator

from grifo.audit.subject import Subject
from grifo.core.sql import identifier, parquet
from grifo.journal.records import Finding

FABRIC_TEXT_BYTES = 8_000


def long_text_findings(subject: Subject) -> Iterator[Finding]:
    tellers = {name: subject.state.batches[batch_id] for name, batch_id in subject.state.long_text.items()}
    told = {name for name, batch in tellers.items() if batch.status == "published" and batch.id != subject.batch.id}
    texts = (column.name for column in subject.seen.columns.values() if column.type in ("string", "json"))
    names = [name for name in texts if name not in told]
    if not names:
        return
    counts = ", ".join(f"count_if(strlen({identifier(name)}) > {FABRIC_TEXT_BYTES})" for name in names)
    [found] = subject.connection.execute(f"select {counts} from {parquet(subject.staged.file)}").fetchall()
    message = (
        f"Some values are longer than {FABRIC_TEXT_BYTES:,} bytes. Bronze has them whole, "
        "but on Fabric, Silver may get them cut or fail on them. `grifo doctor` tries which."
    )
    for name, rows in zip(names, found, strict=True):
        if rows:
            yield Finding("contract_violation", "long_text", message, column=name, affected_rows=rows)
