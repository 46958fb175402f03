-- A file keeps one name through changes of case, since Power BI takes such names for the same key.
with changes as (
    select
        *,
        first_value(config_file) over (
            partition by lower(config_file)
            order by commit_number desc, {{ grifo.flag("change_type = 'deleted'") }}, config_file
        ) as last_spelling
    from {{ ref('stg_catalog__yaml_changes') }}
)

-- An old commit can hold any text where a name belongs, and history cannot be corrected.
select
    record_id as change_id,
    {{ grifo.masked_if_personal('last_spelling') }} as config_file,
    {%- for name in ['previous_config_file', 'entity_id', 'column_name'] %}
        {{ grifo.masked_if_personal(name) }} as {{ name }},
    {%- endfor %}
    -- The keys of a value mapping are row values.
    case when key_path like '%.map.%' then 'map' else {{ grifo.masked_if_personal('key_name') }} end as key_name,
    change_type,
    finding_id,
    commit_hash,
    commit_number,
    committed_at,
    load_date_utc
from changes
