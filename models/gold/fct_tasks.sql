{{ config(materialized='incremental', unique_key='task_id') }}

with attempts as (
    select
        *,
        record_id as task_id
    from {{ ref('stg_control__activity_log') }}
    where coalesce(activity, '') not in ('load', 'release', 'recheck')
),

tasks as (
    select
        attempts.*,
        {{ grifo.star_keys('attempts.entity_id', 'attempts.started_at') }}
    from attempts
    where {{ grifo.is_new('attempts', 'task_id') }}
)

{{ grifo.select_contract('tasks') }}
