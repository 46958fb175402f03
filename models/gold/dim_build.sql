-- From this, Grifo's commands learn where an adopted project's target builds.
{{ config(meta={'database': target.database, 'path': target.get('path')}) }}

with build as (
    select
        {{ grifo.now() }} as built_at,
        max(ended_at) as last_run_at
    from {{ ref('stg_control__pipeline_log') }}
)

{{ grifo.select_contract('build') }}
