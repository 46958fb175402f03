"""Changes a Bronze table in one fenced Delta commit.

The journal announces each commit before it is tried, and the commit carries the announcement's position as the
version of one application transaction, the fence. So the table tells which announcement came true, and Delta refuses
a commit made against a snapshot in which the fence has since moved.
"""

from collections.abc import Callable, Collection, Sequence

from deltalake import DeltaTable, Transaction
from deltalake.transaction import AddAction, RemoveAction

from grifo.audit.pii.detection import examine
from grifo.audit.pii.masking import value_like_names
from grifo.audit.schema.evidence import weigh_names
from grifo.bronze.bronze_check import FENCE, journal_behind, measure
from grifo.core.engine import Connection
from grifo.core.types import delta_type
from grifo.journal.entries import Committed, Intent, Publishing, Replaying, Retracting, Work
from grifo.journal.records import LandedColumn
from grifo.journal.state import Batch
from grifo.lake.damage import drop_log, whole_table
from grifo.lake.delta import ConflictError, add_file, columns_of, commit, open_or_create, open_with
from grifo.lake.lakehouse import DamagedTableError
from grifo.lake.rewrite import files_with, remove_rows
from grifo.run.session import Session, needs_replay
from grifo.stage.staging import Staged, lineage_columns


def publish(session: Session, batch: Batch, staged: Staged, work: Work) -> None:
    columns = _with_lineage(session, staged.landing.columns)
    # Opening the table anew would cost a tenth of a small batch.
    sign_in = str(session.bronze.storage_options())
    table = open_with(session.bronze, *session.table, columns, session.open_table.get((session.state.fence, sign_in)))
    session.open_table.clear()
    stored = columns_of(table)
    if any(delta_type(stored[name]) != delta_type(kind) for name, kind in columns.items()):
        raise needs_replay(session.entity, "The Bronze table holds a column with another type than the batch.")
    if _fence(session, table) < session.state.fence:
        raise needs_replay(session.entity, "The Bronze table lacks batches that were published to it.")
    # A release reads the batch under today's YAML, which may fill columns that no audit has seen.
    was_audited = batch.verdicts and session.journal.verdict(batch).work.config_hash == work.config_hash
    intent = Publishing(
        run_id=session.run.id,
        batch_id=batch.id,
        work=work,
        publish_seq=staged.lineage.publish_seq,
        landing=staged.landing,
        value_like_names=value_like_names(session.entity, staged.landing.columns, list(session.state.columns)),
        unproven_names=() if was_audited else weigh_names(session.entity, session.state, batch, staged)[0],
        pii={} if was_audited else examine(session.entity, session.state, staged),
    )
    _commit(session, table, intent, [(batch, staged)])
    session.open_table[session.state.fence, sign_in] = table


def replace_all(session: Session, intent: Replaying, batches: Sequence[tuple[Batch, Staged]]) -> None:
    """A table that is damaged gets a new log, since nothing can be committed to the old one."""
    try:
        measure(session.bronze, session.entity)
    except DamagedTableError:
        session.check_lock()
        drop_log(session.bronze, *session.table)
    table = open_or_create(session.bronze, *session.table, _with_lineage(session, intent.columns))
    _fence(session, table)
    _commit(session, table, intent, batches)


def replace_rows(
    session: Session,
    connection: Connection,
    intent: Intent,
    *,
    of: Collection[Batch],
    where: str = "true",
    edit: Callable[[str], str] | None = None,
    adding: Sequence[tuple[Batch, Staged]] = (),
) -> None:
    """Takes out those rows of some batches that meet `where`, which is SQL for `connection`, and adds staged batches.

    `edit` turns a select of the other rows of their files into what is kept of them.
    The caller holds `rewrite_lock`. Once `intent` is committed, the state must count the rows as the table then does.
    """
    found = whole_table(session.bronze, *session.table)
    if not found or _fence(session, found.table) < session.state.fence:
        raise needs_replay(session.entity, "The Bronze table lacks batches that were published to it.")
    numbers = [batch.seq for batch in of]
    condition = f"list_contains({numbers}::bigint[], _batch_seq) and ({where})"
    paths = files_with(found, "_batch_seq", numbers)
    removal = remove_rows(connection, session.bronze, *session.table, found, paths, condition, session.scratch, edit)
    _commit(session, found.table, intent, adding, removal)


def _with_lineage(session: Session, columns: Sequence[LandedColumn]) -> dict[str, str]:
    return {column.name: column.type for column in columns} | lineage_columns(session.entity)


def _fence(session: Session, table: DeltaTable) -> int:
    """Read from the very snapshot that the commit is then made against."""
    fence = table.transaction_version(FENCE) or 0
    if fence in session.state.intents:
        raise ConflictError
    if fence > session.state.fence:
        session.check_lock()
        raise journal_behind(session.journal)
    return fence


def _commit(
    session: Session,
    table: DeltaTable,
    intent: Intent,
    batches: Sequence[tuple[Batch, Staged]],
    removal: Sequence[AddAction | RemoveAction] = (),
) -> None:
    session.check_lock()
    position = session.journal.append(intent)
    actions = [_add(session, position, batch, staged) for batch, staged in batches if staged.landing.counts.rows]
    versions = {FENCE: position} | {f"grifo-batch-{batch.id}": position for batch, _ in batches}
    if isinstance(intent, Retracting):
        # Delta cannot forget a transaction, so this version stands for none.
        versions[f"grifo-batch-{intent.batch_id}"] = 0
    session.check_lock()
    try:
        commit(
            session.bronze,
            *session.table,
            table,
            [*removal, *actions],
            replacing_with=_with_lineage(session, intent.columns) if isinstance(intent, Replaying) else None,
            transactions=[Transaction(name, version) for name, version in versions.items()],
        )
    except ConflictError:
        session.check_lock()
        raise
    session.journal.append(Committed(run_id=session.run.id, intent=position))


def _add(session: Session, position: int, batch: Batch, staged: Staged) -> AddAction:
    lineage = staged.lineage
    order = {"_batch_seq": batch.seq, "_publish_seq": lineage.publish_seq, "_generation": lineage.generation}
    return add_file(
        session.bronze,
        *session.table,
        staged.file,
        f"{position:08d}-{batch.id}-{session.run.id}.parquet",
        rows=staged.landing.counts.rows,
        ranges={column: (number, number) for column, number in order.items()},
    )
