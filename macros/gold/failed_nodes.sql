{# Two Gold models and the hook of dbt_results.sql run these. They have no CTE, since Fabric cannot nest one. #}

{#
    Each of `nodes`, by `id`, with its entities. A Silver model or its test is about its own entity, and not about
    the parent that it also reads. Any other node is about every entity above it.
#}
{% macro entities_of_nodes(nodes, id, dim_entities) -%}
    select distinct reads.{{ id }}, entities.entity_key, entities.country_key
    from (
        select
            *,
            case when node_type = 'test' then 2 else 1 end as own_steps,
            min(step_count) over (partition by {{ id }}) as fewest_steps
        from {{ nodes }}
    ) as reads
    inner join {{ dim_entities }} as entities
        on reads.bronze_schema = entities.bronze_schema and reads.bronze_table = entities.bronze_table
    where reads.step_count <= reads.own_steps or reads.fewest_steps > reads.own_steps
{%- endmacro %}


{% macro logged_failures(dim_entities) -%}
    select distinct
        failures.failure_id,
        {{ grifo.masked_if_personal('failures.node_name') }} as node_name,
        failures.node_type,
        failures.status,
        failures.row_count,
        nullif(failures.run_id, '') as run_id,
        failures.environment,
        failures.dbt_target,
        failures.is_latest,
        failures.failed_at,
        owners.entity_key,
        coalesce(owners.country_key, 'ZZ') as country_key
    from {{ grifo.failure_log() }} as failures
    left join ({{ grifo.entities_of_nodes(grifo.failure_log(), 'failure_id', dim_entities) }}) as owners
        on failures.failure_id = owners.failure_id
{%- endmacro %}


{# The rows of fct_attention for dbt's nodes. Each is built again in the way in which it failed. #}
{% macro failed_nodes(dim_entities, titles, remedies) -%}
    select
        concat('dbt:', failures.failure_id, ':', failures.entity_key) as attention_id,
        failures.entity_key,
        failures.country_key,
        'task' as attention_type,
        titles.priority,
        titles.title as summary,
        failures.node_name as subject,
        cast(null as varchar(512)) as finding_id,
        cast(null as bigint) as finding_count,
        cast(null as varchar(512)) as commit_hash,
        'OPS-TASK-01' as runbook_ref,
        titles.clears_when,
        case
            when failures.run_id is not null
                then {{ grifo.whole_command('remedies.command', 'failures.entity_key', 'failures.environment') }}
            else concat(
                case when failures.environment <> '' then concat('GRIFO_ENV=', {{ grifo.shell_word('failures.environment') }}, ' ') end,
                remedies.command, ' --target ', {{ grifo.shell_word('failures.dbt_target') }}
            )
        end as next_command,
        failures.failed_at as since_at,
        remedies.purpose,
        cast(null as varchar(1024)) as message
    from ({{ grifo.logged_failures(dim_entities) }}) as failures
    inner join {{ titles }} as titles on failures.node_type = titles.topic
    inner join {{ remedies }} as remedies
        on remedies.topic = 'dbt' and remedies.situation = case when failures.run_id is null then 'build' else 'run' end
    where failures.is_latest = 1 and failures.status = 'failed'
{%- endmacro %}


{# The rows of fct_test_failures. The activity log also has those from before this warehouse, or its log, was made. #}
{% macro failed_tests(dim_entities, int_dependents, activity_log) -%}
    {%- set attempts -%}
        select * from {{ activity_log }} where activity = 'test' and status in ('failed', 'warned')
    {%- endset -%}
    select
        coalesce(attempts.record_id, failures.failure_id) as task_id,
        failures.entity_key,
        failures.country_key,
        {{ grifo.date_key('failures.failed_at') }} as date_key,
        failures.run_id,
        failures.node_name as test_name,
        failures.status,
        failures.row_count,
        failures.is_latest,
        coalesce(attempts.ended_at, failures.failed_at) as ended_at
    from ({{ grifo.logged_failures(dim_entities) }}) as failures
    left join (
        select run_id, task_name, max(record_id) as record_id, max(ended_at) as ended_at
        from ({{ attempts }}) as tests
        group by run_id, task_name
    ) as attempts on failures.run_id = attempts.run_id and failures.node_name = attempts.task_name
    where failures.node_type = 'test'
    union all
    select
        attempts.record_id, owners.entity_key, coalesce(owners.country_key, 'ZZ'),
        {{ grifo.date_key('attempts.started_at') }}, attempts.run_id, attempts.task_name, attempts.status,
        attempts.rows_invalid, 0, attempts.ended_at
    from ({{ attempts }}) as attempts
    left join ({{ grifo.entities_of_nodes(int_dependents, 'node_name', dim_entities) }}) as owners
        on attempts.task_name = owners.node_name
    where not exists (
        select 1 from {{ grifo.failure_log() }} as logged
        where logged.run_id = attempts.run_id and logged.node_name = attempts.task_name
    )
{%- endmacro %}
