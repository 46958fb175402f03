with corrections as (
    select
        events.record_id as correction_id,
        entities.entity_key,
        coalesce(entities.country_key, 'ZZ') as country_key,
        {{ grifo.date_key('events.event_at') }} as date_key,
        events.run_id,
        events.batch_id,
        events.snapshot_date,
        events.action,
        events.previous_entity_id,
        events.row_count,
        events.event_at,
        events.load_date_utc
    from {{ ref('stg_control__corrections') }} as events
    left join {{ ref('dim_entities') }} as entities on {{ grifo.entity_key('events.entity_id') }} = entities.entity_key
    -- A rename also has a row for each held batch, which is no correction of its own.
    where events.action <> 'rename' or events.batch_id is null
)

{{ grifo.select_contract('corrections') }}
