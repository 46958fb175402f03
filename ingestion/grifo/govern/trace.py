"""From a finding, a batch or a Silver key to the run, the YAML commit and the raw file."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from grifo.bronze.raw_store import local_raw
from grifo.config.entity import Entity
from grifo.config.project import Project
from grifo.core.errors import GrifoError, UsageError
from grifo.core.scratch import process_folder
from grifo.core.sql import identifier, literal
from grifo.core.types import is_time
from grifo.correct.decisions import find_batch
from grifo.govern.evidence import find_evidence
from grifo.journal.log import Journal
from grifo.journal.records import RawFile
from grifo.journal.state import Batch, State
from grifo.lake.lakehouse import Lake, Lakehouse
from grifo.warehouse.query import run_query

MAX_VERSIONS = 20


@dataclass(frozen=True, kw_only=True)
class Origin:
    """A finding that is about no batch has only its entity and its run."""

    entity_id: str
    batch_id: str | None = None
    status: str | None = None
    snapshot_date: date | None = None
    run_id: str
    published_by_run_id: str | None = None
    commit_hash: str | None = None
    config_hash: str | None = None
    source: str | None = None
    raw_file: str | None = None
    sha256: str | None = None
    hash_check: str | None = None
    row_number: int | None = None
    in_silver: bool | None = None
    violations: str | None = None


def trace_id(project: Project, wanted: str) -> list[Origin]:
    """A row for each raw file of a batch. For a finding about values, only the file with the commonest offender."""
    bronze = Lake.of(project.root, project.environment).bronze
    try:
        evidence = find_evidence(project, wanted)
    except UsageError as error:
        if error.code != "no_finding":
            raise
        return list(_trace_batch(project, bronze, wanted))
    if not (batch := evidence.batch):
        return [Origin(entity_id=evidence.entity.id, run_id=evidence.entry.run_id)]
    rows = [_origin(bronze, evidence.entity, evidence.journal.state, batch, file) for file in batch.manifest.files]
    if all(row.hash_check == "verified" for row in rows):
        for offender in evidence.offending_values(1)[1]:
            found = (row for row in rows if str(row.raw_file).endswith(offender["file"]))
            return [replace(row, row_number=offender["first_row"]) for row in found]
    return rows


def _trace_batch(project: Project, bronze: Lakehouse, wanted: str) -> Iterator[Origin]:
    try:
        entity, journal, batch = find_batch(bronze, project.entities, wanted)
    except UsageError:
        raise UsageError(f"No one finding or batch is '{wanted}'. For a Silver key: grifo trace ENTITY KEY.") from None
    for file in batch.manifest.files:
        yield _origin(bronze, entity, journal.state, batch, file)


def trace_key(project: Project, target: str, values: Sequence[str]) -> list[Origin]:
    """The Bronze rows with this key: first the one that Silver has, then the others, newest first."""
    entity = project.entity(target.removeprefix("silver.").replace("__", "."))
    if len(values) != len(entity.primary_key):
        needed = ", ".join(entity.primary_key)
        remedy = f"Give a value for each of: {needed}." if needed else "It has no 'primary_key'; trace a batch."
        raise UsageError(f"That is not a key of {entity.id}. {remedy}")
    has_key = " and ".join(_equals(entity, *pair) for pair in zip(entity.primary_key, values, strict=True))
    table = f"{identifier(entity.bronze_schema)}.{identifier(entity.bronze_table)}"
    lineage = "concat_ws('/', _batch_id, _raw_file, _row_number)"
    kept = _silver_rows(project, entity, f"select {lineage}", has_key)
    # Silver may hold the key cleaned or hashed, so its row is found by lineage.
    is_kept = f"{lineage} in ({', '.join(map(literal, kept or ['']))})"
    sql = f"""
        select _batch_id, _raw_file, _row_number, _violations, {is_kept} as is_kept from {table}
        where {has_key} or {is_kept} order by is_kept desc, _batch_seq desc, _row_number desc limit {MAX_VERSIONS}
    """
    with run_query(project, sql) as result:
        versions = result.fetchall()
    if not versions:
        raise GrifoError(f"No row of {entity.id} has this key. It may be in a held batch: grifo quarantine list.")
    bronze = Lake.of(project.root, project.environment).bronze
    state = Journal.of(bronze, entity).state
    return [
        replace(
            _origin(bronze, entity, state, batch, next(file for file in batch.manifest.files if file.key == raw_file)),
            row_number=row_number,
            violations=violations,
            in_silver=None if kept is None else in_silver,
        )
        for batch_id, raw_file, row_number, violations, in_silver in versions
        for batch in [state.batches[batch_id]]
    ]


def _equals(entity: Entity, name: str, value: str) -> str:
    column, text = entity.column(name), literal(value.removeprefix(f"{name}="))
    if column and is_time(column.type or ""):
        return f"try_cast({identifier(name)} as timestamptz) = try_cast({text} as timestamptz)"
    return f"{identifier(name)}::varchar = {text}"


def _silver_rows(project: Project, entity: Entity, select: str, has_key: str) -> list[str] | None:
    """None where there is no Silver to ask: before the first build, and on Fabric."""
    model = identifier(f"{entity.bronze_schema}__{entity.bronze_table}")
    try:
        with run_query(project, f"{select} from silver.{model} where {has_key}") as result:
            return [row[0] for row in result.fetchall()]
    except UsageError:
        return None


def _origin(bronze: Lakehouse, entity: Entity, state: State, batch: Batch, file: RawFile) -> Origin:
    try:
        with tempfile.TemporaryDirectory(dir=process_folder()) as folder:
            local_raw(bronze, file, Path(folder))
        hash_check = "verified"
    except GrifoError as error:
        gone = "expired" if file.stored_key in state.expired else "missing"
        hash_check = {"raw_missing": gone, "raw_changed": "mismatch"}.get(error.code, "unreadable")
    return Origin(
        entity_id=entity.id,
        batch_id=batch.id,
        status=batch.status,
        snapshot_date=batch.manifest.snapshot_date,
        run_id=batch.manifest.run_id,
        published_by_run_id=batch.published_by,
        commit_hash=batch.manifest.commit_hash,
        config_hash=batch.manifest.config_hash,
        source=file.origin,
        raw_file=f"{bronze.location}/{file.stored_key}",
        sha256=(file.parsed or file).sha256,
        hash_check=hash_check,
    )
