"""Keeps the fingerprints of earlier files comparable with a new one's after an upgrade of DuckDB."""

from grifo.core.engine import connect
from grifo.journal.entries import Fingerprinted
from grifo.lake.delta import table_select
from grifo.lake.tables import LINEAGE_COLUMNS
from grifo.run.session import Session
from grifo.stage.counts import fingerprint, is_comparable, row_hash
from grifo.stage.staging import Staged


def renewed_fingerprints(session: Session, staged: Staged) -> Fingerprinted | None:
    """Only a file with as many rows as a new one can repeat it, so only those are read again, from Bronze."""
    new, state = staged.landing, session.state
    sizes = {rows for rows, _ in zip(new.file_rows, new.fingerprints, strict=False) if rows}
    stale = [
        batch
        for batch in state.with_status("published")
        if any(
            rows in sizes and not is_comparable(mark)
            for rows, mark in zip(batch.landing.file_rows, batch.landing.fingerprints, strict=False)
        )
    ]
    if not stale:
        return None
    renewed = {}
    with connect() as connection:
        bronze = table_select(connection, session.bronze, *session.table, LINEAGE_COLUMNS)
        for batch in stale:
            landed = session.journal.verdict(batch).landing.columns
            names = [column.name for column in landed if column.is_present and column.name in state.columns]
            sums = f"select _source_key, sum({row_hash(names)}) from ({bronze}) where _batch_seq = ? group by all"
            marks = {key: fingerprint(total) for key, total in connection.execute(sums, [batch.seq]).fetchall()}
            renewed[batch.id] = tuple(marks.get(file.source_key, "") for file in batch.manifest.files)
    return Fingerprinted(run_id=session.run.id, fingerprints=renewed)
