-- Not incremental, because a file's earlier changes follow it to a new spelling.
with changes as (
    select
        history.*,
        {{ grifo.entity_key('history.entity_id') }} as entity_key,
        {{ grifo.country_key('history.config_file') }} as country_key,
        {{ grifo.date_key('history.committed_at') }} as date_key
    from {{ ref('int_config_changes') }} as history
)

{{ grifo.select_contract('changes') }}
