with runbooks as (
    select
        runbook_ref,
        runbook_title,
        runbook_area,
        concat('docs/runbooks/', runbook_ref, '.md') as runbook_path
    from {{ ref('runbook_pages') }}
)

{{ grifo.select_contract('runbooks') }}
