{{ config(materialized='incremental', unique_key='change_id') }}

with changes as (
    select
        logged.*,
        {{ grifo.entity_key('logged.entity_id') }} as entity_key,
        {{ grifo.country_key('logged.config_file') }} as country_key,
        {{ grifo.date_key('logged.committed_at') }} as date_key
    from {{ ref('int_config_changes') }} as logged
    where {{ grifo.is_new('logged', 'change_id') }}
)

{{ grifo.select_contract('changes') }}
