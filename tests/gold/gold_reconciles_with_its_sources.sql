-- Each incremental fact has as many rows as its sources, and the same totals.
-- A failure means that a table was edited or the lake was replaced: `dbt build --full-refresh` mends both.
{{ config(tags=['grifo']) }}

{%- set activity = ref('stg_control__activity_log') %}
{%- set profiles %}
    {{ ref('stg_control__column_profiles') }} as profiles
    inner join {{ ref('int_audited_batches') }} as batches
        on profiles.batch_id = batches.batch_id and profiles.audit_number = batches.audit_number
    where profiles.null_count < profiles.row_count
{%- endset %}
{#- A column that did not come has a score and no profile. #}
{%- set metrics = ref('fct_quality_metrics') ~ ' where null_count < row_count' %}
{%- set balances = [
    ('findings', 'count(*)', [ref('fct_findings')], [ref('stg_control__findings'), ref('stg_control__quarantine')]),
    ('attempts', 'count(*)', [ref('fct_loads'), ref('fct_tasks')], [activity]),
    ('landed rows', 'sum(rows_landed)', [ref('fct_loads')], [activity ~ " where activity <> 'replay'"]),
    ('runs', 'count(*)', [ref('fct_runs')], [ref('stg_control__pipeline_log')]),
    ('config changes', 'count(*)', [ref('fct_config_changes')], [ref('stg_catalog__yaml_changes')]),
    ('profiles', 'count(*)', [metrics], [profiles]),
    ('profile counts', 'sum(null_count + distinct_count + invalid_count)', [metrics], [profiles]),
] %}

select
    balance,
    sum(amount) as difference
from (
    {%- for name, measure, facts, sources in balances %}
        {%- for relation in facts + sources %}
            select
                '{{ name }}' as balance,
                {{ '' if relation in facts else '-' }}{{ measure }} as amount
            from {{ relation }}
            union all
        {%- endfor %}
    {%- endfor %}
    -- The lake may have grown since staging read it, but it never shrinks. Rows that it lost before it was mended
    -- stay in Gold, which is then their only copy.
    select
        'rows that the lake does not have' as balance,
        count(*) as amount
    from {{ activity }} as staged
    where not exists (
        select 1 from {{ source('control', 'activity_log') }} as written
        where written.record_id = staged.record_id
    ) and not exists (
        select 1 from {{ activity }} as mended
        where mended.task_name = 'mend_control_tables' and mended.load_date_utc > staged.load_date_utc
    )
) as amounts
group by balance
having sum(amount) <> 0
