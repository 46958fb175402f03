"""Compares an entity's Silver, row by row, with what its journal and all of Bronze say that it must hold.

It shares no SQL with the models and does not read control.deliveries, so a fault in either shows.
"""

from dataclasses import dataclass

from grifo.config.entity import Entity
from grifo.core.engine import Connection, Query, connect
from grifo.core.errors import GrifoError
from grifo.core.sql import identifier
from grifo.core.wording import counted
from grifo.journal.deliveries import published_files
from grifo.journal.log import Journal
from grifo.run.run import Run
from grifo.stage.current_rows import current_rows, published_rows
from grifo.transform.silver_files import model_names, silver_entities
from grifo.transform.silver_sql import model_name
from grifo.warehouse.build_log import Build, last_builds, up_to_date_models
from grifo.warehouse.kinds import warehouse_of

_IDENTITY = ("_batch_id", "_source_key", "_raw_file", "_row_number")
_ROWS_PER_FETCH = 500_000
_REJECTED_ROWS = "from published where _status = 'current' and _violations is not null"


@dataclass(frozen=True)
class Verified:
    rows: int = 0
    note: str | None = None


def verify_silver(run: Run, entity: Entity) -> Verified:
    """Raises GrifoError where Silver or its rejects differ."""
    bronze, warehouse = run.lake.bronze, warehouse_of(run.project.root, run.project.environment)
    journal = Journal.of(bronze, entity)
    state, family = journal.state, [one for one in silver_entities(run.project.entities) if one.source == entity.source]
    with connect() as connection:
        with warehouse.turn(run.id, lambda _: None):
            logged, current = last_builds(warehouse), up_to_date_models(family, warehouse, run.lake.metadata)
            builds = [logged[name] for name in model_names(entity)[:2] if name in current]
            # A load may have published since the journal was read, or may not yet have written its control rows.
            if len(builds) < 2 or journal.since_checkpoint() or builds[0].publish_seq != state.publish_seq:
                return Verified(note="Silver was not compared: it is behind Bronze or the YAML. Run `grifo run` first.")
            with warehouse.open_silver() as query:
                if entity.parent_entity:
                    connection.execute("create temp table parents (batch_id text, raw_file text, row_number bigint)")
                    parent = logged[model_name(entity.parent_entity)]
                    _copy(connection, query, parent, "_batch_id, _raw_file, _row_number", into="parents")
                files = [found for found in published_files(state) if found.status != "replaced"]
                parents = "select concat_ws(':', batch_id, raw_file, row_number) from parents"
                published = published_rows(connection, bronze, entity, files, parents)
                for name, build in zip(("silver", "rejects"), builds, strict=True):
                    columns = _compared_columns(query, entity, build)
                    shape = f"{published} select {columns} from published limit 0"
                    connection.execute(f"create temp table {name} as {shape}")
                    _copy(connection, query, build, columns, into=name)
        expected = {"silver": current_rows(entity, state), "rejects": _REJECTED_ROWS}
        return Verified(sum(_compare(connection, entity, name, f"{published} {sql}") for name, sql in expected.items()))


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
    texts = [f"{identifier(column)}::varchar" for column in connection.table(name).columns]
    if entity.max_value_bytes and name == "rejects":
        # They have a null in place of a value that the warehouse cannot hold.
        texts = [f"if(strlen({text}) > {entity.max_value_bytes}, null, {text})" for text in texts]
    columns = ", ".join(texts)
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
