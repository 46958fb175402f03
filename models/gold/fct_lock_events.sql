with events as (
    select * from {{ ref('stg_control__scheduler_locks') }}
),

-- A lease ends by its release, or by any later lease of the same key.
latest as (
    select
        lock_key,
        max(lease_number) as lease_number,
        max(case when event = 'release' then lease_number end) as released_lease_number
    from events
    group by lock_key
),

lock_events as (
    select
        events.record_id as lock_event_id,
        entities.entity_key,
        coalesce(entities.country_key, 'ZZ') as country_key,
        {{ grifo.date_key('events.event_at') }} as date_key,
        events.run_id,
        events.previous_run_id,
        events.lock_key,
        events.lease_number,
        events.event,
        case
            when events.event = 'release' or events.lease_number < latest.lease_number then 0
            when events.lease_number = latest.released_lease_number then 0
            else 1
        end as is_active,
        case when events.event = 'takeover' then 'OPS-LOCK-01' end as runbook_ref,
        events.event_at,
        events.load_date_utc
    from events
    inner join latest on events.lock_key = latest.lock_key
    left join {{ ref('dim_entities') }} as entities on {{ grifo.entity_key('events.lock_key') }} = entities.entity_key
)

{{ grifo.select_contract('lock_events') }}
