{{ config(materialized='incremental', unique_key='run_file_id') }}

with logged as (
    select
        *,
        record_id as run_file_id
    from {{ ref('stg_control__pipeline_log') }}
),

runs as (
    select
        logged.*,
        {{ grifo.country_key('logged.config_file') }} as country_key,
        {{ grifo.date_key('logged.started_at') }} as date_key,
        {{ grifo.elapsed('second', 'logged.started_at', 'logged.ended_at') }} as duration_seconds
    from logged
    where {{ grifo.is_new('logged', 'run_file_id') }}
)

{{ grifo.select_contract('runs') }}
