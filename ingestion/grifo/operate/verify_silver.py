"""Compares an entity's Silver, row by row, with what its journal and all of Bronze say that it must hold.

It shares no SQL with the models and does not read control.deliveries, so a fault in either shows.
"""

from dataclasses import dataclass

import pyarrow as pa

from grifo.config.children import PARENT_ROW
from grifo.config.entity import Entity
from grifo.core.engine import Connection, connect
from grifo.core.errors import GrifoError
from grifo.core.sql import identifier
from grifo.core.types import is_number, is_time
from grifo.core.wording import counted
from grifo.journal.deliveries import cursor_kind, published_files
from grifo.journal.log import Journal
from grifo.journal.state import State
from grifo.lake.delta import table_select
from grifo.lake.lakehouse import Lakehouse
from grifo.lake.tables import IS_DELETED, LINEAGE_COLUMNS
from grifo.lake.warehouse import Query, warehouse_of
from grifo.load.run import Run
from grifo.read.casts import cast
from grifo.read.cleaning import cleaned
from grifo.transform.build_log import Build, builds_of_current_models, last_builds
from grifo.transform.silver_files import model_names
from grifo.transform.silver_sql import model_name

_IDENTITY = ("_batch_id", "_source_key", "_raw_file", "_row_number")
_ROWS_PER_FETCH = 500_000
# Fabric's endpoint cuts text at 8,000 bytes, which is at least this many characters.
_COMPARED_CHARACTERS = 2000
_FILES = pa.schema(
    {"_batch_id": pa.string(), "_source_key": pa.string(), "_raw_file": pa.string(), "_status": pa.string()}
    | {"_cursor_kind": pa.string(), "_place": pa.int64(), "_extracted_at": pa.timestamp("us", "UTC")}
)


@dataclass(frozen=True)
class Verified:
    rows: int = 0
    note: str | None = None


def verify_silver(run: Run, entity: Entity) -> Verified:
    """Raises GrifoError where Silver or its rejects differ."""
    bronze, warehouse = run.lake.bronze, warehouse_of(run.project.root, run.project.environment)
    state = Journal(bronze, entity.bronze_schema, entity.bronze_table).state
    with connect() as connection:
        with warehouse.turn(run.id, lambda _: None):
            logged = last_builds(warehouse)
            builds = builds_of_current_models(entity, logged)
            if len(builds) < 2 or (builds[0].generation, builds[0].publish_seq) != (
                state.generation,
                state.publish_seq,
            ):
                return Verified(note="Silver was not compared: it is behind Bronze or the YAML. Run `grifo run` first.")
            with warehouse.open_silver() as query:
                if entity.parent_entity:
                    connection.execute("create temp table parents (batch_id text, raw_file text, row_number bigint)")
                    parent = logged[model_name(entity.parent_entity)]
                    _copy(connection, query, parent, "_batch_id, _raw_file, _row_number", into="parents")
                _add_published_rows(connection, entity, bronze, state)
                for name, build in zip(("silver", "rejects"), builds, strict=True):
                    columns = _compared_columns(query, entity, build)
                    connection.execute(f"create temp table {name} as select {columns} from published limit 0")
                    _copy(connection, query, build, columns, into=name)
        expected = {"silver": _current_rows(entity, state), "rejects": _REJECTED_ROWS}
        return Verified(sum(_compare(connection, entity, name, sql) for name, sql in expected.items()))


def _add_published_rows(connection: Connection, entity: Entity, bronze: Lakehouse, state: State) -> None:
    files = [
        {"_batch_id": found.batch.id, "_source_key": found.file.source_key, "_raw_file": found.file.key}
        | {"_status": found.status, "_cursor_kind": cursor_kind(found.batch), "_place": place}
        | {"_extracted_at": found.batch.manifest.at}
        for place, found in enumerate(published_files(state))
        if found.status != "replaced"
    ]
    connection.register("files", pa.Table.from_pylist(files, _FILES))
    cursor = entity.bronze_name(entity.load.cursor) if entity.load.cursor else "_snapshot_date"
    declared = {cursor: "string", PARENT_ROW: "string", IS_DELETED: "boolean"} | {
        column.name: column.type or "string" for column in entity.columns
    }
    rows = table_select(connection, bronze, entity.bronze_schema, entity.bronze_table, declared | LINEAGE_COLUMNS)
    values = ", ".join(
        f"{cleaned(column, f'bronze.{identifier(column.name)}')} as {identifier(column.name)}"
        for column in entity.columns
    )
    is_listed = f"{PARENT_ROW} in (select concat_ws(':', batch_id, raw_file, row_number) from parents)"
    connection.execute(f"""
        create temp view published as
        select {values}, files.*, _row_number, _batch_seq, _violations, {IS_DELETED},
            bronze.{identifier(cursor)} as _cursor
        from ({rows}) as bronze join files using (_batch_id, _source_key, _raw_file)
        where {is_listed if entity.parent_entity else "true"}
    """)


_REJECTED_ROWS = "from published where _status = 'current' and _violations is not null"


def _current_rows(entity: Entity, state: State) -> str:
    key = ", ".join(map(identifier, entity.primary_key))
    rows, newest = "from published where _status = 'current' and _violations is null", "_place desc, _row_number desc"
    if not key:
        return rows
    if entity.load.deletes:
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
                max(_batch_seq) filter (_time > _extracted_at or _status = 'deletions') over (partition by {key})
                    as _mistaken_seq
            {rows}
        """
        newest = f"_batch_seq > _mistaken_seq desc, _batch_seq = _mistaken_seq desc, _time desc, _number desc, {newest}"
    is_live = f"_status <> 'deletions' and {IS_DELETED} is not true" if entity.load.deletes else "true"
    return f"from ({rows}) qualify row_number() over (partition by {key} order by {newest}) = 1 and {is_live}"


def _cursor_values(entity: Entity, state: State) -> tuple[str, str]:
    stored = state.columns.get(entity.bronze_name(entity.load.cursor or ""))
    if stored and is_number(stored.type):
        return "_cursor", "null::timestamptz"
    if stored and is_time(stored.type):
        return "null", "_cursor::timestamptz"
    number, time = "try_cast(_cursor as decimal(38, 9))", cast("_cursor", "timestamp", "UTC")
    return f"if(_cursor_kind = 'number', {number}, null)", f"if(_cursor_kind = 'time', {time}, null)"


def _table(build: Build) -> str:
    return f"{identifier(build.schema_name)}.{identifier(build.table_name)}"


def _compared_columns(query: Query, entity: Entity, build: Build) -> str:
    """A hash is left out: its text depends on the engine."""
    stored = query(f"select * from {_table(build)} where 1 = 0").column_names
    names = [column.name for column in entity.columns if column.name in stored and column.silver != "hash"]
    return ", ".join(map(identifier, [*names, *_IDENTITY]))


def _copy(connection: Connection, query: Query, build: Build, columns: str, into: str) -> None:
    parts = build.row_count // _ROWS_PER_FETCH + 1
    for part in range(parts):
        rows = query(f"select {columns} from {_table(build)} where (_batch_seq + _row_number) % {parts} = {part}")
        connection.from_arrow(rows).insert_into(into)


def _compare(connection: Connection, entity: Entity, name: str, expected: str) -> int:
    """Returns the number of rows."""
    columns = ", ".join(
        f"left({identifier(column)}::varchar, {_COMPARED_CHARACTERS})" for column in connection.table(name).columns
    )
    [(missing, extra, rows)] = connection.execute(f"""
        select count(*) filter (wanted > found), count(*) filter (found > wanted), coalesce(sum(found), 0) from (
            select count_if(is_wanted) as wanted, count_if(not is_wanted) as found from (
                select hash({columns}) as content, true as is_wanted from ({expected})
                union all
                select hash({columns}), false from {name}
            )
            group by content
        )
    """).fetchall()
    if missing or extra:
        model = model_names(entity)[name == "rejects"]
        raise GrifoError(
            f"silver.{model} lacks {counted(missing, 'row')} that it should have, and has {counted(extra, 'row')} that "
            f"it should not. Run `grifo generate`, then `dbt build --full-refresh --select {model}`.",
            code="silver_differs",
        )
    return int(rows)
