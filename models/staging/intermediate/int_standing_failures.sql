-- What failed in an entity's latest run, and was neither mended by a retry nor published or discarded since.
with attempts as (
    select
        *,
        first_value(run_id) over (partition by entity_key order by ended_at desc, load_id desc) as latest_run_id,
        max(attempt) over (partition by entity_key, run_id) as last_attempt
    from {{ ref('fct_loads') }}
    where activity = 'load' and status <> 'skipped'
),

runs as (
    select
        run_id,
        config_version,
        first_value(config_version) over (order by started_at desc) as latest_version
    from {{ ref('stg_control__pipeline_log') }}
    where config_version is not null
),

replays as (
    select
        {{ grifo.entity_key('entity_id') }} as entity_key,
        max(ended_at) as ended_at
    from {{ ref('stg_control__activity_log') }}
    where activity = 'replay'
    group by {{ grifo.entity_key('entity_id') }}
)

select
    attempts.load_id,
    attempts.entity_key,
    attempts.batch_id,
    attempts.error_code,
    attempts.runbook_ref,
    attempts.ended_at
from attempts
inner join {{ ref('dim_entities') }} as entities on attempts.entity_key = entities.entity_key
left join {{ ref('int_batch_status') }} as batches on attempts.batch_id = batches.batch_id
left join replays
    on
        attempts.entity_key = replays.entity_key
        and attempts.ended_at < replays.ended_at
        and attempts.error_code in ('needs_replay', 'table_damaged')
where
    attempts.status = 'failed'
    and attempts.run_id = attempts.latest_run_id
    and attempts.attempt = attempts.last_attempt
    and coalesce(batches.status, 'failed') = 'failed'
    and replays.entity_key is null
    -- A load can fail before the catalog hears of its entity. That stands for as long as the YAML does.
    and (
        entities.is_active = 1
        or attempts.run_id in (
            select runs.run_id from runs
            where runs.config_version = runs.latest_version
        )
    )
