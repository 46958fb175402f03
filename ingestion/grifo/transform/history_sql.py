"""The SQL of an entity's history. It starts with Silver's steps, and then keeps every row where Silver keeps one."""

from textwrap import indent

from grifo.config.entity import Entity
from grifo.transform.silver_sql import (
    bronze_source,
    cleaned_step,
    cleaned_value,
    delivered_step,
    keyed_steps,
    model_name,
    model_of,
)


def history_name(entity: Entity) -> str:
    return f"{model_name(entity)}__history"


def spans_name(entity: Entity) -> str:
    return f"{model_name(entity)}__spans"


def history_sql(entity: Entity) -> str:
    after_silver = f"-- depends_on: {{{{ ref('{model_name(entity)}') }}}}\n"
    return after_silver + model_of([*_timeline(entity), _VERSIONS], "versions")


def spans_sql(entity: Entity) -> str:
    """When each row was the current one of its key. The history of a child follows its parent's."""
    return model_of([*_timeline(entity), _EACH_ROW], "versions")


def _timeline(entity: Entity) -> list[str]:
    condition: str | None = "_violations is null"
    if entity.parent_entity:
        events = _CHILD_EVENTS.replace("PARENT_SPANS", spans_name(entity.parent_entity))
    elif entity.load.mode == "snapshot":
        events, condition = _SNAPSHOT_EVENTS, None
    else:
        events = _CURSOR_EVENTS if entity.load.cursor else _EVENTS
        condition = f"\n    _violations is null\n{indent(_has_new_rows(entity), '    ')}"
    cleaned = cleaned_step(entity, "delivered", condition).replace("where \n", "where\n")
    return [delivered_step(entity), cleaned, *keyed_steps(entity), events, _SPANS]


def _has_new_rows(entity: Entity) -> str:
    """It compares the key's own columns, since hashing every key in Bronze would take far longer."""
    parts = list(enumerate(cleaned_value(column) for column in entity.columns if column.name in entity.primary_key))
    return f"""\
{{% if execute and grifo.silver_build().reads_keys_again %}}
    and exists (
        select 1 from (
            select {", ".join(f"{value} as _part_{number}" for number, value in parts)}
            from {{{{ {bronze_source(entity)} }}}} as bronze
            where _publish_seq > {{{{ grifo.silver_build().after_publish_seq }}}}
        ) as new_rows
        where {" and ".join(f"_part_{number} is not distinct from {value}" for number, value in parts)}
    )
{{% endif %}}"""


_EVENTS = """
    ranked as (
        select
            *,
            row_number() over (
                partition by _key
                order by _batch_order desc, _file_number desc, _row_number desc
            ) as _rank
        from candidates
    ),

    covering as (
        select
            *,
            min(case when _replaced_at is null then _rank end) over (
                partition by _key order by _rank desc rows unbounded preceding
            ) as _covered_rank
        from ranked
    ),

    -- When a file is replaced, each of its keys goes back to its newest earlier row that is not replaced.
    events as (
        select
            *,
            _delivered_at as _starts_at,
            _replaced_at as _stops_at,
            _rank * 2 as _recency
        from covering
        union all
        select
            covered.*,
            replaced._replaced_at as _starts_at,
            null as _stops_at,
            replaced._rank * 2 - 1 as _recency
        from covering as replaced
        inner join covering as covered on replaced._key = covered._key and replaced._covered_rank = covered._rank
        where replaced._replaced_at is not null
    )"""

_CURSOR_EVENTS = """
    -- Rows are ordered by cursor. Three events restart that order, so that later rows win whatever their cursors:
    -- a full refresh, a deletion that a comparison found, and a cursor that was in the future.
    restarts as (
        select
            *,
            {{ grifo.stated_at() }} as _stated_at,
            max(
                case when _replaced_at is not null and _is_deleted = 1 and _cursor is null then _batch_seq
                    else coalesce(_future_batch_seq, 0)
                end
            ) over (partition by _key, _replaced_at order by _batch_seq) as _restart_seq
        from candidates
    ),

    ranked as (
        select
            *,
            row_number() over (
                partition by _key
                order by
                    case when _replaced_at is null then 0 else 1 end asc, _replaced_at desc,
                    _restart_seq desc, sign(_batch_seq - _restart_seq) desc,
                    _cursor_time desc, _cursor_number desc,
                    _batch_order desc, _file_number desc, _row_number desc
            ) as _recency
        from restarts
    ),

    -- A row starts at its cursor's time. If the cursor did not advance, the row starts when it was extracted.
    events as (
        select
            *,
            case
                when _stated_at < max(_stated_at) over (
                    partition by _key order by _recency desc rows unbounded preceding
                ) then _delivered_at
                when _batch_seq > min(_batch_seq) over (partition by _key, _stated_at) then _delivered_at
                else _stated_at
            end as _starts_at,
            _replaced_at as _stops_at
        from ranked
    )"""

_SNAPSHOT_EVENTS = """
    -- `_age` is 1 for the latest snapshot. A `_streak` is a run of consecutive snapshots that have the key.
    appearances as (
        select
            *,
            _age - dense_rank() over (partition by _key order by _age) as _streak
        from candidates
    ),

    streaks as (
        select
            *,
            min(_age) over (partition by _key, _streak) - 1 as _missing_at_age
        from appearances
    ),

    snapshots as (
        {{ grifo.snapshot_times() }}
    ),

    -- A rejected row starts no version. Its key is still present, so the version before it goes on.
    events as (
        select
            streaks.*,
            streaks._delivered_at as _starts_at,
            least(streaks._replaced_at, snapshots.delivered_at) as _stops_at,
            row_number() over (
                partition by streaks._key
                order by streaks._age asc, streaks._file_number desc, streaks._row_number desc
            ) as _recency
        from streaks
        left join snapshots on streaks._missing_at_age = snapshots.age
        where streaks._violations is null
    )"""

_CHILD_EVENTS = """
    -- A child row is valid for as long as the parent row that listed it.
    listed as (
        select
            candidates.*,
            parents._valid_from as _starts_at,
            least(parents._valid_to, candidates._replaced_at) as _stops_at
        from candidates
        inner join {{ ref('PARENT_SPANS') }} as parents
            on candidates._parent_row = concat(parents._batch_id, ':', parents._raw_file, ':', parents._row_number)
    ),

    events as (
        select
            *,
            row_number() over (
                partition by _key
                order by
                    case when _stops_at is null then 0 else 1 end asc, _stops_at desc,
                    _batch_order desc, _file_number desc, _row_number desc
            ) as _recency
        from listed
    )"""

_SPANS = """
    -- A row ends when a newer row of its key starts, so versions cannot overlap. `least` ignores nulls.
    spans as (
        select
            *,
            least(_stops_at, min(_starts_at) over (
                partition by _key order by _recency rows between unbounded preceding and 1 preceding
            )) as _valid_to
        from events
    ),

    -- Deletions, and rows that lasted no time, are not versions. They only end the row before them.
    marked as (
        select
            *,
            case when _is_deleted = 1 or _valid_to <= _starts_at then 1 else 0 end as _is_void
        from spans
    )"""

_VERSIONS = """
    compared as (
        select
            *,
            case
                when
                    lag(_valid_to) over (partition by _key, _is_void order by _recency desc) = _starts_at
                    {{ grifo.and_values_are_unchanged('partition by _key, _is_void order by _recency desc') }}
                    then 0
                else 1
            end as _is_change
        from marked
    ),

    -- Consecutive equal rows make one version. It keeps the last row, and takes its start from the first.
    versions as (
        select
            *,
            max(case when _is_change = 1 then _starts_at end) over (
                partition by _key, _is_void order by _recency desc rows unbounded preceding
            ) as _valid_from,
            lead(_is_change, 1, 1) over (partition by _key, _is_void order by _recency desc) as _is_last
        from compared
    )"""

_EACH_ROW = """
    versions as (
        select
            *,
            _starts_at as _valid_from,
            1 as _is_last
        from marked
    )"""
