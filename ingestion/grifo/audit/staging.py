"""Writes a batch's typed rows once, as the Parquet file that is audited and then added to Bronze."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from grifo.audit.contract import Check, row_checks, violations_sql
from grifo.audit.counts import Tally, count_distinct, count_items, fingerprints, tally
from grifo.audit.references import Keys, orphan_conditions
from grifo.config.children import PARENT_ROW
from grifo.config.entity import Entity
from grifo.config.row_rules import compile_rule
from grifo.core import clock
from grifo.core.engine import ROW_GROUP_BYTES, ROW_GROUP_ROWS, Connection, fetch_rows
from grifo.core.errors import GrifoError
from grifo.core.sql import identifier, literal, parquet
from grifo.core.types import duckdb_type
from grifo.journal.entries import Landing, Manifest
from grifo.journal.records import Counts
from grifo.lake.tables import IS_DELETED, LINEAGE_COLUMNS
from grifo.read.rows import Rejects, Rows

SAMPLE = "audit_sample"
SAMPLE_ROWS = 20_000
_ROW_GROUPS = f"row_group_size {ROW_GROUP_ROWS}, row_group_size_bytes {ROW_GROUP_BYTES}"


@dataclass(frozen=True)
class Lineage:
    run_id: str
    publish_seq: int
    generation: int


@dataclass(frozen=True)
class Staged:
    """The temp table SAMPLE holds all the rows of a small batch, and a seeded sample of a large one."""

    file: Path
    lineage: Lineage
    rows: Rows
    landing: Landing
    checks: list[Check]
    tally: Tally
    rejects: Rejects


def stage(
    connection: Connection,
    entity: Entity,
    manifest: Manifest,
    rows: Rows,
    lineage: Lineage,
    scratch: Path,
    *,
    keys: Keys | None = None,
) -> Staged:
    """With no `keys`, references are left unchecked."""
    rows, parent_row = _without_parent_row(rows) if entity.parent else (rows, "")
    names = [column.name for column in rows.columns]
    present = [column.name for column in rows.columns if column.is_present]
    key = entity.primary_key if present else ()
    if missing := [name for name in key if name not in names]:
        raise GrifoError(
            f"The batch has no column for the primary key '{missing[0]}'. Correct 'primary_key', or the source.",
            code="missing_key",
            place=manifest.files[0].origin,
        )
    checks = row_checks(entity, manifest.at) if present else []
    checks = [check for check in checks if keys or check.type != "references"]
    added = _lineage_sql(manifest, lineage) | {"_violations": violations_sql(checks), PARENT_ROW: parent_row}
    if entity.load.deletes:
        # A source may blank a row that it flags, and the deletion must count all the same.
        added[IS_DELETED] = is_deleted = _is_deleted_sql(entity, manifest, has_columns=bool(present))
        added["_violations"] = f"case when not {is_deleted} then {added['_violations']} end"
    select = [*map(identifier, names), *(f"{added.get(name, name)} as {name}" for name in lineage_columns(entity))]
    file = scratch / "rows.parquet"
    filled = _write(connection, f"select {', '.join(select)} from ({rows.sql})", file)
    count = filled["_row_number"]
    rejects = rows.rejects(count)
    relation = _sample(connection, file, count)
    distinct = count_distinct(connection, file, names)
    is_live = f"not {IS_DELETED}" if entity.load.deletes else "true"
    live = f"(from {parquet(file)} where {is_live})"
    marks = {check.name: _is_repeated(check, live) for check in checks if _repeats(check, filled, distinct)}
    if keys and present:
        marks |= orphan_conditions(connection, keys, entity, manifest, live)
    # Only a batch that does repeat a unique value, or has an orphan, pays for this second pass.
    if marks:
        unmarked, file = file, scratch / "marked.parquet"
        filled = _write(connection, _marking(parquet(unmarked), marks, is_live), file)
        unmarked.unlink()
        relation = _sample(connection, file, count)
    counts = tally(connection, relation, filled, distinct, key)
    sources = [raw.source_key for raw in manifest.files]
    by_key = {sources[0]: count} if len(set(sources)) == 1 else count_items(connection, relation, "1", "[_source_key]")
    is_appended_file = entity.load.mode == "append" and manifest.files[0].is_known_by_name
    prints = fingerprints(connection, relation, present) if is_appended_file else {}
    deleted = count_items(connection, relation, "1", f"[{IS_DELETED}::varchar]") if entity.load.deletes else {}
    landing = Landing(
        Counts(
            count, rejects.count, manifest.skipped, counts.invalid_rows, counts.duplicate_keys, deleted.get("true", 0)
        ),
        rows.columns,
        # Files that share a key, as the pages of a walk do, are counted with the first.
        tuple(by_key.pop(key, 0) for key in sources),
        tuple(prints.get(key, "") for key in sources) if is_appended_file else (),
    )
    return Staged(file, lineage, rows, landing, checks, counts, rejects)


def lineage_columns(entity: Entity) -> dict[str, str]:
    own = {PARENT_ROW: "string"} if entity.parent else {IS_DELETED: "boolean"} if entity.load.deletes else {}
    return LINEAGE_COLUMNS | own


def _is_deleted_sql(entity: Entity, manifest: Manifest, *, has_columns: bool) -> str:
    when = entity.load.deletes and entity.load.deletes.when
    if when and has_columns:
        return f"coalesce(try({compile_rule(when, manifest.at).sql}), false)"
    return "true" if manifest.deletes_keys else "false"


def _without_parent_row(rows: Rows) -> tuple[Rows, str]:
    """A child's raw file has this lineage among its columns. Returns the others, and the SQL that selects it."""
    cell = next((identifier(column.name) for column in rows.columns if column.source_name == PARENT_ROW), "null")
    columns = tuple(column for column in rows.columns if column.source_name != PARENT_ROW)
    return replace(rows, columns=columns), f"{cell}::varchar"


def _lineage_sql(manifest: Manifest, lineage: Lineage) -> dict[str, str]:
    constants = {
        "_run_id": lineage.run_id,
        "_batch_id": manifest.batch_id,
        "_batch_seq": manifest.batch_seq,
        "_publish_seq": lineage.publish_seq,
        "_generation": lineage.generation,
        "_snapshot_date": manifest.snapshot_date,
        "_load_date_utc": clock.now(),
    }
    return {name: f"{literal(value)}::{duckdb_type(LINEAGE_COLUMNS[name])}" for name, value in constants.items()} | {
        "_raw_file": _by_file([file.key for file in manifest.files]),
        "_source_key": _by_file([file.source_key for file in manifest.files]),
        "_row_number": "_row_number::bigint",
        "_rescued": "_rescued::varchar",
    }


def _by_file(values: Sequence[str]) -> str:
    return literal(values[0]) if len(set(values)) == 1 else f"[{', '.join(map(literal, values))}][_file_index + 1]"


def _write(connection: Connection, select: str, file: Path) -> dict[str, int]:
    """Returns how many values each column has, which the writer counts anyway."""
    # Bronze is read batch by batch, so a Bloom filter would cost every load and serve no reader.
    options = f"format parquet, return_stats, write_bloom_filter false, {_ROW_GROUPS}"
    (written,) = fetch_rows(connection, f"copy ({select}) to {literal(file)} ({options})")
    if not written["count"]:
        return {column[0]: 0 for column in connection.execute(f"from {parquet(file)}").description}
    statistics: Mapping[str, Mapping[str, str]] = written["column_statistics"]
    return {name.strip('"'): written["count"] - int(found["null_count"]) for name, found in statistics.items()}


def _sample(connection: Connection, file: Path, count: int) -> str:
    """Makes the sample, and returns the quickest relation that has every row."""
    # Hashing the row number picks the same rows on every run, whatever the number of threads.
    chosen = f"where hash(_row_number, _source_key) % {count} < {SAMPLE_ROWS}" if count > SAMPLE_ROWS else ""
    connection.execute(f"create or replace temp table {SAMPLE} as from {parquet(file)} {chosen}")
    return parquet(file) if chosen else SAMPLE


def _repeats(check: Check, filled: Mapping[str, int], distinct: Mapping[str, int]) -> bool:
    return check.type == "unique" and filled[check.column or ""] > distinct[check.column or ""]


def _is_repeated(check: Check, rows: str) -> str:
    column = identifier(check.column or "")
    return f"{column} in (select {column} from {rows} group by all having count(*) > 1)"


def _marking(relation: str, conditions: Mapping[str, str], is_live: str) -> str:
    """`conditions` are by the name of their check."""
    marks = (f"case when {is_live} and {broken} then {literal(name)} end" for name, broken in conditions.items())
    return (
        f"select * replace (nullif(concat_ws(',', _violations, {', '.join(marks)}), '') as _violations) from {relation}"
    )
