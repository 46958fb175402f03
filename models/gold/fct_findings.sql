{{ config(materialized='incremental', unique_key='finding_id') }}

with unmasked as (
    {{ grifo.unmasked_findings(ref('stg_control__findings'), ref('stg_catalog__columns')) }}
),

spelled as (
    select
        found.*,
        coalesce(own.column_name, found.column_name) as shown_name,
        case when found.source_name = own.masked_name then own.source_name else found.source_name end as spelling,
        coalesce(former.source_name, found.previous_source_name) as previous_spelling
    from {{ ref('stg_control__findings') }} as found
    left join unmasked as own on found.finding_id = own.finding_id and found.column_name = own.masked_name
    left join unmasked as former
        on found.finding_id = former.finding_id and found.previous_source_name = former.masked_name
),

events as (
    select
        finding_id,
        entity_id,
        run_id,
        batch_id,
        snapshot_date,
        'finding' as event_type,
        finding_type,
        check_name,
        shown_name as column_name,
        segment_column,
        {{ grifo.masked_if_personal('spelling') }} as source_name,
        {{ grifo.masked_if_personal('previous_spelling') }} as previous_source_name,
        severity,
        drift_class,
        action,
        case when {{ grifo.looks_personal('message') }} then null else message end as message,
        runbook_ref,
        affected_rows,
        observed,
        expected_low,
        expected_high,
        confidence,
        null as cause_finding_id,
        found_at,
        load_date_utc
    from spelled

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
        null as segment_column,
        null as source_name,
        null as previous_source_name,
        case status when 'held' then 'error' else 'info' end as severity,
        null as drift_class,
        null as action,
        null as message,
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
        followed.*,
        {{ grifo.star_keys('followed.current_entity_id', 'coalesce(followed.snapshot_date, followed.found_at)') }},
        {{ grifo.date_key('followed.found_at') }} as run_date_key
    from {{ grifo.following_renames('events', 'found_at') }} as followed
    where
        {{ grifo.is_new('followed', 'finding_id', follows_renames=true) }}
        or followed.finding_id in (select unmasked.finding_id from unmasked)
)

{{ grifo.select_contract('findings') }}
