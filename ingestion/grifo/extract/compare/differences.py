"""Finds, by value, the keys at which a source and the current rows differ."""

from collections.abc import Collection
from pathlib import Path

from msgspec import structs

from grifo.bronze.raw_rows import raw_rows
from grifo.core.engine import Connection
from grifo.core.errors import GrifoError
from grifo.core.scratch import scratch_file
from grifo.core.sql import identifier, literal, parquet
from grifo.extract.compare.keyed_rows import Answer, bronze_rows, content_sql, key_sql, same_key, with_columns
from grifo.extract.extraction import Extraction
from grifo.journal.state import Batch
from grifo.lake.tables import IS_DELETED
from grifo.stage.current_rows import current_rows


class Differences:
    """Makes the tables `theirs`, with the answer's rows, and `differing`, with a row for each key that differs.

    A `difference` is `missing`, `changed` or `extra`. Its `remedy` is to `land` the key's rows or to `delete` it.
    Otherwise it names why nothing lands: the row is `rejected`, a batch with it is `held` or was `declined`, or
    the key is `kept` since the entity has no `deletes`. `settled` selects keys that are known to be equal.
    """

    def __init__(self, connection: Connection, extraction: Extraction, answer: Answer, settled: str | None) -> None:
        self._connection, self._extraction, self._answer = connection, extraction, answer
        self._entity, self._state = extraction.entity, extraction.journal.state
        self._bronze = bronze_rows(connection, extraction, answer.types)
        connection.execute(f"create temp table theirs as {answer.sql}")
        self._is_partial, self._settled = bool(settled), settled or "from theirs limit 0"
        self._read_bronze()
        self._find_changed()
        self._find_lost()
        self.current_keys = self.count(f"select _key from ours union all select _key from ({self._settled})")
        connection.execute("drop table stored; drop table ours")

    def count(self, rows: str) -> int:
        return int(self._connection.execute(f"select count(*) from ({rows})").fetchall()[0][0])

    def tally(self, column: str) -> dict[str, int]:
        return dict(self._connection.execute(f"select {column}, count(*) from differing group by all").fetchall())

    def leave_to(self, batch: Batch) -> bool:
        """Marks the differences that an unpublished batch has already offered. Returns whether it has any."""
        extraction, entity, types = self._extraction, self._entity, self._answer.types
        file, content = scratch_file(extraction.scratch), "0" if batch.manifest.deletes_keys else None
        reading = raw_rows(extraction.bronze, entity, batch.manifest, self._state.columns, extraction.scratch)
        try:
            with reading as (connection, rows, _):
                connection.execute(f"""
                    copy (
                        select {key_sql(entity)} as _key, {content or content_sql(entity, types)} as _content
                        from ({with_columns(rows.sql, types)})
                    ) to {literal(file)} (format parquet)
                """)
        except GrifoError as error:
            # A batch that can no longer be read cannot be published either.
            if error.transient:
                raise
            return False
        offered = f"from {parquet(file)} as offered"
        if not content:
            offered += f" semi join newest on {same_key('offered', 'newest')} and offered._content = newest._content"
        [(marked,)] = self._connection.execute(f"""
            update differing set remedy = '{"held" if batch.status in ("held", "failed") else "declined"}'
            where remedy = '{"delete" if content else "land"}' and coalesce(_batch_seq, 0) < {batch.seq}
                and exists (from ({offered}) as found where {same_key("found", "differing")})
        """).fetchall()
        return bool(marked)

    @property
    def rows_to_land(self) -> str:
        return f"""
            select _file_index, _row_number from newest
            semi join (from differing where remedy = 'land') as due on {same_key("newest", "due")}
        """

    def write_keys_to_delete(self, file: Path) -> None:
        """As Bronze spells them, since they are cleaned again when they are read."""
        names = ", ".join(map(identifier, self._entity.primary_key))
        self._connection.execute(f"""
            copy (
                {self._bronze} select {names} from (select *, {key_sql(self._entity)} as _key from published) as bronze
                semi join (from differing where remedy = 'delete') as lost on {same_key("bronze", "lost")}
                qualify row_number() over (partition by _key order by {names}) = 1 order by all
            ) to {literal(file)} (format parquet)
        """)

    def write_keys(self, file: Path) -> None:
        names = map(identifier, self._entity.primary_key)
        parts = ", ".join(f"{part} as {name}" for part, name in zip(self._parts("differing"), names, strict=True))
        select = f"select difference as _difference, {parts} from differing order by all"
        self._connection.execute(f"copy ({select}) to {literal(file)} (format parquet)")

    def _read_bronze(self) -> None:
        """Makes `stored`, with every version of the keys in question, and `ours`, with those that are current."""
        entity, run = self._entity, self._connection.execute
        keyed = f"(select *, {key_sql(entity)} as _key from published) as bronze"
        if self._is_partial:
            # The keys come first, so that the other columns are hashed only for these few.
            run(f"""
                create temp table unsettled as {self._bronze}
                select distinct _key from {keyed}
                anti join ({self._settled}) as settled on {same_key("bronze", "settled")}
            """)
            keyed += f" semi join unsettled on {same_key('bronze', 'unsettled')}"
        run(f"""
            create temp table stored as {self._bronze}
            select _key, {content_sql(entity, self._answer.types)} as _content, _batch_id, _batch_seq, _status, _place,
                _row_number, _violations, _cursor, _cursor_kind, _extracted_at, _is_compared,
                {IS_DELETED} and {entity.has_deletions} as {IS_DELETED}
            from {keyed}
        """)
        current = current_rows(structs.replace(entity, primary_key=("_key",)), self._state)
        run(f"""
            create temp table ours as {self._bronze}
            select _key, _content, _batch_seq from (with published as (from stored) {current})
        """)

    def _find_changed(self) -> None:
        """A key may have several rows at the source. Those that could be its newest must all be in Bronze."""
        is_ordered = self._entity.load.on_duplicate_key or self._entity.path
        order = "_cursor desc" + ", _file_index desc, _row_number desc" * bool(is_ordered)
        self._connection.execute(f"""
            create temp table newest as
            from theirs semi join (
                from theirs anti join ours
                on {same_key("theirs", "ours")} and theirs._content = ours._content and not _is_flagged
            ) as unlike on {same_key("theirs", "unlike")}
            qualify rank() over (partition by _key order by {order}) = 1;

            create temp table differing as
            with versions as (
                select _key, _content, max(_batch_seq) filter (_violations is not null) as _rejected_in
                from stored semi join newest on {same_key("stored", "newest")}
                where _status <> 'deletions' group by all
            ),
            keys as (
                select newest._key, any_value(ours._batch_seq) as _batch_seq,
                    bool_and(_is_flagged) as is_flagged, bool_and(_is_early) as is_early,
                    bool_and(versions._content is not null) as is_stored,
                    bool_or(newest._content = ours._content) as is_current,
                    bool_or(_rejected_in >= coalesce(ours._batch_seq, 0)) as is_rejected
                from newest
                left join ours on {same_key("newest", "ours")}
                left join versions on {same_key("newest", "versions")} and newest._content = versions._content
                group by newest._key
            )
            select _key, _batch_seq,
                case when _batch_seq is null then 'missing' when is_flagged then 'extra' else 'changed' end
                    as difference,
                if(is_stored and is_rejected and not is_flagged, 'rejected', 'land') as remedy
            from keys
            where if(_batch_seq is null, not (is_flagged or is_early), is_flagged or not (is_stored and is_current))
        """)

    def _find_lost(self) -> None:
        """Without `deletes`, only a key that the source now spells differently goes: it is one row, and not two."""
        load, run = self._entity.load, self._connection.execute
        deletes = load.mode == "sync" or (load.deletes and load.deletes.scan_every is not None)
        [(lost,)] = run(f"""
            insert into differing select _key, _batch_seq, 'extra', '{"delete" if deletes else "kept"}'
            from ours anti join theirs on {same_key("ours", "theirs")}
        """).fetchall()
        if lost and not deletes and self._entity.has_deletions and "string" in self._key_types:
            live = f"(select _key from theirs union all select _key from ({self._settled})) as live"
            run(f"""
                update differing set remedy = 'delete'
                where remedy = 'kept' and {self._folded("differing")} in (select {self._folded("live")} from {live})
            """)

    @property
    def _key_types(self) -> Collection[str]:
        return [self._answer.types[name] for name in self._entity.primary_key]

    def _folded(self, rows: str) -> str:
        return f"[{', '.join(f'lower(strip_accents(rtrim({part}::varchar)))' for part in self._parts(rows))}]"

    def _parts(self, rows: str) -> list[str]:
        width = len(self._entity.primary_key)
        return [f"{rows}._key.part_{number}" for number in range(width)] if width > 1 else [f"{rows}._key"]
