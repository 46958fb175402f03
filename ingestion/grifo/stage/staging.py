"""Writes a batch's typed rows once, as the Parquet file that is audited and then added to Bronze."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import pyarrow as pa
from msgspec import Struct
from msgspec.structs import replace

from grifo.config.children import PARENT_ROW
from grifo.config.entity import Entity
from grifo.config.row_rules import compile_rule
from grifo.core import clock
from grifo.core.engine import Connection
from grifo.core.errors import GrifoError
from grifo.core.sql import identifier, literal, parquet
from grifo.core.streams import stream
from grifo.journal.entries import Landing, Manifest
from grifo.journal.records import Counts
from grifo.lake.delta import arrow_schema
from grifo.lake.tables import IS_DELETED, LINEAGE_COLUMNS
from grifo.read.messages import TOMBSTONE
from grifo.read.parsed import BLANKED
from grifo.read.rows import Rejects, Rows
from grifo.stage.contract import Check, row_checks, size_checks, violations_sql
from grifo.stage.counts import Tally, count_distinct, count_items, fingerprint, tally
from grifo.stage.first_pass import write_and_measure
from grifo.stage.references import Keys, orphan_conditions
from grifo.stage.row_file import write_rows

_SMALL_BYTES = 2**18
_LINEAGE = arrow_schema(LINEAGE_COLUMNS)


class Lineage(Struct, frozen=True):
    run_id: str
    publish_seq: int
    generation: int


class Staged(Struct, frozen=True):
    """`sample` has all the rows of a small batch, and a seeded sample of a large one. `long_texts` are by column."""

    file: Path
    lineage: Lineage
    rows: Rows
    landing: Landing
    checks: list[Check]
    tally: Tally
    rejects: Rejects
    sample: pa.Table
    long_texts: Mapping[str, int]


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
    rows, parent_row = _without_lineage(rows, PARENT_ROW) if entity.parent else (rows, "")
    rows, tombstone = _without_lineage(rows, TOMBSTONE) if entity.topic else (rows, "null")
    rows, blanked = _without_lineage(rows, BLANKED)
    names = [column.name for column in rows.columns]
    present = [column.name for column in rows.columns if column.is_present]
    key = entity.primary_key if present else ()
    if missing := [name for name in key if name not in names]:
        raise GrifoError(
            f"The batch has no column for the primary key '{missing[0]}'. Correct 'primary_key', or the source.",
            code="missing_key",
            place=manifest.files[0].origin,
        )
    checks = [*row_checks(entity, manifest.at, rows.rescuable), *size_checks(entity, rows.columns)] if present else []
    checks = [check for check in checks if keys or check.type != "references"]
    if blanked != "null::varchar":
        checks = [_unless_blanked(check, blanked) for check in checks]
    by_row = {
        "_row_number": "_row_number::bigint",
        "_rescued": "_rescued::varchar",
        "_violations": violations_sql(checks),
    }
    if PARENT_ROW in lineage_columns(entity):
        by_row[PARENT_ROW] = parent_row
    if IS_DELETED in lineage_columns(entity):
        # A source may blank a row that it flags, and the deletion must count all the same.
        is_flagged = _is_deleted_sql(entity, manifest, has_columns=bool(present))
        by_row[IS_DELETED] = is_deleted = f"({is_flagged} or {tombstone} is not null)"
        by_row["_violations"] = f"case when not {is_deleted} then {by_row['_violations']} end"
    file = scratch / "rows.parquet"
    is_appended_file = entity.load.mode == "append" and manifest.files[0].is_known_by_name
    is_small = sum(raw.size for raw in manifest.files) < _SMALL_BYTES
    by_file = _by_file(manifest, lineage)
    measured = write_and_measure(connection, rows, by_file, by_row, file, is_hashed=is_appended_file, is_small=is_small)
    filled, count = measured.filled, measured.file_rows.total()
    rejects = rows.rejects(count)
    distinct = count_distinct(connection, file, names)
    is_live = f"not {IS_DELETED}" if entity.has_deletions else "true"
    live = f"(from {parquet(file)} where {is_live})"
    marks = {check.name: _is_repeated(check, live) for check in checks if _repeats(check, filled, distinct)}
    if keys and present:
        marks |= orphan_conditions(connection, keys, entity, manifest, live)
    # Only a batch that does repeat a unique value, or has an orphan, pays for this second pass.
    if marks:
        unmarked, file = file, scratch / "marked.parquet"
        filled = write_rows(file, *stream(connection, _marking(parquet(unmarked), marks, is_live)))
        unmarked.unlink()
    relation = parquet(file)
    counts = tally(connection, relation, filled, distinct, key)
    sources = [raw.source_key for raw in manifest.files]
    by_key, hash_sums = (_by_source(sources, numbers) for numbers in (measured.file_rows, measured.hash_sums))
    prints = tuple(fingerprint(hash_sums[key]) if by_key[key] else "" for key in sources) if is_appended_file else ()
    deleted = count_items(connection, relation, "1", f"[{IS_DELETED}::varchar]") if entity.has_deletions else {}
    skipped = manifest.skipped + rows.set_aside
    landing = Landing(
        Counts(count, rejects.count, skipped, counts.invalid_rows, counts.duplicate_keys, deleted.get("true", 0)),
        rows.columns,
        # Files that share a key, as the pages of a walk do, are counted with the first.
        tuple(by_key.pop(key, 0) for key in sources),
        prints,
    )
    return Staged(file, lineage, rows, landing, checks, counts, rejects, measured.sample, measured.long_texts)


def lineage_columns(entity: Entity) -> dict[str, str]:
    own = {PARENT_ROW: "string"} if entity.parent else {IS_DELETED: "boolean"} if entity.has_deletions else {}
    return LINEAGE_COLUMNS | own


def _is_deleted_sql(entity: Entity, manifest: Manifest, *, has_columns: bool) -> str:
    when = entity.load.deletes and entity.load.deletes.when
    if when and has_columns:
        return f"coalesce(try({compile_rule(when, manifest.at).sql}), false)"
    return "true" if manifest.deletes_keys else "false"


def _unless_blanked(check: Check, blanked: str) -> Check:
    """A row that an erasure has blanked must still count, though a required column is now empty."""
    is_blanked = (
        f"coalesce(list_has_any(string_split({blanked}, ','), [{', '.join(map(literal, check.reads))}]), false)"
    )
    return replace(check, broken=f"(({check.broken}) and not {is_blanked})") if check.broken and check.reads else check


def _without_lineage(rows: Rows, name: str) -> tuple[Rows, str]:
    """Raw has the lineage `name` among its columns. Returns the others, and the SQL that selects it."""
    cell = next((identifier(column.name) for column in rows.columns if column.source_name == name), "null")
    columns = tuple(column for column in rows.columns if column.source_name != name)
    return replace(rows, columns=columns), f"{cell}::varchar"


def _by_file(manifest: Manifest, lineage: Lineage) -> dict[str, pa.Array]:
    """The lineage that all rows of a raw file share, for each file."""
    shared = {
        "_run_id": lineage.run_id,
        "_batch_id": manifest.batch_id,
        "_batch_seq": manifest.batch_seq,
        "_publish_seq": lineage.publish_seq,
        "_generation": lineage.generation,
        "_snapshot_date": manifest.snapshot_date,
        "_load_date_utc": clock.now(),
    }
    rows = [shared | {"_raw_file": file.key, "_source_key": file.source_key} for file in manifest.files]
    return {name: pa.array([row[name] for row in rows], _LINEAGE.field(name).type) for name in rows[0]}


def _by_source(sources: Sequence[str], by_file: Mapping[int, int]) -> Counter[str]:
    sums: Counter[str] = Counter()
    for index, number in by_file.items():
        sums[sources[index]] += number
    return sums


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
