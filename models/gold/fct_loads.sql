{{ config(materialized='incremental', unique_key='load_id') }}

with attempts as (
    select
        *,
        record_id as load_id
    from {{ grifo.following_renames(ref('stg_control__activity_log'), 'ended_at') }} as followed
    where activity in ('load', 'release', 'recheck')
),

loads as (
    select
        attempts.*,
        {{ grifo.star_keys('attempts.current_entity_id', 'attempts.started_at') }},
        {{ grifo.date_key('attempts.snapshot_date') }} as data_date_key
    from attempts
    where {{ grifo.is_new('attempts', 'load_id', follows_renames=true) }}
)

{{ grifo.select_contract('loads') }}
