-- Not incremental, because a file's earlier changes follow it to a new spelling.
with history as (
    select
        *,
        max({{ grifo.flag("change_type = 'deleted' and key_name is null and column_name is null") }}) over (
            partition by commit_hash, entity_id
        ) as ends_the_name
    from {{ grifo.following_renames(ref('int_config_changes'), 'committed_at') }} as followed
),

changes as (
    select
        *,
        {{ grifo.entity_key('case when ends_the_name = 1 then entity_id else current_entity_id end') }} as entity_key,
        {{ grifo.country_key('config_file') }} as country_key,
        {{ grifo.date_key('committed_at') }} as date_key
    from history
)

{{ grifo.select_contract('changes') }}
