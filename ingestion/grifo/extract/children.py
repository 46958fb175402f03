"""Makes a batch of a child entity from each batch that its parent has published.

The parent is read from Bronze, so the child sees no row that was held, discarded or dropped as taken before.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from grifo.config.children import PARENT_ROW
from grifo.config.entity import Entity
from grifo.core.engine import Connection, connect
from grifo.core.errors import GrifoError
from grifo.core.sql import identifier, literal
from grifo.core.types import is_number
from grifo.extract.delivery import Delivery, Extracted
from grifo.extract.extraction import Extraction
from grifo.journal.family import child_source_key
from grifo.journal.log import Journal
from grifo.journal.state import Batch, State
from grifo.lake.delta import ConflictError, table_select
from grifo.lake.tables import LINEAGE_COLUMNS
from grifo.read.json_records import pointer_to, unmarked, with_numbers_marked

_PARENT_ROW_SQL = "concat(_batch_id, ':', _raw_file, ':', _row_number)"


def extract(extraction: Extraction) -> Iterator[Extracted]:
    child, parent = extraction.entity, extraction.entity.parent_entity
    assert parent
    state = Journal.of(extraction.bronze, parent).state
    for batch in _unread_batches(extraction, parent, state):
        file = extraction.scratch / f"{parent.bronze_table}-{batch.id}.jsonl"
        errors: list[GrifoError] = []
        with connect() as connection:
            _select_parents(connection, extraction, parent, state, batch)
            if child.endpoint:
                from grifo.extract.child_endpoint import fetch_lists

                lists, errors = fetch_lists(connection, extraction, parent, state.columns.keys())
            else:
                lists = _nested_lists(connection, extraction, parent, state, batch)
            write_items(connection, parent.primary_key, lists, file)
        yield Delivery((extraction.store_raw(file, file.name, child_source_key(batch)),), batch.manifest.snapshot_date)
        yield from errors


def _unread_batches(extraction: Extraction, parent: Entity, state: State) -> list[Batch]:
    published = [batch for batch in state.with_status("published") if not batch.manifest.deletes_keys]
    read = {batch.manifest.files[0].source_key for batch in _own_batches(extraction) if not batch.refetch}
    if extraction.entity.endpoint and parent.load.mode == "snapshot":
        # The endpoint returns only its current rows, so it is asked only for the newest snapshot of the parent.
        published = sorted(published, key=lambda batch: (batch.manifest.snapshot_date, batch.seq))[-1:]
    return [batch for batch in published if child_source_key(batch) not in read]


def _own_batches(extraction: Extraction) -> list[Batch]:
    """Those that took their items from where the YAML now says."""
    state = extraction.journal.state
    return list(state.batches.values())[state.items_moved_after :]


def _select_parents(connection: Connection, extraction: Extraction, parent: Entity, state: State, batch: Batch) -> None:
    """Makes the view `parents`. Its `_members` is the JSON text that each of a row's items starts with."""
    types = {name: column.type for name, column in state.columns.items()}
    expected = dict.fromkeys(parent.primary_key, "string") | types | LINEAGE_COLUMNS
    table = table_select(connection, extraction.bronze, parent.bronze_schema, parent.bronze_table, expected)
    members = [f"""'"{PARENT_ROW}":', to_json({_PARENT_ROW_SQL})"""]
    for name in parent.primary_key:
        text = f"{identifier(name)}::varchar"
        value = text if is_number(expected[name]) else f"to_json({text})::varchar"
        members.append(f"""',', to_json({literal(f"parent_{name}")}), ':', coalesce({value}, 'null')""")
    connection.execute(f"""
        create temp view parents as
        select *, concat({", ".join(members)}) as _members from ({table}) where _batch_seq = {batch.seq}
    """)
    if connection.execute("select count(*) from parents").fetchall() != [(batch.landing.counts.rows,)]:
        now = Journal.of(extraction.bronze, parent).state
        if now.intents or now.fence != state.fence:
            raise ConflictError
        message = f"The parent's Bronze table lacks rows that were published. Run `grifo replay {parent.id}`."
        raise GrifoError(message, code="needs_replay")


def _nested_lists(connection: Connection, extraction: Extraction, parent: Entity, state: State, batch: Batch) -> str:
    """SQL for each parent's `_members` and `list`, in order of `place`."""
    records = extraction.entity.records or ""
    first, *keys = [records] if parent.bronze_name(records) in state.columns else records.split(".")
    name = parent.bronze_name(first)
    cell = f"{identifier(name)}::varchar" if name in state.columns else "null::varchar"
    pointer = literal(pointer_to(*keys))
    # A misspelled path would otherwise give no items, for good and with no word.
    if batch.landing.counts.rows and not any(own.landing.counts.rows for own in _own_batches(extraction)):
        has_path = f"select bool_or(try(json_exists({cell}, {pointer}))) from parents"
        if name not in state.columns or (keys and connection.execute(has_path).fetchall() == [(False,)]):
            message = f"No record of {parent.name} has '{records}'. Correct 'records', or wait for one that has."
            raise GrifoError(message, code="missing_key")
    found = f"json_extract({with_numbers_marked('cell')}, {pointer})"
    return f"""
        select _members, (_raw_file, _row_number) as place,
            case when json_valid(cell) then {found} else to_json(cell) end as list
        from (select _members, _raw_file, _row_number, nullif({cell}, '') as cell from parents)
    """


def write_items(connection: Connection, parent_key: Sequence[str], lists: str, file: Path) -> None:
    """One object in place of a list is one item. Any other value is written as it is, which the reader rejects."""
    item = "if(json_type(item) = 'OBJECT', item, json_object('value', item))"
    for name in parent_key:
        # An item may have a parent_id of its own, as a reply to a comment does.
        own = f"parent_{name}"
        moved = f"json_object({literal(own)}, null, {literal(own + '_2')}, json_extract(object, {literal('/' + own)}))"
        renamed = f"if(json_exists(object, {literal('/' + own)}), json_merge_patch(object, {moved}), object)"
        item = f"list_transform([{item}], lambda object: {renamed})[1]"
    # A `where` in its place would have DuckDB work out each list again for every condition.
    items = """case when kind = 'ARRAY' then json_extract(list, '$[*]')
        when kind <> 'NULL' and list::varchar <> '{}' then [list] end"""
    connection.execute(f"""
        copy (
            select if(is_list, concat('{{', _members, if(text = '{{}}', '', ','), text[2:]), '"no list"')
            from (
                select _members, place, number, is_list, {unmarked(f"{item}::varchar")} as text
                from (
                    select _members, place, is_list, unnest(items) as item, generate_subscripts(items, 1) as number
                    from (
                        select _members, place, kind in ('ARRAY', 'OBJECT') as is_list, {items} as items
                        from (select *, json_type(list) as kind from ({lists}))
                    )
                )
            )
            order by place, number
        ) to {literal(file)} (format csv, header false, quote '', escape '')
    """)
