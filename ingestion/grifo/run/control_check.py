"""Compares the control tables with the journals before a run, and writes again what they have lost."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from grifo.config.project import Project
from grifo.core.errors import GrifoError
from grifo.core.scratch import process_folder
from grifo.core.wording import counted
from grifo.journal.log import Journal, journaled_tables
from grifo.lake.control import HISTORY_HEAD, ControlLog, Row, query_metadata, restore_from_files
from grifo.lake.lakehouse import Lake
from grifo.lake.locks import housekeeping_lock, open_leases
from grifo.lake.witness import Count, Witness, read_witness, recount, write_witness
from grifo.ledger.rows import checkpointed_rows, pipeline_row

# Held while control tables are mended or compacted.
CONTROL_LOCK = "_control"
WAIT_SECONDS = 600
_ROWS_PER_WRITE = 100_000
_PUBLICATIONS = "control.publications"
_NEWEST = "select entity_id, max((generation, publish_seq)) as newest from records group by entity_id"
_RUNS = """
    select run_id, split_part(entity_id, '.', 1) as file, min(started_at) as started_at, max(ended_at) as ended_at,
        coalesce(sum(rows_landed), 0) as rows,
        coalesce(min(status) filter (status in ('failed', 'quarantined')), 'succeeded') as status
    from (select distinct on (record_id) * from records where layer = 'bronze' and entity_id is not null)
    group by all
"""


class ControlCheck(Struct, frozen=True):
    """`ahead` has the entities of which the control tables know more than the journal, each with its generation there.

    That happens when the Bronze lakehouse is restored from an older backup, or deleted.
    """

    remarks: list[str] = []
    ahead: dict[str, int] = {}
    failure: GrifoError | None = None


def check_control(project: Project, lake: Lake, run_id: str) -> ControlCheck:
    known, found = _count(lake)
    remarks = []
    if _lacking(known, found) and (known or any(found.values()) or journaled_tables(lake.bronze)):
        with housekeeping_lock(lake.bronze, CONTROL_LOCK, run_id, wait_seconds=WAIT_SECONDS):
            # Another run may have mended them meanwhile.
            known, found = _count(lake)
            if lacking := _lacking(known, found):
                remarks = _mend(lake, lacking, damaged={table for table, count in found.items() if not count})
                found = recount(lake, found)
            return _conclude(project, lake, known, found, remarks)
    return _conclude(project, lake, known, found, remarks)


def _count(lake: Lake) -> tuple[Witness, dict[str, Count | None]]:
    known = read_witness(lake.bronze)
    return known, recount(lake, known)


def _lacking(known: Witness, found: dict[str, Count | None]) -> list[str]:
    """A table that was never counted, as after an upgrade, may lack rows too."""
    return [table for table, now in found.items() if not now or table not in known or now.rows < known[table].rows]


def _conclude(
    project: Project, lake: Lake, known: Witness, found: dict[str, Count | None], remarks: list[str]
) -> ControlCheck:
    counts = {table: count or Count() for table, count in found.items()}
    expected = known.get(_PUBLICATIONS, Count()).rows
    ahead = _ahead_of_journals(project, lake) if counts[_PUBLICATIONS].rows != expected else {}
    if ahead:
        # A count that cannot match is stored on purpose, so that each run checks again until a person has decided.
        counts[_PUBLICATIONS] = Count(min(expected, counts[_PUBLICATIONS].rows - 1))
    if counts != known:
        write_witness(lake.bronze, counts)
    return ControlCheck(remarks, ahead)


def _ahead_of_journals(project: Project, lake: Lake) -> dict[str, int]:
    newest = {row["entity_id"]: row["newest"] for row in query_metadata(lake.metadata, _PUBLICATIONS, _NEWEST)}
    ahead = {}
    for entity in (entity for entity in project.entities if entity.id in newest):
        try:
            state = Journal.of(lake.bronze, entity).state
        except GrifoError as error:
            if error.transient:
                raise
            # The entity's own load reports it.
            continue
        if newest[entity.id] > (state.generation, state.publish_seq):
            ahead[entity.id] = newest[entity.id][0]
    return ahead


def _mend(lake: Lake, lacking: list[str], *, damaged: set[str]) -> list[str]:
    """Returns what to tell. Rows come first from the tables' own files, since no journal has those of tasks."""
    remarks, restored = [], 0
    for table in lacking:
        with tempfile.TemporaryDirectory(dir=process_folder()) as folder:
            restored += restore_from_files(lake.metadata, table, Path(folder), is_damaged=table in damaged)
    if "catalog.yaml_changes" in lacking:
        lake.metadata.delete(HISTORY_HEAD)
    control = ControlLog(lake.metadata)
    for schema, name in journaled_tables(lake.bronze):
        try:
            rows = list(checkpointed_rows(Journal(lake.bronze, schema, name)))
        except GrifoError as error:
            if error.transient:
                raise
            remarks.append(f"The control rows of {schema}.{name} could not be checked. {error.message}")
            continue
        for table, row in rows:
            control.add(table, [row] if table in lacking else [], maybe_written=True)
        if len(control) > _ROWS_PER_WRITE:
            restored += sum(control.flush().values())
    restored += sum(control.flush().values())
    if "control.pipeline_log" in lacking:
        control.add("control.pipeline_log", _ended_runs(lake), maybe_written=True)
        restored += sum(control.flush().values())
    if had_rows := [table for table in lacking if table in read_witness(lake.bronze) or table in damaged]:
        remarks.append(
            f"Control tables were damaged, or older than the journal ({', '.join(had_rows)}). "
            f"{counted(restored, 'row')} could be written again: see runbook OPS-DAMAGE-01."
        )
    return remarks


def _ended_runs(lake: Lake) -> Iterator[Row]:
    """Rebuilds pipeline_log rows from the activity log, since no journal has them. Running runs write their own."""
    going = {lease.run_id for lease in open_leases(lake.bronze)}
    for run in query_metadata(lake.metadata, "control.activity_log", _RUNS):
        if run["run_id"] not in going:
            row = pipeline_row(run["run_id"], run["file"], run["status"], run["started_at"], run["rows"])
            yield row | {"ended_at": run["ended_at"], "message": "Derived again from the run's batches."}
