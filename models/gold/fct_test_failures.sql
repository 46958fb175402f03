with attempts as (
    select
        *,
        row_number() over (partition by task_name order by ended_at desc, record_id asc) as recency
    from {{ ref('stg_control__activity_log') }}
    where activity = 'test' and status <> 'skipped'
),

readers as (
    select
        entities.entity_key,
        entities.country_key,
        nodes.node_name,
        nodes.step_count,
        min(nodes.step_count) over (partition by nodes.node_name) as fewest_steps
    from {{ ref('int_dependents') }} as nodes
    inner join {{ ref('dim_entities') }} as entities
        on nodes.bronze_schema = entities.bronze_schema and nodes.bronze_table = entities.bronze_table
    where nodes.node_type = 'test'
),

-- A test of a child's Silver model, two steps from its Bronze, is not about the parent that the model also reads.
tested as (
    select * from readers
    where step_count <= 2 or fewest_steps > 2
),

failures as (
    select
        attempts.record_id as task_id,
        tested.entity_key,
        coalesce(tested.country_key, 'ZZ') as country_key,
        {{ grifo.date_key('attempts.started_at') }} as date_key,
        attempts.run_id,
        attempts.task_name as test_name,
        attempts.status,
        attempts.rows_invalid as row_count,
        {{ grifo.flag('attempts.recency = 1') }} as is_latest,
        attempts.ended_at
    from attempts
    left join tested on attempts.task_name = tested.node_name
    where attempts.status in ('failed', 'warned')
)

{{ grifo.select_contract('failures') }}
