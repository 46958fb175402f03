-- From this, Grifo's commands learn where an adopted project's target builds.
{{ config(meta={'database': target.database, 'path': target.get('path')}) }}

{%- set own = grifo.text(grifo.run_variable('GRIFO_ENV')) %}

with writers as (
    select
        environment,
        ended_at as written_at
    from {{ ref('stg_control__pipeline_log') }}
    union all
    select
        environment,
        deployed_at as written_at
    from {{ ref('stg_catalog__config_files') }}
),

-- A read-only environment has another's lake, and a remedy must run in that one.
ranked as (
    select
        environment,
        row_number() over (order by {{ grifo.flag('environment = ' ~ own) }} desc, written_at desc) as place
    from writers
    where environment is not null
),

build as (
    select
        {{ grifo.now() }} as built_at,
        (select max(runs.ended_at) from {{ ref('stg_control__pipeline_log') }} as runs) as last_run_at,
        coalesce(max(ranked.environment), nullif({{ own }}, '')) as environment
    from ranked
    where ranked.place = 1
)

{{ grifo.select_contract('build') }}
