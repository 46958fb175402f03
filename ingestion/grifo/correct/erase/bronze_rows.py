"""Takes out of a Bronze table, in one commit, what the screen takes out of raw files."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial

import pyarrow as pa
from msgspec import structs

from grifo.bronze.publish import replace_rows
from grifo.config.entity import Column
from grifo.config.pii import outer_columns
from grifo.core.engine import Connection, fetch_rows
from grifo.core.sql import identifier, literal
from grifo.core.types import duckdb_type
from grifo.correct.erase.recount import recount
from grifo.correct.erase.search import PLACE, bronze_rows, name_now
from grifo.journal.entries import Landing, Removing
from grifo.journal.state import Batch
from grifo.lake.control import Row
from grifo.lake.tables import IS_DELETED
from grifo.read.marks import Marks
from grifo.read.scrubbing import Scrub, looks_hashed
from grifo.run.session import Session

_PLACE = ", ".join(PLACE)
# The number alone rules out nearly every row, and is far quicker to compare.
_IS_ERASED = f"""(
    _row_number in (select _row_number from marked where _is_erased)
    and ({_PLACE}) in (select ({_PLACE}) from marked where _is_erased)
)"""


class BronzeChange:
    """`marked` is as `marked_rows` gives it. `landings` are those of the batches that change, as they will be."""

    def __init__(
        self, session: Session, connection: Connection, marks: Marks, marked: pa.Table, landed: Sequence[Column]
    ) -> None:
        self._session, self._connection = session, connection
        connection.register("marked", marked)
        self.table = bronze_rows(connection, session.bronze, session.journal)
        entity, stored = session.entity, session.state.columns
        self.names = {name: name_now(entity, column) for name, column in stored.items()}
        # What was read by a path from a column with `land` has its values too.
        outer = {column.name for column in landed}
        inner = [
            Column(c.name, land="drop") for c in entity.columns if not outer.isdisjoint(outer_columns(entity, c.path))
        ]
        self._scrub = Scrub(marks, [*landed, *inner], is_marked=False in marked["_is_erased"].to_pylist())
        self._edits_rows = self._scrub.is_marked or bool(landed)
        self.landings = self._landings()

    def commit(self, hashed: Mapping[str, str]) -> None:
        session = self._session
        # With no rows to change, the commit still fences off a stalled load whose file has the person.
        if self.landings or session.state.intents:
            batches = [session.state.batches[batch_id] for batch_id in self.landings]
            edit = self._edited if self._edits_rows else None
            numbers = [batch.seq for batch in batches]
            left = f"from ({self.table}) where list_contains({numbers}::bigint[], _batch_seq) and not {_IS_ERASED}"
            landings, profiles = recount(session, self._connection, edit(left) if edit else left, self.landings)
            intent = Removing(run_id=session.run.id, landings=landings, hashed=dict(hashed), profiles=profiles)
            replace_rows(session, self._connection, intent, of=batches, where=_IS_ERASED, edit=edit)

    def _landings(self) -> dict[str, Landing]:
        is_marked = f"_row_number in (select _row_number from marked) and ({_PLACE}) in (select ({_PLACE}) from marked)"
        is_changed = " or ".join([f"({is_marked})", *filter(None, map(self._is_left_to_land, self.names))])
        counts = f"""count(*) filter (_leaves) as rows, count(_violations) filter (_leaves) as invalid,
            count(*) filter (_leaves and {IS_DELETED}) as deleted"""
        changed = f"select *, {_IS_ERASED} as _leaves from ({self.table}) where {is_changed}"
        files: dict[str, list[Row]] = {}
        for row in fetch_rows(
            self._connection, f"select _batch_id, _source_key, {counts} from ({changed}) group by all"
        ):
            files.setdefault(row["_batch_id"], []).append(row)
        return {batch_id: _without(self._session.state.batches[batch_id], rows) for batch_id, rows in files.items()}

    def _is_left_to_land(self, name: str) -> str | None:
        if not (column := self._scrub.land_of(self.names[name])):
            return None
        text = f"coalesce({identifier(name)}::varchar, _rescued ->> {literal('/' + name)})"
        is_done = f"{self._was_hashed(column.name)} and {looks_hashed(text)}" if column.land == "hash" else "false"
        return f"({text} is not null and not ({is_done}))"

    def _was_hashed(self, name: str) -> str:
        batches = self._session.state.batches.values()
        is_inherited = not (column := self._session.entity.column(name)) or not column.land
        numbers = [batch.seq for batch in batches if is_inherited or batch.hashed.get(name)]
        return f"list_contains({numbers}::bigint[], _batch_seq)"

    def _edited(self, rows: str) -> str:
        scrub, cells, misfits = self._scrub, [], []
        for name, column in self._session.state.columns.items():
            now, text = self.names[name], f"{identifier(name)}::varchar"
            kept = partial(scrub.text, now, was_hashed=self._was_hashed(now))
            if column.type in ("string", "json"):
                cells.append(f"{kept(text)} as {identifier(name)}")
            elif scrub.is_marked or scrub.land_of(now):
                misfit = f"(_rescued ->> {literal('/' + name)})"
                is_gone = "true" if scrub.land_of(now) else scrub.is_blanked(now, text)
                stand_in = f"try_cast({kept(text)} as {duckdb_type(column.type)})"
                cells.append(f"if({is_gone}, {stand_in}, {identifier(name)}) as {identifier(name)}")
                misfits.append(f"{literal(name)}, {kept(misfit)}")
        if misfits:
            patched = f"nullif(json_merge_patch(_rescued, json_object({', '.join(misfits)}))::varchar, '{{}}')"
            cells.append(f"if(_rescued is null, null, {patched}) as _rescued")
        marks = f"select {_PLACE}, _is_anonymous, _words from marked"
        select = f"* exclude (_is_anonymous, _words) {'replace (' + ', '.join(cells) + ')' if cells else ''}"
        return f"select {select} from (from ({rows}) left join ({marks}) using ({_PLACE}))"


def _without(batch: Batch, changed: Collection[Row]) -> Landing:
    landing, by_key = batch.landing, {row["_source_key"]: row["rows"] for row in changed}
    left = {
        name: getattr(landing.counts, name) - sum(row[name] for row in changed)
        for name in ("rows", "invalid", "deleted")
    }
    # Files that share a key are counted with the first.
    lost = [by_key.pop(file.source_key, None) for file in batch.manifest.files]
    return Landing(
        counts=structs.replace(landing.counts, **left),
        file_rows=tuple(rows - (gone or 0) for rows, gone in zip(landing.file_rows, lost, strict=True)),
        # A changed file's fingerprint is blanked. It is made again from Bronze when a duplicate check needs it.
        fingerprints=tuple(
            mark if gone is None else "" for mark, gone in zip(landing.fingerprints, lost, strict=False)
        ),
    )
