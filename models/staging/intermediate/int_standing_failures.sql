-- What failed in an entity's latest run, and was neither mended by a retry nor published or discarded since.
with attempts as (
    select
        *,
        {{ grifo.entity_key('entity_id') }} as entity_key,
        first_value(run_id) over (
            partition by {{ grifo.entity_key('entity_id') }} order by ended_at desc, record_id desc
        ) as latest_run_id,
        max(attempt) over (partition by {{ grifo.entity_key('entity_id') }}, run_id) as last_attempt
    from {{ ref('stg_control__activity_log') }}
    where activity = 'load' and status <> 'skipped'
),

settled as (
    select batch_id from {{ ref('int_published_batches') }}
    union
    select batch_id from {{ ref('stg_control__quarantine') }}
    where status = 'discarded'
)

select
    attempts.record_id,
    attempts.entity_key,
    attempts.batch_id,
    attempts.error_code,
    attempts.runbook_ref,
    attempts.ended_at
from attempts
left join settled on attempts.batch_id = settled.batch_id
where
    attempts.status = 'failed'
    and attempts.run_id = attempts.latest_run_id
    and attempts.attempt = attempts.last_attempt
    and settled.batch_id is null
