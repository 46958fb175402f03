{{ config(materialized='incremental', unique_key='finding_id') }}

with events as (
    select
        finding_id,
        entity_id,
        run_id,
        batch_id,
        snapshot_date,
        'finding' as event_type,
        finding_type,
        check_name,
        column_name,
        {{ grifo.masked_if_personal('source_name') }} as source_name,
        {{ grifo.masked_if_personal('previous_source_name') }} as previous_source_name,
        severity,
        drift_class,
        action,
        runbook_ref,
        affected_rows,
        observed,
        expected_low,
        expected_high,
        confidence,
        null as cause_finding_id,
        found_at,
        load_date_utc
    from {{ ref('stg_control__findings') }}

    union all

    select
        record_id as finding_id,
        entity_id,
        run_id,
        batch_id,
        snapshot_date,
        case status when 'held' then 'hold' when 'released' then 'release' else 'discard' end as event_type,
        concat('quarantine_', status) as finding_type,
        null as check_name,
        null as column_name,
        null as source_name,
        null as previous_source_name,
        case status when 'held' then 'error' else 'info' end as severity,
        null as drift_class,
        null as action,
        null as runbook_ref,
        row_count as affected_rows,
        null as observed,
        null as expected_low,
        null as expected_high,
        null as confidence,
        finding_id as cause_finding_id,
        event_at as found_at,
        load_date_utc
    from {{ ref('stg_control__quarantine') }}
),

findings as (
    select
        events.*,
        {{ grifo.star_keys('events.entity_id', 'coalesce(events.snapshot_date, events.found_at)') }},
        {{ grifo.date_key('events.found_at') }} as run_date_key
    from events
    where {{ grifo.is_new('events', 'finding_id') }}
)

{{ grifo.select_contract('findings') }}
