with build as (
    select
        {{ grifo.now() }} as built_at,
        max(ended_at) as last_run_at
    from {{ ref('stg_control__pipeline_log') }}
)

{{ grifo.select_contract('build') }}
