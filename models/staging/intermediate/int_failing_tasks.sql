-- A step fails until it succeeds or leaves the YAML. Its failed dbt nodes say more, so they stand in for it.
with attempts as (
    select
        *,
        row_number() over (partition by task_name, activity order by ended_at desc, attempt desc) as recency
    from {{ ref('stg_control__activity_log') }}
    where activity in ('task', 'model', 'test', 'seed', 'snapshot') and (status <> 'skipped' or error_code = 'removed')
),

-- Gold's own step is left out, since this build is its latest attempt.
steps as (
    select * from attempts
    where activity = 'task' and status = 'failed' and recency = 1 and task_name <> 'gold'
),

nodes as (
    select
        attempts.*,
        steps.record_id as step_id
    from attempts
    inner join steps on attempts.run_id = steps.run_id and steps.error_code = 'dbt_failed'
    where
        attempts.activity <> 'task'
        and attempts.status = 'failed'
        and attempts.recency = 1
        and attempts.ended_at between steps.started_at and steps.ended_at
)

select
    record_id,
    task_name,
    error_code,
    ended_at
from nodes
union
select
    steps.record_id,
    steps.task_name,
    steps.error_code,
    steps.ended_at
from steps
where steps.record_id not in (select nodes.step_id from nodes)
