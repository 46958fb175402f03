"""A published batch's rows as the Bronze table's own files hold them, for when raw no longer does."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from msgspec import structs

from grifo.core.engine import Connection, connect, fetch_rows
from grifo.core.errors import GrifoError
from grifo.core.sql import identifier, literal, parquet
from grifo.journal.records import LandedColumn
from grifo.journal.state import Batch
from grifo.lake.damage import readable_files
from grifo.lake.delta import empty_select
from grifo.load.session import Session
from grifo.read.rows import Rejects, Rows

_COPIES = """
    select _batch_id, _run_id, _publish_seq, count(*) as rows, max(_load_date_utc) as written_at
    from {file} where _generation = ? group by all
"""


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
        """As `raw_rows` gives them."""
        session, counts = self._session, batch.landing.counts
        columns = self._columns(batch, known)
        file = self._files.get((batch.id, batch.published_by, batch.publish_seq, counts.rows))
        if counts.rows and not file:
            raise _lost(batch, "no file of the table holds its rows. Restore the table's files from a backup")
        lineage = {"_raw_file": "string", "_row_number": "integer", "_rescued": "string"}
        stored = empty_select({column.name: column.type for column in columns} | lineage)
        if file:
            stored += f" union all by name select * from {parquet(file)} where _batch_id = {literal(batch.id)}"
        keys = ", ".join(literal(raw.key) for raw in batch.manifest.files)
        place = f"list_position([{keys}], _raw_file) - 1 as _file_index, _row_number, _rescued"
        select = f"select {', '.join([*(identifier(column.name) for column in columns), place])} from ({stored})"
        with connect() as connection, tempfile.TemporaryDirectory(dir=session.scratch) as folder:
            yield connection, Rows(select, columns, True, lambda *_: Rejects(counts.rejected)), Path(folder)

    def _columns(self, batch: Batch, known: Mapping[str, LandedColumn]) -> tuple[LandedColumn, ...]:
        entity, stored = self._session.entity, self._session.state.columns
        for name, column in stored.items():
            declared = entity.column(name)
            is_renamed = not declared and entity.column(entity.bronze_name(name))
            if is_renamed or column.type != ((declared and declared.type) or known[name].type):
                raise _lost(batch, "its rows cannot take another type or name. Undo that change, and replay again")
        had = {column.name for column in self._session.journal.verdict(batch).landing.columns if column.is_present}
        new = {c.name: LandedColumn(c.name, c.type or "string") for c in entity.columns if c.name not in stored}
        return tuple(structs.replace(column, is_present=name in had) for name, column in (stored | new).items())


def _lost(batch: Batch, why: str) -> GrifoError:
    return GrifoError(f"The raw files of batch {batch.id} have expired, and {why}.", code="raw_missing")
