"""The SQL of an entity's Silver model and of its rejects."""

import re
from collections.abc import Mapping
from pathlib import Path
from textwrap import dedent, indent

from grifo.config.entity import Column, Entity
from grifo.config.pii import personal_columns
from grifo.core.sql import identifier, literal
from grifo.transform.jinja_text import MEANS_SOMETHING_TO_JINJA, jinja_literal

# The words that DuckDB or T-SQL would not take for a column's name.
RESERVED_WORDS = frozenset(Path(__file__).with_name("reserved_words.txt").read_text().split())

_OPENING = """\
{{ config(materialized='grifo_silver') }}
-- Names and values come from the source, so some style rules are off. -- noqa: disable=RF04,RF05,RF06,LT05
"""


def treatment(entity: Entity, column: Column) -> str | None:
    """None leaves it to the build, which drops a column if the audit has found PII in it."""
    if column.land == "hash" and column.silver != "drop":
        return "keep"
    if column.silver:
        return column.silver
    return "drop" if personal_columns(entity, [column.name]) else "keep" if column.land else None


def model_name(entity: Entity) -> str:
    return f"{entity.bronze_schema}__{entity.bronze_table}"


def model_sql(entity: Entity) -> str:
    is_snapshot = entity.load.mode == "snapshot"
    if not entity.primary_key:
        return model_of(_cleaned_rows(entity, "_violations is null"), "cleaned")
    steps = [*_cleaned_rows(entity, None if is_snapshot else "_violations is null"), *keyed_steps(entity)]
    ranking = _SNAPSHOT_RANKING if is_snapshot else _CURSOR_RANKING if entity.load.cursor else _RANKING
    return model_of([*steps, ranking, _DELETIONS * entity.has_deletions + _NEWEST], "newest")


def rejects_sql(entity: Entity) -> str:
    steps = _cleaned_rows(entity, "_violations is not null")
    if not marks_answers(entity):
        return model_of(steps, "cleaned")
    key = [column for column in entity.columns if column.name in entity.primary_key]
    # Bronze is read a second time, since an engine would keep all the columns of a step that is used twice.
    again = delivered_step(entity).replace("delivered as", "delivered_again as", 1)
    items = ",\n".join([*map(_column, key), "_batch_order"])
    valid = (
        "valid as (\n" + _nested(f"select\n{_nested(items)}\nfrom delivered_again\nwhere _violations is null") + "\n)"
    )
    same_key = f"{{{{ grifo.has_same_key({jinja_literal(entity.primary_key)}, 'valid', 'cleaned') }}}}"
    return model_of([*steps, again, valid, _ANSWERED.replace("SAME_KEY", same_key)], "marked")


def marks_answers(entity: Entity) -> bool:
    """A snapshot's rejects, and a child's, leave with the delivery that had them."""
    return bool(entity.primary_key) and entity.load.mode != "snapshot" and not entity.parent_entity


def model_of(steps: list[str], last: str) -> str:
    body = ",\n\n".join(dedent(step).strip() for step in steps)
    return f"{_OPENING}\nwith {body}\n\n{{{{ grifo.select_silver('{last}') }}}}\n"


def bronze_source(entity: Entity) -> str:
    return f"source('{entity.bronze_schema}', '{entity.bronze_table}')"


def delivered_step(entity: Entity) -> str:
    return f"delivered as (\n    {{{{ grifo.delivered_rows({bronze_source(entity)}) }}}}\n)"


def _cleaned_rows(entity: Entity, condition: str | None) -> list[str]:
    if not entity.parent_entity:
        return [delivered_step(entity), cleaned_step(entity, "delivered", condition)]
    listed = f"""
        -- Keep a row only while the parent row that listed it is in Silver.
        listed as (
            select * from delivered
            where _parent_row in (
                select concat(parents._batch_id, ':', parents._raw_file, ':', parents._row_number)
                from {{{{ ref('{model_name(entity.parent_entity)}') }}}} as parents
            )
        )"""
    return [delivered_step(entity), listed, cleaned_step(entity, "listed", condition)]


def cleaned_step(entity: Entity, rows: str, condition: str | None) -> str:
    """A key column that Silver leaves out is still needed, to deduplicate."""
    columns = [c for c in entity.columns if treatment(entity, c) != "drop" or c.name in entity.primary_key]
    items = ",\n".join([*map(_column, columns), "{{ grifo.lineage_and_order() }}"])
    lines = ["select", _nested(items), f"from {rows}", *([f"where {condition}"] if condition else [])]
    return "cleaned as (\n" + _nested("\n".join(lines)) + "\n)"


def _name(column: Column) -> str:
    is_plain = re.fullmatch("[a-z][a-z0-9_]*", column.name) and column.name not in RESERVED_WORDS
    return column.name if is_plain else identifier(column.name)


def cleaned_value(column: Column) -> str:
    value, clean = _name(column), column.clean
    if column.land:
        # Until the next load, Bronze may still have earlier values of a column that is dropped.
        return value if column.land == "hash" else f"case when 1 = 0 then {value} end"
    if (clean or column.silver == "hash") and not column.type:
        # With no declared type, a database or a Parquet file may deliver a number.
        value = f"cast({{{{ grifo.column_text({jinja_literal(column.name)}) }}}} as varchar(8000))"
    if clean and clean.trim:
        value = f"trim({{{{ grifo.all_spaces() }}}}{value})"
    if clean and clean.case:
        value = f"{clean.case}({value})"
    return _mapped(value, clean.map, is_trimmed=clean.trim) if clean and clean.map else value


def _mapped(value: str, pairs: Mapping[str, str], *, is_trimmed: bool) -> str:
    """T-SQL ignores trailing spaces when it compares. So where there may be some, both sides get an ending."""
    ending = "" if is_trimmed and not any(old.endswith(" ") for old in pairs) else "|"
    cases = []
    for old, new in pairs.items():
        # `concat` takes a null for an empty text.
        result = f"case when {value} is not null then {_text(new)} end" if ending and not old else _text(new)
        cases.append(f"when {_text(old + ending)} then {result}")
    compared = f"concat({value}, '{ending}')" if ending else value
    return "\n".join([f"case {compared}", *map(_nested, [*cases, f"else {value}"]), "end"])


def _column(column: Column) -> str:
    name, value = _name(column), cleaned_value(column)
    if column.silver == "hash" and not column.land:
        hashed = f"\n{_nested(value)}\n" if "\n" in value else value
        value = f"{{% call grifo.hashed({jinja_literal(column.type or 'string')}) %}}{hashed}{{% endcall %}}"
    return name if value == name else f"{value} as {name}"


def _text(value: str) -> str:
    """A value that Jinja, sqlfluff or an editor could change is written as a Jinja string."""
    is_plain = value.isprintable() and not MEANS_SOMETHING_TO_JINJA.search(value)
    return literal(value) if is_plain else f"{{{{ grifo.text({jinja_literal(value)}) }}}}"


def _nested(text: str) -> str:
    return indent(text, "    ")


def keyed_steps(entity: Entity) -> list[str]:
    keyed = f"""
        keyed as (
            select
                *,
                {{{{ grifo.row_key({jinja_literal(entity.primary_key)}) }}}} as _key
            from cleaned
        )"""
    candidates = """
        candidates as (
            select * from keyed
            {{ grifo.union_rows_in_silver('keyed') }}
        )"""
    return [keyed, candidates]


_ANSWERED = """
    -- `_is_answered` is 1 when a later batch has a valid row for the same key.
    marked as (
        select
            *,
            case
                when exists (
                    select 1 from valid
                    where
                        valid._batch_order > cleaned._batch_order
                        and SAME_KEY
                ) then 1
                else 0
            end as _is_answered
        from cleaned
    )"""

_RANKING = """
    ranked as (
        select
            *,
            row_number() over (
                partition by _key
                order by _batch_order desc, _file_number desc, _row_number desc
            ) as _recency
        from candidates
    )"""

_CURSOR_RANKING = """
    -- A cursor that was in the future when it was read, such as 2062 for 2026, is a mistake.
    -- So a row from a later batch outranks that row, whatever its cursor.
    mistakes as (
        select
            *,
            max(_future_batch_seq) over (partition by _key) as _last_future_batch_seq
        from candidates
    ),

    ranked as (
        select
            *,
            row_number() over (
                partition by _key
                order by
                    sign(_batch_seq - _last_future_batch_seq) desc,
                    _cursor_time desc, _cursor_number desc,
                    _batch_order desc, _file_number desc, _row_number desc
            ) as _recency
        from mistakes
    )"""

_SNAPSHOT_RANKING = """
    -- If a key's latest row breaks the contract, Silver keeps the last valid row of that key.
    -- `_age` is 1 for the latest snapshot, 2 for the one before, and so on.
    -- `_appearance` equals `_age` only if every snapshot since then has the key.
    appearances as (
        select
            *,
            dense_rank() over (partition by _key order by _age) as _appearance
        from candidates
    ),

    ranked as (
        select
            *,
            row_number() over (
                partition by _key
                order by _batch_order desc, _file_number desc, _row_number desc
            ) as _recency
        from appearances
        where _violations is null and _appearance = _age
    )"""

_DELETIONS = """
    -- A deletion is a row too. If it is the newest row of its key, the closing select leaves the key out.
    -- A deletion that a comparison found outranks every earlier row of its key."""

_NEWEST = """
    newest as (
        select * from ranked
        where _recency = 1
    )"""
