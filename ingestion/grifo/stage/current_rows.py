"""The rows that Silver must hold, worked out from an entity's journal and Bronze, with no warehouse."""

from collections.abc import Sequence

import pyarrow as pa

from grifo.config.children import PARENT_ROW
from grifo.config.entity import Column, Entity
from grifo.core.engine import Connection
from grifo.core.names import stable_id
from grifo.core.sql import identifier
from grifo.core.types import is_number, is_time
from grifo.journal.deliveries import PublishedFile, cursor_kind
from grifo.journal.state import State
from grifo.lake.delta import table_select
from grifo.lake.lakehouse import Lakehouse
from grifo.lake.tables import IS_DELETED, LINEAGE_COLUMNS
from grifo.read.casts import cast
from grifo.read.cleaning import cleaned

_FILES = pa.schema(
    {"_batch_id": pa.string(), "_source_key": pa.string(), "_raw_file": pa.string(), "_status": pa.string()}
    | {"_cursor_kind": pa.string(), "_place": pa.int64(), "_extracted_at": pa.timestamp("us", "UTC")}
    | {"_is_compared": pa.bool_()}
)


def published_rows(
    connection: Connection,
    bronze: Lakehouse,
    entity: Entity,
    files: Sequence[PublishedFile],
    parents: str,
    where: str = "true",
) -> str:
    """A `with` clause for `connection`. Its `published` has the cleaned rows of `files` that meet `where`.

    For a child, `parents` selects the `_parent_row` of each parent that counts.
    """
    listing = [
        {"_batch_id": found.batch.id, "_source_key": found.file.source_key, "_raw_file": found.file.key}
        | {"_status": found.status, "_cursor_kind": cursor_kind(found.batch), "_place": place}
        | {"_extracted_at": found.batch.manifest.at, "_is_compared": found.batch.manifest.is_compared}
        for place, found in enumerate(files)
    ]
    connection.register(name := f"files_{stable_id(entity.id)}", pa.Table.from_pylist(listing, _FILES))
    columns = entity.columns or tuple(map(Column, entity.primary_key))
    cursor = entity.bronze_name(entity.load.cursor) if entity.load.cursor else "_snapshot_date"
    declared = {cursor: "string", PARENT_ROW: "string", IS_DELETED: "boolean"} | {
        column.name: column.type or "string" for column in columns
    }
    rows = table_select(connection, bronze, entity.bronze_schema, entity.bronze_table, declared | LINEAGE_COLUMNS)
    values = ", ".join(
        f"{cleaned(column, f'bronze.{identifier(column.name)}')} as {identifier(column.name)}" for column in columns
    )
    # The join says the same. A number lets DuckDB skip Bronze's other files.
    first = min((found.batch.seq for found in files), default=0)
    return f"""
        with files as (from {name}), published as (
            from (
                select {values}, files.*, _row_number, _batch_seq, _violations, {IS_DELETED},
                    bronze.{identifier(cursor)} as _cursor
                from ({rows}) as bronze join files using (_batch_id, _source_key, _raw_file)
                where _batch_seq >= {first} and {f"{PARENT_ROW} in ({parents})" if entity.parent_entity else "true"}
            )
            where {where}
        )
    """


def current_rows(entity: Entity, state: State) -> str:
    """A select to follow the clause of `published_rows`."""
    key = ", ".join(map(identifier, entity.primary_key))
    rows, newest = "from published where _status = 'current' and _violations is null", "_place desc, _row_number desc"
    if not key:
        return rows
    if entity.has_deletions:
        rows += " or _status = 'deletions'"
    if entity.load.mode == "snapshot":
        # Every snapshot is read, whatever its status: a key's valid row counts if each later snapshot has the key.
        rows = f"""
            select * from published join (
                select _batch_id, row_number() over (order by max(_place) desc) as _age from files group by _batch_id
            ) using (_batch_id)
            qualify dense_rank() over (partition by {key} order by _age) = _age and _violations is null
        """
    elif entity.load.cursor:
        number, time = _cursor_values(entity, state)
        rows = f"""
            select *, {number} as _number, {time} as _time,
                max(_batch_seq) filter (_time > _extracted_at or _status = 'deletions' or _is_compared)
                    over (partition by {key}) as _mistaken_seq
            {rows}
        """
        newest = f"_batch_seq > _mistaken_seq desc, _batch_seq = _mistaken_seq desc, _time desc, _number desc, {newest}"
    is_live = f"_status <> 'deletions' and {IS_DELETED} is not true" if entity.has_deletions else "true"
    return f"from ({rows}) qualify row_number() over (partition by {key} order by {newest}) = 1 and {is_live}"


def _cursor_values(entity: Entity, state: State) -> tuple[str, str]:
    stored = state.columns.get(entity.bronze_name(entity.load.cursor or ""))
    if stored and is_number(stored.type):
        return "_cursor", "null::timestamptz"
    if stored and is_time(stored.type):
        return "null", "_cursor::timestamptz"
    number, time = "try_cast(_cursor as decimal(38, 9))", cast("_cursor", "timestamp", "UTC")
    return f"if(_cursor_kind = 'number', {number}, null)", f"if(_cursor_kind = 'time', {time}, null)"
