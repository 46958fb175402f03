"""A published batch's rows as the Bronze table's own files hold them, for when raw no longer does."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from msgspec import structs

from grifo.config.children import PARENT_ROW
from grifo.core.engine import Connection, connect, fetch_rows
from grifo.core.errors import GrifoError
from grifo.core.sql import identifier, literal, parquet
from grifo.core.types import duckdb_type
from grifo.correct.erase.search import name_now
from grifo.journal.records import LandedColumn
from grifo.journal.state import Batch
from grifo.lake.damage import readable_files
from grifo.lake.delta import empty_select
from grifo.read.columns import BatchColumn, subject_of, typed_select
from grifo.read.conventions import find_conventions
from grifo.read.parsed import BLANKED
from grifo.read.part import Field
from grifo.read.rows import Rejects, Rows
from grifo.run.session import Session
from grifo.stage.staging import lineage_columns

_COPIES = """
    select _batch_id, _run_id, _publish_seq, count(*) as rows, max(_load_date_utc) as written_at
    from {file} where _generation = ? group by all
"""
_PLACE = "_file_index, _row_number"


class StoredRows:
    """It asks the files and not the Delta log, so it also serves a table whose log is lost."""

    def __init__(self, session: Session) -> None:
        self._session = session
        folder = Path(tempfile.mkdtemp(dir=session.scratch))
        with connect() as connection:
            copies = [
                (copy, file)
                for file in readable_files(session.bronze, *session.table, folder)
                for copy in fetch_rows(connection, _COPIES.format(file=parquet(file)), session.state.generation)
            ]
        # A killed run can have left another copy of a batch, which is then the older.
        self._files = {
            (copy["_batch_id"], copy["_run_id"], copy["_publish_seq"], copy["rows"]): file
            for copy, file in sorted(copies, key=lambda found: found[0]["written_at"])
        }

    @contextmanager
    def of(self, batch: Batch, known: Mapping[str, LandedColumn]) -> Iterator[tuple[Connection, Rows, Path]]:
        """As `raw_rows` gives them. A column with a new type is cast from its values and from `_rescued`."""
        session, stored = self._session, self._stored(batch)
        sources = defaultdict(list)
        for column in session.state.columns.values():
            sources[name_now(session.entity, column)].append(column)
        landed = session.journal.verdict(batch).landing.columns
        had = {name_now(session.entity, column) for column in landed if column.is_present}
        columns = [self._column(name, sources[name], known, name in had) for name in self._names(sources)]
        with connect() as connection, tempfile.TemporaryDirectory(dir=session.scratch) as folder:
            # Two casts: typed values are in DuckDB's spelling, while values that stayed text are in the source's.
            typed = self._cast(connection, stored, {c: _typed(c, sources[c.name]) for c in columns})
            texts = self._cast(connection, stored, {c: _text(c, sources[c.name]) for c in columns})
            cells = [
                f"coalesce(typed.{name}, texts.{name}) as {name}" for c in columns for name in [identifier(c.name)]
            ]
            if session.entity.parent:
                columns.append(LandedColumn(PARENT_ROW, "string", source_name=PARENT_ROW))
                cells.append(f"stored.{PARENT_ROW}")
            if batch.edits:
                # The contract passed these rows before their values were blanked.
                blanked = (
                    f"if(stored.{identifier(name)} is null, {literal(name)}, null)" for name in session.state.columns
                )
                names_sql = ", ".join([*blanked, *map(literal, session.entity.primary_key)])
                columns.append(LandedColumn(BLANKED, "string", source_name=BLANKED))
                cells.append(f"if(stored._violations is null, concat_ws(',', {names_sql}), null) as {BLANKED}")
            rescued = "coalesce(json_merge_patch(typed._rescued, texts._rescued), typed._rescued, texts._rescued)"
            select = f"""
                select {", ".join([*cells, _PLACE])}, {rescued} as _rescued
                from ({stored}) as stored
                join ({typed}) as typed using ({_PLACE}) join ({texts}) as texts using ({_PLACE})
            """
            rejects = Rejects(batch.landing.counts.rejected)
            names = frozenset(column.name for column in columns)
            yield connection, Rows(select, tuple(columns), True, lambda *_: rejects, rescuable=names), Path(folder)

    def _stored(self, batch: Batch) -> str:
        session, rows = self._session, batch.landing.counts.rows
        # A backup can have rows that were erased since. The replay erases them again.
        counts = range(rows, rows + 1 + (batch.rows_erased if session.fault else 0))
        copies = (self._files.get((batch.id, batch.published_by, batch.publish_seq, count)) for count in counts)
        file = next(filter(None, copies), None)
        if rows and not file:
            raise GrifoError(
                f"The raw files of batch {batch.id} have expired, and no file of the table holds its rows. Restore "
                "the table's files from a backup.",
                code="raw_missing",
            )
        types = {name: column.type for name, column in session.state.columns.items()}
        select = empty_select(types | lineage_columns(session.entity))
        if file:
            select += f" union all by name select * from {parquet(file)} where _batch_id = {literal(batch.id)}"
        keys = ", ".join(literal(raw.key) for raw in batch.manifest.files)
        return f"select *, list_position([{keys}], _raw_file) - 1 as _file_index from ({select})"

    def _names(self, stored: Mapping[str, object]) -> list[str]:
        return list(dict.fromkeys([*stored, *(column.name for column in self._session.entity.columns)]))

    def _column(
        self, name: str, sources: list[LandedColumn], known: Mapping[str, LandedColumn], is_present: bool
    ) -> LandedColumn:
        declared = self._session.entity.column(name)
        column = known.get(name) or next(iter(sources), LandedColumn(name, "string"))
        return structs.replace(
            column, name=name, type=(declared and declared.type) or column.type, is_present=is_present
        )

    def _cast(self, connection: Connection, stored: str, fields: Mapping[LandedColumn, Field]) -> str:
        entity = self._session.entity
        columns = [BatchColumn(column, {0: field}, f"_cell_{n}") for n, (column, field) in enumerate(fields.items())]
        cells = "".join(f"{column.read_from(0)} as {column.cell}, " for column in columns)
        select = f"select {cells}{_PLACE} from ({stored})"
        subjects = [subject for column in columns if (subject := subject_of(column, entity))]
        return typed_select(select, columns, entity, find_conventions(connection, select, subjects, False))


def _typed(column: LandedColumn, sources: list[LandedColumn]) -> Field:
    typed = [source for source in sources if source.type != "string"]
    text = _first([f"{identifier(source.name)}::varchar" for source in typed])
    if any(source.type != column.type for source in typed):
        return Field(column.name, text, is_typed_by_hand=False)
    value = f"coalesce({''.join(f'{identifier(s.name)}, ' for s in typed)}null::{duckdb_type(column.type)})"
    return Field(column.name, text, own_type=column.type, value=value)


def _text(column: LandedColumn, sources: list[LandedColumn]) -> Field:
    texts = [
        identifier(source.name) if source.type == "string" else f"(_rescued ->> {literal('/' + source.name)})"
        for source in sources
    ]
    return Field(column.name, _first(texts), is_typed_by_hand=True)


def _first(texts: list[str]) -> str:
    return f"coalesce({', '.join([*texts, 'null::varchar'])})"
