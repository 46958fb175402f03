with events as (
    select
        *,
        row_number() over (
            partition by batch_id, {{ grifo.flag("status = 'held'") }} order by event_at, record_id
        ) as event_number
    from {{ ref('stg_control__quarantine') }}
),

holds as (
    select * from events
    where status = 'held' and event_number = 1
),

resolutions as (
    select * from events
    where status <> 'held' and event_number = 1
),

held_batches as (
    select
        holds.batch_id,
        {{ grifo.star_keys('holds.current_entity_id', 'holds.event_at') }},
        {{ grifo.date_key('holds.snapshot_date') }} as data_date_key,
        holds.run_id,
        holds.snapshot_date,
        coalesce(resolutions.status, 'held') as status,
        holds.finding_id,
        findings.finding_type,
        findings.runbook_ref,
        holds.row_count,
        holds.expected_rows_min,
        holds.expected_rows_max,
        holds.event_at as held_at,
        resolutions.event_at as resolved_at,
        {{ grifo.elapsed('minute', 'holds.event_at', 'coalesce(resolutions.event_at, ' ~ grifo.now() ~ ')') }}
            as held_minutes
    from {{ grifo.following_renames('holds', 'event_at') }} as holds
    left join resolutions on holds.batch_id = resolutions.batch_id
    left join {{ ref('stg_control__findings') }} as findings on holds.finding_id = findings.finding_id
)

{{ grifo.select_contract('held_batches') }}
