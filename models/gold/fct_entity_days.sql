{%- set counts = {
    'load_count': "activity = 'load' and status <> 'skipped'",
    'succeeded_count': "activity = 'load' and status in ('published', 'no_change')",
    'held_count': "activity = 'load' and status = 'quarantined'",
    'failed_count': "activity = 'load' and status = 'failed'",
} -%}

with loads as (
    select
        entity_key,
        date_key,
        {%- for name, condition in counts.items() %}
            sum({{ grifo.flag(condition) }}) as {{ name }},
        {%- endfor %}
        sum(rows_landed) as rows_landed,
        sum(case when {{ counts.load_count }} then duration_ms end) as duration_ms,
        max(case when status = 'published' then ended_at end) as loaded_at
    from {{ ref('fct_loads') }}
    group by entity_key, date_key
),

lock_states as (
    select
        entity_key,
        date_key,
        {{ grifo.flag("event <> 'release'") }} - lag({{ grifo.flag("event <> 'release'") }}, 1, 0) over (
            partition by lock_key order by lease_number, {{ grifo.flag("event = 'release'") }}
        ) as locks
    from {{ ref('fct_lock_events') }}
),

-- A hold or a lease adds one on the day it begins, and takes one away on the day it ends.
steps as ( -- noqa: disable=LT09
    select entity_key, date_key, 0 as holds, locks from lock_states
    union all
    select entity_key, date_key, 1 as holds, 0 as locks from {{ ref('fct_quarantine') }}
    union all
    select entity_key, {{ grifo.date_key('resolved_at') }} as date_key, -1 as holds, 0 as locks
    from {{ ref('fct_quarantine') }}
    union all
    select entity_key, date_key, 0 as holds, 0 as locks from loads
    union all
    select entity_key, {{ grifo.date_key('first_seen_at') }} as date_key, 0 as holds, 0 as locks
    from {{ ref('dim_entities') }}
),

daily_steps as ( -- noqa: enable=LT09
    select
        entity_key,
        date_key,
        sum(holds) as holds,
        sum(locks) as locks,
        row_number() over (partition by entity_key order by date_key) as day_number
    from steps
    where date_key is not null
    group by entity_key, date_key
),

{%- set so_far = 'over (partition by entities.entity_key order by dates.date_key rows unbounded preceding)' %}

running as (
    select
        entities.*,
        dates.date_key,
        {%- for name in counts | list + ['rows_landed', 'duration_ms'] %}
            coalesce(loads.{{ name }}, 0) as {{ name }},
        {%- endfor %}
        sum(coalesce(daily_steps.holds, 0)) {{ so_far }} as waiting_batch_count,
        sum(coalesce(daily_steps.locks, 0)) {{ so_far }} as active_lock_count,
        coalesce(max(loads.loaded_at) {{ so_far }}, entities.first_seen_at) as fresh_at,
        case
            when dates.date_day = cast({{ grifo.now() }} as date) then {{ grifo.now() }}
            else {{ dbt.dateadd('day', 1, 'cast(dates.date_day as ' ~ dbt.type_timestamp() ~ ')') | trim }}
        end as ended_at
    from {{ ref('dim_entities') }} as entities
    inner join daily_steps as first_day on entities.entity_key = first_day.entity_key and first_day.day_number = 1
    inner join {{ ref('dim_dates') }} as dates on first_day.date_key <= dates.date_key
    left join loads on entities.entity_key = loads.entity_key and dates.date_key = loads.date_key
    left join daily_steps on entities.entity_key = daily_steps.entity_key and dates.date_key = daily_steps.date_key
    where
        dates.date_day <= {{ grifo.now() }}
        -- The days of a former name belong to the new one.
        and (
            entities.is_active = 1
            or entities.entity_key not in (select renames.previous_key from {{ ref('int_entity_renames') }} as renames)
        )
),

entity_days as (
    select
        *,
        {{ grifo.flag(
            '(is_active = 1 or ended_at <= changed_at) and '
            ~ dbt.dateadd('second', 'freshness_seconds', 'fresh_at') | trim ~ ' < ended_at'
        ) }} as late_count
    from running
)

{{ grifo.select_contract('entity_days') }}
