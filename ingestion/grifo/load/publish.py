"""Adds audited Parquet files to Bronze in one fenced Delta commit.

The journal announces each commit before it is tried, and the commit carries the announcement's position as the
version of one application transaction, the fence. So the table tells which announcement came true, and Delta refuses
a commit made against a snapshot in which the fence has since moved.
"""

import json
import time
from collections.abc import Sequence
from typing import Literal

from deltalake import CommitProperties, DeltaTable, Transaction
from deltalake.exceptions import CommitFailedError
from deltalake.transaction import AddAction

from grifo.audit.masking import value_like_names
from grifo.audit.staging import Staged
from grifo.core.errors import GrifoError
from grifo.core.types import delta_type
from grifo.journal.entries import Committed, Publishing, Replaying, Work
from grifo.journal.records import LandedColumn
from grifo.journal.state import Batch
from grifo.lake.delta import columns_of, delta_schema, open_or_create
from grifo.lake.tables import LINEAGE_COLUMNS
from grifo.load.session import Session, needs_replay

FENCE = "grifo-fence"


def settle(session: Session) -> None:
    """Records the commit of a run that was killed before it could."""
    table = session.run.lake.bronze.table(session.entity.bronze_schema, session.entity.bronze_table)
    if table and (fence := table.transaction_version(FENCE) or 0) in session.state.intents:
        session.journal.append(Committed(run_id=session.run.id, intent=fence))


def publish(session: Session, batch: Batch, staged: Staged, work: Work) -> None:
    table = _table_with(session, staged.landing.columns)
    if _fence(session, table) < session.state.fence:
        raise needs_replay(session.entity, "The Bronze table lacks batches that were published to it.")
    intent = Publishing(
        run_id=session.run.id,
        batch_id=batch.id,
        work=work,
        publish_seq=staged.lineage.publish_seq,
        landing=staged.landing,
        value_like_names=value_like_names(session.entity, staged.landing.columns, list(session.state.columns)),
    )
    _commit(session, table, intent, [(batch, staged)], "append", columns_of(table))


def replace_all(session: Session, intent: Replaying, batches: Sequence[tuple[Batch, Staged]]) -> None:
    columns = _with_lineage(intent.columns)
    table = _open(session, columns)
    _fence(session, table)
    _commit(session, table, intent, batches, "overwrite", columns)


def _with_lineage(columns: Sequence[LandedColumn]) -> dict[str, str]:
    return {column.name: column.type for column in columns} | LINEAGE_COLUMNS


def _open(session: Session, columns: dict[str, str]) -> DeltaTable:
    return open_or_create(session.run.lake.bronze, session.entity.bronze_schema, session.entity.bronze_table, columns)


def _table_with(session: Session, landed: Sequence[LandedColumn]) -> DeltaTable:
    columns = _with_lineage(landed)
    table = _open(session, columns)
    stored = columns_of(table)
    if any(delta_type(stored.get(name, kind)) != delta_type(kind) for name, kind in columns.items()):
        raise needs_replay(session.entity, "The Bronze table holds a column with another type than the batch.")
    if added := {name: kind for name, kind in columns.items() if name not in stored}:
        table.alter.add_columns(delta_schema(added).fields)
        return _open(session, columns)
    return table


def _fence(session: Session, table: DeltaTable) -> int:
    """Read from the very snapshot that the commit is then made against."""
    fence = table.transaction_version(FENCE) or 0
    if fence in session.state.intents:
        raise _conflict()
    if fence > session.state.fence:
        session.run.locks.check(session.entity.id)
        raise GrifoError(
            "The Bronze table holds batches that its journal lacks. Restore the journal; nothing was changed.",
            code="journal_damaged",
            place=session.journal.folder,
        )
    return fence


def _commit(
    session: Session,
    table: DeltaTable,
    intent: Publishing | Replaying,
    batches: Sequence[tuple[Batch, Staged]],
    mode: Literal["append", "overwrite"],
    columns: dict[str, str],
) -> None:
    session.run.locks.check(session.entity.id)
    position = session.journal.append(intent)
    actions = [_add(session, position, batch, staged) for batch, staged in batches if staged.landing.counts.rows]
    transactions = [Transaction(f"grifo-batch-{batch.id}", position) for batch, _ in batches]
    properties = CommitProperties(app_transactions=[Transaction(FENCE, position), *transactions])
    session.run.locks.check(session.entity.id)
    try:
        table.create_write_transaction([*actions], mode, delta_schema(columns), commit_properties=properties)
    except CommitFailedError as error:
        session.run.locks.check(session.entity.id)
        raise _conflict(str(error)) from None
    session.journal.append(Committed(run_id=session.run.id, intent=position))


def _add(session: Session, position: int, batch: Batch, staged: Staged) -> AddAction:
    """Statistics cover only the order of batches: those of other columns would put row values in the Delta log."""
    name = f"{position:08d}-{batch.id}-{session.run.id}.parquet"
    size = staged.file.stat().st_size
    entity = session.entity
    session.run.lake.bronze.move_in(f"Tables/{entity.bronze_schema}/{entity.bronze_table}/{name}", staged.file)
    lineage = staged.lineage
    order = {"_batch_seq": batch.seq, "_publish_seq": lineage.publish_seq, "_generation": lineage.generation}
    statistics = {"numRecords": staged.landing.counts.rows, "minValues": order, "maxValues": order}
    statistics["nullCount"] = dict.fromkeys(order, 0)
    return AddAction(name, size, {}, int(time.time() * 1000), True, json.dumps(statistics))


def _conflict(detail: str = "") -> GrifoError:
    message = "Another writer changed the Bronze table at the same moment. Run again; nothing was lost or doubled."
    return GrifoError(message, code="commit_conflict", detail=detail, transient=True)
