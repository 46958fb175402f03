"""Compares an entity's Bronze table with its journal."""

from collections.abc import Mapping
from pathlib import Path

from grifo.config.entity import Entity
from grifo.core.errors import GrifoError
from grifo.core.wording import counted
from grifo.journal.entries import Committed
from grifo.journal.log import Journal
from grifo.journal.state import State
from grifo.lake.damage import drop_torn_commit, seal, whole_table
from grifo.lake.lakehouse import DamagedTableError, Lakehouse, Stored, table_key
from grifo.run.session import Session

# The application transaction whose version is the journal position of the table's last commit.
FENCE = "grifo-fence"


def measure(bronze: Lakehouse, entity: Entity, listed: Mapping[str, Stored] | None = None) -> tuple[int, int]:
    """The table's fence and its number of rows. Raises DamagedTableError."""
    if not (found := whole_table(bronze, entity.bronze_schema, entity.bronze_table, listed)):
        return 0, 0
    with bronze.reading(entity.bronze_schema, entity.bronze_table):
        return found.table.transaction_version(FENCE) or 0, found.rows


def _measure_after_a_crash(
    bronze: Lakehouse, entity: Entity, state: State, scratch: Path, listed: Mapping[str, Stored]
) -> tuple[int, int]:
    """A commit that was under way when the power failed was never reported, so what is left of it may go."""
    try:
        return measure(bronze, entity, listed)
    except DamagedTableError:
        if not state.intents and not state.with_status("approved"):
            raise
    drop_torn_commit(bronze, entity.bronze_schema, entity.bronze_table, scratch)
    return measure(bronze, entity)


def disagreement(state: State, fence: int, rows: int) -> str | None:
    """How the table differs from what was published to it."""
    published = sum(batch.landing.counts.rows for batch in state.with_status("published"))
    if rows != published:
        return f"The Bronze table holds {counted(rows, 'row')}, and the journal says that it has {published:,}."
    return "The Bronze table lacks batches that were published to it." if fence < state.fence else None


def journal_behind(journal: Journal) -> GrifoError:
    return GrifoError(
        "The Bronze table holds batches that its journal lacks. Restore the journal; nothing was changed.",
        code="journal_damaged",
        place=journal.folder,
    )


def settle_and_compare(session: Session) -> str | None:
    """Records the commit of a run that was killed before it could, and returns what is wrong with the table."""
    journal, state = session.journal, session.state
    files = seal(listed := session.bronze.listing(table_key(*session.table)))
    if state.intents or journal.bronze_seal != f"{state.fence} {files}":
        try:
            fence, rows = _measure_after_a_crash(session.bronze, session.entity, state, session.scratch, listed)
        except DamagedTableError as damage:
            return f"The Bronze table is damaged. {damage.cause}."
        if fence != state.fence:
            session.check_lock()
        if fence in state.intents:
            journal.append(Committed(run_id=session.run.id, intent=fence))
        if fence > state.fence:
            raise journal_behind(journal)
        if fault := disagreement(state, fence, rows):
            return fault
        journal.bronze_seal = f"{state.fence} {files}"
    if session.run.control_check.ahead.get(session.entity.id, -1) >= state.generation:
        return (
            "The control tables name batches that the Bronze lakehouse lacks, as after a restore from an older backup. "
            "Restore a newer one, or give those batches up."
        )
    return None
